"""A sparse table of counts in flat arrays: a row per key, and in it a cell per column.

Rows are found by open addressing. A row's cells lie together, sorted by column, in a block whose
size is a power of two. A row that outgrows its block moves to the end of the cells, and when slots
or cells run out the table is rebuilt from its live rows, so deleted rows do not accumulate.
"""

from collections.abc import Iterable
from typing import Any, Self

import numpy as np

from service.bayes.compiled import (
    LOOK_AHEAD,
    SLOT_SEED,
    Integers,
    Records,
    first_slot,
    inlined,
    kernel,
    prefetch,
)

# What to add to one cell. The byte order is fixed because the `changes` feed stores these.
ENTRY = np.dtype([("key", "<i8"), ("label", "<i4"), ("documents", "<i4"), ("occurrences", "<i8")])

# `generation`, `dense` and `weight` cache the tuned method's weights. They are stored beside the
# counts so that one memory read fetches both.
_SLOT = np.dtype(
    [("key", "i8"), ("start", "i4"), ("size", "i4"), ("generation", "i4"), ("dense", "i4")]
)
_CELL = np.dtype([("label", "i4"), ("documents", "i4"), ("occurrences", "i8"), ("weight", "f8")])
_CELL_WITH_TWO_WEIGHTS = np.dtype([*_CELL.descr[:-1], ("light", "f4"), ("heavy", "f4")])
FREE = 0
_SLOTS_USED, _CELLS_USED = range(2)


