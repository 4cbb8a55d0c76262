"""Correcting a base model's answers by a few examples, with kernel ridge regression.

    residual(d,c) = ([d has the label c] - base(c | d)) (1 + lead(d)) / (1 + log 1000)
    alike(x,d)    = cosine(terms of x, terms of d) ^ 2
    shift(x,c)    = 12 * alike(x,.) (alike(.,.) + 0.5 I)^-1 residual(.,c)
    score(x,c)    = log(base(c | x) + 0.001 [c has documents]) + shift(x,c)

`lead` is the log odds by which the base prefers another label to the example's, so a near miss
moves little. Many examples that say the same count little more than a few. Of the base only its
answers are used, and none of its words.

For a label that the base lacks, texts are also alike if the base gives them the same label:

    alike(x,d)   += 0.72 * sum over c of telling(c)^2 sqrt(base(c | x) base(c | d))
    telling(c)    = max(1 - 4 share(c), (1 - share(c)) sureness(c)^4)

The base gives its common labels to texts of any kind. So one of those is telling only if the base
is sure of it: `sureness` is its mean probability for the examples of a new label.

For the base's own labels that would turn a filter upside down when it is sent only corrections.
"""

from math import exp, log, sqrt

import numpy as np
from numpy.typing import NDArray

from service.bayes.compiled import Floats, Integers, kernel
from service.bayes.text import Terms, is_word

_STRENGTH, _RIDGE, _SAME_ANSWER = 12.0, 0.5, 0.72
_COMMON_SHARE, _SURENESS_POWER = 0.25, 4
# With this added, an example can overturn a base that is certain.
_FLOOR = 0.001
# Keeps the logarithm finite.
_TINY = 1e-300
# A model's own fit gains its say with documents, of labels that have enough each.
_HALF_WAY_DOCUMENTS, MIN_DOCUMENTS_FOR_OWN_FIT = 1000, 10


class ExampleIndex:
    """An inverted index of some texts' terms. It never changes, so threads may share it."""

    def __init__(self, terms: Terms) -> None:
        sizes, order = np.diff(terms.offsets), np.argsort(terms.keys, kind="stable")
        self._keys = terms.keys[order]
        self._owners = np.repeat(np.arange(len(terms), dtype=np.int32), sizes)[order]
        self._sizes = sizes
        self.among_themselves = self.compare(terms)[0]

    @property
    def nbytes(self) -> int:
        return self._keys.nbytes + self._owners.nbytes + self.among_themselves.nbytes

    def compare(self, terms: Terms) -> tuple[Floats, Floats]:
        """How alike each text and each example are, and the share of its words that they have."""
        index = self._keys, self._owners, self._sizes
        return _compare(index, terms.offsets, terms.keys, terms.occurrences)

    def share_out(self, terms: Terms, by_example: Floats) -> Floats:
        """Split each example's row evenly among the terms that it has in common with one text."""
        starts, ends = (self._keys.searchsorted(terms.keys, side) for side in ("left", "right"))
        sizes = ends - starts
        # For each match of a term with an example, that term and that example.
        matched = np.repeat(np.arange(len(sizes)), sizes)
        owners = self._owners[np.arange(len(matched)) + (ends - sizes.cumsum())[matched]]
        shares = by_example.T / np.bincount(owners, minlength=len(by_example)).clip(min=1)
        by_column = [np.bincount(matched, each[owners], len(sizes)) for each in shares]
        return np.array(by_column, np.float64).T


