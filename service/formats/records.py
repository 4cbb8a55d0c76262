"""Turns a row into a record, or into the reason why it is skipped."""

import re
from collections.abc import Callable, Collection, Iterable, Iterator, Mapping, Sequence
from dataclasses import dataclass
from functools import lru_cache
from typing import NamedTuple

import msgspec

from service import clock
from service.bayes.text.content import EMAIL, FORMATS, TEXT, Content
from service.errors import BayesdError, InvalidError
from service.formats.table import Row, Table, as_text
from service.results import Target

TEXT_SEPARATOR = "\n\n"
BLANK_TEXT = "the text is blank"
MAX_LABELS_CACHED = 4096
WHOLE_NUMBER_WITH_ZEROS = re.compile(r"(-?(?:0|[1-9][0-9]*))[.,]00?")

# Takes a row's label cells, and returns what they say and any reason why that cannot be used.
type ReadLabel = Callable[..., tuple[Target, str | None]]
type _Value = str | int | float | bool | None


class Record(NamedTuple):
    """A usable row. The label is a list for a multi-label model, and blank if none is read."""

    row: int
    text: str
    label: Target
    id: str | None = None
    source: str | None = None
    time: str | None = None
    with_extras: Content | None = None  # Unless it is a plain text with no fields.
    is_raw_mail: bool = False

    @property
    def content(self) -> Content:
        return self.with_extras or Content(self.text)

    @property
    def created_at(self) -> int | None:
        """None also if the cell is not an ISO 8601 time."""
        if self.time is None:
            return None
        try:
            return clock.from_datetime(clock.parse(self.time))
        except ValueError:
            return None


@dataclass(frozen=True)
class SkippedRow:
    row: int
    reason: str


class ColumnPositions(NamedTuple):
    """Where each field of a record is in a row, counted from 0."""

    texts: list[int]
    labels: Sequence[int]  # Several only for a multi-label model.
    id: int | None
    source: int | None
    time: int | None
    fields: Sequence[int] = ()
    format: int | None = None
    fields_as_json: int | None = None
    are_flags: bool = False  # Whether each label column says yes or no to one label.


class Joins(NamedTuple):
    """Rows that are read as one. A row's place is counted from the first data row."""

    labels: Mapping[int, list[str]]  # By the place of a document's first row.
    later_rows: Collection[int]


