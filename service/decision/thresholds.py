"""Thresholds: a label that has one is the answer from that probability up, and never below it."""

from collections.abc import Sequence
from math import ceil

import numpy as np

from service.bayes.compiled import Floats, Integers
from service.decision.results import Result

NO_ANSWER = -1


def places_of_answers(columns: Integers, probabilities: Floats, thresholds: Floats) -> Integers:
    """Where in each text's ranking its answer is. `thresholds` is by column, and NaN for none.

    The answer is the likeliest label that has reached its threshold, or else the likeliest that has
    none.
    """
    limits = thresholds[columns]
    reached, free = probabilities >= limits, np.isnan(limits)
    otherwise = np.where(free.any(axis=1), free.argmax(axis=1), NO_ANSWER)
    return np.where(reached.any(axis=1), reached.argmax(axis=1), otherwise)


def apply(
    results: Sequence[Result],
    names: Sequence[str],
    ranking: tuple[Integers, Floats],
    thresholds: Floats,
    min_probability: float,
) -> None:
    """Choose the answers again. A label's own threshold takes the place of `min_probability`."""
    places = places_of_answers(*ranking, thresholds)
    at = np.arange(len(places)), places
    columns, probabilities = ranking[0][at], ranking[1][at]
    too_low = np.isnan(thresholds[columns]) & (probabilities < min_probability)
    found = (each.tolist() for each in (places, columns, probabilities, too_low))
    for result, place, column, probability, is_too_low in zip(results, *found, strict=True):
        if result.abstained:
            continue
        if place == NO_ANSWER:
            result.abstain("below_thresholds")
        elif is_too_low:
            result.abstain("below_min_probability")
        else:
            result.label, result.probability = names[column], probability


def depth(thresholds: Floats) -> int:
    """How long a ranking must be to hold the answer."""
    given = thresholds[~np.isnan(thresholds)]
    return max(len(given) + 1, ceil(1 / max(given.min(initial=1), 1 / len(thresholds))))
