"""One pass over a whole file, to count its rows and to notice what a sample cannot show."""

from service.errors import TooLargeError
from service.formats.cells import BROKEN_CHARACTER
from service.formats.ids import IdCheck
from service.formats.parser import RowParser
from service.formats.records import Record, SkippedRow
from service.formats.table import Row, Table

MAX_CITED_ROWS = 5
MAX_SKIPPED_LISTED = 100_000


class Tally:
    """How many rows share an oddity, and the first few of them."""

    def __init__(self) -> None:
        self.count = 0
        self._rows: list[int] = []

    def add(self, row: int) -> None:
        self.count += 1
        if self.count <= MAX_CITED_ROWS:
            self._rows.append(row)

    def __str__(self) -> str:
        cited = ", ".join(map(str, self._rows)) + (", ..." if self.count > MAX_CITED_ROWS else "")
        return f"row {cited}" if self.count == 1 else f"{self.count:,} rows ({cited})"


class Survey:
    def __init__(self, table: Table, parser: RowParser, max_rows: int | None) -> None:
        self._parser = parser
        self.records = self.skipped = 0
        self.first_skipped: list[SkippedRow] = []
        self.width = len(table.header.names)
        self.ids = IdCheck()
        self._empty, self._spilling, self._broken = Tally(), Tally(), Tally()
        for count, row in enumerate(table.data_rows()):
            if count == max_rows:
                raise TooLargeError(
                    f"{table.name} has more than {max_rows:,} rows. Split it, or use bayesd learn."
                )
            self._add(row, parser.parse(row))

    def _add(self, row: Row, parsed: Record | SkippedRow | None) -> None:
        self.width = max(self.width, len(row.cells))
        if isinstance(parsed, Record):
            self._add_record(row, parsed)
        elif parsed:
            self.skipped += 1
            if self.skipped <= MAX_SKIPPED_LISTED:
                self.first_skipped.append(parsed)
        else:
            self._empty.add(row.number)

    def _add_record(self, row: Row, record: Record) -> None:
        self.records += 1
        if record.id:
            self.ids.add(record.id)
        if self._parser.spills(row):
            self._spilling.add(row.number)
        if BROKEN_CHARACTER in record.text:
            self._broken.add(row.number)

    @property
    def notes(self) -> list[str]:
        spill = "joined back on to the text" if self._parser.rejoins_spill else "not read"
        notes = [
            (self._spilling, "Cells spill into unnamed columns in {}; they were " + spill + "."),
            (self._broken, "The text has a broken character, " + BROKEN_CHARACTER + ", in {}."),
            (self._empty, "Empty: {}."),
        ]
        return [note.format(tally) for tally, note in notes if tally.count]
