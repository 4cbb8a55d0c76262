"""Packing arrays into binary columns: a format byte, then little-endian records."""

from collections.abc import Sequence
from itertools import accumulate, pairwise

import numpy as np

from service.bayes.compiled import Records
from service.bayes.counts.hash_table import ENTRY
from service.bayes.counts.vectors import Quantised
from service.bayes.text import Terms

_FORMAT = b"\x01"
_TAG_BYTES = 4
_TERM = np.dtype([("key", "<i8"), ("occurrences", "<u4")])


def pack_terms(terms: Terms) -> list[bytes]:
    """A value per text."""
    records = np.empty(len(terms.keys), _TERM)
    records["key"], records["occurrences"] = terms.keys, terms.occurrences
    packed = records.tobytes()
    bounds = (terms.offsets * _TERM.itemsize).tolist()
    return [_FORMAT + packed[start:end] for start, end in pairwise(bounds)]


def count_terms(value: bytes) -> int:
    return len(value) // _TERM.itemsize


def unpack_terms(values: Sequence[bytes]) -> Terms:
    records = np.frombuffer(_contents(values), _TERM)
    sizes = map(count_terms, values)
    return Terms(
        np.array(list(accumulate(sizes, initial=0)), np.int64),
        records["key"].astype(np.int64),
        records["occurrences"].astype(np.int64),
    )


def pack_vectors(tag: int, vectors: Quantised) -> list[bytes]:
    """A value per text: the encoder's tag, and then a byte for each dimension."""
    start = _FORMAT + tag.to_bytes(_TAG_BYTES, "little")
    return [start + vector.tobytes() for vector in vectors]


def tag_of(value: bytes | None) -> int | None:
    return None if value is None else int.from_bytes(value[1 : 1 + _TAG_BYTES], "little")


def unpack_vectors(values: Sequence[bytes]) -> Quantised:
    """They must be from one encoder."""
    return np.frombuffer(_contents(values), np.int8).reshape(len(values), -1)[:, _TAG_BYTES:]


def pack_entries(pieces: Sequence[Records]) -> bytes:
    return b"".join([_FORMAT, *(entries.data for entries in pieces)])


def unpack_entries(values: Sequence[bytes]) -> Records:
    return np.frombuffer(_contents(values), ENTRY)


def _contents(values: Sequence[bytes]) -> bytearray:
    if not all(value.startswith(_FORMAT) for value in values):
        raise ValueError("A packed value is in a format that this release does not know.")
    # Mutable, or Numba would compile every kernel a second time for read-only arrays.
    return bytearray().join(memoryview(value)[1:] for value in values)
