"""The textbook methods for a multi-label model: each label against the documents that lack it.

The counts of the rest are those of all documents, less the label's own.
"""

from math import log
from typing import ClassVar

import numpy as np

from service.bayes.compiled import SLOT_SEED, Floats, Integers, Records, kernel
from service.bayes.counts.counts import ALL_LABELS, Counts
from service.bayes.counts.hash_table import find_slot, find_slots
from service.bayes.methods.base import Scores, word_coverage
from service.bayes.methods.textbook import log_all_absent
from service.bayes.one_vs_rest.base import OneVsRest
from service.bayes.text import Terms, is_word

# The prior log odds of a label that every document has. JSON cannot hold infinity.
_CERTAIN = 1e6


class Multinomial(OneVsRest):
    name = "multinomial"
    # As in scikit-learn, a tie is a no.
    cut = float(np.nextafter(0.5, 1))
    _by_presence: ClassVar[bool] = False

    def __init__(
        self, counts: Counts, labels: Integers, alpha: float = 1.0, smooth_unknown: bool = False
    ) -> None:
        super().__init__(counts, labels)
        self.alpha, self._smooth_unknown = alpha, smooth_unknown and self.name == "multinomial"
        self.rest = self.total - self.documents
        words, smoothing = counts.totals.words, alpha * max(counts.vocabulary, 1)
        of_rest = words[: ALL_LABELS + 1].sum() - words[labels]
        self._per_word = np.log((of_rest + smoothing) / (words[labels] + smoothing))
        self._baseline = self.baseline()

    def baseline(self) -> Floats:
        """The log odds of a text with no words."""
        with np.errstate(divide="ignore"):
            return np.log(self.documents / self.rest).clip(-_CERTAIN, _CERTAIN)

    def score(self, terms: Terms) -> Scores:
        return self._score(terms, np.arange(len(self.labels)), self._baseline)

    def term_scores(self, terms: Terms, columns: Integers) -> Floats:
        return self._score(terms.one_by_one(), columns, np.zeros(len(columns))).log_scores

    def _score(self, terms: Terms, columns: Integers, baseline: Floats) -> Scores:
        table = self.counts.terms
        return Scores(
            *_score(
                (table.slots, table.cells, SLOT_SEED),
                (terms.offsets, terms.keys, terms.occurrences),
                (self.labels[columns], baseline, self._per_word[columns]),
                self.counts.totals.documents,
                self._by_presence,
                self.alpha,
                self._smooth_unknown,
            )
        )


class Bernoulli(Multinomial):
    name = "bernoulli"
    _by_presence = True

    def baseline(self) -> Floats:
        counts, alpha, vocabulary = self.counts, self.alpha, self.counts.vocabulary
        histograms = counts.histograms.slots, counts.histograms.cells, SLOT_SEED
        rests = self.total - counts.totals.documents
        of_rest = _log_absences(counts.terms.slots, counts.terms.cells, histograms, rests, alpha)
        of_rest = of_rest[self.labels] - vocabulary * np.log(self.rest + 2 * alpha)
        own = log_all_absent(histograms, self.labels, self.documents, vocabulary, alpha)
        baseline: Floats = super().baseline() + own - of_rest
        return baseline


class Complement(Multinomial):
    """Between two classes, it is the multinomial without its priors."""

    name = "complement"

    def baseline(self) -> Floats:
        return np.where(self.rest > 0, 0, _CERTAIN)


TEXTBOOK: dict[str, type[Multinomial]] = {
    method.name: method for method in (Multinomial, Bernoulli, Complement)
}


@kernel
def _score(
    table: tuple[Records, Records, int],
    terms: tuple[Integers, Integers, Integers],
    labels: tuple[Integers, Floats, Floats],
    documents: Integers,
    by_presence: bool,
    alpha: float,
    smooth_unknown: bool,
) -> tuple[Floats, Floats, Integers]:
    slots, cells, seed = table
    offsets, all_keys, all_occurrences = terms
    label_ids, baseline, per_word = labels
    texts = len(offsets) - 1
    log_odds = np.empty((texts, len(baseline)))
    coverage, known = np.empty(texts), np.zeros(texts, np.int64)
    counts = np.zeros(len(documents) + 1, np.int64)  # Of one word, by label id.
    for text in range(texts):
        span = slice(offsets[text], offsets[text + 1])
        keys, occurrences = all_keys[span], all_occurrences[span]
        found = find_slots(slots, seed, keys)
        for column in range(len(baseline)):
            log_odds[text, column] = baseline[column]
        for index, slot in enumerate(found):
            row = slots[slot]
            if not is_word(keys[index]) or (row["size"] == 0 and not smooth_unknown):
                continue
            known[text] += row["size"] > 0
            counts[:] = 0
            for place in range(row["start"], row["start"] + row["size"]):
                cell = cells[place]
                counts[cell["label"]] = cell["documents"] if by_presence else cell["occurrences"]
            unseen = log(alpha / (counts[ALL_LABELS] + alpha))
            for column, label in enumerate(label_ids):
                own, rest = counts[label], counts[ALL_LABELS] - counts[label]
                if by_presence:
                    own_without = documents[label] - own + alpha
                    rest_without = documents[ALL_LABELS] - documents[label] - rest + alpha
                    ratio = (own + alpha) * rest_without / ((rest + alpha) * own_without)
                    log_odds[text, column] += log(ratio)
                else:
                    once = log((own + alpha) / (rest + alpha)) if own else unseen
                    log_odds[text, column] += occurrences[index] * (once + per_word[column])
        coverage[text] = word_coverage(slots, found, keys, occurrences)
    return log_odds, coverage, known


@kernel
def _log_absences(
    slots: Records,
    cells: Records,
    histograms: tuple[Records, Records, int],
    rests: Integers,
    alpha: float,
) -> Floats:
    """By label id, log(documents with neither the label nor the word + alpha), summed over words.

    The histogram gives it as though the label had no word, and its cells then correct that.
    """
    bin_slots, bins, seed = histograms
    sums, overall = np.zeros(len(rests)), bin_slots[find_slot(bin_slots, seed, ALL_LABELS + 1)]
    for label, rest in enumerate(rests):
        for place in range(overall["start"], overall["start"] + overall["size"]):
            sums[label] += bins[place]["documents"] * log(
                max(rest - bins[place]["label"], 0) + alpha
            )
    for row in slots:
        if is_word(row["key"]):
            for place in range(row["start"] + 1, row["start"] + row["size"]):
                label = cells[place]["label"]
                without = rests[label] - cells[row["start"]]["documents"]
                neither = without + cells[place]["documents"]
                sums[label] += log((neither + alpha) / (max(without, 0) + alpha))
    return sums
