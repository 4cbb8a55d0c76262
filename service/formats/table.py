"""What every format is read into: numbered rows of text cells under named columns."""

import json
import re
from abc import ABC, abstractmethod
from collections.abc import Iterable, Iterator, Sequence
from dataclasses import dataclass, field, replace
from typing import IO, Any, NamedTuple, Self

from service.formats.raw_file import RawFile, ReadOptions

# A file with exactly these columns is one of our exports, so its values are read as written.
EXPORT_COLUMNS = ["id", "text", "label", "source", "created_at"]
MULTI_LABEL_EXPORT_COLUMNS = ["id", "text", "labels", "source", "created_at"]
# An export has these too, if the model has formats or fields.
EXTRA_COLUMNS = ["format", "fields"]
OUR_COLUMNS = {*EXPORT_COLUMNS, *MULTI_LABEL_EXPORT_COLUMNS, *EXTRA_COLUMNS}
MAX_NAMES_LISTED = 40
LONE_SURROGATE = re.compile("[\ud800-\udfff]")
REPLACEMENT_CHARACTER = "\N{REPLACEMENT CHARACTER}"

type Cell = str | int | float | bool | list[str] | None


class ListCell(str):
    """The text of a list, with the labels in it as `values`. A list of spans has None."""

    values: tuple[str, ...] | None

    def __new__(cls, text: str, values: Iterable[str] | None) -> Self:
        self = super().__new__(cls, text)
        self.values = None if values is None else tuple(values)
        return self


class Row(NamedTuple):
    number: int
    cells: list[str]
    original: Any = None  # The values with their types, for writing them back, or a whole mail.
    skip_reason: str | None = None

    def cell(self, position: int) -> str:
        return self.cells[position] if position < len(self.cells) else ""

    @property
    def filled_cells(self) -> int:
        return sum(1 for cell in self.cells if cell.strip())


# Each row of a file, with the cells to add to it.
type OutputRows = Iterable[tuple[Row, Sequence[Cell]]]


@dataclass
class Header:
    """The columns' names, blank where the file gives none, and where the data begin."""

    names: list[str] = field(default_factory=list)
    row: int | None = None
    first_data_row: int = 1
    title_lines: list[str] = field(default_factory=list)

    @property
    def titles(self) -> list[str]:
        """The names as messages and reports show them."""
        return [name or f"column {number}" for number, name in enumerate(self.names, 1)]


class Outline(NamedTuple):
    """What there is to choose from in a file. An error has it as `values["outline"]`, if known."""

    format: str | None = None
    columns: Sequence[str] = ()
    sheets: Sequence[str] = ()  # Those that hold data.
    sheet: str | None = None


class Table(ABC):
    """The base class of the readers in `readers/`."""

    format: str
    output_format = "csv"  # A key of `writers.MEDIA_TYPES`.
    encoding: str | None = None
    delimiter: str | None = None
    sheet: str | None = None
    sheets: Sequence[str] = ()
    width = 0  # The number of cells in the widest row, set when `InputFile` checks the rows.

    def __init__(self, file: RawFile) -> None:
        self.file = file
        self.header = Header()
        self.notes: list[str] = []

    @abstractmethod
    def rows(self) -> Iterator[Row]:
        """Every row from the top, with titles, the header and empty rows."""

    @abstractmethod
    def write(self, output: IO[bytes], rows: OutputRows, added_names: Sequence[str]) -> None:
        """Write the file back with the added columns."""

    def data_rows(self) -> Iterator[Row]:
        first = self.header.first_data_row
        return (row for row in self.rows() if row.number >= first)

    def extend(self, cells: list[Any], added: Sequence[Cell]) -> list[Any]:
        """A row's cells and the added ones, padded so that those line up in every row."""
        return [*cells, *[None] * (self.width - len(cells)), *added] if added else cells

    @property
    def outline(self) -> Outline:
        return Outline(self.format, self.header.titles, self.sheets, self.sheet)

    @property
    def is_export(self) -> bool:
        return any(
            self.header.names in (columns, columns + EXTRA_COLUMNS)
            for columns in (EXPORT_COLUMNS, MULTI_LABEL_EXPORT_COLUMNS)
        )

    @property
    def has_exact_labels(self) -> bool:
        """Whether labels such as `1.0` and `['a']` are meant as written, and not as 1 and `a`."""
        return self.is_export and "label" in self.header.names

    def with_known_columns(self, options: ReadOptions) -> ReadOptions:
        """The options, plus the columns that this format fixes and that need no guess."""
        if not self.is_export:
            return options
        ours = self.header.names[EXPORT_COLUMNS.index("label")]
        label = options.label_column or (ours if options.labelled else None)
        return replace(options, label_column=label, id_column=options.id_column or "id")


def as_text(value: object) -> str:
    """A value of a JSON file or a workbook, as a person would have typed it."""
    if isinstance(value, str):
        return value if value.isascii() else LONE_SURROGATE.sub(REPLACEMENT_CHARACTER, value)
    if isinstance(value, bool):
        return "true" if value else "false"
    if isinstance(value, float):
        return str(value).removesuffix(".0").replace("nan", "")
    return "" if value is None else str(value)


def cell_text(cell: Cell) -> str:
    """A list is written as JSON, which can hold any label, and tells no labels from no answer."""
    return json.dumps(cell, ensure_ascii=False) if isinstance(cell, list) else as_text(cell)


def listed(names: Sequence[str]) -> str:
    """Names of columns, sheets or keys, quoted for a message."""
    more = f" and {len(names) - MAX_NAMES_LISTED} more" if len(names) > MAX_NAMES_LISTED else ""
    return ", ".join(map(repr, names[:MAX_NAMES_LISTED])) + more
