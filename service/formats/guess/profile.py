"""How full and how varied a column is, which shows whether it can be the text or the label."""

import re
from collections.abc import Collection, Iterable
from dataclasses import dataclass, field
from enum import StrEnum
from functools import cached_property
from itertools import islice

from service.formats.guess import lists, names
from service.formats.guess.labels import LabelReader
from service.formats.guess.sample import (
    MAX_SAMPLE_CELL_LENGTH,
    MAX_SAMPLE_ROWS,
    NUMBER,
    are_few,
)
from service.formats.table import Row, Table

# In fewer rows than this, values are all the same or all different by chance.
MIN_ROWS_TO_JUDGE = 5
MIN_FILLED_SHARE, MAX_DISTINCT_SHARE = 1 / 3, 0.95
MAX_DISTINCT_KEPT = 20_000
# A class's marks out of 100 may all differ. A column of probabilities has finer steps.
MARK_STEP = re.compile(r"[0-9]{1,3}(?:[.,](?:0|5|00|25|50|75))?")


class Fault(StrEnum):
    EMPTY = "is nearly empty"
    CONSTANT = "is the same in every row"
    UNIQUE = "is different in every row"


@dataclass
class Profile:
    name: str
    holds_lists: bool = False
    rows: int = 0
    filled: int = 0
    values: set[str] = field(default_factory=set)

    def add(self, cell: str) -> None:
        if cell and cell != "[]":
            self.filled += 1
            if len(self.values) < MAX_DISTINCT_KEPT:
                self.values.add(cell[:MAX_SAMPLE_CELL_LENGTH].casefold())

    @property
    def has_few_values(self) -> bool:
        return self._distinct < MAX_DISTINCT_KEPT and are_few(self._distinct, self.filled)

    @property
    def is_numeric(self) -> bool:
        return all(map(NUMBER.fullmatch, self.values))

    @property
    def text_fault(self) -> Fault | None:
        if not self.filled or self.filled < MIN_FILLED_SHARE * self.rows:
            return Fault.EMPTY
        is_constant = self.filled >= MIN_ROWS_TO_JUDGE and len(self.values) == 1
        return Fault.CONSTANT if is_constant else None

    @cached_property
    def label_fault(self) -> Fault | None:
        if self.text_fault or self.filled < MIN_ROWS_TO_JUDGE or self._are_marks:
            return self.text_fault
        is_unique = self._distinct > MAX_DISTINCT_SHARE * min(self.filled, MAX_DISTINCT_KEPT)
        return Fault.UNIQUE if is_unique else None

    @cached_property
    def _distinct(self) -> int:
        """Counts labels and not cells, since a cell may also say who chose its label."""
        if self.holds_lists:
            labels = {label for cell in self.values for label in lists.rough_labels(cell)}
            return min(len(labels), len(self.values))
        return len(set(map(LabelReader().read, self.values)))

    @property
    def _are_marks(self) -> bool:
        steps = sum(1 for value in self.values if MARK_STEP.fullmatch(value))
        return names.MARK.rank(self.name) is not None and steps > len(self.values) / 2


def profile_columns(
    table: Table, sample: list[Row], positions: Collection[int], suspects: Iterable[int]
) -> dict[int, Profile]:
    """By the sample, or by all rows if a suspect looks empty or constant: files come sorted."""
    profiles = _profiles(table, sample, positions)
    if len(sample) == MAX_SAMPLE_ROWS and any(profiles[at].text_fault for at in suspects):
        return _profiles(table, islice(table.data_rows(), table.file.options.max_rows), positions)
    return profiles


def _profiles(table: Table, rows: Iterable[Row], positions: Collection[int]) -> dict[int, Profile]:
    holds_lists = table.file.options.multi_label
    profiles, count = {at: Profile(table.header.names[at], holds_lists) for at in positions}, 0
    for row in rows:
        count += any(map(str.strip, row.cells))
        for at, cell in enumerate(row.cells):
            if at in profiles:
                profiles[at].add(cell.strip())
    for profile in profiles.values():
        profile.rows = count
    return profiles
