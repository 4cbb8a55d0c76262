"""Plain sentences on what would help a model most."""

from collections import Counter

from service.mirrors import Mirror
from service.usecases.core.service import Json
from service.usecases.quality import sampling
from service.usecases.quality.sampling import Sampled

CORRECTIONS_ONLY = (
    "The feedback looks like corrections only. It is learned, but left out of tuning. "
    "Send confirmations too, and seed every label with ordinary examples."
)
CANNOT_TELL = "With so many corrections, the model cannot tell how accurate it is."

_FEW_DOCUMENTS = 10
_NAMED = 5


def on_data(mirror: Mirror, missing: int) -> list[str]:
    if len(mirror.in_use) < 2:
        return ["Learn documents of at least two labels. Until then the model cannot answer."]
    advice = []
    if missing:
        advice.append(
            f"Learn {missing} more distinct document{'s' * (missing > 1)}. "
            "From then on the model tunes itself and can tell how accurate it is."
        )
    thin = [label for label in mirror.in_use if label.documents < _FEW_DOCUMENTS]
    if thin:
        thin.sort(key=lambda label: label.documents)
        named = ", ".join(f"“{label.name}” ({label.documents})" for label in thin[:_NAMED])
        others = f" and {len(thin) - _NAMED} more" if len(thin) > _NAMED else ""
        advice.append(
            f"Add examples to labels with under {_FEW_DOCUMENTS} documents: {named}{others}."
        )
    _, least = sampling.least_documents(mirror)
    judged = sum(
        each.documents for each in mirror.in_use if each.documents >= sampling.MIN_PER_LABEL
    )
    if not missing and judged < least:
        advice.append(
            f"The model cannot tell its accuracy until {least} documents belong to labels that "
            f"have at least {sampling.MIN_PER_LABEL} each."
        )
    return advice


def on_sample(sample: list[Sampled], left_out: int) -> list[str]:
    advice = [CORRECTIONS_ONLY] if left_out else []
    reviewed = sum(each.arrival == "review" for each in sample)
    if reviewed > len(sample) / 10:
        advice.append(
            f"{reviewed / len(sample):.0%} of the sample came from the review queue, which picks "
            "hard texts. Expect better accuracy on ordinary texts than is shown here."
        )
    return advice


def on_results(evaluated: Json) -> list[str]:
    advice = []
    mixed_up: Counter[tuple[str, ...]] = Counter()
    for cell in evaluated["confusion"]:
        if cell["label"] != cell["predicted"]:
            mixed_up[tuple(sorted((cell["label"], cell["predicted"])))] += cell["documents"]
    # Neighbouring scores, and the only two labels, are bound to be the ones mixed up.
    if len(evaluated["labels"]) > 2 and "kappa" not in evaluated:
        advice += [
            f"“{first}” and “{second}” were mixed up {times} times. "
            "Check their documents, add clear examples of each, or merge them."
            for (first, second), times in mixed_up.most_common(2)
            if times >= _NAMED
        ]
    methods, answering = evaluated["methods"], evaluated["method"]
    if methods["tuned"] > methods[answering] + 0.01:
        advice.append(
            f"The method tuned would be right {methods['tuned']:.1%} of the time, "
            f"against {methods[answering]:.1%} for {answering}."
        )
    return advice


def on_live_accuracy(live: Json) -> list[str]:
    if live["accuracy"] is not None or not live["feedback"]:
        return []
    return ["Most feedback is corrections, so live accuracy is unknown. Send confirmations too."]
