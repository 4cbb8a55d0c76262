"""The tuned method for a multi-label model: logistic regression on each label's evidence.

With p the label's share of the documents, n those with a term, and d those of them with the label,

    q        = (d + s p) / (n + s)
    evidence = logit(q) - logit(p), or -log(1 + n/s) where d is 0

For each kind of term, and for a light and a heavy smoothing s, a label has four features: the sums
of the positive and of the negative evidence over sqrt(terms + 1), the greatest evidence, and the
squareplus of that term's logit(q). The last two features are logit(p) and log(known terms + 1).

A second regression lets the labels inform one another. Its features are a label's log odds from the
first, and the sum of the other labels' probabilities, both as it is and as a logarithm.

Where d is 0 the evidence is the same for every label, so only the cells that exist are visited.
Their evidence is cached in them until the counts change.
"""

from math import exp, log, log1p, sqrt
from typing import Any, NamedTuple

import numpy as np
from numpy.typing import NDArray

from service.bayes.compiled import (
    SLOT_SEED,
    Floats,
    Integers,
    Records,
    also_compiled,
    inlined,
    kernel,
)
from service.bayes.counts.counts import ALL_LABELS, Counts
from service.bayes.counts.hash_table import FREE, find_slot, row_at, with_two_weights
from service.bayes.counts.lookup import find_any_spelling
from service.bayes.methods.base import Scores, word_coverage
from service.bayes.methods.tuned import Fit
from service.bayes.one_vs_rest.base import OneVsRest, unfitted_cut
from service.bayes.text.terms import KIND_SHIFT, WORD, Terms, is_variant

type Features = NDArray[np.float32]

_LIGHT, _HEAVY = 1.0, 8.0
_GROUPS = 6  # Three kinds of term, each with both smoothings.
_POSITIVE, _NEGATIVE, _GREATEST, _SUREST = map(np.uint64, range(4))
_PER_GROUP = 4
_PRIOR, _LENGTH = _GROUPS * _PER_GROUP, _GROUPS * _PER_GROUP + 1
FEATURES = _LENGTH + 1

# One for each feature, and then the bias. They also serve before the first fit, when heavy
# smoothing adds nothing. They were fitted to many small samples of six data sets' training splits.
_OF_WORDS, _OF_PAIRS, _OF_STEMS = [0.1, 0, 0, 0], [0.3, 0.6, 0.3, 0], [0.25, 0, 0.8, 0.45]
_UNUSED = [0] * _PER_GROUP
STARTING_WEIGHTS = np.concatenate(
    [_OF_WORDS, _UNUSED, _OF_PAIRS, _UNUSED, _OF_STEMS, _UNUSED, [0.6, -0.2, -2.45]]
)
STARTING_RIVAL_WEIGHTS = np.array([1.0, 0, 0, 0])

_NO_COPIES, _NO_FEATURES = np.zeros((0, 0), np.int32), np.zeros((0, 0, FEATURES), np.float32)


class LeftOut(NamedTuple):
    """Learned texts, and how many copies of each there are under each label id."""

    terms: Terms
    copies: NDArray[np.int32]


