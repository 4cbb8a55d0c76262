"""The tuned method: a weighted multinomial over the presence of words, pairs and stems.

    rate(t,c)   = documents(t,c) * mean size / size(c)
    focus(t)    = 1 - entropy(rate(t,.) scaled to sum to 1) / log(labels)
    rarity(t)   = 1 - log(documents with t) / log(all documents + 1)
    weight(t,c) = (a + b focus + c rarity) log(1 + rate/0.1)
                  + (d + e focus + f rarity) log(1 + rate/2)
    score(c)    = sum of weight(t,c) / sqrt(terms + 1) + p log(documents(c) + 0.5)
                  + bias(c) + slope(c) * centred log(known terms + 1)

`a` to `f` are fitted per kind of term. A term's weights are worked out when a text first needs
them, and kept in its cells until the counts change. Those of a term that many labels share are
also kept as a dense row, which the processor adds several labels at a time.
"""

from dataclasses import dataclass
from math import log, log1p, sqrt
from typing import Any

import numpy as np

from service.bayes.compiled import (
    SLOT_SEED,
    Floats,
    Integers,
    Records,
    also_compiled,
    kernel,
)
from service.bayes.counts.counts import Counts
from service.bayes.counts.hash_table import find_cell, find_slots, row_at
from service.bayes.methods.base import Method, Scores, word_coverage
from service.bayes.text.terms import KIND_NAMES, KIND_SHIFT, Terms

_STARTING_SHAPES = [0, 1, 0, 0.4, 1.5, 0]  # a to f.
_SHAPES = len(_STARTING_SHAPES)
STARTING_WEIGHTS = np.array([*_STARTING_SHAPES * len(KIND_NAMES), 0.2])  # The last is p.

_MAX_DENSE_WEIGHTS = 500_000

# Mean size / size by label id, the number of labels, and the number of documents.
_Scales = tuple[Floats, int, int]
_Table = tuple[Records, Records, int]


@dataclass(frozen=True)
class Fit:
    """What tuning found. It is stored as JSON, so it holds only lists and numbers."""

    weights: list[float]
    label_ids: list[int]
    biases: list[float]
    slopes: list[float]
    lengths: list[float]  # The lowest, mean and highest log(known terms + 1).
    best_method: str
    unfitted_accuracy: float  # Of the starting weights, on the same sample.
    least_coverage: float


class Tuned(Method):
    name = "tuned"

    def __init__(self, counts: Counts, labels: Integers, fit: Fit | None, ordinal: bool) -> None:
        """An ordinal model counts only known terms, or padding an essay would move its mark."""
        super().__init__(counts, labels)
        self.calibrated = fit is not None
        self._ordinal = ordinal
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
        # Empty until used. A small model has few terms to gain from it.
        dense_rows = min(_MAX_DENSE_WEIGHTS // max(len(sizes), 1), len(counts.terms.slots) // 16)
        self._dense = np.empty((dense_rows, len(sizes))), np.zeros(1, np.int64)
        self._weighing = counts.begin_weighing()

    def score(self, terms: Terms) -> Scores:
        return self._score(terms, self.columns, self._baseline, self._slopes)

    def term_scores(self, terms: Terms, columns: Integers) -> Floats:
        chosen, nothing = self.columns_of(self.labels[columns]), np.zeros(len(columns))
        alone, _, known = self._score(terms.one_by_one(), chosen, nothing, nothing)
        together = _damping(len(terms.keys), known.sum(), self._ordinal)
        return alone * (together / _damping(1, 1, self._ordinal))

    def own_share(self, terms: Terms, labels: Integers, copies: Integers) -> Floats:
        """Roughly what learned texts, just scored, add to their own labels' scores."""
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
            self._ordinal,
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
                (self._weights, self._weighing),
                self._dense,
                self._scales,
                self._lengths,
                self._ordinal,
            )
        )


@also_compiled
def _damping(terms: int, known: int, ordinal: bool) -> float:
    return 1 / sqrt((known if ordinal else terms) + 1)


@also_compiled
def _first_weight(key: int) -> int:
    return ((key >> KIND_SHIFT) - 1) * _SHAPES


