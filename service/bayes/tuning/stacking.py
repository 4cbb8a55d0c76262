"""Fitting meaning on top of the tuned method, whose score becomes one feature of a second fit."""

from dataclasses import replace

import numpy as np

from service.bayes.compiled import Integers
from service.bayes.counts.vectors import Sums, Vectors
from service.bayes.methods.meaning import STARTING_WEIGHTS, Centroids, Duplicates, Whitening
from service.bayes.tuning import fitting
from service.bayes.tuning.fitting import Parameters, Start
from service.bayes.tuning.leave_one_out import Evidence

# A document flatters its own label if it has helped to fit the whitening, so each of these many
# folds is whitened by the others.
FOLDS = 8
# Where the counts alone get nearly every example right, one wrong label would otherwise decide the
# weights of meaning.
START = Start(STARTING_WEIGHTS, range(len(STARTING_WEIGHTS)), penalty_factor=10)


def evidence_of(
    of_counts: Evidence,
    parameters: Parameters,
    sample: tuple[Vectors, Integers, Duplicates],
    sums: Sums,
    names: Vectors,
) -> Evidence:
    """`sample` has the examples' vectors, their labels' columns, and their duplicates."""
    vectors, columns, duplicates = sample
    features = np.empty((*of_counts.candidates.shape, len(STARTING_WEIGHTS)), np.float32)
    features[..., -1] = fitting.log_scores(of_counts, parameters)
    for fold in range(FOLDS):
        part, rest = slice(fold, None, FOLDS), np.arange(len(vectors)) % FOLDS != fold
        centroids = Centroids(sums, names, Whitening.fitted_to(vectors[rest], columns[rest]))
        texts, *others = (each[duplicates.texts % FOLDS == fold] for each in duplicates)
        found = centroids.features(vectors[part], Duplicates(texts // FOLDS, *others))
        features[part, :, :-1] = np.take_along_axis(found, of_counts.candidates[part, :, None], 1)
    # The first fit has accounted for length. With all lengths equal, this one's slopes stay 0.
    return replace(of_counts, features=features, known=np.zeros_like(of_counts.known))
