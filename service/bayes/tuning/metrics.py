"""How good predictions were. Labels are column numbers here, and each example has a weight."""

from typing import NamedTuple, Self

import numpy as np
from numpy.typing import NDArray

from service.bayes.compiled import Floats, Integers

type Booleans = NDArray[np.bool_]

_BINS = 15
# Where a label's precision and recall are given. A rare label needs the low ones.
CURVE_THRESHOLDS = np.array(
    [0.001, 0.002, 0.005, 0.01, 0.02, 0.03, 0.05, 0.075, *np.arange(2, 20) / 20, 0.98, 0.99]
)


class PerLabel(NamedTuple):
    support: Integers
    precision: Floats  # NaN for a label that was never predicted.
    recall: Floats  # NaN for a label that was never the truth.
    f1: Floats

    @classmethod
    def of(cls, support: Integers, actual: Floats, claimed: Floats, right: Floats) -> Self:
        with np.errstate(invalid="ignore"):
            return cls(support, right / claimed, right / actual, 2 * right / (actual + claimed))


class Bins(NamedTuple):
    """Predictions grouped by their probability. Empty bins are left out."""

    sizes: Integers
    weights: Floats
    probabilities: Floats
    accuracies: Floats

    def calibration_error(self) -> float:
        return float(np.average(np.abs(self.probabilities - self.accuracies), weights=self.weights))


def per_label(truths: Integers, predicted: Integers, weights: Floats, labels: int) -> PerLabel:
    actual, claimed = (sums_by(columns, weights, labels) for columns in (truths, predicted))
    right = sums_by(truths, weights * (truths == predicted), labels)
    return PerLabel.of(np.bincount(truths, minlength=labels), actual, claimed, right)


def curves(
    truths: Integers, columns: Integers, probabilities: Floats, weights: Floats, labels: int
) -> tuple[Floats, Floats]:
    """Precision and recall by label and threshold, from each example's likeliest labels."""
    steps = len(CURVE_THRESHOLDS) + 1
    cells = columns * steps + np.searchsorted(CURVE_THRESHOLDS, probabilities, side="right")

    def reaching(counted: Booleans) -> Floats:
        sums = sums_by(cells.ravel(), (weights[:, None] * counted).ravel(), labels * steps)
        return np.cumsum(sums.reshape(labels, steps)[:, :0:-1], axis=1)[:, ::-1]

    right, claimed = reaching(columns == truths[:, None]), reaching(np.ones_like(columns, bool))
    with np.errstate(invalid="ignore"):
        return right / claimed, right / np.bincount(truths, weights, labels)[:, None]


def reliability(probabilities: Floats, right: Booleans, weights: Floats) -> Bins:
    bins = np.minimum((probabilities * _BINS).astype(np.int64), _BINS - 1)
    _, bins, sizes = np.unique(bins, return_inverse=True, return_counts=True)
    total, claimed, found = (sums_by(bins, weights * x) for x in (1, probabilities, right))
    return Bins(sizes, total, claimed / total, found / total)


def threshold(
    probabilities: Floats, right: Booleans, weights: Floats, precision: float
) -> tuple[float, float] | None:
    """The lowest cut at which the answers just above it reach this precision, and the share above.

    Their precision is estimated by isotonic regression. So that luck in the sample cannot pick the
    cut, those above it must together reach it by the lower Wilson bound at one standard error.
    """
    # SciPy is slow to load, and most processes never evaluate.
    from scipy.optimize import isotonic_regression

    negated, ties = np.unique(-probabilities, return_inverse=True)
    sizes, hits = np.bincount(ties, weights), np.bincount(ties, weights * right)
    locally = isotonic_regression(hits / sizes, weights=sizes, increasing=False).x
    answered, hits = np.cumsum(sizes), np.cumsum(hits)
    spread = np.sqrt(hits * (answered - hits) / answered + 0.25)
    overall = (hits + 0.5 - spread) / (answered + 1)
    possible = np.flatnonzero((locally >= precision) & (overall >= precision))
    if not len(possible):
        return None
    return float(-negated[possible[-1]]), float(answered[possible[-1]] / answered[-1])


def sums_by(groups: Integers, weights: Floats, size: int = 0) -> Floats:
    return np.bincount(groups, weights, size).astype(np.float64)


def nearest(scale: Floats, means: Floats) -> Integers:
    """The step of a sorted scale that each mean rounds to."""
    return np.searchsorted((scale[1:] + scale[:-1]) / 2, means, side="right")


def quadratic_kappa(truths: Floats, given: Floats, weights: Floats) -> float | None:
    """Cohen's kappa with quadratic weights."""
    marks = np.array([truths, given])
    means = np.average(marks, axis=1, weights=weights)
    variances = np.average((marks - means[:, None]) ** 2, axis=1, weights=weights)
    by_chance = variances.sum() + (means[0] - means[1]) ** 2
    observed = np.average((truths - given) ** 2, weights=weights)
    return float(1 - observed / by_chance) if by_chance else None
