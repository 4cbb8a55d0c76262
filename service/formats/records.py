"""What a caller gives to the reader, and what it gets back."""

from collections.abc import Sequence
from dataclasses import dataclass
from typing import NamedTuple

from service.bayes.text.content import Content

Cell = str | int | float | bool | None


@dataclass(frozen=True, kw_only=True)
class ReadOptions:
    """Whatever is left out is found from the file. A column is a name, or a position from 1."""

    text_columns: Sequence[str] = ()
    label_column: str | None = None
    id_column: str | None = None
    sheet: str | None = None
    encoding: str | None = None
    max_unpacked_bytes: int | None = None
    max_rows: int | None = None
    labelled: bool = True


class Record(NamedTuple):
    """A usable row. The label is empty only when the file is read without labels."""

    row: int
    text: str
    label: str
    id: str | None = None
    source: str | None = None

    @property
    def content(self) -> Content:
        return Content(self.text)


@dataclass(frozen=True)
class SkippedRow:
    row: int
    reason: str


@dataclass(frozen=True, kw_only=True)
class HowRead:
    """How a file was read. `rows` counts records and skipped rows, but not empty ones."""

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
    ignored_columns: list[str]
    rows: int
    skipped_rows: int
    notes: list[str]


def spell_option(option: str) -> str:
    """An option as a message names it, for the command line and for a URL alike."""
    return f"--{option.replace('_', '-')} (?{option}= in a URL)"
