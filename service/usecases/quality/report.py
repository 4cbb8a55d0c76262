"""The evaluation that users read: figures from held-out predictions."""

from collections import Counter
from collections.abc import Iterable, Mapping, Sequence
from typing import Annotated, Any, NamedTuple

import numpy as np
from msgspec import UNSET, Struct, UnsetType

from service.bayes.compiled import Floats, Integers
from service.bayes.tuning import metrics
from service.bayes.tuning.leave_one_out import Predictions
from service.decision.rules import DecisionRule
from service.decision.thresholds import places_of_answers
from service.results import doc
from service.store.models import ModelRow

PRECISIONS = (0.9, 0.95, 0.99)
_CURVE_DECIMALS = 4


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
    min_probability: Annotated[
        float | None, doc("Answers just above it are that precise. Or null.")
    ]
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
    accuracy: Annotated[float | None, doc("With several labels, all must be right.")] = None
    micro_f1: Annotated[float | None, doc("For a multi-label model.")] | UnsetType = UNSET
    macro_f1: float | None = None
    cut: (
        Annotated[float | None, doc("For a multi-label model: from where a label applies.")]
        | UnsetType
    ) = UNSET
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


class CurvePoint(Struct):
    threshold: float
    precision: Annotated[float, doc("How many of the texts that reach it have the label.")]
    recall: Annotated[float, doc("How many of the label's texts reach it.")]

    @property
    def f1(self) -> float:
        return 2 * self.precision * self.recall / (self.precision + self.recall or 1)


Curve = list[CurvePoint]
OptionalCurve = Annotated[Curve | None, doc("With `label`. Null while data is too scarce.")]


class Truths(NamedTuple):
    """What predictions are judged against. Labels are indices into `names`."""

    names: Sequence[str]
    columns: Integers
    weights: Floats
    thresholds: Floats  # The model's, by label.

    def answers(self, predicted: Predictions) -> Integers:
        """Where no threshold is reached, as with any abstention, the best guess counts."""
        places = places_of_answers(predicted.columns, predicted.probabilities, self.thresholds)
        return predicted.columns[np.arange(len(places)), np.maximum(places, 0)]

    def accuracy(self, predicted: Predictions) -> float:
        return float(np.average(self.answers(predicted) == self.columns, weights=self.weights))


def no_figures(model: ModelRow) -> Figures:
    extra: dict[str, Any] = dict.fromkeys(model.settings.rule.extra_figures)
    return Figures(version=model.version, sample=0, **extra)


def figures(
    version: int,
    rule: DecisionRule,
    truths: Truths,
    by_method: Mapping[str, Predictions],
    method: str,
) -> Figures:
    names, true_columns, weights, _ = truths
    predictions, answers = by_method[method], truths.answers(by_method[method])
    per_label = metrics.per_label(true_columns, answers, weights, len(names))
    best = predictions.probabilities[:, 0], predictions.columns[:, 0] == true_columns, weights
    bins = metrics.reliability(*best)
    confusion = Counter((names[a], names[b]) for a, b in zip(true_columns, answers, strict=True))
    values = rule.label_values(names)
    extra: dict[str, Any] = rule.agreement(values, true_columns, predictions.means, weights)
    return Figures(
        version=version,
        sample=len(true_columns),
        method=method,
        accuracy=truths.accuracy(predictions),
        macro_f1=float(np.nanmean(per_label.f1)),
        calibration_error=bins.calibration_error(),
        labels=by_label(names, per_label, rule.display_order(names)),
        confusion=[Confusion(*pair, count) for pair, count in sorted(confusion.items())],
        methods={name: truths.accuracy(each) for name, each in by_method.items()},
        thresholds=[
            Threshold(each, *metrics.threshold(*best, each) or (None, 0.0)) for each in PRECISIONS
        ],
        reliability=reliability(bins),
        **extra,
    )


def curves(truths: Truths, predicted: Predictions) -> dict[str, Curve]:
    ranking = predicted.columns, predicted.probabilities
    found = metrics.curves(truths.columns, *ranking, truths.weights, len(truths.names))
    return as_curves(truths.names, found, truths.columns)


def as_curves(
    names: Sequence[str], found: tuple[Floats, Floats], in_sample: Integers
) -> dict[str, Curve]:
    """For each label in the sample. A threshold that no text reaches is left out."""
    precisions, recalls = np.round(found, _CURVE_DECIMALS)
    by_name = {}
    for column in np.unique(in_sample).tolist():
        points = np.column_stack([metrics.CURVE_THRESHOLDS, precisions[column], recalls[column]])
        reached = points[~np.isnan(points).any(axis=1)].tolist()
        by_name[names[column]] = [CurvePoint(*point) for point in reached]
    return by_name


def by_label(
    names: Sequence[str], per_label: metrics.PerLabel, order: Iterable[int]
) -> list[LabelQuality]:
    def of(column: int) -> LabelQuality:
        support, *shares = (figure[column].item() for figure in per_label)
        return LabelQuality(names[column], support, *(None if np.isnan(x) else x for x in shares))

    return list(map(of, order))


def reliability(bins: metrics.Bins) -> list[ReliabilityBin]:
    shown = bins.sizes, bins.probabilities, bins.accuracies
    return list(map(ReliabilityBin, *(column.tolist() for column in shown), strict=True))
