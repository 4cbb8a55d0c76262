"""The entry point for every command, route and page that takes a file."""

from collections.abc import Callable, Iterable, Iterator, Sequence
from dataclasses import dataclass, replace
from itertools import chain, count
from pathlib import Path
from typing import IO

from more_itertools import constrained_batches

from service.errors import BayesdError, InvalidError, NotFoundError
from service.formats.guess.column_error import ColumnError
from service.formats.guess.columns import ColumnChooser
from service.formats.guess.header import count_known_roles
from service.formats.guess.label_group import spell_columns
from service.formats.guess.label_lists import FlagReader, ListReader
from service.formats.guess.labels import BLANK_LABEL, SEVERAL_LABELS, LabelReader
from service.formats.guess.names import plain_name
from service.formats.raw_file import USE_MULTI_LABEL, RawFile, ReadOptions, spell_option
from service.formats.readers import open_table
from service.formats.records import ColumnPositions, Record, RowParser, SkippedRow
from service.formats.scan import USE_BLANK_IS_NONE, RowScan, require_usable_rows
from service.formats.table import Cell, OutputRows, Row, Table, as_text
from service.formats.writers import MEDIA_TYPES
from service.results import counted

MAX_BATCH_ROWS, MAX_BATCH_LENGTH = 1000, 4 * 2**20

# Takes a batch of records, and returns the cells to add to the row of each.
type Fill = Callable[[list[Record]], Iterable[Sequence[Cell]]]
type _AnyLabelReader = LabelReader | ListReader | FlagReader


@dataclass(frozen=True, kw_only=True)
class HowRead:
    """How a file was read. `rows` counts used and skipped rows, but not empty or joined ones."""

    format: str
    encoding: str | None
    delimiter: str | None
    sheet: str | None
    header_row: int | None
    title_lines: list[str]
    columns: list[str]
    text_columns: list[str]
    label_column: str | None
    id_column: str | None
    field_columns: list[str]
    ignored_columns: list[str]
    rows: int
    skipped_rows: int
    notes: list[str]


def read_file(path: Path, options: ReadOptions, name: str | None = None) -> InputFile:
    """Check a whole file or folder, so that any error is raised before a row is used.

    `name` is what messages call it. The format is told from the content.
    """
    if options.label is not None:
        if options.label_column or not options.label.strip():
            raise InvalidError.of("label", "Give either a label for every row, or a label column.")
        options = replace(options, labelled=False)
    if options.blank_is_none and not options.multi_label:
        raise InvalidError.of("blank_is_none", "Is only for a multi-label model.")
    file = RawFile(path, as_text(name or path.absolute().name or str(path)), options)
    try:
        return _checked(open_table(file), path)
    except FileNotFoundError as error:
        raise NotFoundError(f"{path} does not exist.", "file_not_found") from error
    except OSError as error:
        raise file.invalid(f"cannot be read: {error.strerror}") from error


def _checked(table: Table, path: Path) -> InputFile:
    try:
        return InputFile(table, path)
    except BayesdError as error:
        error.values["outline"] = table.outline
        raise


