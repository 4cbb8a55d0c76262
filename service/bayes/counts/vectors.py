"""Documents' vectors as counts, so that each label's sum is kept just as its terms are.

A vector is rounded to whole numbers, which makes subtracting it exact. Each dimension has a key,
and the key includes the encoder's tag, so two encoders' vectors are never added together.
"""

from math import sqrt
from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

from service.bayes.compiled import SLOT_SEED, Integers, Records
from service.bayes.counts.hash_table import ENTRY, HashTable, find_slots
from service.bayes.text.terms import TERM_KEYS

type Vectors = NDArray[np.float32]
type Quantised = NDArray[np.int8]

_DIMENSION_BITS, _TAG_BITS = 16, 32
VECTOR_KEYS = range(TERM_KEYS.stop, TERM_KEYS.stop + (1 << _TAG_BITS + _DIMENSION_BITS))
# A unit vector's typical component becomes this, which leaves room for one six times as large.
_TYPICAL_COMPONENT, _MAX_COMPONENT = 20, 127


class Sums(NamedTuple):
    """A row for each label."""

    vectors: Vectors
    documents: Vectors  # Those that the encoder could read.


def quantise(vectors: Vectors) -> Quantised:
    scaled: Vectors = np.rint(vectors * _scale(vectors.shape[1]))
    return scaled.clip(-_MAX_COMPONENT, _MAX_COMPONENT).astype(np.int8)


def dequantise(vectors: Quantised | Integers) -> Vectors:
    return vectors.astype(np.float32) / _scale(vectors.shape[1])


def counter_key(tag: int) -> int:
    """Its `documents` are those encoded, and its `occurrences` those that could be read."""
    return VECTOR_KEYS.start + (tag << _DIMENSION_BITS)


def entries_of(tag: int, vectors: Quantised, labels: Integers, copies: int) -> Records:
    """The counts that these vectors add to their labels. Negative copies subtract."""
    order = np.argsort(labels)
    distinct, starts, sizes = np.unique(labels[order], return_index=True, return_counts=True)
    values = np.column_stack([vectors.any(axis=1), vectors])[order]
    entries = np.empty((len(distinct), values.shape[1]), ENTRY)
    entries["key"] = counter_key(tag) + np.arange(values.shape[1])
    entries["label"], entries["documents"] = distinct[:, None], copies * sizes[:, None]
    entries["occurrences"] = copies * np.add.reduceat(values, starts, dtype=np.int64)
    return entries.ravel()


def counters(table: HashTable, tag: int) -> Records:
    """Each label's cell under `counter_key`."""
    cells: Records = _cells(table, tag, 0)[0]
    return cells


def sums_of(table: HashTable, tag: int, columns: Integers, shape: tuple[int, ...]) -> Sums:
    """`columns` gives each label id's row in the result, which has that shape, or the next."""
    labels, dimensions = shape
    cells, sums = _cells(table, tag, dimensions), np.zeros((labels + 1, 1 + dimensions), np.int64)
    sums[columns[cells[0]["label"]]] = cells["occurrences"].T
    return Sums(dequantise(sums[:-1, 1:]), sums[:-1, 0].astype(np.float32))


def _cells(table: HashTable, tag: int, dimensions: int) -> Records:
    """A row for the counter, and one for each dimension. They all have the same labels."""
    keys = counter_key(tag) + np.arange(1 + dimensions)
    rows = table.slots[find_slots(table.slots, SLOT_SEED, keys)]
    cells: Records = table.cells[rows["start"][:, None] + np.arange(rows["size"].min())]
    return cells


def _scale(dimensions: int) -> float:
    return _TYPICAL_COMPONENT * sqrt(dimensions)