class TunedOneVsRest(OneVsRest):
    name = "tuned"

    def __init__(self, counts: Counts, labels: Integers, fit: Fit | None) -> None:
        super().__init__(counts, labels)
        if fit and (fitted := fit.regressions):
            self.calibrated, self.cut = True, fitted.of_rivals.cut
            weights = fitted.of_terms.rows(labels, fit.label_ids)
            self._rival_weights = fitted.of_rivals.rows(labels, fit.label_ids)
        else:
            self.cut = unfitted_cut(self.total)
            weights = np.tile(STARTING_WEIGHTS, (len(labels), 1))
            self._rival_weights = np.tile(STARTING_RIVAL_WEIGHTS, (len(labels), 1))
        # By feature and label id, so that all labels are weighed at once with SIMD instructions.
        self._weights = np.zeros((FEATURES + 1, len(counts.totals.documents)), np.float32)
        self._weights[:, labels] = weights.T
        self._table = counts.terms.slots, with_two_weights(counts.terms.cells), SLOT_SEED
        shares = (counts.totals.documents + 0.5) / (self.total + 1)
        self._priors = np.array([shares, np.log(shares / (1 - shares))])
        self._generations = counts.new_cache_generation(), counts.new_cache_generation()

    def score(self, terms: Terms) -> Scores:
        return self._score(terms, _NO_COPIES, _NO_FEATURES)

    def score_left_out(self, texts: LeftOut) -> Scores:
        """As if each had never been learned.

        The labels' shares are not lowered, or a fit would read a text's labels from them.
        """
        return self._score(*texts, _NO_FEATURES)

    def features_left_out(self, texts: LeftOut) -> tuple[Features, Scores]:
        """By text, label and feature."""
        features = np.empty((len(texts.terms), len(self.labels), FEATURES), np.float32)
        return features, self._score(*texts, features)

    def term_scores(self, terms: Terms, columns: Integers) -> Floats:
        """A feature that is a maximum goes to the term that has it."""
        slots = self.counts.terms.slots
        found = find_any_spelling(slots, SLOT_SEED, terms.keys)
        alone = Terms(terms.offsets, slots["key"][found] * (slots["size"][found] > 0), terms.keys)
        features = np.empty((len(found), len(columns), FEATURES), np.float32)
        self._score(alone.one_by_one(), _NO_COPIES, features, columns)
        groups = features[..., :_PRIOR].reshape(len(found), len(columns), _GROUPS, _PER_GROUP)
        lengths = 1 - is_variant(alone.keys)[:, None, None, None]
        groups[..., :_GREATEST] *= np.sqrt((lengths + 1) / (np.sum(~is_variant(terms.keys)) + 1))
        if len(found):
            best = groups[..., _GREATEST].argmax(axis=0)
            groups[..., _GREATEST:] *= (np.arange(len(found))[:, None, None] == best)[..., None]
        weights = self._weights[:_PRIOR, self.labels[columns]].T.reshape(groups.shape[1:])
        scores: Floats = (groups * weights).sum(axis=(2, 3)) * self._rival_weights[columns, 0]
        return scores

    def _score(
        self,
        terms: Terms,
        copies: NDArray[np.int32],
        features: Features,
        columns: Integers | None = None,
    ) -> Scores:
        chosen = slice(None) if columns is None else columns
        return Scores(
            *_score(
                self._table,
                (terms.offsets, terms.keys, terms.occurrences),
                (self.labels[chosen], self._rival_weights[chosen]),
                (self._weights, self._priors),
                copies,
                self._generations[len(copies) > 0],
                features,
            )
        )


@also_compiled
def rival_features(others: Any) -> tuple[Any, Any]:
    """`others` is the sum of the other labels' probabilities, or an array of such sums."""
    return others, np.log(others + 0.01)


@inlined
def _evidence(with_label: Any, in_all: Any, share: float, smoothing: float) -> np.float32:
    if with_label <= 0:
        return np.float32(-log1p(in_all / smoothing))
    yes, no = smoothing * share, smoothing * (1 - share)
    return np.float32(log((with_label + yes) * no / ((in_all - with_label + no) * yes)))


@inlined
def _sum_evidence(
    table: tuple[Records, Records, int],
    terms: tuple[Integers, Integers],
    shares: Floats,
    copies: NDArray[np.int32],
    values: Features,
) -> tuple[int, int]:
    """Fill `values` for one text, by feature and label id. Returns its terms, and those known.

    The evidence for labels that lack a term is summed once, under `ALL_LABELS`.
    """
    (slots, cells, generation), (keys, found) = table, terms
    own, zero = int(copies[ALL_LABELS]) if len(copies) else 0, np.float32(0)
    values[:_PRIOR] = 0
    length = known = 0
    for index in range(len(found)):
        row, stands_in = row_at(slots, cells, found, index), is_variant(keys[index])
        length += not stands_in
        first, end = np.uint32(row["start"]), np.uint32(row["start"] + row["size"])
        if first == end:
            continue
        in_all = cells[first]["documents"] - own
        known += 1
        if row["generation"] != generation:
            row["generation"], cached = generation, in_all + own - min(own, 1)
            for place in range(first, end):
                cell = cells[place]
                count = min(cell["documents"], cached) * (place > first)
                cell["light"] = _evidence(count, cached, shares[cell["label"]], _LIGHT)
                cell["heavy"] = _evidence(count, cached, shares[cell["label"]], _HEAVY)
        kind = 0 if stands_in else (keys[index] >> KIND_SHIFT) - WORD
        absent_light, absent_heavy = cells[first]["light"], cells[first]["heavy"]
        if own > 1:
            absent_light = _evidence(0, in_all, 0.0, _LIGHT)
            absent_heavy = _evidence(0, in_all, 0.0, _HEAVY)
        # With unsigned indices, Numba leaves out its check for negative ones.
        of_light, of_heavy = (
            np.uint64(2 * kind * _PER_GROUP),
            np.uint64((2 * kind + 1) * _PER_GROUP),
        )
        values[of_light + _NEGATIVE, ALL_LABELS] += absent_light
        values[of_heavy + _NEGATIVE, ALL_LABELS] += absent_heavy
        for place in range(first + np.uint32(1), end):
            label = np.uint32(cells[place]["label"])
            light, heavy = cells[place]["light"], cells[place]["heavy"]
            if own > 1 or (own and copies[label]):
                count = cells[place]["documents"] - copies[label]
                light = _evidence(count, in_all, shares[label], _LIGHT)
                heavy = _evidence(count, in_all, shares[label], _HEAVY)
            for at, evidence, absent in (
                (of_light, light, absent_light),
                (of_heavy, heavy, absent_heavy),
            ):
                positive = max(evidence, zero)
                values[at + _POSITIVE, label] += positive
                values[at + _NEGATIVE, label] += evidence - positive - absent
                values[at + _GREATEST, label] = max(values[at + _GREATEST, label], positive)
    return length, known