class Correction:
    """What the examples say beyond the base's answers to them."""

    def __init__(
        self,
        examples: ExampleIndex,
        labels: Integers,
        answers: Floats,
        shares: Floats,
        is_own: NDArray[np.bool_],
    ) -> None:
        """`labels` are the examples' columns, and `answers` the base's probabilities for them.

        The base's labels are the first columns, and `shares` is how common each is. `is_own` tells
        for every column whether the model has documents of it.
        """
        (count, known), width = answers.shape, len(is_own)
        self._floor = np.where(is_own[:known], _FLOOR, _TINY)
        residuals = np.zeros((count, width))
        residuals[np.arange(count), labels] = 1
        residuals[:, :known] -= answers
        is_known = labels < known
        floored, rows = answers[is_known] + _FLOOR, np.arange(is_known.sum())
        leads = np.log(floored.max(axis=1, initial=0) / floored[rows, labels[is_known]])
        residuals[is_known] *= (1 + leads[:, None]) / (1 - log(_FLOOR))
        # How often the base is wrong about the examples whose labels it has.
        self.base_error = float((leads > 0).mean()) if len(leads) else None
        gram = examples.among_themselves + _RIDGE * np.eye(count)
        self._weights = _STRENGTH * np.linalg.solve(gram, residuals)
        self._by_answer = np.zeros((known, width - known))
        if width > known:
            roots = np.sqrt(answers)
            means = [answers[labels == new].mean(axis=0) for new in np.unique(labels[~is_known])]
            sureness = np.max([np.zeros(known), *means], axis=0) ** _SURENESS_POWER
            telling = np.maximum(1 - shares / _COMMON_SHARE, (1 - shares) * sureness)
            weighted = roots * (_SAME_ANSWER * telling**2)
            of_new = _STRENGTH * np.linalg.solve(gram + weighted @ roots.T, residuals[:, known:])
            self._weights[:, known:], self._by_answer = of_new, weighted.T @ of_new

    @property
    def nbytes(self) -> int:
        return self._weights.nbytes + self._by_answer.nbytes

    def scores(self, answers: Floats, alike: Floats) -> Floats:
        """Log scores, from the base's probabilities and from `ExampleIndex.compare`."""
        return _scores(answers, alike, self._weights, self._by_answer, self._floor)

    def term_scores(self, examples: ExampleIndex, terms: Terms, columns: Integers) -> Floats:
        """What each term of one text adds to these columns.

        An example's part is split evenly among the terms that it has in common with the text.
        """
        return examples.share_out(terms, examples.compare(terms)[0].T * self._weights[:, columns])


def say_of_own_fit(documents: int, own_error: float, base_error: float | None) -> float:
    """From 0 to 1. It takes many documents, and fewer mistakes on them than the base makes."""
    ratio = 1 if base_error is None else (own_error + 0.01) / (base_error + 0.01)
    return documents**2 / (documents**2 + _HALF_WAY_DOCUMENTS**2) / (1 + ratio**2)


def blend(scores: Floats, columns: Integers, own_scores: NDArray[np.float32], say: float) -> None:
    """Share out again what these columns hold together, partly as a model's own fit would."""
    before = scores[:, columns]
    mixed = (1 - say) * before + say * own_scores
    scores[:, columns] = mixed + _log_sum_exp(before) - _log_sum_exp(mixed)


def _log_sum_exp(log_scores: Floats) -> Floats:
    total: Floats = np.logaddexp.reduce(log_scores, axis=1, keepdims=True)
    return total


@kernel
def _compare(
    index: tuple[Integers, NDArray[np.int32], Integers],
    offsets: Integers,
    keys: Integers,
    occurrences: Integers,
) -> tuple[Floats, Floats]:
    sorted_keys, owners, sizes = index
    texts = len(offsets) - 1
    alike, coverage = np.zeros((texts, len(sizes))), np.zeros(texts)
    for text in range(texts):
        words = known_words = 0
        for term in range(offsets[text], offsets[text + 1]):
            first = place = np.searchsorted(sorted_keys, keys[term])
            while place < len(sorted_keys) and sorted_keys[place] == keys[term]:
                alike[text, owners[place]] += 1
                place += 1
            count = occurrences[term] * is_word(keys[term])
            words += count
            known_words += count * (place > first)
        coverage[text] = known_words / max(words, 1)
        size = offsets[text + 1] - offsets[text]
        for example in range(len(sizes)):
            alike[text, example] *= alike[text, example] / max(size * sizes[example], 1)
    return alike, coverage


@kernel
def softmax(log_scores: Floats) -> Floats:
    odds = np.empty_like(log_scores)
    for text in range(len(log_scores)):
        highest, total = log_scores[text].max(), 0.0
        for column in range(odds.shape[1]):
            odds[text, column] = exp(log_scores[text, column] - highest)
            total += odds[text, column]
        for column in range(odds.shape[1]):
            odds[text, column] /= total
    return odds


@kernel
def _scores(
    answers: Floats, alike: Floats, weights: Floats, by_answer: Floats, floor: Floats
) -> Floats:
    known, width = len(floor), weights.shape[1]
    scores = np.zeros((len(answers), width))
    for text in range(len(answers)):
        row = scores[text]
        for example in range(len(weights)):
            weight = alike[text, example]
            if weight > 0:
                for column in range(width):
                    row[column] += weight * weights[example, column]
        for column in range(known):
            row[column] += log(answers[text, column] + floor[column])
            for new in range(width - known):
                row[known + new] += sqrt(answers[text, column]) * by_answer[column, new]
        if width > known:
            # New labels challenge the base's together, or each would be too weak alone.
            highest, together, odds = row[known:].max(), 0.0, 0.0
            for column in range(known, width):
                together += row[column]
                odds += exp(row[column] - highest)
            for column in range(known, width):
                row[column] += log(_FLOOR / odds) + together - highest
    return scores