class HashTable:
    """Counts by key and label. Keys are never 0; a cell goes when both its counts are 0."""

    def __init__(self, expected_rows: int = 0) -> None:
        self.slots = np.zeros(2 * expected_rows + 8, _SLOT)
        self.cells = np.empty(2 * expected_rows + 8, _CELL)
        self._used = np.zeros(2, np.int64)

    @classmethod
    def sum_of(cls, pieces: Iterable[Records]) -> Self:
        table = cls()
        for entries in pieces:
            table.add(entries)
        return table

    @property
    def nbytes(self) -> int:
        return self.slots.nbytes + self.cells.nbytes

    def add(self, entries: Records) -> tuple[Integers, Integers]:
        """Returns each cell's earlier `documents`, and +1 or -1 where a row appeared or emptied."""
        before, row_changes = np.zeros((2, len(entries)), np.int64)
        done = 0
        while True:
            done = _add(
                self.slots, self.cells, self._used, SLOT_SEED, entries, done, before, row_changes
            )
            if done == len(entries):
                return before, row_changes
            self._make_room()

    def entries(self) -> Records:
        """Every cell, sorted by key and then label."""
        live = np.flatnonzero(self.slots["size"])
        entries = np.empty(self.slots["size"].sum(), ENTRY)
        _list_cells(self.slots, self.cells, live[np.argsort(self.slots["key"][live])], entries)
        return entries

    def _make_room(self) -> None:
        rows, cells, longest_row = _measure(self.slots)
        old_slots, old_cells = self.slots, self.cells
        self.slots = np.zeros(2 * rows + 64, _SLOT)
        self.cells = np.empty(cells + cells // 2 + 2 * longest_row + 64, _CELL)
        self._used[:] = rows, _copy_rows(old_slots, old_cells, self.slots, self.cells, SLOT_SEED)


def with_two_weights(cells: Records) -> Records:
    """A view for a method that caches two numbers in each cell, in place of `weight`."""
    return cells.view(_CELL_WITH_TWO_WEIGHTS)


@inlined
def find_slot(slots: Records, seed: int, key: int) -> int:
    """The slot of a key. If the key is absent, the free slot where it would go, of size 0."""
    slot = first_slot(key, seed, len(slots))
    while slots[slot]["key"] != key and slots[slot]["key"] != FREE:
        slot = slot + 1 if slot + 1 < len(slots) else 0
    return slot


@kernel
def find_slots(slots: Records, seed: int, keys: Integers) -> Integers:
    found = np.empty(len(keys), np.int64)
    for index, key in enumerate(keys):
        prefetch(slots, first_slot(keys[min(index + LOOK_AHEAD, len(keys) - 1)], seed, len(slots)))
        found[index] = find_slot(slots, seed, key)
    return found


@inlined
def row_at(slots: Records, cells: Records, found: Integers, index: int) -> Any:
    """The row in slot `found[index]`. Also prefetches the cells of a row further on."""
    _prefetch_row(slots[found[min(index + LOOK_AHEAD, len(found) - 1)]], cells)
    return slots[found[index]]


@inlined
def _prefetch_row(row: Any, cells: Records) -> None:
    prefetch(cells, row["start"])
    prefetch(cells, row["start"] + row["size"] // 2)
    prefetch(cells, row["start"] + row["size"] - 1)


@inlined
def _block_size(row_size: int) -> int:
    block = min(row_size, 1)
    while block < row_size:
        block *= 2
    return block


@inlined
def find_cell(cells: Records, low: int, high: int, label: int) -> int:
    """Where in a row a label's cell is, or would go."""
    while low < high:
        middle = (low + high) // 2
        if cells[middle]["label"] < label:
            low = middle + 1
        else:
            high = middle
    return low


@kernel
def _add(
    slots: Records,
    cells: Records,
    used: Integers,
    seed: int,
    entries: Records,
    first: int,
    before: Integers,
    row_changes: Integers,
) -> int:
    """Add entries from `first` on, and return the index of the first that found no room."""
    last = len(entries) - 1
    for index in range(first, len(entries)):
        far, near = (
            entries[min(index + 2 * LOOK_AHEAD, last)],
            entries[min(index + LOOK_AHEAD, last)],
        )
        prefetch(slots, first_slot(far["key"], seed, len(slots)))
        _prefetch_row(slots[first_slot(near["key"], seed, len(slots))], cells)

        entry = entries[index]
        row = slots[find_slot(slots, seed, entry["key"])]
        if row["key"] == FREE:
            if 4 * (used[_SLOTS_USED] + 1) > 3 * len(slots):
                return index
            row["key"] = entry["key"]
            used[_SLOTS_USED] += 1

        start, size = row["start"], row["size"]
        place = find_cell(cells, start, start + size, entry["label"]) - start
        if place == size or cells[start + place]["label"] != entry["label"]:
            if size & (size - 1) == 0:  # The block is full.
                is_last = start + size == used[_CELLS_USED]
                moved = start if is_last else used[_CELLS_USED]
                if moved + _block_size(size + 1) > len(cells):
                    return index
                for offset in range(size):
                    cells[moved + offset] = cells[start + offset]
                start = row["start"] = moved
                used[_CELLS_USED] = moved + _block_size(size + 1)
            for offset in range(size, place, -1):
                cells[start + offset] = cells[start + offset - 1]
            cell = cells[start + place]
            cell["label"], cell["documents"], cell["occurrences"] = entry["label"], 0, 0
            row["size"] += 1

        cell = cells[start + place]
        before[index] = cell["documents"]
        cell["documents"] += entry["documents"]
        cell["occurrences"] += entry["occurrences"]
        if cell["documents"] == 0 and cell["occurrences"] == 0:
            row["size"] -= 1
            for offset in range(place, row["size"]):
                cells[start + offset] = cells[start + offset + 1]
        row_changes[index] = min(row["size"], 1) - min(size, 1)
    return len(entries)


@kernel
def _measure(slots: Records) -> tuple[int, int, int]:
    rows = cells = longest_row = 0
    for row in slots:
        rows += row["size"] > 0
        cells += _block_size(row["size"])
        longest_row = max(longest_row, row["size"])
    return rows, cells, longest_row


@kernel
def _copy_rows(
    old_slots: Records, old_cells: Records, slots: Records, cells: Records, seed: int
) -> int:
    start = 0
    for index, old_row in enumerate(old_slots):
        prefetch(old_cells, old_slots[min(index + LOOK_AHEAD, len(old_slots) - 1)]["start"])
        if old_row["size"] > 0:
            row = slots[find_slot(slots, seed, old_row["key"])]
            row["key"], row["start"], row["size"] = old_row["key"], start, old_row["size"]
            for offset in range(row["size"]):
                cells[start + offset] = old_cells[old_row["start"] + offset]
            start += _block_size(row["size"])
    return start


@kernel
def _list_cells(slots: Records, cells: Records, order: Integers, entries: Records) -> None:
    listed = 0
    for index in range(len(order)):
        prefetch(slots, order[min(index + 2 * LOOK_AHEAD, len(order) - 1)])
        row = row_at(slots, cells, order, index)
        for place in range(row["start"], row["start"] + row["size"]):
            entry, cell = entries[listed], cells[place]
            entry["key"], entry["label"] = row["key"], cell["label"]
            entry["documents"], entry["occurrences"] = cell["documents"], cell["occurrences"]
            listed += 1
