"""The tuned method: a weighted multinomial over the presence of words, pairs and stems.

    rate(t,c)   = documents(t,c) * mean size / size(c)
    focus(t)    = 1 - entropy(rate(t,.) scaled to sum to 1) / log(labels)
    rarity(t)   = 1 - log(documents with t) / log(all documents + 1)
    weight(t,c) = (a + b focus + c rarity) log(1 + rate/0.1)
                  + (d + e focus + f rarity) log(1 + rate/2)
    score(c)    = sum of weight(t,c) / sqrt(terms + 1) + p log(documents(c) + 0.5)
                  + bias(c) + slope(c) * centred log(known terms + 1)

`a` to `f` are fitted per kind of term. Before the first fit, `_UNFITTED` tempers this.

A term's weights are computed when a text first needs them, and cached in its cells until the counts
change. If many labels share the term they are also cached as a dense row, which can be added with
SIMD instructions.
"""

from math import log, log1p
from typing import NamedTuple

import numpy as np
from msgspec import Struct
from numpy.typing import NDArray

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
from service.bayes.counts.hash_table import FREE, find_cell, row_at
from service.bayes.counts.lookup import find_any_spelling
from service.bayes.methods.base import Method, Scores, word_coverage
from service.bayes.methods.meaning import MeaningFit
from service.bayes.methods.regressions import Regressions
from service.bayes.methods.typicality import MeaningTopic, Topic
from service.bayes.text.terms import KIND_SHIFT, PAIR, STEM, WORD, Terms, is_variant

_STARTING_TERM_WEIGHTS = [0, 1, 0, 0.4, 1.5, 0]  # a to f.
_TERM_FEATURES = len(_STARTING_TERM_WEIGHTS)
# For words, pairs and stems, and then p. A variant has the weights of a word.
STARTING_WEIGHTS = np.array([*_STARTING_TERM_WEIGHTS * len((WORD, PAIR, STEM)), 0.2])

_MAX_DENSE_WEIGHTS, _MAX_MEMOISED = 500_000, 4096

# By label id, mean size / size and a gain; a memo; log(labels) and log(all documents + 1).
type _Scales = tuple[Floats, Floats, Floats, float, float]
# Whether only known terms count as length, and the power of the length that sums are divided by.
type _Norm = tuple[bool, float]
type _Table = tuple[Records, Records, int]


class Fit(Struct, frozen=True):
    """The result of tuning, as it is stored in the database and in backups."""

    weights: list[float]
    label_ids: list[int]
    biases: list[float]
    slopes: list[float]
    lengths: list[float]  # The lowest, mean and highest log(known terms + 1).
    unfitted_accuracy: float  # Of the starting weights, on the same sample.
    topic: Topic | None = None
    meaning: MeaningFit | None = None
    meaning_topic: MeaningTopic | None = None
    # A multi-label model has these in place of weights, biases, slopes and lengths.
    regressions: Regressions | None = None


STARTING_FIT = Fit(STARTING_WEIGHTS.tolist(), [], [], [], [0.0, 0.0, 0.0], 0.0)


class _Shape(NamedTuple):
    """The constants in which a model without a fit differs from one with."""

    mean_power: float  # The mean size is this power mean.
    gain_power: float  # A label's weights are multiplied by this power of mean size / size.
    length_power: float


_FITTED = _Shape(mean_power=1.0, gain_power=0.0, length_power=0.5)
# With no fitted biases, a large label would win by all the rare terms that a small one has had no
# chance to see, and a long text would seem certain.
_UNFITTED = _Shape(mean_power=-0.5, gain_power=0.1, length_power=0.75)
# Unfitted weights grow towards this multiple as documents come in, and are half-way at so many.
_MAX_CONFIDENCE, _HALF_WAY_DOCUMENTS = 1.7, 12