class InputFile:
    """A checked file. Each iteration reads it again, and yields its records and skipped rows.

    `plain_notes` are the report's notes without the advice that names an option.
    """

    def __init__(self, table: Table, path: Path) -> None:
        self._table, self.name, self.path = table, table.file.name, path
        chooser = ColumnChooser(table)
        options = table.with_known_columns(table.file.options)
        self._scan_rows(chooser.choose(options))
        require_usable_rows(table, self._parser.columns, self._scan, options)
        self.skipped = self._scan.first_skipped
        self._advice: dict[str, str] = {}
        self.plain_notes = [*self._header_notes(), *table.notes]
        self._join_label_rows(has_chosen_ids := options.id_column is not None)
        self._check_ids(has_chosen_ids)
        self._check_times()
        self.plain_notes += self._scan.notes()
        self._note_labels()
        self.report, self.outline = self._report(), table.outline
        stem = Path(self.name.removesuffix(".gz")).stem
        self.written_name = f"{stem}-classified.{table.output_format}"
        self.written_media_type = MEDIA_TYPES[table.output_format]

    def __iter__(self) -> Iterator[Record | SkippedRow]:
        return (each for _, each in self._parser.parse_all(self._table.data_rows()) if each)

    def records(self) -> Iterator[Record]:
        return (item for item in self if isinstance(item, Record))

    def write_back(self, output: IO[bytes], columns: Sequence[str], fill: Fill) -> list[str]:
        """Write every row again with `columns` added, and return the names that they got."""
        names = [_unused_name(name, self._table.header.names) for name in columns]
        self._table.write(output, self._output_rows(names, fill), names)
        return names

    def _output_rows(self, names: Sequence[str], fill: Fill) -> OutputRows:
        header, parse = self._table.header, self._parser.parse
        for batch in constrained_batches(
            self._table.rows(), MAX_BATCH_LENGTH, MAX_BATCH_ROWS, _row_length, strict=False
        ):
            parsed = [parse(row) if row.number >= header.first_data_row else None for row in batch]
            records = [item for item in parsed if isinstance(item, Record)]
            filled = iter(fill(records) if records else ())
            for row, item in zip(batch, parsed, strict=True):
                if item:
                    yield row, next(filled) if isinstance(item, Record) else [None] * len(names)
                else:
                    yield row, names if row.number == header.row else ()

    def _scan_rows(self, columns: ColumnPositions) -> None:
        """Only the whole column shows whether `a#b` is a list, so it may take a second pass."""
        table, labels = self._table, _label_reader(self._table, columns)
        self._scan_with(columns, labels)
        if columns.labels:
            suited = labels.suited(table.header.names[columns.labels[0]], self._scan.labels)
            if suited != labels:
                self._scan_with(columns, suited)

    def _scan_with(self, columns: ColumnPositions, labels: _AnyLabelReader) -> None:
        self._labels, self._parser = labels, RowParser(self._table, columns, labels.read_and_check)
        self._scan = RowScan(self._table, self._parser)

    def _join_label_rows(self, has_chosen_ids: bool) -> None:
        """Rows with different ids stay apart, unless the ids are evidently the rows' own keys."""
        if not (isinstance(self._labels, ListReader) and self._labels.has_bare_labels):
            return  # A list, or a column for each label, also says which labels do not apply.
        ids, label_rows = self._scan.ids, self._scan.label_rows
        are_row_keys = ids.are_row_numbers or label_rows.has_many_further_labels
        by_id = has_chosen_ids or not are_row_keys or bool(ids.repeated_hashes)
        joins = label_rows.joins(map(self._parser.parse, self._table.data_rows()), by_id)
        if joins.later_rows:
            joined = counted(len(joins.later_rows), "row")
            self.plain_notes.append(
                f"Took {joined} as further labels of the same text in an earlier row."
            )
            if not by_id and self._parser.columns.id is not None:
                self._drop_ids("it differs between the rows of one text", may_be_chosen=True)
            self._parser.joins = joins
            self._scan = RowScan(self._table, self._parser)

    def _note(self, note: str, advice: str) -> None:
        self.plain_notes.append(note)
        self._advice[note] = advice

    def _note_labels(self) -> None:
        faults, labels = self._scan.faults, self._labels
        self.plain_notes += labels.notes() if self._parser.columns.labels else []
        if faults[SEVERAL_LABELS]:
            self._note("Rows with several labels need a multi-label model.", USE_MULTI_LABEL)
        elif further := self._scan.label_rows.further_labels:
            rows = counted(further, "row")
            if not isinstance(labels, LabelReader):
                self.plain_notes.append(
                    f"Kept {rows} apart from an earlier row with the same text and other labels. "
                    "Each says that the other's labels do not apply."
                )
            elif self._scan.label_rows.has_many_further_labels:
                note = f"{rows} give a different label to the text of an earlier row."
                self._note(note, USE_MULTI_LABEL)
        # A file that has another way to say that no label applies does not say it with a blank.
        if faults[BLANK_LABEL] and not (isinstance(labels, LabelReader) or labels.has_empty_lists):
            rows = counted(faults[BLANK_LABEL], "row")
            self._note(f"Took {rows} with blank labels as not labelled yet.", USE_BLANK_IS_NONE)

    def _header_notes(self) -> list[str]:
        """A header that was guessed from its looks may really be the first document."""
        header = self._table.header
        if header.row is None or count_known_roles(header.names, self._table.file.options):
            return []
        return [f"Took row {header.row} as the header, going by its content."]

    def _check_ids(self, is_chosen: bool) -> None:
        """A wrong id would replace another document, so a doubtful guessed id column is dropped."""
        position, ids = self._parser.columns.id, self._scan.ids
        duplicate = position is not None and ids.first_duplicate(self.records())
        if duplicate and is_chosen:
            raise ColumnError(self._table, duplicate, "id_column")
        if position is None or is_chosen or not (duplicate or ids.are_row_numbers):
            return
        reason = duplicate or "it only numbers the rows, as another file's would"
        self._drop_ids(reason, may_be_chosen=not duplicate)

    def _drop_ids(self, reason: str, *, may_be_chosen: bool) -> None:
        assert self._parser.columns.id is not None
        title = self._table.header.titles[self._parser.columns.id]
        self._parser.columns = self._parser.columns._replace(id=None)
        advice = f"To use it, pass {spell_option('id_column')}." if may_be_chosen else ""
        self._note(f"Did not take {title!r} as the id: {reason}.", advice)

    def _check_times(self) -> None:
        position, bad = self._parser.columns.time, self._scan.first_bad_time
        if position is not None and bad:
            self._parser.columns = self._parser.columns._replace(time=None)
            self.plain_notes.append(
                f"Did not take {self._table.header.titles[position]!r} as the documents' time: row "
                f"{bad.row} has no past time such as 2026-01-31T09:00:00Z."
            )

    def _report(self) -> HowRead:
        table, (texts, labels, id_, source, time, fields, *extras, _) = (
            self._table,
            self._parser.columns,
        )
        titles = table.header.titles
        used = {*texts, *labels, id_, source, time, *fields, *extras}
        return HowRead(
            format=table.format,
            encoding=table.encoding,
            delimiter=table.delimiter,
            sheet=table.sheet,
            header_row=table.header.row,
            title_lines=table.header.title_lines,
            columns=titles,
            text_columns=[titles[position] for position in texts],
            label_column=spell_columns(titles, labels) or None,
            id_column=None if id_ is None else titles[id_],
            field_columns=[titles[position] for position in fields],
            ignored_columns=[title for at, title in enumerate(titles) if at not in used],
            rows=self._scan.records + self._scan.skipped,
            skipped_rows=self._scan.skipped,
            notes=[f"{note} {self._advice.get(note, '')}".rstrip() for note in self.plain_notes],
        )


def _label_reader(table: Table, columns: ColumnPositions) -> _AnyLabelReader:
    options = table.file.options
    if columns.are_flags:
        return FlagReader([table.header.titles[at] for at in columns.labels], options.blank_is_none)
    if not columns.labels:  # What is given for every row is meant as typed, but may be a list.
        labels = LabelReader(is_exact=not options.multi_label, keeps_spelling=True)
    else:
        labels = LabelReader(table.has_exact_labels, table.has_exact_labels or table.is_export)
    if not options.multi_label:
        return labels
    return ListReader(labels, options.blank_is_none, frozenset(options.known_labels))


def _row_length(row: Row) -> int:
    return sum(map(len, row.cells))


def _unused_name(name: str, existing: Sequence[str]) -> str:
    """`label`, or if the file has that, `predicted_label`, `predicted_label_2` and so on."""
    taken = {plain_name(part) for title in existing for part in (title, title.partition(".")[0])}
    choices = chain([name, f"predicted_{name}"], (f"predicted_{name}_{n}" for n in count(2)))
    return next(choice for choice in choices if plain_name(choice) not in taken)
