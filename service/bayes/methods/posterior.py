"""From scores to probabilities: priors that the caller gives, the softmax, the best labels."""

from collections.abc import Mapping
from math import exp

import numpy as np

from service.bayes.compiled import Floats, Integers, kernel

# What is left for unnamed labels when the named priors already sum to 1.
_MIN_REST = 1e-12
# For up to this many labels, an insertion sort beats sorting all of the scores.
_MAX_INSERTION_SORT = 16


def complete_priors(given: Mapping[int, float], documents: Integers) -> Floats:
    """A prior per column: those given, and the remainder split in proportion to documents."""
    priors = documents.astype(np.float64)
    named = list(given)
    priors[named] = 0
    if priors.any():
        priors *= max(1 - sum(given.values()), _MIN_REST) / priors.sum()
    priors[named] = list(given.values())
    priors /= priors.sum()
    return priors


@kernel
def rank(log_scores: Floats, top: int, values: Floats) -> tuple[Integers, Floats, Floats]:
    """Per text: the `top` best columns, their probabilities, and the expected value of `values`.

    Among equal scores the lower column comes first.
    """
    texts, width = log_scores.shape
    best = np.zeros((texts, top), np.int64)
    probabilities, means = np.empty((texts, top)), np.zeros(texts)
    for text in range(texts):
        scores, order = log_scores[text], best[text]
        if top > _MAX_INSERTION_SORT:
            sorted_columns = np.argsort(-scores, kind="mergesort")
            for place in range(top):
                order[place] = sorted_columns[place]
        else:
            for column in range(width):
                place = min(column, top)
                while place > 0 and scores[column] > scores[order[place - 1]]:
                    if place < top:
                        order[place] = order[place - 1]
                    place -= 1
                if place < top:
                    order[place] = column

        highest, total = scores[order[0]], 0.0
        for column in range(width):
            odds = exp(scores[column] - highest)
            total += odds
            means[text] += odds * values[column]
        means[text] /= total
        for place in range(top):
            probabilities[text, place] = exp(scores[order[place]] - highest) / total
    return best, probabilities, means
