"""The three textbook methods, over words only.

Each score is a baseline, plus a share for every word of the text as though the label had never seen
it, plus a correction where it has. Only the corrections need counts, so the sum is sparse.
"""

from abc import abstractmethod
from math import log, log1p
from typing import ClassVar

import numpy as np

from service.bayes.compiled import SLOT_SEED, Floats, Integers, Records, kernel
from service.bayes.counts.counts import Counts
from service.bayes.counts.hash_table import find_slot, find_slots, row_at
from service.bayes.methods.base import Method, Scores, word_coverage
from service.bayes.text import Terms, is_word

_MULTINOMIAL, _BERNOULLI, _COMPLEMENT = range(3)


class Textbook(Method):
    _formula: ClassVar[int]

    def __init__(
        self, counts: Counts, labels: Integers, alpha: float = 1.0, smooth_unknown: bool = False
    ) -> None:
        super().__init__(counts, labels)
        self.alpha = alpha
        self.smooth_unknown = smooth_unknown and self._formula == _MULTINOMIAL
        self.words = counts.totals.words[labels]
        self._baseline = self.baseline()
        self._per_word = self.per_word()

    def baseline(self) -> Floats:
        """The score of a text with no words."""
        return self.log_priors()

    @abstractmethod
    def per_word(self) -> Floats:
        """What a word adds for a label that never saw it."""

    def score(self, terms: Terms) -> Scores:
        return self._score(terms, self.columns, self._baseline, self._per_word)

    def term_scores(self, terms: Terms, columns: Integers) -> Floats:
        chosen = self.columns_of(self.labels[columns])
        nothing = np.zeros(len(columns))
        return self._score(terms.one_by_one(), chosen, nothing, self._per_word[columns]).log_scores

    def _score(self, terms: Terms, columns: Integers, baseline: Floats, per_word: Floats) -> Scores:
        table = self.counts.terms
        return Scores(
            *_score(
                (table.slots, table.cells, SLOT_SEED),
                (terms.offsets, terms.keys, terms.occurrences),
                (columns, self.counts.totals.documents, baseline, per_word),
                self._formula,
                self.alpha,
                self.smooth_unknown,
            )
        )


class Multinomial(Textbook):
    """P(word | label) = (occurrences + alpha) / (the label's words + alpha V)."""

    name = "multinomial"
    _formula = _MULTINOMIAL

    def per_word(self) -> Floats:
        return np.log(self.alpha / (self.words + self.alpha * self.counts.vocabulary))


class Bernoulli(Textbook):
    """P(word | label) = (documents + alpha) / (the label's documents + 2 alpha).

    Every word of the vocabulary that the text lacks counts too, with 1 - P.
    """

    name = "bernoulli"
    _formula = _BERNOULLI

    def baseline(self) -> Floats:
        histograms = self.counts.histograms
        return self.log_priors() + log_all_absent(
            (histograms.slots, histograms.cells, SLOT_SEED),
            self.labels,
            self.documents,
            self.counts.vocabulary,
            self.alpha,
        )

    def per_word(self) -> Floats:
        return np.log(self.alpha / (self.documents + self.alpha))


class Complement(Textbook):
    """Minus the log-likelihood of the text under all other labels (Rennie and others, 2003)."""

    name = "complement"
    _formula = _COMPLEMENT

    def log_priors(self) -> Floats:
        return np.zeros(len(self.labels))

    def per_word(self) -> Floats:
        elsewhere: Floats = self.words.sum() - self.words + self.alpha * self.counts.vocabulary
        return np.log(elsewhere)


TEXTBOOK: dict[str, type[Textbook]] = {
    method.name: method for method in (Multinomial, Bernoulli, Complement)
}


@kernel
def _score(
    table: tuple[Records, Records, int],
    terms: tuple[Integers, Integers, Integers],
    labels: tuple[Integers, Integers, Floats, Floats],
    formula: int,
    alpha: float,
    smooth_unknown: bool,
) -> tuple[Floats, Floats, Integers]:
    slots, cells, seed = table
    offsets, all_keys, all_occurrences = terms
    columns, documents, baseline, per_word = labels
    texts = len(offsets) - 1
    log_scores = np.empty((texts, len(baseline)))
    coverage, known = np.empty(texts), np.zeros(texts, np.int64)
    corrections = np.empty(len(baseline) + 1)
    for text in range(texts):
        span = slice(offsets[text], offsets[text + 1])
        keys, occurrences = all_keys[span], all_occurrences[span]
        found = find_slots(slots, seed, keys)
        corrections[:] = 0
        words, shared = 0, 0.0
        for index in range(len(found)):
            row = row_at(slots, cells, found, index)
            if not is_word(keys[index]) or (row["size"] == 0 and not smooth_unknown):
                continue
            known[text] += row["size"] > 0
            times = 1 if formula == _BERNOULLI else occurrences[index]
            words += times
            places = range(row["start"], row["start"] + row["size"])
            total = 0
            if formula == _COMPLEMENT:
                for place in places:
                    total += cells[place]["occurrences"]
                shared -= times * log(total + alpha)
            for place in places:
                cell = cells[place]
                if formula == _MULTINOMIAL:
                    correction = log1p(cell["occurrences"] / alpha)
                elif formula == _BERNOULLI:
                    without = documents[cell["label"]] - cell["documents"]
                    correction = log1p(cell["documents"] / alpha)
                    correction += log1p(cell["documents"] / (without + alpha))
                else:
                    correction = log1p(cell["occurrences"] / (total - cell["occurrences"] + alpha))
                corrections[columns[cell["label"]]] += times * correction
        for column in range(len(baseline)):
            unseen = baseline[column] + words * per_word[column] + shared
            log_scores[text, column] = unseen + corrections[column]
        coverage[text] = word_coverage(slots, found, keys, occurrences)
    return log_scores, coverage, known


@kernel
def log_all_absent(
    histograms: tuple[Records, Records, int],
    labels: Integers,
    documents: Integers,
    vocabulary: int,
    alpha: float,
) -> Floats:
    """Per label, the sum of log(1 - P) over the vocabulary, computed from its histogram."""
    slots, cells, seed = histograms
    sums = np.zeros(len(labels))
    for column, label in enumerate(labels):
        row = slots[find_slot(slots, seed, label + 1)]
        unseen_words = vocabulary
        for place in range(row["start"], row["start"] + row["size"]):
            seen_in, words = cells[place]["label"], cells[place]["documents"]
            sums[column] -= words * log1p((seen_in + alpha) / (documents[column] - seen_in + alpha))
            unseen_words -= words
        sums[column] -= unseen_words * log1p(alpha / (documents[column] + alpha))
    return sums
