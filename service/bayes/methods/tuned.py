"""The tuned method: a weighted multinomial over the presence of words, pairs and stems.

    rate(t,c)   = documents(t,c) * mean size / size(c)
    focus(t)    = 1 - entropy(rate(t,.) scaled to sum to 1) / log(labels)
    rarity(t)   = 1 - log(documents with t) / log(all documents + 1)
    weight(t,c) = (a + b focus + c rarity) log(1 + rate/0.1)
                  + (d + e focus + f rarity) log(1 + rate/2)
    score(c)    = sum of weight(t,c) / sqrt(terms + 1) + p log(documents(c) + 0.5)
                  + bias(c) + slope(c) * centred log(known terms + 1)

`a` to `f` are fitted per kind of term. A term's weights are computed when a text first needs
them, and cached in its cells until the counts change. If many labels share the term they are also
cached as a dense row, which can be added with SIMD instructions.
"""

from math import log, log1p, sqrt
from typing import Any

import numpy as np
from msgspec import Struct, field

from service.bayes.compiled import SLOT_SEED, Floats, Integers, Records, also_compiled, kernel
from service.bayes.counts.counts import Counts
from service.bayes.counts.hash_table import find_cell, find_slots, row_at
from service.bayes.methods.base import Method, Scores, word_coverage
from service.bayes.text.terms import KIND_SHIFT, KINDS, Terms

_STARTING_TERM_WEIGHTS = [0, 1, 0, 0.4, 1.5, 0]  # a to f.
_TERM_FEATURES = len(_STARTING_TERM_WEIGHTS)
STARTING_WEIGHTS = np.array([*_STARTING_TERM_WEIGHTS * len(KINDS), 0.2])  # The last is p.

_MAX_DENSE_WEIGHTS = 500_000

# Mean size / size by label id, the number of labels, and the number of documents.
_Scales = tuple[Floats, int, int]
_Table = tuple[Records, Records, int]


class Fit(Struct, frozen=True):
    """The result of tuning, as it is stored in the database and in backups."""

    weights: list[float]
    label_ids: list[int]
    biases: list[float]
    slopes: list[float]
    lengths: list[float]  # The lowest, mean and highest log(known terms + 1).
    best_method: str
    unfitted_accuracy: float  # Of the starting weights, on the same sample.
    min_coverage: float = field(name="least_coverage")


