"""What all scoring methods share: their interface, and turning scores into probabilities."""

from abc import ABC, abstractmethod
from collections.abc import Mapping
from math import exp
from typing import ClassVar, NamedTuple

import numpy as np

from service.bayes.compiled import Floats, Integers, Records, inlined, kernel
from service.bayes.counts.counts import Counts
from service.bayes.text import Terms, is_word

# Leaving out a label's only document would leave nothing to recognise it by.
MIN_DOCUMENTS_PER_LABEL = 2
# What is left for unnamed labels when the named priors already sum to 1.
_MIN_REST = 1e-12
# For up to this many labels, an insertion sort beats sorting all of the scores.
_MAX_INSERTION_SORT = 16


class Scores(NamedTuple):
    log_scores: Floats  # A row per text, a column per label.
    coverage: Floats  # The share of each text's words that the model knows.
    known: Integers  # How many of each text's terms the method had counts for.


class Method(ABC):
    """Scores texts for some labels, from counts that must not change while it is in use."""

    name: ClassVar[str]
    calibrated = False
    cut = 0.5  # For a multi-label model: the probability from which a label applies.

    def __init__(self, counts: Counts, labels: Integers) -> None:
        """`labels` are the ids of all labels with documents, in the order of the columns."""
        self.counts = counts
        self.labels = labels
        self.documents = counts.totals.documents[labels]
        self.columns = self.columns_of(labels)

    @abstractmethod
    def score(self, terms: Terms) -> Scores:
        """Each label's score for each text. Their softmax is the probabilities."""

    @abstractmethod
    def term_scores(self, terms: Terms, columns: Integers) -> Floats:
        """What each term of one text adds to the scores in these columns."""

    def log_priors(self) -> Floats:
        """The priors that are included in the scores."""
        shares: Floats = self.documents / self.documents.sum()
        return np.log(shares)

    def shift_to(self, priors: Floats) -> Floats:
        """What to add to the scores to replace their priors with these.

        Any beyond its own labels are for labels without documents, which are scored as average.
        """
        own = self.log_priors()
        average = np.full(len(priors) - len(own), own.sum() / max(len(own), 1))
        return np.log(priors) - np.append(own, average)

    def columns_of(self, labels: Integers) -> Integers:
        """The column for each label id. All other labels map to one extra column, to be ignored."""
        columns = np.full(len(self.counts.totals.documents), len(labels))
        columns[labels] = np.arange(len(labels))
        return columns


@inlined
def word_coverage(slots: Records, found: Integers, keys: Integers, occurrences: Integers) -> float:
    words = known_words = 0
    for index in range(len(keys)):
        count = occurrences[index] * is_word(keys[index])
        words += count
        known_words += count * (slots[found[index]]["size"] > 0)
    return known_words / max(words, 1)


def complete_priors(given: Mapping[int, float], documents: Integers | Floats) -> Floats:
    """A prior per column: those given, and the remainder split in proportion to documents."""
    priors = documents.astype(np.float64)
    named = list(given)
    priors[named] = 0
    if priors.any():
        priors *= max(1 - sum(given.values()), _MIN_REST) / priors.sum()
    priors[named] = list(given.values())
    priors /= priors.sum()
    return priors


@inlined
def sort_best(scores: Floats, order: Integers) -> None:
    """Fill `order` with the best columns. Among equal scores the lower column comes first."""
    top = len(order)
    if top > _MAX_INSERTION_SORT:
        sorted_columns = np.argsort(-scores, kind="mergesort")
        for place in range(top):
            order[place] = sorted_columns[place]
    else:
        for column in range(len(scores)):
            place = min(column, top)
            while place > 0 and scores[column] > scores[order[place - 1]]:
                if place < top:
                    order[place] = order[place - 1]
                place -= 1
            if place < top:
                order[place] = column


@kernel
def rank(log_scores: Floats, top: int, values: Floats) -> tuple[Integers, Floats, Floats]:
    """Per text: the `top` best columns, their probabilities, and the expected value of `values`."""
    texts, width = log_scores.shape
    best = np.zeros((texts, top), np.int64)
    probabilities, means = np.empty((texts, top)), np.zeros(texts)
    for text in range(texts):
        scores, order = log_scores[text], best[text]
        sort_best(scores, order)
        highest, total = scores[order[0]], 0.0
        for column in range(width):
            odds = exp(scores[column] - highest)
            total += odds
            means[text] += odds * values[column]
        means[text] /= total
        for place in range(top):
            probabilities[text, place] = exp(scores[order[place]] - highest) / total
    return best, probabilities, means
