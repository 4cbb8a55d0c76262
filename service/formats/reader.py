"""The one reader behind every command, route and page that takes a file."""

from collections.abc import Iterator, Sequence
from pathlib import Path
from typing import IO

from service.errors import InvalidError, NotFoundError, UnsupportedTypeError
from service.formats.cells import as_text
from service.formats.columns import ColumnChooser, ColumnError
from service.formats.content import Content
from service.formats.delimited import DelimitedTable
from service.formats.folder import FolderTable
from service.formats.json_items import holds_json, open_items
from service.formats.json_table import JsonTable
from service.formats.label_studio import LabelStudioTable, is_task
from service.formats.parser import RowParser
from service.formats.records import HowRead, ReadOptions, Record, SkippedRow, spell_option
from service.formats.survey import Survey
from service.formats.table import Table
from service.formats.write_back import Fill, extended_rows, unused_names

ZIP_SIGNATURE = b"PK\x03\x04"
OLD_OFFICE_SIGNATURE = b"\xd0\xcf\x11\xe0"


def read_file(
    path: Path, options: ReadOptions | None = None, name: str | None = None
) -> "InputFile":
    """Check a whole file or folder, and refuse it here if it is to be refused at all.

    `name` is what messages call it. The format is told from the content.
    """
    options = options or ReadOptions()
    name = as_text(name or path.absolute().name or str(path))
    try:
        return InputFile(_open_table(path, name, options), options)
    except FileNotFoundError as error:
        raise NotFoundError(f"{path} does not exist.") from error
    except OSError as error:
        raise InvalidError(f"{name} cannot be read: {error.strerror}.") from error


class InputFile:
    """Yields `report.rows` records and skipped rows, from disk, as often as it is iterated."""

    def __init__(self, table: Table, options: ReadOptions) -> None:
        self._table = table
        self.name = table.name
        chooser = ColumnChooser(table)
        options = table.with_known_columns(options)
        self._parser = RowParser(table, chooser.choose(options))
        self._survey = Survey(table, self._parser, options.max_rows)
        self.skipped = self._survey.first_skipped
        self._require_records()
        id_notes = self._settle_ids(chosen=options.id_column is not None)
        self.report = self._report([*table.notes, *chooser.notes, *id_notes, *self._survey.notes])
        stem = Path(table.name.removesuffix(".gz")).stem
        self.written_name = f"{stem}-classified{table.written_suffix}"
        self.written_media_type = table.written_media_type

    def __iter__(self) -> Iterator[Record | SkippedRow]:
        return filter(None, map(self._parser.parse, self._table.data_rows()))

    def records(self) -> Iterator[Record]:
        return (item for item in self if isinstance(item, Record))

    def write_back(self, output: IO[bytes], columns: Sequence[str], fill: Fill) -> list[str]:
        """Write every row again with `columns` added, and return the names that they got."""
        added = unused_names(columns, self._table.header.names)
        rows = extended_rows(self._table, self._parser, added, fill)
        self._table.write(output, rows, added, self._survey.width)
        return added

    def _require_records(self) -> None:
        if not self._survey.records and self.skipped:
            first = self.skipped[0]
            raise InvalidError(
                f"{self.name} has no usable row. In row {first.row}, {first.reason}."
            )

    def _settle_ids(self, chosen: bool) -> list[str]:
        """Ids that were only found by their name give way; chosen ones must be unique."""
        columns, ids = self._parser.columns, self._survey.ids
        if columns.id is None:
            return []
        repeat = ids.first_repeat(self.records())
        if repeat and chosen:
            raise ColumnError(self._table, repeat, "id_column")
        if chosen or not (repeat or ids.only_numbers_rows):
            return []
        self._parser.columns = columns._replace(id=None)
        reason = repeat or (
            "it only numbers the rows, as another file's would. "
            f"To use it, pass {spell_option('id_column')}"
        )
        return [f"Did not take {self._table.header.title_of(columns.id)!r} as the id: {reason}."]

    def _report(self, notes: list[str]) -> HowRead:
        table, (texts, label, id_, source) = self._table, self._parser.columns
        titles = table.header.titles
        used = {*texts, label, id_, source}
        return HowRead(
            format=table.format,
            encoding=table.encoding,
            delimiter=table.delimiter,
            sheet=table.sheet,
            header_row=table.header.row,
            title_lines=table.header.title_lines,
            columns=titles,
            text_columns=[titles[position] for position in texts],
            label_column=None if label is None else titles[label],
            id_column=None if id_ is None else titles[id_],
            ignored_columns=[title for at, title in enumerate(titles) if at not in used],
            rows=self._survey.records + self._survey.skipped,
            skipped_rows=self._survey.skipped,
            notes=notes,
        )


def _open_table(path: Path, name: str, options: ReadOptions) -> Table:
    if path.is_dir():
        return FolderTable(path, name, options)
    if path.exists() and not path.is_file():
        raise InvalidError(f"{name} is a pipe or a device. Save its content to a file first.")
    content = Content(path, name, options)
    content.check_gzip_size()
    if content.starts_with(ZIP_SIGNATURE):
        from service.formats.workbook import WorkbookTable

        return WorkbookTable(content)
    if content.starts_with(OLD_OFFICE_SIGNATURE):
        raise UnsupportedTypeError(
            f"{name} is in an old Office format or has a password. Save it as plain XLSX or CSV."
        )
    if not content.head.strip():
        raise InvalidError(f"{name} is empty.")
    return _open_json(content) if holds_json(content) else DelimitedTable(content)


def _open_json(content: Content) -> Table:
    items = open_items(content)
    _, first = next(iter(items), (0, None))
    is_annotated = content.options.labelled and is_task(first)
    return (LabelStudioTable if is_annotated else JsonTable)(content, items)
