"""The evaluation that users read: figures from held-out predictions, and advice in plain words."""

from collections import Counter
from collections.abc import Mapping, Sequence
from typing import Annotated, Any

import numpy as np
from msgspec import UNSET, Struct, UnsetType

from service.bayes.compiled import Integers
from service.bayes.tuning import metrics
from service.bayes.tuning.leave_one_out import Predictions
from service.decision.rules import DecisionRule
from service.results import counted, doc
from service.store.labels import LabelRow
from service.store.models import ModelRow

PRECISIONS = (0.9, 0.95, 0.99)
# A label with fewer documents is left out of the sample.
MIN_DOCUMENTS_PER_LABEL = 3
_FEW_DOCUMENTS, _MIN_MIX_UPS, _MAX_LABELS_NAMED = 10, 5, 5


class LabelQuality(Struct):
    label: str
    sample: int
    precision: float | None
    recall: float | None
    f1: float | None


class Confusion(Struct):
    label: str
    predicted: str
    documents: int


class Threshold(Struct):
    precision: float
    min_probability: Annotated[float | None, doc("Null where no threshold reaches it.")]
    answered: Annotated[float, doc("The share of texts still answered.")]


class ReliabilityBin(Struct):
    documents: int
    probability: float
    accuracy: float


class Figures(Struct, kw_only=True):
    """All but the version and the sample's size are null while data is too scarce."""

    version: Annotated[int, doc("The version that was judged.")]
    sample: Annotated[int, doc("How many documents it was judged on, each left out in turn.")]
    method: Annotated[str | None, doc("The method that the figures are for.")] = None
    accuracy: float | None = None
    macro_f1: float | None = None
    calibration_error: float | None = None
    kappa: Annotated[float | None, doc("Quadratic weighted, for marks.")] | UnsetType = UNSET
    adjacent_agreement: Annotated[float | None, doc("For marks.")] | UnsetType = UNSET
    labels: list[LabelQuality] | None = None
    confusion: Annotated[list[Confusion] | None, doc("The cells that are not zero.")] = None
    methods: Annotated[dict[str, float] | None, doc("Accuracy by method.")] = None
    thresholds: list[Threshold] | None = None
    reliability: list[ReliabilityBin] | None = None

    def mix_ups(self) -> list[tuple[tuple[str, ...], int]]:
        """Pairs of labels and how often one was taken for the other, commonest first."""
        times: Counter[tuple[str, ...]] = Counter()
        for cell in self.confusion or ():
            if cell.label != cell.predicted:
                times[tuple(sorted((cell.label, cell.predicted)))] += cell.documents
        return times.most_common()


def no_figures(model: ModelRow) -> Figures:
    nothing = np.zeros(0, np.int64)
    extra: dict[str, Any] = model.settings.rule.agreement(np.zeros(0), nothing, np.zeros(0))
    return Figures(version=model.version, sample=0, **extra)


def figures(
    version: int,
    rule: DecisionRule,
    names: Sequence[str],
    truths: Integers,
    by_method: Mapping[str, Predictions],
    method: str,
) -> Figures:
    """`truths` and the predictions are indices into `names`."""
    predictions = by_method[method]
    right = predictions.columns == truths
    per_label = metrics.per_label(truths, predictions.columns, len(names))
    bins = metrics.reliability(predictions.probabilities, right)
    confusion = Counter(zip(truths.tolist(), predictions.columns.tolist(), strict=True))
    extra: dict[str, Any] = rule.agreement(rule.label_values(names), truths, predictions.means)
    return Figures(
        version=version,
        sample=len(truths),
        method=method,
        accuracy=float(right.mean()),
        macro_f1=float(np.nanmean(per_label.f1)),
        calibration_error=bins.calibration_error(),
        labels=[_label_quality(names, per_label, column) for column in rule.display_order(names)],
        confusion=[
            Confusion(names[truth], names[predicted], count)
            for (truth, predicted), count in sorted(confusion.items())
        ],
        methods={name: float((each.columns == truths).mean()) for name, each in by_method.items()},
        thresholds=[
            Threshold(
                each, *metrics.threshold(predictions.probabilities, right, each) or (None, 0.0)
            )
            for each in PRECISIONS
        ],
        reliability=list(map(ReliabilityBin, *(column.tolist() for column in bins))),
        **extra,
    )


def advice_on_data(labels: Sequence[LabelRow], rule: DecisionRule, missing: int) -> list[str]:
    """`missing` is how many more distinct documents tuning needs."""
    if len(labels) < 2:
        return ["Learn documents of at least two labels. Until then the model cannot answer."]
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
    usable = sum(each.documents for each in labels if each.documents >= MIN_DOCUMENTS_PER_LABEL)
    if not missing and usable < rule.min_sample:
        advice.append(
            f"The model cannot tell its accuracy until {rule.min_sample} documents belong to "
            f"labels that have at least {MIN_DOCUMENTS_PER_LABEL} each."
        )
    return advice


def advice_on_figures(found: Figures, rule: DecisionRule) -> list[str]:
    advice = []
    # Neighbouring marks, and the only two labels, are bound to be the ones mixed up.
    if len(found.labels or ()) > 2 and not rule.is_ordered:
        advice += [
            f"“{first}” and “{second}” were mixed up {times} times. "
            "Check their documents, add clear examples of each, or merge them."
            for (first, second), times in found.mix_ups()[:2]
            if times >= _MIN_MIX_UPS
        ]
    if (
        found.methods
        and found.accuracy is not None
        and found.methods["tuned"] > found.accuracy + 0.01
    ):
        advice.append(
            f"The method tuned would be right {found.methods['tuned']:.1%} of the time, "
            f"against {found.accuracy:.1%} for {found.method}."
        )
    return advice


def _label_quality(names: Sequence[str], per_label: metrics.PerLabel, column: int) -> LabelQuality:
    support, *shares = (figure[column].item() for figure in per_label)
    return LabelQuality(names[column], support, *(None if np.isnan(x) else x for x in shares))
