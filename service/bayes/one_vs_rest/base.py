"""What the one-against-the-rest methods share."""

from math import exp, isnan, log

import numpy as np

from service.bayes.compiled import Floats, Integers, kernel
from service.bayes.counts.counts import ALL_LABELS, Counts
from service.bayes.methods.base import Method, sort_best

# For a document, and so for an answer, which may become one.
MAX_LABELS_PER_TEXT = 50


class OneVsRest(Method):
    """Each score is a label's own log odds, so the sigmoid gives its probability."""

    def __init__(self, counts: Counts, labels: Integers) -> None:
        super().__init__(counts, labels)
        self.total = all_documents(counts)


def all_documents(counts: Counts) -> int:
    """A sum, because a model that has never had a document has no total yet."""
    return int(counts.totals.documents[: ALL_LABELS + 1].sum())


def unfitted_cut(documents: int) -> float:
    """The best cut is about half of the F1 that it gives, so it starts low."""
    return 0.18 + 0.15 * documents / (documents + 150)


def sigmoid(log_odds: Floats) -> Floats:
    probabilities: Floats = 1 / (1 + np.exp(-np.maximum(log_odds, -700)))
    return probabilities


@kernel
def select(
    log_odds: Floats, top: int, cut: float, thresholds: Floats
) -> tuple[Integers, Floats, Integers, Integers]:
    """The columns to list and their probabilities, and the columns that apply, best first.

    Those of all texts are end to end, and the last array has each text's two ends. A column applies
    from its threshold, or else from the cut. It is then listed even beyond `top`.
    """
    texts, width = log_odds.shape
    listed, applying = np.empty((2, texts * width), np.int64)
    probabilities, ends = np.empty(texts * width), np.empty((texts, 2), np.int64)
    lowest = cut
    for threshold in thresholds:
        lowest = threshold if threshold < lowest else lowest
    # A little below the lowest limit's log odds, whatever the rounding.
    floor, order = log(lowest / (1 - lowest + 1e-12)) - 1e-3, np.empty(width, np.int64)
    count = answered = 0
    for text in range(texts):
        scores, depth, first = log_odds[text], 0, answered
        for score in scores:
            depth += score >= floor
        sort_best(scores, order[: max(depth, top)])
        for place in range(max(depth, top)):
            column = order[place]
            probability = 1 / (1 + exp(-scores[column]))
            limit = thresholds[column] if len(thresholds) else cut
            applies = probability >= (cut if isnan(limit) else limit)
            applies &= answered - first < MAX_LABELS_PER_TEXT
            if applies:
                applying[answered] = column
                answered += 1
            if applies or place < top:
                listed[count], probabilities[count] = column, probability
                count += 1
        ends[text, 0], ends[text, 1] = count, answered
    return listed[:count], probabilities[:count], applying[:answered], ends