class Tuned(Method):
    name = "tuned"

    def __init__(self, counts: Counts, labels: Integers, fit: Fit | None, known_only: bool) -> None:
        """With `known_only`, unknown terms do not count towards a text's length."""
        super().__init__(counts, labels)
        self.calibrated = fit is not None
        self._known_only = known_only
        sizes = counts.totals.sizes
        to_mean_size = sizes.sum() / max(len(labels), 1) / np.maximum(sizes, 1)
        self._scales = (to_mean_size, len(labels), int(self.documents.sum()))
        self._log_documents = np.log(self.documents + 0.5)
        self._weights = np.array(fit.weights) if fit else STARTING_WEIGHTS
        self._baseline = self._weights[-1] * self._log_documents
        self._slopes = np.zeros(len(labels))
        self._lengths = tuple(fit.lengths) if fit else (0.0, 0.0, 0.0)
        if fit:
            by_id = np.zeros((2, max(len(sizes), *fit.label_ids) + 1))
            by_id[:, fit.label_ids] = fit.biases, fit.slopes
            self._baseline += by_id[0, labels]
            self._slopes = by_id[1, labels]
        # Filled on demand. A small model gets few rows, since few of its terms would need one.
        dense_rows = min(_MAX_DENSE_WEIGHTS // max(len(sizes), 1), len(counts.terms.slots) // 16)
        self._dense = np.empty((dense_rows, len(sizes))), np.zeros(1, np.int64)
        self._generation = counts.new_cache_generation()

    def score(self, terms: Terms) -> Scores:
        return self._score(terms, self.columns, self._baseline, self._slopes)

    def term_scores(self, terms: Terms, columns: Integers) -> Floats:
        chosen, nothing = self.columns_of(self.labels[columns]), np.zeros(len(columns))
        alone, _, known = self._score(terms.one_by_one(), chosen, nothing, nothing)
        together = _length_norm(len(terms.keys), known.sum(), self._known_only)
        return alone * (together / _length_norm(1, 1, self._known_only))

    def own_share(self, terms: Terms, labels: Integers, copies: Integers) -> Floats:
        """Estimate what learned texts add to their own labels' scores. Call `score` first."""
        return _own_share(self._table(), terms.offsets, terms.keys, labels, copies)

    def features(self, terms: Terms) -> tuple[Floats, Integers]:
        """Per text and label, what each weight multiplies; per text, how many terms are known."""
        features = np.zeros((len(terms), len(self.labels), len(STARTING_WEIGHTS)))
        known = _add_features(
            self._table(),
            terms.offsets,
            terms.keys,
            self.columns,
            self._scales,
            self._known_only,
            features,
        )
        features[:, :, -1] = self._log_documents
        return features, known

    def _table(self) -> _Table:
        return self.counts.terms.slots, self.counts.terms.cells, SLOT_SEED

    def _score(self, terms: Terms, columns: Integers, baseline: Floats, slopes: Floats) -> Scores:
        return Scores(
            *_score(
                self._table(),
                (terms.offsets, terms.keys, terms.occurrences),
                (columns, baseline, slopes),
                (self._weights, self._generation),
                self._dense,
                self._scales,
                self._lengths,
                self._known_only,
            )
        )


@also_compiled
def _length_norm(terms: int, known: int, known_only: bool) -> float:
    return 1 / sqrt((known if known_only else terms) + 1)


@also_compiled
def _first_weight(key: int) -> int:
    return ((key >> KIND_SHIFT) - 1) * _TERM_FEATURES


@kernel
def _fill_term_features(row: Any, cells: Records, scales: _Scales, term_features: Floats) -> None:
    """For each of a term's cells, the six features that `a` to `f` multiply."""
    to_mean_size, labels, all_documents = scales
    documents, total, spread = 0, 0.0, 0.0
    for offset in range(row["size"]):
        cell = cells[row["start"] + offset]
        rate = cell["documents"] * to_mean_size[cell["label"]]
        documents += cell["documents"]
        total += rate
        spread += rate * log(rate)
        term_features[offset, 0], term_features[offset, 3] = log(1 + rate / 0.1), log(1 + rate / 2)
    focus = 1 - (log(total) - spread / total) / log(max(labels, 2))
    rarity = 1 - log(documents) / log(all_documents + 1)
    for offset in range(row["size"]):
        for curve in (0, 3):
            term_features[offset, curve + 1] = focus * term_features[offset, curve]
            term_features[offset, curve + 2] = rarity * term_features[offset, curve]


@kernel
def _cache_weights(
    row: Any, cells: Records, weights: Floats, scales: _Scales, term_features: Floats
) -> None:
    _fill_term_features(row, cells, scales, term_features)
    first = _first_weight(row["key"])
    for offset in range(row["size"]):
        weight = 0.0
        for feature in range(_TERM_FEATURES):
            weight += weights[first + feature] * term_features[offset, feature]
        cells[row["start"] + offset]["weight"] = weight


@kernel
def _make_dense(row: Any, cells: Records, dense_rows: Floats, used: Integers) -> None:
    """Cache the term's weights as a dense row, if a fifth of the labels have it and one is free."""
    row["dense"] = -1
    if 5 * (row["size"] - 1) >= dense_rows.shape[1] and used[0] < len(dense_rows):
        row["dense"] = used[0]
        used[0] += 1
        dense_rows[row["dense"]] = 0
        for place in range(row["start"], row["start"] + row["size"]):
            dense_rows[row["dense"], cells[place]["label"]] = cells[place]["weight"]


@kernel
def _score(
    table: _Table,
    terms: tuple[Integers, Integers, Integers],
    labels: tuple[Integers, Floats, Floats],
    cache: tuple[Floats, int],
    dense: tuple[Floats, Integers],
    scales: _Scales,
    lengths: tuple[float, ...],
    known_only: bool,
) -> tuple[Floats, Floats, Integers]:
    slots, cells, seed = table
    offsets, keys, occurrences = terms
    columns, baseline, slopes = labels
    weights, generation = cache
    dense_rows, dense_used = dense
    texts = len(offsets) - 1
    log_scores = np.empty((texts, len(baseline)))
    coverage, known = np.empty(texts), np.zeros(texts, np.int64)
    sums, term_features = np.empty(len(columns)), np.empty((scales[1], _TERM_FEATURES))
    for text in range(texts):
        start, end = offsets[text], offsets[text + 1]
        found = find_slots(slots, seed, keys[start:end])
        sums[:] = 0
        for index in range(len(found)):
            row = row_at(slots, cells, found, index)
            if row["generation"] != generation and row["size"] > 0:
                row["generation"] = generation
                _cache_weights(row, cells, weights, scales, term_features)
                _make_dense(row, cells, dense_rows, dense_used)
            known[text] += row["size"] > 0
            # With unsigned indices, Numba leaves out its check for negative ones in these loops.
            if row["size"] > 0 and row["dense"] >= 0:
                dense_row = np.uint32(row["dense"])
                for label in range(np.uint32(len(sums))):
                    sums[label] += dense_rows[dense_row, label]
            else:
                for place in range(np.uint32(row["start"]), np.uint32(row["start"] + row["size"])):
                    sums[np.uint32(cells[place]["label"])] += cells[place]["weight"]
        length_norm = _length_norm(end - start, known[text], known_only)
        length = min(max(log1p(known[text]), lengths[0]), lengths[2]) - lengths[1]
        for label, column in enumerate(columns):
            if column < len(baseline):
                log_scores[text, column] = (
                    length_norm * sums[label] + baseline[column] + slopes[column] * length
                )
        coverage[text] = word_coverage(slots, found, keys[start:end], occurrences[start:end])
    return log_scores, coverage, known


@kernel
def _add_features(
    table: _Table,
    offsets: Integers,
    keys: Integers,
    columns: Integers,
    scales: _Scales,
    known_only: bool,
    features: Floats,
) -> Integers:
    slots, cells, seed = table
    found = find_slots(slots, seed, keys)
    term_features, known = np.empty((scales[1], _TERM_FEATURES)), np.zeros(len(features), np.int64)
    for text in range(len(features)):
        for index in range(offsets[text], offsets[text + 1]):
            row = row_at(slots, cells, found, index)
            if row["size"] > 0:
                known[text] += 1
                first = _first_weight(row["key"])
                _fill_term_features(row, cells, scales, term_features)
                for offset in range(row["size"]):
                    column = columns[cells[row["start"] + offset]["label"]]
                    for feature in range(_TERM_FEATURES):
                        features[text, column, first + feature] += term_features[offset, feature]
        features[text] *= _length_norm(offsets[text + 1] - offsets[text], known[text], known_only)
    return known


@kernel
def _own_share(
    table: _Table, offsets: Integers, keys: Integers, labels: Integers, copies: Integers
) -> Floats:
    slots, cells, seed = table
    found = find_slots(slots, seed, keys)
    shares = np.zeros(len(labels))
    for text, label in enumerate(labels):
        for index in range(offsets[text], offsets[text + 1]):
            row = row_at(slots, cells, found, index)
            cell = cells[find_cell(cells, row["start"], row["start"] + row["size"], label)]
            shares[text] += cell["weight"] * copies[text] / cell["documents"]
        shares[text] /= sqrt(offsets[text + 1] - offsets[text] + 1)
    return shares
