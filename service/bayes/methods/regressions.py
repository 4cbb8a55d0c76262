"""What tuning stores for a multi-label model: logistic regressions, each with one row a label."""

from typing import Self

import numpy as np
from msgspec import Struct

from service.bayes.compiled import Floats, Integers


class Regression(Struct, frozen=True):
    """A row is a weight for each feature, and then a bias."""

    shared: list[float]
    departures: bytes  # What each of the fit's labels adds to that.
    cut: float  # The probability from which its answers have the best F1.

    @classmethod
    def of(cls, shared: Floats, departures: Floats, cut: float) -> Self:
        return cls(shared.tolist(), departures.astype("<f4").tobytes(), cut)

    def rows(self, labels: Integers, fitted_labels: list[int]) -> Floats:
        """For these label ids. A label that is newer than the fit has the shared weights."""
        by_id = np.zeros((max([*fitted_labels, *labels.tolist(), 0]) + 1, len(self.shared)))
        by_id[fitted_labels] = np.frombuffer(self.departures, "<f4").reshape(-1, len(self.shared))
        rows: Floats = by_id[labels] + self.shared
        return rows


class Regressions(Struct, frozen=True):
    """Each takes the log odds of the one before as its first feature."""

    of_terms: Regression
    of_rivals: Regression
    of_meaning: Regression | None = None
    encoder_tag: int | None = None
    whitening: bytes = b""
