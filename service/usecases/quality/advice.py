"""What would help a model most, in plain sentences."""

from collections.abc import Mapping

import orjson

from service.bayes.methods.base import MIN_DOCUMENTS_PER_LABEL
from service.decision.rules import DecisionRule
from service.model_settings import ModelSettings
from service.results import counted
from service.store.labels import LabelIndex
from service.usecases.quality.report import Curve, Figures, LabelQuality

_FEW_DOCUMENTS, _MIN_MIX_UPS, _MAX_LABELS_NAMED, _MAX_OF_A_KIND = 10, 5, 5, 2
# A label is rare if the commonest has this many times its documents.
_RARE_ONE_IN = 3
_MIN_RECALL_GAINED = 0.1

CORRECTIONS_ONLY = (
    "Feedback that looks like corrections only is learned, but left out of tuning. "
    "Send confirmations too, and seed every label with ordinary examples."
)
TRY_THE_ENCODER = (
    "Set the encoder to “english”, so that the model goes by meaning as well as by words. "
    "With few examples of English text, that makes it much more accurate."
)
ON_A_BASE = (
    "A model on a base is not tested on its own documents, which are mostly its exceptions. "
    "Send feedback, confirmations too, or evaluate it with a file of labelled texts."
)
CANNOT_TELL = "With so many corrections, the model cannot tell how accurate it is."


def on_data(index: LabelIndex, settings: ModelSettings, missing: int) -> list[str]:
    """`missing` is how many more distinct documents tuning needs."""
    if settings.base is not None:
        return [ON_A_BASE]
    if settings.answers_by_names and len(index.answerable(settings.allowed_labels)) < 2:
        return ["Learn a few documents of each label. So far it goes mostly by the names."]
    rule, labels = settings.rule, index.answerable(settings.allowed_labels)
    if not rule.can_answer([label.documents for label in index.in_use()], index.documents):
        return [f"Learn {rule.needs_to_answer}. Until then the model cannot answer."]
    if not rule.can_answer([label.documents for label in labels], index.documents):
        return ["The setting allowed_labels leaves too few labels that have documents."]
    advice = []
    if missing:
        advice.append(
            f"Learn {counted(missing, 'more distinct document')}. "
            "From then on the model tunes itself and can tell how accurate it is."
        )
    if thin := [label for label in labels if label.documents < _FEW_DOCUMENTS]:
        thin.sort(key=lambda label: label.documents)
        named = ", ".join(f"“{each.name}” ({each.documents})" for each in thin[:_MAX_LABELS_NAMED])
        if len(thin) > _MAX_LABELS_NAMED:
            named += f" and {len(thin) - _MAX_LABELS_NAMED} more"
        advice.append(f"Add examples to labels with under {_FEW_DOCUMENTS} documents: {named}.")
    return advice


def on_scarce_sample(rule: DecisionRule) -> str:
    return (
        f"The model cannot tell its accuracy until {rule.min_sample} distinct documents belong to "
        f"labels that have at least {MIN_DOCUMENTS_PER_LABEL} each, and "
        f"{rule.min_outside_commonest} of them to other labels than the commonest."
    )


def on_scarce_cases(needed: int) -> str:
    return (
        f"The model cannot tell its accuracy until its labels have been given {needed} times in "
        f"all, and withheld as often. A label counts from {MIN_DOCUMENTS_PER_LABEL} documents."
    )


def on_review_share(reviewed: int, sample: int) -> list[str]:
    if reviewed <= sample / 10:
        return []
    return [
        f"{reviewed / sample:.0%} of the sample came from the review queue, which picks "
        "hard texts. Expect better accuracy on ordinary texts than is shown here."
    ]


def on_learned_texts(learned: int, sample: int) -> list[str]:
    if not learned:
        return []
    return [
        f"The model has already learned {learned:,} of these {counted(sample, 'text')}, so the "
        "figures flatter it. Use texts that it has not seen, or evaluate it without a file."
    ]


def on_figures(found: Figures, curves: Mapping[str, Curve], rule: DecisionRule) -> list[str]:
    advice = []
    if not rule.is_ordered:
        advice += _on_missed_labels(found.labels or [], curves)[:_MAX_OF_A_KIND]
    # Neighbouring marks, and the only two labels, are bound to be the ones mixed up.
    if len(found.labels or ()) > 2 and not rule.is_ordered:
        advice += [
            f"“{first}” and “{second}” were mixed up {times} times. "
            "Check their documents, add clear examples of each, or merge them."
            for (first, second), times in found.mix_ups()[:_MAX_OF_A_KIND]
            if times >= _MIN_MIX_UPS
        ]
    tuned = (found.methods or {}).get("tuned", 0)
    if found.accuracy is not None and tuned > found.accuracy + 0.01:
        advice.append(
            f"The method tuned would be right {tuned:.1%} of the time, "
            f"against {found.accuracy:.1%} for {found.method}."
        )
    return advice


def _on_missed_labels(labels: list[LabelQuality], curves: Mapping[str, Curve]) -> list[str]:
    """For rare labels that are mostly missed, the worst first: the threshold with the best F1."""
    advice, commonest = [], max(label.sample for label in labels)
    for label in sorted(labels, key=lambda label: label.recall or 0):
        recall = label.recall or 0
        if recall >= 0.5 or not _FEW_DOCUMENTS <= label.sample <= commonest / _RARE_ONE_IN:
            continue
        share = f"only {recall:.0%}" if recall else "none"
        sentence = f"“{label.label}” is rare, and {share} of its documents are caught."
        worthwhile = recall + _MIN_RECALL_GAINED
        better = [point for point in curves.get(label.label, ()) if point.recall >= worthwhile]
        if best := max(better, key=lambda point: point.f1, default=None):
            setting = orjson.dumps({label.label: best.threshold}).decode()
            sentence += (
                f" With the setting thresholds at {setting}, {best.recall:.0%} would be, and "
                f"{best.precision:.0%} of those answers would be right."
            )
        advice.append(sentence)
    return advice
