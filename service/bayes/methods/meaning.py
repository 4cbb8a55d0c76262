"""Meaning: how near a text's vector is to each label's mean, added to the tuned method's scores.

This is Bayes' rule again, with a Gaussian for each label and one shared covariance. A label's name
counts as one more of its documents. With x the text's vector, m(c) a label's mean, and z and u(c)
those two after centring and whitening, a label's features are

    cos(x, m(c))    cos(z, u(c))    (z . u(c) - |u(c)|^2 / 2) / |z|^2    cos(x, name(c))

The third is the linear discriminant. The means are live, while the whitening belongs to the fit.

A mean of n vectors is further from every text than the true mean is, by their variance over n.
Before the first fit there are no biases to make up for that, so it is taken from |u(c)|^2.
"""

from collections.abc import Mapping, Sequence
from typing import NamedTuple, Self

import numpy as np
from msgspec import Struct
from numpy.typing import NDArray

from service.bayes.compiled import Floats, Integers
from service.bayes.counts.vectors import Sums, Vectors
from service.bayes.methods.base import MIN_DOCUMENTS_PER_LABEL, Method

# Of the four features, and then of the tuned method's score.
STARTING_WEIGHTS = np.array([0.5, 0.5, 0, 0.3, 0.5])
# Without fitted biases, a cosine favours the labels that have most documents.
_UNFITTED_WEIGHTS = np.array([0, 0, 2, 0, 0.7])
# It brings the features to the size of the tuned method's scores, so one penalty suits all.
_FEATURE_SCALE = 10
# The scatter's eigenvalues are raised by this much, plus this share of their mean.
_RIDGE, _RIDGE_SHARE = 1.0, 0.3
_TINY = 1e-6


class MeaningFit(Struct, frozen=True):
    """What tuning adds for an encoder. The biases are in the order of the fit's label ids."""

    tag: int
    weights: list[float]
    biases: list[float]
    whitening: bytes


class Whitening(NamedTuple):
    centre: Vectors
    matrix: Vectors | None = None  # None only centres.

    @classmethod
    def fitted_to(cls, vectors: Vectors, columns: Integers) -> Self:
        """By the scatter of the vectors about their own labels' means."""
        _, groups, sizes = np.unique(columns, return_inverse=True, return_counts=True)
        by_group = vectors[np.argsort(groups, kind="stable")].astype(np.float64)
        sums = np.add.reduceat(by_group, sizes.cumsum() - sizes)
        deviations = vectors - (sums / sizes[:, None])[groups]
        values, axes = np.linalg.eigh(deviations.T @ deviations)
        values += _RIDGE + _RIDGE_SHARE * values.mean()
        return cls(vectors.mean(axis=0), (axes * np.sqrt(values.min() / values)).astype(np.float32))

    @classmethod
    def unpacked(cls, packed: bytes, dimensions: int) -> Self:
        rows = np.frombuffer(packed, "<f2").astype(np.float32).reshape(-1, dimensions)
        return cls(rows[0], rows[1:])

    def packed(self) -> bytes:
        assert self.matrix is not None
        return np.vstack([self.centre, self.matrix]).astype("<f2").tobytes()

    def apply(self, vectors: Vectors) -> Vectors:
        centred = vectors - self.centre
        return centred if self.matrix is None else centred @ self.matrix


class Duplicates(NamedTuple):
    """Where texts are among the documents: so many copies of each text, in each label's column."""

    texts: Integers
    columns: Integers
    copies: Integers

    @classmethod
    def of(cls, by_text: Sequence[Mapping[int, int]], columns: Integers) -> Self:
        """`by_text` has numbers of copies by label id, and `columns` is each id's column."""
        found = [(at, columns[id_], n) for at, ids in enumerate(by_text) for id_, n in ids.items()]
        return cls(*np.array(found, np.int64).reshape(-1, 3).T)


class Centroids:
    """The labels' means, and the features that compare texts with them."""

    def __init__(self, sums: Sums, names: Vectors, whitening: Whitening | None = None) -> None:
        self._names = names
        self._sums = sums.vectors + names
        self._sizes = (sums.documents + names.any(axis=1))[:, None]
        self._means = self._sums / np.maximum(self._sizes, 1)
        self._variance = 0.0 if whitening else _variance(self._sums, self._sizes[:, 0])
        self._whitening = whitening or Whitening(self._means.mean(axis=0))
        self._whitened = self._whitening.apply(self._means)
        self._lengths, self._whitened_lengths = _lengths(self._means), _lengths(self._whitened)

    def features(self, vectors: Vectors, left_out: Duplicates | None = None) -> Vectors:
        """By text, label and feature. With `left_out`, as if each text had never been learned."""
        whitened = self._whitening.apply(vectors)
        lengths = _lengths(whitened)
        features = np.empty((len(vectors), len(self._means), 4), np.float32)
        features[..., 3] = vectors @ self._names.T
        features[..., 0], features[..., 1], features[..., 2] = _compare(
            vectors @ self._means.T,
            whitened @ self._whitened.T,
            (self._lengths, self._whitened_lengths, lengths[:, None]),
        )
        sizes = np.broadcast_to(self._sizes.T, features.shape[:2])
        if left_out is not None:
            texts, columns, copies = left_out
            sizes = sizes.copy()
            sizes[texts, columns] -= copies
            sums = self._sums[columns] - copies[:, None] * vectors[texts]
            means = (sums / np.maximum(sizes[texts, columns, None], 1)).astype(np.float32)
            whitened_means = self._whitening.apply(means)
            features[texts, columns, :3] = np.column_stack(
                _compare(
                    np.vecdot(vectors[texts], means),
                    np.vecdot(whitened[texts], whitened_means),
                    (_lengths(means), _lengths(whitened_means), lengths[texts]),
                )
            )
        if self._variance:
            features[..., 2] += self._variance / (2 * np.maximum(sizes, 1) * lengths[:, None] ** 2)
        if not sizes.all():
            # A label with no vector has a mean of zero, which is nearer most texts than a real one.
            features = np.where(sizes[..., None] > 0, features, features.min(axis=1, keepdims=True))
        features *= _FEATURE_SCALE
        return features


