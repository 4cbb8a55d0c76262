"""Fitting a logistic regression for each label, as shared weights and each label's departures.

It is Newton's method. Labels are tied only through the shared weights, so a step solves one small
system for each label and one for those.
"""

from dataclasses import dataclass
from itertools import pairwise
from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray
from threadpoolctl import threadpool_limits

from service.bayes.compiled import Floats, Integers
from service.bayes.methods.regressions import Regression
from service.bayes.one_vs_rest.base import sigmoid
from service.bayes.tuning.metrics import Booleans, sums_by

_FOLDS, _MAX_STEPS, _MAX_HALVINGS, _TOLERANCE = 4, 30, 20, 1e-4
# L2, on standardised features.
_SHARED_PENALTY, _DEPARTURE_PENALTY, _BIAS_PENALTY = 5, 30, 1
_CUTS = np.arange(5, 96) / 100
# F1 is noisy from one cut to the next, so it is smoothed over about this distance.
_CUT_BANDWIDTH = 0.05


@dataclass
class Pairs:
    """Pairs of a text and a label, in order of the label's column."""

    texts: Integers
    columns: Integers
    truths: Booleans
    weights: Floats
    features: NDArray[np.float32]

    def spans(self, labels: int) -> list[slice]:
        bounds = self.columns.searchsorted(np.arange(labels + 1)).tolist()
        return [slice(*pair) for pair in pairwise(bounds)]


class Parameters(NamedTuple):
    """Each has a weight for every feature, and then a bias."""

    shared: Floats
    departures: Floats  # A row for each label.

    def log_odds(self, pairs: Pairs) -> Floats:
        by_label, found = self.shared + self.departures, np.empty(len(pairs.texts))
        for weights, span in zip(by_label, pairs.spans(len(by_label)), strict=True):
            found[span] = pairs.features[span] @ weights[:-1].astype(np.float32) + weights[-1]
        return found


def fit(pairs: Pairs, labels: int, start: Floats) -> tuple[Regression, Floats]:
    """Also returns each pair's log odds by a fit to the other folds of texts."""
    parameters = Parameters(start, np.zeros((labels, len(start))))
    held_out, folds = np.empty(len(pairs.texts)), pairs.texts % _FOLDS
    with threadpool_limits(1):  # Leave the other cores to requests.
        precisions = _precisions(pairs)
        parameters = _minimise(pairs, pairs.weights, parameters, start, precisions)
        for fold in range(_FOLDS):
            weights = pairs.weights * (folds != fold)
            fitted_to_rest = _minimise(pairs, weights, parameters, start, precisions)
            held_out[folds == fold] = fitted_to_rest.log_odds(pairs)[folds == fold]
    cut = best_cut(sigmoid(held_out), pairs.truths, pairs.weights)
    return Regression.of(*parameters, cut), held_out


def best_cut(probabilities: Floats, truths: Booleans, weights: Floats) -> float:
    """The one cut for all labels that gives the highest micro F1."""
    reached = _CUTS.searchsorted(probabilities, side="right")

    def reaching(counted: Floats) -> Floats:
        return np.cumsum(sums_by(reached, counted, len(_CUTS) + 1)[:0:-1])[::-1]

    f1 = 2 * reaching(weights * truths) / np.maximum(reaching(weights) + weights @ truths, 1)
    nearness = np.exp(-(((_CUTS[:, None] - _CUTS) / _CUT_BANDWIDTH) ** 2) / 2)
    return float(_CUTS[np.argmax(nearness @ f1 / nearness.sum(axis=1))])


def _precisions(pairs: Pairs) -> tuple[Floats, Floats]:
    """The penalties as matrices, so that the features themselves need not be standardised."""
    some = pairs.features[:: 1 + len(pairs.texts) // 100_000].astype(np.float64)
    standardising = np.diag([*(some.std(axis=0) + 0.01), 1])
    standardising[-1, :-1] = some.mean(axis=0)
    of_label = np.diag([_DEPARTURE_PENALTY] * some.shape[1] + [_BIAS_PENALTY])
    return (
        _SHARED_PENALTY * standardising.T @ standardising,
        standardising.T @ of_label @ standardising,
    )


def _minimise(
    pairs: Pairs,
    weights: Floats,
    parameters: Parameters,
    start: Floats,
    precisions: tuple[Floats, Floats],
) -> Parameters:
    def loss_at(point: Parameters) -> tuple[float, Floats]:
        log_odds, moved = point.log_odds(pairs), point.shared - start
        penalty = moved @ precisions[0] @ moved
        penalty += np.vdot(point.departures @ precisions[1], point.departures)
        losses = np.log1p(np.exp(-np.abs(log_odds))) + log_odds * (
            (log_odds > 0) * 1 - pairs.truths
        )
        return float(weights @ losses + penalty / 2), log_odds

    loss, log_odds = loss_at(parameters)
    for _ in range(_MAX_STEPS):
        step = _newton_step(pairs, weights, sigmoid(log_odds), parameters, start, precisions)
        for size in 0.5 ** np.arange(_MAX_HALVINGS):
            tried = Parameters(*(at - size * by for at, by in zip(parameters, step, strict=True)))
            new_loss, log_odds = loss_at(tried)
            if new_loss <= loss:
                break
        else:
            break
        parameters, gain, loss = tried, loss - new_loss, new_loss
        if gain < _TOLERANCE * loss:
            break
    return parameters


def _newton_step(
    pairs: Pairs,
    weights: Floats,
    probabilities: Floats,
    parameters: Parameters,
    start: Floats,
    precisions: tuple[Floats, Floats],
) -> Parameters:
    labels, width = parameters.departures.shape
    gradients, hessians = np.empty((labels, width, 1)), np.empty((labels, width, width))
    errors = weights * (probabilities - pairs.truths)
    spreads = np.sqrt(weights * probabilities * (1 - probabilities))
    for column, span in enumerate(pairs.spans(labels)):
        features = np.ones((span.stop - span.start, width))
        features[:, :-1] = pairs.features[span]
        gradients[column, :, 0] = errors[span] @ features
        features *= spreads[span, None]
        hessians[column] = features.T @ features
    own_gradients = gradients + (parameters.departures @ precisions[1])[..., None]
    solved = np.linalg.solve(hessians + precisions[1], np.concatenate([hessians, own_gradients], 2))
    following, alone = solved[..., :-1], solved[..., -1:]
    # The Schur complement: what is left for the shared weights once the labels have adapted.
    hessian = precisions[0] + (hessians - hessians @ following).sum(axis=0)
    gradient = (gradients - hessians @ alone).sum(axis=0)[:, 0]
    shared = np.linalg.solve(hessian, gradient + precisions[0] @ (parameters.shared - start))
    return Parameters(shared, alone[..., 0] - following @ shared)
