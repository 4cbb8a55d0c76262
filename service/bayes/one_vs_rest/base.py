"""What the one-against-the-rest methods share."""

import numpy as np

from service.bayes.compiled import Floats, Integers
from service.bayes.counts.counts import ALL_LABELS, Counts
from service.bayes.methods.base import Method


class OneVsRest(Method):
    """Each score is a label's own log odds, so the sigmoid gives its probability."""

    def __init__(self, counts: Counts, labels: Integers) -> None:
        super().__init__(counts, labels)
        self.total = int(counts.totals.documents[: ALL_LABELS + 1].sum())


def sigmoid(log_odds: Floats) -> Floats:
    probabilities: Floats = 1 / (1 + np.exp(-np.maximum(log_odds, -700)))
    return probabilities
