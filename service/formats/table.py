"""What every format looks like to the reader: numbered rows of text under named columns."""

from abc import ABC, abstractmethod
from collections.abc import Iterable, Iterator, Sequence
from dataclasses import dataclass, field, replace
from itertools import islice
from typing import IO, Any, NamedTuple

from service.formats.export import EXPORT_COLUMNS
from service.formats.records import Cell, ReadOptions

SAMPLE_ROWS = 1000
SAMPLE_CELL_LENGTH = 300


class Row(NamedTuple):
    number: int
    cells: list[str]
    original: Any = None  # for writing back, where the cells do not hold everything
    fault: str | None = None

    def cell(self, position: int) -> str:
        return self.cells[position] if position < len(self.cells) else ""

    @property
    def filled(self) -> int:
        return sum(1 for cell in self.cells if cell.strip())


# A row, and the cells to write after its own.
Extended = tuple[Row, Sequence[Cell]]


@dataclass
class Header:
    """The columns' names, blank where the file gives none, and where the data begin."""

    names: list[str] = field(default_factory=list)
    row: int | None = None
    first_data_row: int = 1
    title_lines: list[str] = field(default_factory=list)

    def title_of(self, position: int) -> str:
        return self.names[position] or f"column {position + 1}"

    @property
    def titles(self) -> list[str]:
        return [self.title_of(position) for position in range(len(self.names))]


class Table(ABC):
    format: str
    written_suffix: str
    written_media_type: str
    encoding: str | None = None
    delimiter: str | None = None
    sheet: str | None = None

    def __init__(self, name: str) -> None:
        self.name = name
        self.header = Header()
        self.notes: list[str] = []

    @abstractmethod
    def rows(self) -> Iterator[Row]:
        """Every row from the top, with titles, the header and empty rows."""

    @abstractmethod
    def write(
        self, output: IO[bytes], rows: Iterable[Extended], added: Sequence[str], width: int
    ) -> None:
        """Write the rows back, with the `added` columns after `width` of their own."""

    def data_rows(self) -> Iterator[Row]:
        first = self.header.first_data_row
        return (row for row in self.rows() if row.number >= first)

    @property
    def is_export(self) -> bool:
        return self.header.names == EXPORT_COLUMNS

    @property
    def has_exact_labels(self) -> bool:
        """Whether `1.0` is meant as written, since no spreadsheet had a hand in it."""
        return self.is_export

    def with_known_columns(self, options: ReadOptions) -> ReadOptions:
        """The options, with the columns filled in that this kind of file settles."""
        return replace(options, id_column=options.id_column or "id") if self.is_export else options


def take_sample(rows: Iterable[Row]) -> list[Row]:
    """The first rows that hold something, trimmed and clipped: enough to tell columns apart."""
    return [
        Row(row.number, [cell.strip()[:SAMPLE_CELL_LENGTH] for cell in row.cells])
        for row in islice((row for row in rows if any(map(str.strip, row.cells))), SAMPLE_ROWS)
    ]


def extend(cells: Sequence[Any], added: Sequence[Cell], width: int) -> list[Any]:
    """A row's cells, and the added ones lined up beyond those of the widest row."""
    return [*cells, *[None] * (width - len(cells)), *added] if added else list(cells)
