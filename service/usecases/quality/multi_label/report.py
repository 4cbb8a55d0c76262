"""The evaluation of a multi-label model, from held-out predictions."""

from collections.abc import Mapping, Sequence
from typing import NamedTuple

import numpy as np

from service.bayes.compiled import Floats, Integers
from service.bayes.tuning import metrics
from service.bayes.tuning.metrics import Booleans
from service.usecases.quality import report


class Cases(NamedTuple):
    """Pairs of a text and a label. One that is left out neither applies nor was answered."""

    names: Sequence[str]
    text_weights: Floats  # By text. The rest are by pair.
    texts: Integers
    columns: Integers
    truths: Booleans
    weights: Floats

    def are_right(self, answered: Booleans) -> Booleans:
        """For each text, whether it got all of its labels and no other."""
        wrong = self.texts[answered != self.truths]
        are_right: Booleans = np.bincount(wrong, minlength=len(self.text_weights)) == 0
        return are_right

    def accuracy(self, answered: Booleans) -> float:
        return float(np.average(self.are_right(answered), weights=self.text_weights))


class Answers(NamedTuple):
    """By pair."""

    probabilities: Floats
    answered: Booleans
    cut: float | None


def figures(
    version: int, cases: Cases, by_method: Mapping[str, Answers], method: str
) -> report.Figures:
    (probabilities, answered, cut), labels = by_method[method], len(cases.names)
    actual, claimed, right = (
        metrics.sums_by(cases.columns, cases.weights * counted, labels)
        for counted in (cases.truths, answered, cases.truths & answered)
    )
    per_label = metrics.PerLabel.of(
        np.bincount(cases.columns[cases.truths], minlength=labels), actual, claimed, right
    )
    by_text = np.lexsort((-probabilities, cases.texts))
    likeliest = by_text[np.unique(cases.texts[by_text], return_index=True)[1]]
    likeliest = likeliest[cases.text_weights[cases.texts[likeliest]] > 0]
    weights = cases.text_weights[cases.texts[likeliest]]
    bins = metrics.reliability(probabilities[likeliest], cases.truths[likeliest], weights)
    total = actual.sum() + claimed.sum()
    return report.Figures(
        version=version,
        sample=int(np.count_nonzero(cases.text_weights)),
        method=method,
        accuracy=cases.accuracy(answered),
        micro_f1=float(2 * right.sum() / total) if total else None,
        macro_f1=float(np.nanmean(per_label.f1)) if total else None,
        cut=cut and round(cut, 6),
        calibration_error=bins.calibration_error(),
        labels=report.by_label(cases.names, per_label, np.argsort(cases.names).tolist()),
        methods={name: cases.accuracy(each.answered) for name, each in by_method.items()},
        reliability=report.reliability(bins),
    )


def curves(cases: Cases, probabilities: Floats) -> dict[str, report.Curve]:
    # A pair that does not apply is given a label beyond the last.
    labels = len(cases.names)
    truths = np.where(cases.truths, cases.columns, labels)
    ranking = cases.columns[:, None], probabilities[:, None]
    found = metrics.curves(truths, *ranking, cases.weights, labels + 1)
    return report.as_curves(cases.names, found, cases.columns[cases.truths])
