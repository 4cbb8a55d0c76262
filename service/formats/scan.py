"""One pass over all the rows of a file, to count them and find what a sample cannot show."""

from array import array
from collections import Counter
from collections.abc import Iterable, Sequence

from service import clock
from service.errors import InvalidError, TooLargeError
from service.formats.guess.column_error import ColumnError
from service.formats.guess.label_group import spell_columns
from service.formats.guess.labels import BLANK_LABEL, SEVERAL_LABELS
from service.formats.guess.names import is_own_label_name
from service.formats.guess.profile import MIN_ROWS_TO_JUDGE
from service.formats.label_rows import LabelRows, repeated
from service.formats.raw_file import USE_MULTI_LABEL, ReadOptions, spell_option
from service.formats.records import BLANK_TEXT, ColumnPositions, Record, RowParser, SkippedRow
from service.formats.table import REPLACEMENT_CHARACTER, Row, Table, listed
from service.results import labels_of

MAX_SKIPPED_LISTED = 100_000
MAX_ROWS_CITED = 5
# These bound the memory that counting takes when a column of texts was chosen as the label.
MAX_LABELS_COUNTED, MAX_COUNTED_LENGTH = 20_000, 1000
USE_BLANK_IS_NONE = f"If a blank means that no label applies, pass {spell_option('blank_is_none')}."


class RowScan:
    def __init__(self, table: Table, parser: RowParser) -> None:
        self._parser = parser
        self.records = self.skipped = 0
        self.first_skipped: list[SkippedRow] = []
        self.ids, self.label_rows = IdCheck(), LabelRows()
        self.labels: Counter[str] = Counter()
        # Why rows were skipped, other than by the format's own rules, such as for hidden files.
        self.faults: Counter[str] = Counter()
        self.first_bad_time: Record | None = None
        # Row numbers, for `notes` to cite.
        self._empty, self._extra_cells, self._broken = array("I"), array("I"), array("I")
        table.width = len(table.header.names)
        for count, (row, parsed) in enumerate(parser.parse_all(table.data_rows())):
            if count == table.file.options.max_rows:
                reason = f"{table.file.name} has more than {count:,} rows."
                raise TooLargeError(
                    reason, "too_many_rows", advice="Split it, or use bayesd learn."
                )
            table.width = max(table.width, len(row.cells))
            self._add(row, parsed)

    def _add(self, row: Row, parsed: Record | SkippedRow | None) -> None:
        if isinstance(parsed, Record):
            self.records += 1
            for label in labels_of(parsed.label):
                if label in self.labels or len(self.labels) < MAX_LABELS_COUNTED:
                    self.labels[label[:MAX_COUNTED_LENGTH]] += 1
            self.label_rows.add(parsed)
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
            if not row.skip_reason:
                self.faults[parsed.reason] += 1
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
        cited = [note.format(_cite(rows)) for rows, note in notes if rows]
        return cited + self._label_notes()

    def _label_notes(self) -> list[str]:
        """`billing.` beside `billing` is probably a slip, but only its author can tell."""
        bare = {label.casefold() for label in self.labels}
        alike = [
            x for x in self.labels if x.endswith((".", ",", ";", ":")) and x[:-1].casefold() in bare
        ]
        note = "Kept apart from the same label without the last character"
        return [f"{note}: {listed(alike)}."] if alike else []


def require_usable_rows(
    table: Table, columns: ColumnPositions, scan: RowScan, options: ReadOptions
) -> None:
    """A guessed column that fails in most rows is probably the wrong one."""
    try:
        _require_usable_rows(table, columns, scan, options)
    except InvalidError as error:
        if scan.faults[SEVERAL_LABELS]:
            error.advice += f" {USE_MULTI_LABEL}"
        elif scan.faults[BLANK_LABEL] and options.multi_label:
            error.advice += f" {USE_BLANK_IS_NONE}"
        raise


def _require_usable_rows(
    table: Table, columns: ColumnPositions, scan: RowScan, options: ReadOptions
) -> None:
    titles, rows, faults = table.header.titles, scan.records + scan.skipped, scan.faults.copy()
    taken = {"text": listed([titles[at] for at in columns.texts])}
    if columns.labels:
        taken["label"] = repr(spell_columns(titles, columns.labels))
    if rows and not scan.records:
        raise _no_usable_row(table, scan, taken)
    if not columns.labels or rows < MIN_ROWS_TO_JUDGE:
        return
    if is_own_label_name(titles[columns.labels[0]], plural=options.multi_label):
        del faults[BLANK_LABEL]  # Those rows have not been labelled yet.
    if faults.total() <= rows / 2:
        return
    ((reason, _),) = faults.most_common(1)
    role = _role_at_fault(reason)
    if not (options.text_columns if role == "text" else options.label_column):
        problem = (
            f"took {taken[role]} as the {role}, but {faults.total():,} of {rows:,} rows would be "
            f"skipped ({reason}). Choose another column, or this one to use the other rows"
        )
        raise ColumnError(table, problem, f"{role}_column")


def _no_usable_row(table: Table, scan: RowScan, taken: dict[str, str]) -> InvalidError:
    first = scan.first_skipped[0]
    stop = "" if first.reason.endswith("?") else "."
    reason = f"{table.file.name} has no usable row. In row {first.row}, {first.reason}{stop}"
    if not scan.faults:
        return InvalidError(reason, "file_invalid")
    roles = " and ".join(f"{columns} as the {role}" for role, columns in taken.items())
    option = spell_option(f"{_role_at_fault(first.reason)}_column")
    advice = f"Correct the rows, or choose another column with {option}."
    return InvalidError(reason, "file_invalid").with_columns_taken(f"Took {roles}.", advice)


def _role_at_fault(reason: str) -> str:
    return "text" if reason == BLANK_TEXT else "label"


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

    @property
    def repeated_hashes(self) -> set[int]:
        return repeated(self._hashes)

    def first_duplicate(self, records: Iterable[Record]) -> str | None:
        """Say where an id first comes twice. `records` is read only if two hashes are equal."""
        repeated_hashes = self.repeated_hashes
        rows: dict[str | None, int] = {}
        for record in records if repeated_hashes else ():
            if record.id in rows:
                return f"rows {rows[record.id]} and {record.row} have the same id {record.id!r}"
            if hash(record.id) in repeated_hashes:
                rows[record.id] = record.row
        return None