@inlined
def _weigh(values: Features, length: int, known: int, weights: Features, scores: Features) -> None:
    """Turn the sums into features, and those into `scores`. Each inner loop compiles to SIMD."""
    width, zero, two = np.uint32(len(scores)), np.float32(0), np.float32(2)
    norm = np.float32(1 / sqrt(length + 1))
    for group in range(_GROUPS):
        start = np.uint64(group * _PER_GROUP)
        absent = values[start + _NEGATIVE, ALL_LABELS]
        for label in range(width):
            values[start + _POSITIVE, label] *= norm
        for label in range(width):
            values[start + _NEGATIVE, label] = norm * (values[start + _NEGATIVE, label] + absent)
        for label in range(width):
            greatest = values[start + _GREATEST, label]
            logit = greatest + values[_PRIOR, label]
            squareplus = (logit + np.sqrt(logit * logit + two)) / two
            values[start + _SUREST, label] = squareplus if greatest > zero else zero
    values[_LENGTH] = log1p(known)
    for label in range(width):
        scores[label] = weights[FEATURES, label]
    for feature in range(FEATURES):
        for label in range(width):
            scores[label] += weights[feature, label] * values[feature, label]


@kernel
def _score(
    table: tuple[Records, Records, int],
    terms: tuple[Integers, Integers, Integers],
    labels: tuple[Integers, Floats],
    by_id: tuple[Features, Floats],
    copies: NDArray[np.int32],
    generation: int,
    features: Features,
) -> tuple[Floats, Floats, Integers]:
    """`copies` and `features` may be empty. With `copies`, the cache is for one copy left out."""
    slots, cells, seed = table
    offsets, all_keys, occurrences = terms
    (label_ids, rival_weights), (weights, priors) = labels, by_id
    texts, width = len(offsets) - 1, weights.shape[1]
    log_odds, probabilities = np.empty((texts, len(label_ids))), np.empty(len(label_ids))
    coverage, known = np.empty(texts), np.zeros(texts, np.int64)
    values, scores = np.empty((FEATURES, width), np.float32), np.empty(width, np.float32)
    values[_PRIOR] = priors[1]
    no_copies = np.zeros(0, np.int32)
    for text in range(texts):
        span = slice(offsets[text], offsets[text + 1])
        keys = all_keys[span]
        found = find_any_spelling(slots, seed, keys)
        own = copies[text] if len(copies) else no_copies
        for index in range(len(found) if len(own) else 0):
            row = slots[found[index]]
            if row["size"] and cells[row["start"]]["documents"] <= own[ALL_LABELS]:
                found[index] = find_slot(slots, seed, FREE)  # No other document has the term.
        rows = slots, cells, generation
        length, known[text] = _sum_evidence(rows, (keys, found), priors[0], own, values)
        _weigh(values, length, known[text], weights, scores)
        for column in range(len(label_ids)):
            probabilities[column] = 1 / (1 + exp(-scores[label_ids[column]]))
            for feature in range(FEATURES if len(features) else 0):
                features[text, column, feature] = values[feature, label_ids[column]]
        in_sum = probabilities.sum()
        for column in range(len(label_ids)):
            rivals, log_rivals = rival_features(in_sum - probabilities[column])
            log_odds[text, column] = (
                rival_weights[column, 0] * scores[label_ids[column]]
                + rival_weights[column, 1] * rivals
                + rival_weights[column, 2] * log_rivals
                + rival_weights[column, 3]
            )
        coverage[text] = word_coverage(slots, found, keys, occurrences[span])
    return log_odds, coverage, known
