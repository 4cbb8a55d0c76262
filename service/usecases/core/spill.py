"""Summing more counts than fit in memory, through a temporary file (an external merge)."""

import shutil
import tempfile
from collections.abc import Iterator
from itertools import pairwise
from typing import IO

import numpy as np

from service.bayes.compiled import Integers, Records
from service.bayes.counts.hash_table import ENTRY, HashTable

# Keys are hashes, so their top bits divide each kind of term into 64 even ranges.
_RANGE_STARTS = np.arange(512) << 54


class Spill:
    """Runs of counts that are sorted by key. The file is made when the first is put in it."""

    def __init__(self) -> None:
        self._file: IO[bytes] | None = None
        self._runs: list[Integers] = []  # Where in the file each range starts, and the last ends.

    def put(self, entries: Records) -> bool:
        """False if there is no room. As much is left free as is used, for uploads."""
        start = int(self._runs[-1][-1]) if self._runs else 0
        try:
            if shutil.disk_usage(tempfile.gettempdir()).free < start + 2 * entries.nbytes:
                return False
            self._file = self._file or tempfile.TemporaryFile(buffering=0)  # noqa: SIM115
            self._file.seek(start)
            entries.tofile(self._file)
        except OSError:
            return False
        bounds = np.append(entries["key"].searchsorted(_RANGE_STARTS), len(entries))
        self._runs.append(start + bounds * ENTRY.itemsize)
        return True

    def sums_with(self, last: Records) -> Iterator[Records]:
        """The sum of every run and one more, in pieces that are in order of key."""
        if not self._runs:
            yield last
            return
        pieces = np.split(last, last["key"].searchsorted(_RANGE_STARTS[1:]))
        for piece, *spans in zip(pieces, *map(pairwise, self._runs), strict=True):
            yield HashTable.sum_of([piece, *(self._read(*span) for span in spans)]).entries()

    def close(self) -> None:
        if self._file:
            self._file.close()

    def _read(self, start: int, end: int) -> Records:
        assert self._file is not None
        self._file.seek(start)
        return np.fromfile(self._file, ENTRY, (end - start) // ENTRY.itemsize)
