"""Fitting the tuned method's parameters by logistic regression on leave-one-out evidence."""

from typing import NamedTuple

import numpy as np
from threadpoolctl import threadpool_limits

from service.bayes.compiled import Floats, Integers
from service.bayes.methods.tuned import STARTING_WEIGHTS
from service.bayes.tuning.leave_one_out import Evidence, Predictions, predict

_MAX_CROSS_VALIDATED, _FOLDS = 3000, 4
_OPTIONS = {"maxiter": 150, "maxcor": 30, "ftol": 1e-7}


class Penalties(NamedTuple):
    """The L2 penalties that hold each group of parameters to its starting values."""

    weights: float
    biases: float
    slopes: float
    # A fit to few examples is too sure of itself, so it is scaled by n / (n + this).
    shrinkage: float


class Start(NamedTuple):
    weights: Floats
    # Leaving a document out makes its own label smaller, and its mean noisier. These weights could
    # exploit that leak by being negative, so they may not be.
    non_negative: range
    # What the penalty on the weights is multiplied by.
    penalty_factor: float = 1


OF_COUNTS = Start(STARTING_WEIGHTS, range(len(STARTING_WEIGHTS))[-1:])  # That of the prior.


class Parameters(NamedTuple):
    weights: Floats
    biases: Floats
    slopes: Floats
    lengths: tuple[float, float, float]  # The lowest, mean and highest log(known terms + 1).


def predict_unfitted(evidence: Evidence, labels: int) -> Integers:
    """The columns that the starting weights predict."""
    zeros = np.zeros(labels)
    start = Parameters(STARTING_WEIGHTS, zeros, zeros, (0.0, 0.0, 0.0))
    return predictions(evidence, start, zeros, zeros).columns[:, 0]


def fit(
    evidence: Evidence, labels: int, penalties: Penalties, start: Start = OF_COUNTS
) -> Parameters:
    """Minimise the log loss, plus an L2 penalty on the distance from the starting values."""
    # SciPy is slow to load, and most processes never fit.
    from scipy.optimize import minimize

    low, high = np.percentile(np.log1p(evidence.known), [1, 99]).tolist()
    lengths = (low, float(np.log1p(evidence.known).clip(low, high).mean()), high)
    centred = _centred_lengths(evidence, lengths)
    initial, width = np.concatenate([start.weights, np.zeros(2 * labels)]), len(start.weights)
    l2 = np.repeat(np.array(penalties[:3], float), [width, labels, labels])
    l2[:width] *= start.penalty_factor
    rows, candidates = np.arange(len(evidence.truths)), evidence.candidates.ravel()

    def unpacked(vector: Floats) -> Parameters:
        weights, biases, slopes = np.split(vector, [width, width + labels])
        return Parameters(weights, biases, slopes, lengths)

    def loss_and_gradient(vector: Floats) -> tuple[float, Floats]:
        scores = log_scores(evidence, unpacked(vector)) + evidence.log_multiples
        scores -= scores.max(axis=1, keepdims=True)
        errors = np.exp(scores)
        totals = errors.sum(axis=1, keepdims=True)
        loss = evidence.weights @ (np.log(totals[:, 0]) - scores[rows, evidence.truths])
        errors /= totals
        errors[rows, evidence.truths] -= 1
        errors *= evidence.weights[:, None]
        gradient = [
            errors.astype(np.float32).ravel() @ evidence.features.reshape(-1, width),
            np.bincount(candidates, errors.ravel(), labels),
            np.bincount(candidates, (errors * centred).ravel(), labels),
        ]
        distance = vector - initial
        return loss + l2 @ distance**2 / 2, np.concatenate(gradient) + l2 * distance

    bounds = [(0 if at in start.non_negative else None, None) for at in range(len(initial))]
    with threadpool_limits(1):  # Leave the other cores to requests.
        found = minimize(
            loss_and_gradient, initial, jac=True, method="L-BFGS-B", bounds=bounds, options=_OPTIONS
        )
    return unpacked(found.x * len(rows) / (len(rows) + penalties.shrinkage))


def cross_validated_predictions(
    evidence: Evidence,
    parameters: Parameters,
    penalties: Penalties,
    shift: Floats,
    values: Floats,
    start: Start = OF_COUNTS,
) -> Predictions:
    """Parameters overfit a small sample, so there each fold is predicted by a fit to the rest."""
    predicted = predictions(evidence, parameters, shift, values)
    if len(evidence.truths) < _MAX_CROSS_VALIDATED:
        folds = np.arange(len(evidence.truths)) % _FOLDS
        for fold in range(_FOLDS):
            part, rest = np.flatnonzero(folds == fold), np.flatnonzero(folds != fold)
            fitted_to_rest = fit(evidence[rest], len(values), penalties, start)
            predicted[part] = predictions(evidence[part], fitted_to_rest, shift, values)
    return predicted


def predictions(
    evidence: Evidence, parameters: Parameters, shift: Floats, values: Floats
) -> Predictions:
    """The tuned method's predictions, with `shift` added to each label's score."""
    scores = log_scores(evidence, parameters) + evidence.log_multiples + shift[evidence.candidates]
    chances = np.exp(scores - scores.max(axis=1, keepdims=True))
    means = np.average(values[evidence.candidates], axis=1, weights=chances)
    among_candidates = predict(scores, np.zeros(scores.shape[1]))
    columns = np.take_along_axis(evidence.candidates, among_candidates.columns, axis=1)
    return Predictions(columns, among_candidates.probabilities, means)


def _centred_lengths(evidence: Evidence, lengths: tuple[float, float, float]) -> Floats:
    low, mean, high = lengths
    clamped: Floats = np.log1p(evidence.known).clip(low, high)
    return clamped[:, None] - mean


def log_scores(evidence: Evidence, parameters: Parameters) -> Floats:
    """By example and candidate."""
    weights = parameters.weights.astype(np.float32)
    weighed = evidence.features.reshape(-1, len(weights)) @ weights
    scores: Floats = (
        weighed.reshape(evidence.candidates.shape) + parameters.biases[evidence.candidates]
    )
    centred = _centred_lengths(evidence, parameters.lengths)
    scores += parameters.slopes[evidence.candidates] * centred
    return scores