class RowParser:
    def __init__(self, table: Table, columns: ColumnPositions, read_label: ReadLabel) -> None:
        self.columns, self.joins = columns, Joins({}, ())
        # Labels repeat, so each is worked out once.
        self._read_label = lru_cache(MAX_LABELS_CACHED, typed=True)(read_label)
        self._header, self._delimiter = table.header, table.delimiter
        self._is_export, options = table.is_export, table.file.options
        self._format = options.format or options.default_format
        self._given_label = read_label(options.label) if options.label else ("", None)
        self._field_names = {at: " ".join(table.header.titles[at].split()) for at in columns.fields}
        has_extras = columns.fields or (columns.format, columns.fields_as_json) != (None, None)
        self._is_plain = self._format == TEXT and not has_extras
        # An unquoted delimiter splits a text into extra cells. If the text is the last column they
        # can be joined again, but a label that comes after the text has moved out of its column.
        is_text_last = columns.texts[-1] == len(table.header.names) - 1
        self.joins_extra_cells = bool(table.delimiter) and is_text_last
        self._skips_extra_cells = table.delimiter and max([0, *columns.labels]) > min(columns.texts)

    def parse_all(self, rows: Iterable[Row]) -> Iterator[tuple[Row, Record | SkippedRow | None]]:
        labels, later_rows = self.joins
        for place, row in enumerate(rows):
            if place not in later_rows:
                parsed = self.parse(row)
                if place in labels and isinstance(parsed, Record):
                    parsed = parsed._replace(label=labels[place])
                yield row, parsed

    def parse(self, row: Row) -> Record | SkippedRow | None:
        """None for an empty row."""
        if row.skip_reason:
            return SkippedRow(row.number, row.skip_reason)
        text, at = self._text(row), self.columns.labels
        label, problem = self._read_label(*map(row.cell, at)) if at else self._given_label
        is_mail, is_blank = isinstance(row.original, Content), not text or text.isspace()
        try:
            content = None if self._is_plain and not is_mail else self._content(row, text)
        except BayesdError as error:
            return SkippedRow(row.number, error.reason.removesuffix("."))
        is_blank = is_blank and not (is_mail or (content and content.fields))
        if reason := self._skip_reason(row, is_blank) or problem:
            return SkippedRow(row.number, reason) if row.filled_cells else None
        columns, field = self.columns, self._field
        cells = field(row, columns.id), field(row, columns.source), field(row, columns.time)
        return Record(row.number, text, label, *cells, content, is_mail)

    def has_extra_cells(self, row: Row) -> bool:
        width = len(self._header.names)
        return len(row.cells) > width and any(map(str.strip, row.cells[width:]))

    def _text(self, row: Row) -> str:
        texts = [row.cell(position) for position in self.columns.texts]
        if self._delimiter and self.joins_extra_cells and self.has_extra_cells(row):
            pieces = row.cells[self.columns.texts[-1] :]
            texts[-1] = self._delimiter.join(pieces).rstrip(self._delimiter)
        return texts[0] if len(texts) == 1 else TEXT_SEPARATOR.join(filter(str.strip, texts))

    def _field(self, row: Row, position: int | None) -> str | None:
        if position is None:
            return None
        cell = row.cell(position)
        return (cell if self._is_export else without_zero_fraction(cell.strip())) or None

    def _content(self, row: Row, text: str) -> Content:
        fields = {name: row.cell(at) for at, name in self._field_names.items()}
        if encoded := self._field(row, self.columns.fields_as_json):
            fields |= _decoded_fields(encoded)
        filled = {name: value for name, value in fields.items() if value.strip()} or None
        if isinstance(mail := row.original, Content):
            return Content(mail.text, EMAIL, filled) if filled else mail
        if (format := self._field(row, self.columns.format) or self._format) not in FORMATS:
            raise InvalidError(f"the format is not one of {', '.join(FORMATS)}")
        return (
            Content.of_mail(text.encode(), filled)
            if format == EMAIL
            else Content(text, format, filled)
        )

    def _skip_reason(self, row: Row, is_blank: bool) -> str | None:
        if is_blank:
            return BLANK_TEXT
        if not self.columns.labels:
            return None
        if self._skips_extra_cells and self.has_extra_cells(row):
            return f"more cells than columns; is a {self._delimiter!r} in the text not quoted?"
        first = row.cell(self.columns.labels[0]).strip().lstrip("\ufeff")
        is_header = first in self._header.names and self._repeats_header(row)
        return "the header is repeated" if is_header else None

    def _repeats_header(self, row: Row) -> bool:
        # Concatenated files keep a byte-order mark in front of each header.
        cells = [cell.strip().lstrip("\ufeff") for cell in row.cells[: len(self._header.names)]]
        return self._header.row is not None and cells == self._header.names


def _decoded_fields(cell: str) -> dict[str, str]:
    try:
        given = msgspec.json.decode(cell, type=dict[str, _Value | list[_Value]])
    except msgspec.DecodeError:
        raise InvalidError('the fields are not an object such as {"plan": "gold"}') from None
    lists = {name: value if isinstance(value, list) else [value] for name, value in given.items()}
    return {name: ", ".join(filter(None, map(as_text, each))) for name, each in lists.items()}


def without_zero_fraction(cell: str) -> str:
    """`1` for the `1.0` that a spreadsheet or pandas made of it."""
    match = WHOLE_NUMBER_WITH_ZEROS.fullmatch(cell)
    return match[1] if match else cell
