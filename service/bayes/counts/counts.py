"""All that a model has counted, in memory, and the differences that change it."""

from typing import NamedTuple

import numpy as np

from service.bayes.compiled import Integers, Records, kernel
from service.bayes.counts.hash_table import ENTRY, HashTable
from service.bayes.counts.vectors import VECTOR_KEYS
from service.bayes.text import Terms, is_word

# A reserved key that no term has. Its entries count each label's documents.
EVERY_DOCUMENT = 1
# A reserved label id. A multi-label model counts every document under it, beside its own labels.
ALL_LABELS = 0
_FIRST_VECTOR_KEY = VECTOR_KEYS.start


class Totals(NamedTuple):
    """Sums by label id."""

    documents: Integers
    words: Integers  # Occurrences of words.
    sizes: Integers  # Each document's number of distinct terms, summed.


def entries_of(terms: Terms, labels: Integers, copies: Integers) -> Records:
    """The counts that learning each text `copies` times adds. Negative copies subtract."""
    entries = np.empty(len(terms.keys) + len(terms), ENTRY)
    _fill_entries(terms.offsets, terms.keys, terms.occurrences, labels, copies, entries)
    return entries


def documents_in(cells: Records) -> int:
    """How many documents have one key, given its cells or entries. Each counts once."""
    overall = cells["documents"][cells["label"] == ALL_LABELS].sum()
    return int(overall or cells["documents"].sum())


def totals_of(entries: Records) -> Totals:
    return Totals(*_sum_by_label(entries))


class Counts:
    """Counts by term and label id, and the running totals that scoring needs."""

    def __init__(self) -> None:
        self.terms = HashTable()
        # Per label, how many words occur in 1, 2, 3… of its documents. From this Bernoulli sums
        # over absent words without a pass over the vocabulary.
        self.histograms = HashTable()
        self.vocabulary = 0
        self._totals = np.zeros((len(Totals._fields), 0), np.int64)
        self._cache_generation = 0

    @property
    def totals(self) -> Totals:
        return Totals(*self._totals)

    @property
    def nbytes(self) -> int:
        return self.terms.nbytes + self.histograms.nbytes + self._totals.nbytes

    def apply(self, entries: Records) -> None:
        before, row_changes = self.terms.add(entries)
        moves = np.empty(2 * len(entries), ENTRY)
        moved, new_words = _move_in_histograms(entries, before, row_changes, moves)
        self.histograms.add(moves[:moved])
        self.vocabulary += new_words

        totals = _sum_by_label(entries)
        if (new_labels := totals.shape[1] - self._totals.shape[1]) > 0:
            self._totals = np.pad(self._totals, ((0, 0), (0, new_labels)))
        self._totals[:, : totals.shape[1]] += totals

    def new_cache_generation(self) -> int:
        """Invalidate the weights that are cached in the table, and return a tag for new ones."""
        self._cache_generation += 1
        return self._cache_generation


@kernel
def _fill_entries(
    offsets: Integers,
    keys: Integers,
    occurrences: Integers,
    labels: Integers,
    copies: Integers,
    entries: Records,
) -> None:
    for text in range(len(labels)):
        for index in range(offsets[text], offsets[text + 1]):
            entry = entries[index]
            entry["key"], entry["label"] = keys[index], labels[text]
            entry["documents"] = copies[text]
            entry["occurrences"] = copies[text] * occurrences[index]
        entry = entries[len(keys) + text]
        entry["key"], entry["label"] = EVERY_DOCUMENT, labels[text]
        entry["documents"], entry["occurrences"] = copies[text], 0


@kernel
def _sum_by_label(entries: Records) -> Integers:
    last_label = 0
    for entry in entries:
        last_label = max(last_label, entry["label"])
    totals = np.zeros((3, last_label + 1), np.int64)
    documents, words, sizes = totals[0], totals[1], totals[2]
    for entry in entries:
        if entry["key"] == EVERY_DOCUMENT:
            documents[entry["label"]] += entry["documents"]
        elif entry["key"] < _FIRST_VECTOR_KEY:
            sizes[entry["label"]] += entry["documents"]
        if is_word(entry["key"]):
            words[entry["label"]] += entry["occurrences"]
    return totals


@kernel
def _move_in_histograms(
    entries: Records, before: Integers, row_changes: Integers, moves: Records
) -> tuple[int, int]:
    """Move each word from its old histogram bin to its new one. Also counts the new words.

    In the histograms' table, a row's key is a label id plus 1, `label` is the bin, and `documents`
    is the number of words in it.
    """
    moved = new_words = 0
    for index, entry in enumerate(entries):
        if is_word(entry["key"]):
            new_words += row_changes[index]
            for bin_, words in ((before[index], -1), (before[index] + entry["documents"], 1)):
                if bin_ > 0:
                    move = moves[moved]
                    move["key"], move["label"] = entry["label"] + 1, bin_
                    move["documents"], move["occurrences"] = words, 0
                    moved += 1
    return moved, new_words