class Meaning:
    """Combines meaning with the tuned method's scores. Labels without documents come last."""

    cut = Method.cut

    def __init__(self, sums: Sums, names: Vectors, fit: MeaningFit | None, biases: Floats) -> None:
        whitening = Whitening.unpacked(fit.whitening, names.shape[1]) if fit else None
        self._centroids, self._biases = Centroids(sums, names, whitening), biases
        weights = np.array(fit.weights) if fit else _UNFITTED_WEIGHTS
        self._weights, self.weight_of_counts = weights[:-1].astype(np.float32), float(weights[-1])
        self._has_vectors = bool(names.any() or sums.documents.any())
        self.is_fitted = fit is not None
        # The fit has never seen these labels be right, so it would always put them last.
        self._is_scarce = sums.documents < MIN_DOCUMENTS_PER_LABEL
        self._unfitted = None
        if fit and self._is_scarce.any() and not self._is_scarce.all():
            self._unfitted = Meaning(sums, names, None, np.zeros_like(biases))
            self._biases = np.where(self._is_scarce, 0, biases)

    def can_judge(self, vectors: Vectors) -> NDArray[np.bool_]:
        """For each text, whether the encoder could read it, and any label's name or documents."""
        return np.logical_and(vectors.any(axis=1), self._has_vectors)

    def scores(self, vectors: Vectors, left_out: Duplicates | None = None) -> Vectors:
        """What meaning adds to each label's score, for texts that the encoder could read."""
        scores: Vectors = self._centroids.features(vectors, left_out) @ self._weights
        if self._unfitted:
            # Against the others together, a scarce label keeps the odds that it has without a fit.
            unfitted, others = self._unfitted.scores(vectors, left_out), ~self._is_scarce
            offsets = _log_sum((scores + self._biases)[:, others]) - _log_sum(unfitted[:, others])
            scores[:, self._is_scarce] = unfitted[:, self._is_scarce] + offsets
        return scores

    def parts(self, of_terms: Floats, vector: Vectors, columns: Integers) -> tuple[Floats, Floats]:
        """What one text's terms, and its meaning, add to the combined scores in these columns."""
        of_meaning = self.scores(vector[None])[0, columns].astype(np.float64)
        return self.weight_of_counts * of_terms, of_meaning

    def combined(
        self, log_scores: Floats, vectors: Vectors, left_out: Duplicates | None = None
    ) -> Floats:
        """A text that the encoder could not read keeps its scores."""
        was_read: NDArray[np.bool_] = np.any(vectors, axis=1)
        if unseen := len(self._biases) - log_scores.shape[1]:
            # By its words a label without documents is average, or last if words alone decide.
            seen = log_scores if log_scores.size else np.zeros((len(vectors), 1))
            assumed = np.where(was_read, seen.mean(axis=1), seen.min(axis=1))
            log_scores = np.column_stack([log_scores, np.tile(assumed[:, None], unseen)])
        both = self.weight_of_counts * log_scores + self.scores(vectors, left_out) + self._biases
        return np.where(was_read[:, None], both, log_scores)


def _compare(
    products: Vectors, whitened_products: Vectors, lengths: tuple[Vectors, Vectors, Vectors]
) -> tuple[NDArray[np.floating], ...]:
    """The first three features. The lengths are those of m, u and z."""
    of_mean, of_whitened_mean, of_text = lengths
    return (
        products / of_mean,
        whitened_products / (of_whitened_mean * of_text),
        (whitened_products - of_whitened_mean**2 / 2) / of_text**2,
    )


def _variance(sums: Vectors, sizes: Vectors) -> float:
    """Of a unit vector about its label's true mean: 1, less the mean cosine of two of a label."""
    sums, sizes = sums[sizes > 1], sizes[sizes > 1]
    cosines = (np.vecdot(sums, sums) - sizes) / (sizes * (sizes - 1))
    return float(1 - cosines.mean()) if len(sizes) else 0.0


def _log_sum(log_scores: Floats | Vectors) -> Floats:
    sums: Floats = np.logaddexp.reduce(log_scores, axis=1, keepdims=True)
    return sums


def _lengths(vectors: Vectors) -> Vectors:
    lengths: Vectors = np.sqrt(np.vecdot(vectors, vectors) + _TINY)
    return lengths
