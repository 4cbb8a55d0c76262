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

import numpy as np
from msgspec import Struct, field

from service.bayes.compiled import (
    LOOK_AHEAD,
    SLOT_SEED,
    Floats,
    Integers,
    Records,
    also_compiled,
    kernel,
    prefetch,
)
from service.bayes.counts.counts import Counts
from service.bayes.counts.hash_table import find_cell, find_slots, row_at
from service.bayes.methods.base import Method, Scores, word_coverage
from service.bayes.text.terms import KIND_SHIFT, KINDS, Terms

_STARTING_TERM_WEIGHTS = [0, 1, 0, 0.4, 1.5, 0]  # a to f.
_TERM_FEATURES = len(_STARTING_TERM_WEIGHTS)
STARTING_WEIGHTS = np.array([*_STARTING_TERM_WEIGHTS * len(KINDS), 0.2])  # The last is p.

_MAX_DENSE_WEIGHTS, _MAX_MEMOISED = 500_000, 4096

# Mean size / size by label id, a memo of logarithms, log(labels) and log(all documents + 1).
_Scales = tuple[Floats, Floats, float, float]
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
        memoised = min(_MAX_MEMOISED // max(len(sizes), 1), self.documents.max(initial=0))
        memo = np.zeros((len(sizes), memoised + 1, 3))
        self._scales = to_mean_size, memo, log(max(len(labels), 2)), log(self.documents.sum() + 1)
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
def _term_features(
    slots: Records, cells: Records, found: Integers, scales: _Scales
) -> tuple[Floats, Floats]:
    """Each row's focus and rarity, and for each of their cells in turn, its two log curves.

    It takes many rows at once because in Numba each call costs a reference count for each array.
    """
    to_mean_size, memo, log_labels, log_documents = scales
    size = 0
    for slot in found:
        row = slots[slot]
        size += row["size"]
        for place in range(row["start"], row["start"] + row["size"] + 1, 2):
            prefetch(cells, place)
    of_rows, curves, filled = np.zeros((len(found), 2)), np.empty((size, 2)), 0
    for index, slot in enumerate(found):
        row, documents, total, spread = slots[slot], 0, 0.0, 0.0
        for place in range(np.uint32(row["start"]), np.uint32(row["start"] + row["size"])):
            label, count = np.uint32(cells[place]["label"]), np.uint32(cells[place]["documents"])
            rate = count * to_mean_size[label]
            # Most cells have a small count, whose logarithms are memoised. Column 0 is for others.
            at = count if count < memo.shape[1] else np.uint32(0)
            if at == 0 or memo[label, at, 0] == 0:
                memo[label, at, 0], memo[label, at, 1] = log(1 + rate / 0.1), log(1 + rate / 2)
                memo[label, at, 2] = rate * log(rate)
            curves[filled, 0], curves[filled, 1] = memo[label, at, 0], memo[label, at, 1]
            documents += cells[place]["documents"]
            total += rate
            spread += memo[label, at, 2]
            filled += 1
        entropy = log(total) - spread / total if row["size"] > 1 else 0.0
        of_rows[index, 0] = 1 - entropy / log_labels
        of_rows[index, 1] = 1 - log(documents) / log_documents if documents > 1 else 1.0
    return of_rows, curves


@kernel
def _cache_weights(
    slots: Records,
    cells: Records,
    stale: Integers,
    cache: tuple[Floats, int],
    dense: tuple[Floats, Integers],
    scales: _Scales,
) -> None:
    """A term that a fifth of the labels have also gets a dense row, while there are any left."""
    (weights, generation), (dense_rows, used) = cache, dense
    of_rows, curves = _term_features(slots, cells, stale, scales)
    filled = 0
    for index, slot in enumerate(stale):
        row, focus, rarity = slots[slot], of_rows[index, 0], of_rows[index, 1]
        a, places = _first_weight(row["key"]), range(row["start"], row["start"] + row["size"])
        steep = weights[a] + weights[a + 1] * focus + weights[a + 2] * rarity
        gentle = weights[a + 3] + weights[a + 4] * focus + weights[a + 5] * rarity
        for place in places:
            cells[place]["weight"] = steep * curves[filled, 0] + gentle * curves[filled, 1]
            filled += 1
        row["generation"], row["dense"] = generation, -1
        if 5 * (row["size"] - 1) >= dense_rows.shape[1] and used[0] < len(dense_rows):
            row["dense"] = used[0]
            used[0] += 1
            for label in range(dense_rows.shape[1]):
                dense_rows[row["dense"], label] = 0
            for place in places:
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
    _, generation = cache
    dense_rows, _ = dense
    texts = len(offsets) - 1
    log_scores = np.empty((texts, len(baseline)))
    coverage, known = np.empty(texts), np.zeros(texts, np.int64)
    sums = np.empty(len(columns))
    for text in range(texts):
        start, end = offsets[text], offsets[text + 1]
        found = find_slots(slots, seed, keys[start:end])
        stale, stale_count = np.empty_like(found), 0
        for slot in found:  # Without branches, which the processor could not predict.
            is_known = slots[slot]["size"] > 0
            known[text] += is_known
            stale[stale_count] = slot
            stale_count += is_known & (slots[slot]["generation"] != generation)
        if stale_count:
            _cache_weights(slots, cells, stale[:stale_count], cache, dense, scales)
        sums[:] = 0
        for index in range(len(found)):
            row, ahead = slots[found[index]], slots[found[min(index + LOOK_AHEAD, len(found) - 1)]]
            is_dense = ahead["dense"] >= 0
            prefetch(cells, 0 if is_dense else ahead["start"])
            prefetch(cells, 0 if is_dense else ahead["start"] + ahead["size"] - 1)
            for offset in (0, 8, 16):  # The first three cache lines.
                prefetch(dense_rows, (ahead["dense"] if is_dense else 0) * len(sums) + offset)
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
    of_rows, curves = _term_features(slots, cells, found, scales)
    known, filled = np.zeros(len(features), np.int64), 0
    for text in range(len(features)):
        for index in range(offsets[text], offsets[text + 1]):
            row, first = slots[found[index]], _first_weight(keys[index])
            known[text] += row["size"] > 0
            for place in range(row["start"], row["start"] + row["size"]):
                column = columns[cells[place]["label"]]
                for curve in range(2):
                    feature, value = first + 3 * curve, curves[filled, curve]
                    features[text, column, feature] += value
                    features[text, column, feature + 1] += of_rows[index, 0] * value
                    features[text, column, feature + 2] += of_rows[index, 1] * value
                filled += 1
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
