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
from service.bayes.counts.hash_table import row_at, with_two_weights
from service.bayes.counts.lookup import find_any_spelling
from service.bayes.methods.base import Scores, word_coverage
from service.bayes.methods.tuned import Fit
from service.bayes.one_vs_rest.base import OneVsRest
from service.bayes.text.terms import KIND_SHIFT, WORD, Terms, is_variant

Features = NDArray[np.float32]

_LIGHT, _HEAVY = 1.0, 8.0
_KINDS, _SMOOTHINGS = 3, 2
_GROUPS = _KINDS * _SMOOTHINGS
_POSITIVE, _NEGATIVE, _GREATEST, _SUREST = range(4)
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


def unfitted_cut(documents: int) -> float:
    """The best cut is about half of the F1 that it gives, so it starts low."""
    return 0.15 + 0.18 * documents / (documents + 20)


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
            self._weights = fitted.of_terms.rows(labels, fit.label_ids)
            self._rival_weights = fitted.of_rivals.rows(labels, fit.label_ids)
        else:
            self.cut = unfitted_cut(self.total)
            self._weights = np.tile(STARTING_WEIGHTS, (len(labels), 1))
            self._rival_weights = np.tile(STARTING_RIVAL_WEIGHTS, (len(labels), 1))
        shares = (counts.totals.documents + 0.5) / (self.total + 1)
        self._priors = np.array([shares, np.log(shares / (1 - shares))])
        self._generations = counts.new_cache_generation(), counts.new_cache_generation()

    def score(self, terms: Terms) -> Scores:
        return self._score(terms, _NO_COPIES, _NO_FEATURES)

    def score_left_out(self, texts: LeftOut) -> Scores:
        """As if each had never been learned. The labels' shares stay, as they would leak."""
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
        weights = self._weights[columns, :_PRIOR].reshape(len(columns), _GROUPS, _PER_GROUP)
        scores: Floats = (groups * weights).sum(axis=(2, 3)) * self._rival_weights[columns, 0]
        return scores

    def _score(
        self,
        terms: Terms,
        copies: NDArray[np.int32],
        features: Features,
        columns: Integers | None = None,
    ) -> Scores:
        table, chosen = self.counts.terms, slice(None) if columns is None else columns
        return Scores(
            *_score(
                (table.slots, with_two_weights(table.cells), SLOT_SEED),
                (terms.offsets, terms.keys, terms.occurrences),
                (self.labels[chosen], self._weights[chosen], self._rival_weights[chosen]),
                self._priors,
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


@kernel
def _score(
    table: tuple[Records, Records, int],
    terms: tuple[Integers, Integers, Integers],
    labels: tuple[Integers, Floats, Floats],
    priors: Floats,
    copies: NDArray[np.int32],
    generation: int,
    features: Features,
) -> tuple[Floats, Floats, Integers]:
    """`copies` and `features` may be empty. With `copies`, the cache is for one copy left out."""
    slots, cells, seed = table
    offsets, all_keys, occurrences = terms
    label_ids, weights, rival_weights = labels
    texts, leaves_out = len(offsets) - 1, len(copies) > 0
    log_odds = np.empty((texts, len(label_ids)))
    coverage, known = np.empty(texts), np.zeros(texts, np.int64)
    # By kind and label id: the positive, negative and greatest evidence, each light and heavy.
    sums = np.empty((_KINDS, priors.shape[1], 3, _SMOOTHINGS), np.float32)
    values, probabilities, zero = np.empty(FEATURES), np.empty(len(label_ids)), np.float32(0)
    for text in range(texts):
        keys = all_keys[offsets[text] : offsets[text + 1]]
        found = find_any_spelling(slots, seed, keys)
        own = int(copies[text, ALL_LABELS]) if leaves_out else 0
        sums[:] = 0
        length = 0
        for index in range(len(found)):
            row, stands_in = row_at(slots, cells, found, index), is_variant(keys[index])
            length += not stands_in
            first, end = np.uint32(row["start"]), np.uint32(row["start"] + row["size"])
            in_all = cells[first]["documents"] - own if row["size"] else 0
            if in_all <= 0:
                continue
            known[text] += 1
            if row["generation"] != generation:
                row["generation"], cached = generation, in_all + own - min(own, 1)
                for place in range(first, end):
                    cell = cells[place]
                    count = min(cell["documents"], cached) * (place > first)
                    cell["light"] = _evidence(count, cached, priors[0, cell["label"]], _LIGHT)
                    cell["heavy"] = _evidence(count, cached, priors[0, cell["label"]], _HEAVY)
            kind = 0 if stands_in else (keys[index] >> KIND_SHIFT) - WORD
            absent_light, absent_heavy = cells[first]["light"], cells[first]["heavy"]
            if own > 1:
                absent_light = _evidence(0, in_all, 0.0, _LIGHT)
                absent_heavy = _evidence(0, in_all, 0.0, _HEAVY)
            sums[kind, ALL_LABELS, _NEGATIVE, 0] += absent_light
            sums[kind, ALL_LABELS, _NEGATIVE, 1] += absent_heavy
            for place in range(first + np.uint32(1), end):
                label = np.uint32(cells[place]["label"])
                light, heavy = cells[place]["light"], cells[place]["heavy"]
                if leaves_out and (own > 1 or copies[text, label]):
                    count = cells[place]["documents"] - copies[text, label]
                    light = _evidence(count, in_all, priors[0, label], _LIGHT)
                    heavy = _evidence(count, in_all, priors[0, label], _HEAVY)
                sums[kind, label, _POSITIVE, 0] += max(light, zero)
                sums[kind, label, _POSITIVE, 1] += max(heavy, zero)
                sums[kind, label, _NEGATIVE, 0] += min(light, zero) - absent_light
                sums[kind, label, _NEGATIVE, 1] += min(heavy, zero) - absent_heavy
                sums[kind, label, _GREATEST, 0] = max(sums[kind, label, _GREATEST, 0], light)
                sums[kind, label, _GREATEST, 1] = max(sums[kind, label, _GREATEST, 1], heavy)

        norm, values[_LENGTH] = 1 / sqrt(length + 1), log1p(known[text])
        for column, label_id in enumerate(label_ids):
            values[_PRIOR] = priors[1, label_id]
            for kind in range(_KINDS):
                for smoothing in range(_SMOOTHINGS):
                    at = (kind * _SMOOTHINGS + smoothing) * _PER_GROUP
                    absent = sums[kind, ALL_LABELS, _NEGATIVE, smoothing]
                    greatest = sums[kind, label_id, _GREATEST, smoothing]
                    values[at + _POSITIVE] = norm * sums[kind, label_id, _POSITIVE, smoothing]
                    negative = sums[kind, label_id, _NEGATIVE, smoothing] + absent
                    values[at + _NEGATIVE], values[at + _GREATEST] = norm * negative, greatest
                    logit = greatest + values[_PRIOR]
                    values[at + _SUREST] = (greatest > 0) * (logit + sqrt(logit * logit + 2)) / 2
            score = weights[column, FEATURES]
            for feature in range(FEATURES):
                score += weights[column, feature] * values[feature]
            log_odds[text, column], probabilities[column] = score, 1 / (1 + exp(-score))
            if len(features):
                for feature in range(FEATURES):
                    features[text, column, feature] = values[feature]
        in_sum = probabilities.sum()
        for column in range(len(label_ids)):
            rivals, log_rivals = rival_features(in_sum - probabilities[column])
            log_odds[text, column] *= rival_weights[column, 0]
            log_odds[text, column] += rival_weights[column, 1] * rivals
            log_odds[text, column] += (
                rival_weights[column, 2] * log_rivals + rival_weights[column, 3]
            )
        span = slice(offsets[text], offsets[text + 1])
        coverage[text] = word_coverage(slots, found, keys, occurrences[span])
    return log_odds, coverage, known
