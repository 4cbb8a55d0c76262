"""One pass over all the rows of a file, to count them and find what a sample cannot show."""

from array import array
from collections.abc import Iterable, Sequence

import numpy as np

from service import clock
from service.errors import TooLargeError
from service.formats.records import Record, RowParser, SkippedRow
from service.formats.table import REPLACEMENT_CHARACTER, Row, Table

MAX_SKIPPED_LISTED = 100_000
MAX_ROWS_CITED = 5


class RowScan:
    def __init__(self, table: Table, parser: RowParser) -> None:
        self._parser = parser
        self.records = self.skipped = 0
        self.first_skipped: list[SkippedRow] = []
        self.ids = IdCheck()
        self.first_bad_time: Record | None = None
        # Row numbers, for `notes` to cite.
        self._empty, self._extra_cells, self._broken = array("I"), array("I"), array("I")
        table.width = len(table.header.names)
        for count, row in enumerate(table.data_rows()):
            if count == table.file.options.max_rows:
                reason = f"{table.file.name} has more than {count:,} rows."
                raise TooLargeError(
                    reason, "too_many_rows", advice="Split it, or use bayesd learn."
                )
            table.width = max(table.width, len(row.cells))
            self._add(row, parser.parse(row))
        if self.skipped and not self.records:
            first = self.first_skipped[0]
            raise table.file.invalid(f"has no usable row. In row {first.row}, {first.reason}")

    def _add(self, row: Row, parsed: Record | SkippedRow | None) -> None:
        if isinstance(parsed, Record):
            self.records += 1
            if parsed.id:
                self.ids.add(parsed.id)
            if parsed.time and not (self.first_bad_time or clock.is_past(parsed.created_at)):
                self.first_bad_time = parsed
            if self._parser.has_extra_cells(row):
                self._extra_cells.append(row.number)
            if REPLACEMENT_CHARACTER in parsed.text:
                self._broken.append(row.number)
        elif parsed:
            self.skipped += 1
            if self.skipped <= MAX_SKIPPED_LISTED:
                self.first_skipped.append(parsed)
        else:
            self._empty.append(row.number)

    def notes(self) -> list[str]:
        outcome = "joined back on to the text" if self._parser.joins_extra_cells else "not read"
        notes = [
            (self._extra_cells, f"Cells spill into unnamed columns in {{}}; they were {outcome}."),
            (self._broken, f"The text has a broken character, {REPLACEMENT_CHARACTER}, in {{}}."),
            (self._empty, "Empty: {}."),
        ]
        return [note.format(_cite(rows)) for rows, note in notes if rows]


def _cite(rows: Sequence[int]) -> str:
    first = ", ".join(map(str, rows[:MAX_ROWS_CITED]))
    more = ", ..." if len(rows) > MAX_ROWS_CITED else ""
    return f"row {first}" if len(rows) == 1 else f"{len(rows):,} rows ({first}{more})"


class IdCheck:
    """Whether a column's values can serve as ids. To save memory, it keeps only their hashes."""

    def __init__(self) -> None:
        self._hashes = array("q")
        self._numbers = array("I")

    def add(self, id_: str) -> None:
        self._hashes.append(hash(id_))
        if id_.isdecimal() and len(id_) < 10:
            self._numbers.append(int(id_))

    @property
    def are_row_numbers(self) -> bool:
        """Whether they count from 0 or 1, in any order, even with half of the rows deleted."""
        numbers, count = self._numbers, len(self._hashes)
        return 0 < len(numbers) == count and min(numbers) <= 1 and max(numbers) <= 2 * count

    def first_duplicate(self, records: Iterable[Record]) -> str | None:
        """Say where an id first comes twice. `records` is read only if two hashes are equal."""
        hashes = np.sort(np.asarray(self._hashes))
        repeated_hashes = set(hashes[1:][hashes[1:] == hashes[:-1]].tolist())
        rows: dict[str | None, int] = {}
        for record in records if repeated_hashes else ():
            if record.id in rows:
                return f"rows {rows[record.id]} and {record.row} have the same id {record.id!r}"
            if hash(record.id) in repeated_hashes:
                rows[record.id] = record.row
        return None
