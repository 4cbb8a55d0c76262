"""All that a model has counted, in memory, and the differences that change it."""

from typing import NamedTuple

import numpy as np

from service.bayes.compiled import Integers, Records, kernel
from service.bayes.counts.hash_table import ENTRY, HashTable
from service.bayes.text.terms import Terms, is_word

# The key of no term. Its entries count the documents themselves.
EVERY_DOCUMENT = 1


class Totals(NamedTuple):
    """Sums by label id."""

    documents: Integers
    words: Integers  # Occurrences of words.
    sizes: Integers  # Document counts of terms of every kind.


def entries_of(terms: Terms, labels: Integers, copies: Integers) -> Records:
    """What it adds to learn each text so many times under its label. Negative copies forget."""
    entries = np.empty(len(terms.keys) + len(terms), ENTRY)
    _fill_entries(terms.offsets, terms.keys, terms.occurrences, labels, copies, entries)
    return entries


def totals_of(entries: Records) -> Totals:
    return Totals(*_sum_by_label(entries))


class Counts:
    """Counts by term and label id, with the totals that scoring needs kept up beside them."""

    def __init__(self) -> None:
        self.terms = HashTable()
        # Per label, how many words are in 1, 2, 3… of its documents: Bernoulli's absent words.
        self.histograms = HashTable()
        self.vocabulary = 0
        self._totals = np.zeros((len(Totals._fields), 0), np.int64)
        self._weighings = 0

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

    def begin_weighing(self) -> int:
        """A number that no weights cached in the table carry yet."""
        self._weighings += 1
        return self._weighings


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
        else:
            sizes[entry["label"]] += entry["documents"]
        if is_word(entry["key"]):
            words[entry["label"]] += entry["occurrences"]
    return totals


@kernel
def _move_in_histograms(
    entries: Records, before: Integers, row_changes: Integers, moves: Records
) -> tuple[int, int]:
    """Take each word out of its old bar and into its new one. Also counts the new words."""
    moved = new_words = 0
    for index, entry in enumerate(entries):
        if is_word(entry["key"]):
            new_words += row_changes[index]
            for bar, words in ((before[index], -1), (before[index] + entry["documents"], 1)):
                if bar > 0:
                    move = moves[moved]
                    move["key"], move["label"] = entry["label"], bar
                    move["documents"], move["occurrences"] = words, 0
                    moved += 1
    return moved, new_words
