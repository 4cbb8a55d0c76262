"""Meaning in a multi-label model: a last regression for each label, on its log odds so far.

Its other features are cos(z, u(c)) and cos(x, name(c)), as in `methods/meaning.py`. The whitening
is by the scatter of all documents, since a document belongs to no one label.
"""

import numpy as np
from numpy.typing import NDArray

from service.bayes.compiled import Floats, Integers
from service.bayes.counts import vectors as vector_counts
from service.bayes.counts.counts import ALL_LABELS, Counts
from service.bayes.counts.vectors import Sums, Vectors
from service.bayes.methods.meaning import Centroids, Duplicates, Whitening
from service.bayes.methods.tuned import Fit
from service.bayes.one_vs_rest.base import all_documents, unfitted_cut

STARTING_WEIGHTS = np.array([0.7, 0.6, 0.4, -1.8])
_COSINES = [1, 3]


def cosines(centroids: Centroids, vectors: Vectors, left_out: Duplicates | None) -> Vectors:
    """By text, label and feature."""
    return centroids.features(vectors, left_out)[..., _COSINES]


def whitening_of(vectors: Vectors) -> Whitening:
    return Whitening.fitted_to(vectors, np.zeros(len(vectors), np.int64))


class OneVsRestMeaning:
    def __init__(
        self,
        counts: Counts,
        labels: Integers,
        tag: int,
        sums: Sums,
        names: Vectors,
        fit: Fit | None,
    ) -> None:
        fitted = fit.regressions if fit else None
        self._has_vectors = bool(sums.documents.any())
        self.is_fitted, self.cut = False, unfitted_cut(all_documents(counts))
        if fit and fitted and fitted.of_meaning and fitted.encoder_tag == tag:
            self.is_fitted, self.cut = True, fitted.of_meaning.cut
            self._weights = fitted.of_meaning.rows(labels, fit.label_ids)
            whitening = Whitening.unpacked(fitted.whitening, names.shape[1])
        else:
            self._weights = np.tile(STARTING_WEIGHTS, (len(labels), 1))
            rows = (np.arange(len(counts.totals.documents)) != ALL_LABELS).astype(np.int64)
            overall = vector_counts.sums_of(counts.terms, tag, rows, (1, names.shape[1]))
            whitening = Whitening(overall.vectors[0] / max(overall.documents[0], 1))
        self._centroids = Centroids(sums, names, whitening)

    def can_judge(self, vectors: Vectors) -> NDArray[np.bool_]:
        return np.logical_and(vectors.any(axis=1), self._has_vectors)

    def combined(
        self, log_odds: Floats, vectors: Vectors, left_out: Duplicates | None = None
    ) -> Floats:
        """A text that the encoder could not read keeps its log odds."""
        both = (
            self._weights[:, 0] * log_odds + self._scores(vectors, left_out) + self._weights[:, -1]
        )
        return np.where(self.can_judge(vectors)[:, None], both, log_odds)

    def parts(self, of_terms: Floats, vector: Vectors, columns: Integers) -> tuple[Floats, Floats]:
        return self._weights[columns, 0] * of_terms, self._scores(vector[None])[0, columns]

    def _scores(self, vectors: Vectors, left_out: Duplicates | None = None) -> Floats:
        scores: Floats = np.vecdot(
            cosines(self._centroids, vectors, left_out), self._weights[:, 1:-1]
        )
        return scores
