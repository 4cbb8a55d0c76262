"""How good predictions were. Labels are column numbers here."""

from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

from service.bayes.compiled import Floats, Integers

Booleans = NDArray[np.bool_]

_BINS = 15


class PerLabel(NamedTuple):
    support: Integers
    precision: Floats  # NaN for a label that was never predicted.
    recall: Floats  # NaN for a label that was never the truth.
    f1: Floats


class Bins(NamedTuple):
    """Predictions grouped by their probability. Empty bins are left out."""

    sizes: Integers
    probabilities: Floats
    accuracies: Floats

    def calibration_error(self) -> float:
        return float(np.average(np.abs(self.probabilities - self.accuracies), weights=self.sizes))


def per_label(truths: Integers, predicted: Integers, labels: int) -> PerLabel:
    support, claimed, right = (
        np.bincount(columns, minlength=labels)
        for columns in (truths, predicted, truths[truths == predicted])
    )
    with np.errstate(invalid="ignore"):
        return PerLabel(support, right / claimed, right / support, 2 * right / (support + claimed))


def reliability(probabilities: Floats, right: Booleans) -> Bins:
    bins = np.minimum((probabilities * _BINS).astype(np.int64), _BINS - 1)
    _, bins, sizes = np.unique(bins, return_inverse=True, return_counts=True)
    return Bins(sizes, np.bincount(bins, probabilities) / sizes, np.bincount(bins, right) / sizes)


def threshold(
    probabilities: Floats, right: Booleans, precision: float
) -> tuple[float, float] | None:
    """The lowest probability threshold that reaches this precision, and the share still answered.

    Uses the lower Wilson bound at one standard error, so that luck in the sample cannot pick it.
    """
    order = np.argsort(-probabilities)
    descending, answered = probabilities[order], np.arange(1, len(order) + 1)
    hits = np.cumsum(right[order])
    spread = np.sqrt(hits * (answered - hits) / answered + 0.25)
    good_enough = (hits + 0.5 - spread) / (answered + 1) >= precision
    ends_a_tie = np.append(descending[1:] < descending[:-1], True)
    possible = np.flatnonzero(good_enough & ends_a_tie)
    if not len(possible):
        return None
    return float(descending[possible[-1]]), float(answered[possible[-1]] / len(order))


def nearest(scale: Floats, means: Floats) -> Integers:
    """The step of a sorted scale that each mean rounds to."""
    return np.searchsorted((scale[1:] + scale[:-1]) / 2, means, side="right")


def quadratic_kappa(truths: Floats, given: Floats) -> float | None:
    """Cohen's kappa with quadratic weights."""
    by_chance = truths.var() + given.var() + (truths.mean() - given.mean()) ** 2
    return float(1 - np.mean((truths - given) ** 2) / by_chance) if by_chance else None