@kernel
def _fill_shapes(row: Any, cells: Records, scales: _Scales, shapes: Floats) -> None:
    """For each of a term's cells, the six things that `a` to `f` multiply."""
    to_mean_size, labels, all_documents = scales
    documents, total, spread = 0, 0.0, 0.0
    for offset in range(row["size"]):
        cell = cells[row["start"] + offset]
        rate = cell["documents"] * to_mean_size[cell["label"]]
        documents += cell["documents"]
        total += rate
        spread += rate * log(rate)
        shapes[offset, 0], shapes[offset, 3] = log(1 + rate / 0.1), log(1 + rate / 2)
    focus = 1 - (log(total) - spread / total) / log(max(labels, 2))
    rarity = 1 - log(documents) / log(all_documents + 1)
    for offset in range(row["size"]):
        for curve in (0, 3):
            shapes[offset, curve + 1] = focus * shapes[offset, curve]
            shapes[offset, curve + 2] = rarity * shapes[offset, curve]


@kernel
def _weigh(row: Any, cells: Records, weights: Floats, scales: _Scales, shapes: Floats) -> None:
    _fill_shapes(row, cells, scales, shapes)
    first = _first_weight(row["key"])
    for offset in range(row["size"]):
        weight = 0.0
        for shape in range(_SHAPES):
            weight += weights[first + shape] * shapes[offset, shape]
        cells[row["start"] + offset]["weight"] = weight


@kernel
def _make_dense(row: Any, cells: Records, dense_rows: Floats, used: Integers) -> None:
    """If enough labels share the term, and there is room."""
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
    weighing: tuple[Floats, int],
    dense: tuple[Floats, Integers],
    scales: _Scales,
    lengths: tuple[float, ...],
    ordinal: bool,
) -> tuple[Floats, Floats, Integers]:
    slots, cells, seed = table
    offsets, keys, occurrences = terms
    columns, baseline, slopes = labels
    weights, weighing_number = weighing
    dense_rows, dense_used = dense
    texts = len(offsets) - 1
    log_scores = np.empty((texts, len(baseline)))
    coverage, known = np.empty(texts), np.zeros(texts, np.int64)
    sums, shapes = np.empty(len(columns)), np.empty((scales[1], _SHAPES))
    for text in range(texts):
        start, end = offsets[text], offsets[text + 1]
        found = find_slots(slots, seed, keys[start:end])
        sums[:] = 0
        for index in range(len(found)):
            row = row_at(slots, cells, found, index)
            if row["weighed"] != weighing_number and row["size"] > 0:
                row["weighed"] = weighing_number
                _weigh(row, cells, weights, scales, shapes)
                _make_dense(row, cells, dense_rows, dense_used)
            known[text] += row["size"] > 0
            # Unsigned indices spare these hottest loops a test for negative ones.
            if row["size"] > 0 and row["dense"] >= 0:
                dense_row = np.uint32(row["dense"])
                for label in range(np.uint32(len(sums))):
                    sums[label] += dense_rows[dense_row, label]
            else:
                for place in range(np.uint32(row["start"]), np.uint32(row["start"] + row["size"])):
                    sums[np.uint32(cells[place]["label"])] += cells[place]["weight"]
        damping = _damping(end - start, known[text], ordinal)
        length = min(max(log1p(known[text]), lengths[0]), lengths[2]) - lengths[1]
        for label, column in enumerate(columns):
            if column < len(baseline):
                log_scores[text, column] = (
                    damping * sums[label] + baseline[column] + slopes[column] * length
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
    ordinal: bool,
    features: Floats,
) -> Integers:
    slots, cells, seed = table
    found = find_slots(slots, seed, keys)
    shapes, known = np.empty((scales[1], _SHAPES)), np.zeros(len(features), np.int64)
    for text in range(len(features)):
        for index in range(offsets[text], offsets[text + 1]):
            row = row_at(slots, cells, found, index)
            if row["size"] > 0:
                known[text] += 1
                first = _first_weight(row["key"])
                _fill_shapes(row, cells, scales, shapes)
                for offset in range(row["size"]):
                    column = columns[cells[row["start"] + offset]["label"]]
                    for shape in range(_SHAPES):
                        features[text, column, first + shape] += shapes[offset, shape]
        features[text] *= _damping(offsets[text + 1] - offsets[text], known[text], ordinal)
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