class Tuned(Method):
    name = "tuned"

    def __init__(self, counts: Counts, labels: Integers, fit: Fit | None, known_only: bool) -> None:
        """With `known_only`, unknown terms do not count towards a text's length."""
        super().__init__(counts, labels)
        self.calibrated = fit is not None
        shape, total = _FITTED if fit else _UNFITTED, self.documents.sum()
        self._norm = known_only, shape.length_power
        sizes = np.maximum(counts.totals.sizes, 1)
        powers = sizes[labels] ** shape.mean_power if len(labels) else np.ones(1)
        to_mean_size = (powers.sum() / len(powers)) ** (1 / shape.mean_power) / sizes
        gains = to_mean_size**shape.gain_power
        if not fit:
            gains *= _MAX_CONFIDENCE * total / (total + _HALF_WAY_DOCUMENTS)
        memoised = min(_MAX_MEMOISED // max(len(sizes), 1), int(self.documents.max(initial=0)))
        memo = np.zeros((len(sizes), memoised + 1, 3))
        self._scales = to_mean_size, gains, memo, log(max(len(labels), 2)), log(total + 1)
        self._log_documents = np.log(self.documents + 0.5)
        fit = fit or STARTING_FIT
        self._weights, self._lengths = np.array(fit.weights), tuple(fit.lengths)
        by_id = np.zeros((2, max(len(sizes), max(fit.label_ids, default=0) + 1)))
        by_id[:, fit.label_ids] = fit.biases, fit.slopes
        self._baseline = self._weights[-1] * self._log_documents + by_id[0, labels]
        self._slopes = by_id[1, labels]
        # Filled on demand. A small model gets few rows, since few of its terms would need one.
        dense_rows = min(_MAX_DENSE_WEIGHTS // max(len(sizes), 1), len(counts.terms.slots) // 16)
        self._dense = np.empty((dense_rows, len(sizes))), np.zeros(1, np.int64)
        self._generation = counts.new_cache_generation()

    def score(self, terms: Terms) -> Scores:
        return self._score(terms, self.columns, self._baseline, self._slopes, self._norm)

    def term_scores(self, terms: Terms, columns: Integers) -> Floats:
        chosen, nothing = self.columns_of(self.labels[columns]), np.zeros(len(columns))
        as_read = Terms(terms.offsets, self._known_keys(terms), terms.occurrences)
        alone, _, known = self._score(as_read.one_by_one(), chosen, nothing, nothing, (False, 0.0))
        return alone * _length_norm(_length(terms.keys), int(known.sum()), self._norm)

    def knows(self, terms: Terms) -> NDArray[np.bool_]:
        return np.not_equal(self._known_keys(terms), FREE)

    def own_share(self, terms: Terms, labels: Integers, copies: Integers) -> Floats:
        """Estimate what learned texts add to their own labels' scores. Call `score` first."""
        return _own_share(self._table(), terms.offsets, terms.keys, labels, copies, self._norm)

    def features(self, terms: Terms) -> tuple[Floats, Integers]:
        """Per text and label, what each weight multiplies; per text, how many terms are known."""
        features = np.zeros((len(terms), len(self.labels), len(STARTING_WEIGHTS)))
        known = _add_features(
            self._table(),
            terms.offsets,
            terms.keys,
            self.columns,
            self._scales,
            self._norm,
            features,
        )
        features[:, :, -1] = self._log_documents
        return features, known

    def _table(self) -> _Table:
        return self.counts.terms.slots, self.counts.terms.cells, SLOT_SEED

    def _known_keys(self, terms: Terms) -> Integers:
        """The key under which each term is scored, or FREE if it is not."""
        slots = self.counts.terms.slots
        found = find_any_spelling(slots, SLOT_SEED, terms.keys)
        return np.where(slots["size"][found], slots["key"][found], FREE)

    def _score(
        self, terms: Terms, columns: Integers, baseline: Floats, slopes: Floats, norm: _Norm
    ) -> Scores:
        return Scores(
            *_score(
                self._table(),
                (terms.offsets, terms.keys, terms.occurrences),
                (columns, baseline, slopes),
                (self._weights, self._generation),
                self._dense,
                self._scales,
                self._lengths,
                norm,
            )
        )


@also_compiled
def _length_norm(terms: int, known: int, norm: _Norm) -> float:
    known_only, power = norm
    return float(1 / ((known if known_only else terms) + 1) ** power)


@kernel
def _length(keys: Integers) -> int:
    """A variant only stands in for its word."""
    variants = 0
    for key in keys:
        variants += is_variant(key)
    return len(keys) - variants


@also_compiled
def _first_weight(key: int) -> int:
    return 0 if is_variant(key) else ((key >> KIND_SHIFT) - 1) * _TERM_FEATURES


@kernel
def _term_features(
    slots: Records, cells: Records, found: Integers, scales: _Scales
) -> tuple[Floats, Floats]:
    """Each row's focus and rarity, and for each of their cells in turn, its two log curves.

    It takes many rows at once because in Numba each call costs a reference count for each array.
    """
    to_mean_size, gains, memo, log_labels, log_documents = scales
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
                memo[label, at, 0] = gains[label] * log(1 + rate / 0.1)
                memo[label, at, 1] = gains[label] * log(1 + rate / 2)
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
    norm: _Norm,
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
        found = find_any_spelling(slots, seed, keys[start:end])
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
        length_norm = _length_norm(_length(keys[start:end]), known[text], norm)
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
    norm: _Norm,
    features: Floats,
) -> Integers:
    slots, cells, seed = table
    found = find_any_spelling(slots, seed, keys)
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
        length = _length(keys[offsets[text] : offsets[text + 1]])
        features[text] *= _length_norm(length, known[text], norm)
    return known


@kernel
def _own_share(
    table: _Table,
    offsets: Integers,
    keys: Integers,
    labels: Integers,
    copies: Integers,
    norm: _Norm,
) -> Floats:
    slots, cells, seed = table
    found = find_any_spelling(slots, seed, keys)
    shares = np.zeros(len(labels))
    for text, label in enumerate(labels):
        known = 0
        for index in range(offsets[text], offsets[text + 1]):
            row = row_at(slots, cells, found, index)
            start, end = row["start"], row["start"] + row["size"]
            place = find_cell(cells, start, end, label)
            if place < end and cells[place]["label"] == label:
                shares[text] += cells[place]["weight"] * copies[text] / cells[place]["documents"]
                known += 1
        shares[text] *= _length_norm(_length(keys[offsets[text] : offsets[text + 1]]), known, norm)
    return shares
