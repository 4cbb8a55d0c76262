"""Writes exports, and CSV in which no cell can run as a formula (CSV injection)."""

import codecs
import csv
import re
from collections.abc import Iterable, Iterator, Mapping, Sequence
from itertools import chain
from types import SimpleNamespace
from typing import NamedTuple

import orjson
from more_itertools import constrained_batches

from service.bayes.text.content import TEXT
from service.formats.table import (
    EXPORT_COLUMNS,
    EXTRA_COLUMNS,
    MULTI_LABEL_EXPORT_COLUMNS,
    Cell,
    cell_text,
)

EXPORT_MEDIA_TYPES = {"jsonl": "application/jsonl", "csv": "text/csv"}
MEDIA_TYPES = EXPORT_MEDIA_TYPES | {
    "json": "application/json",
    "tsv": "text/tab-separated-values",
    "xlsx": "application/vnd.openxmlformats-officedocument.spreadsheetml.sheet",
}
CHUNK_BYTES = 2**16
# Without the byte-order mark, Excel garbles UTF-8.
EXCEL_ENCODING = "utf-8-sig"

SIGNED_AMOUNT = r"[+-][$€£]?[0-9.,]*[0-9](?:[eE][+-]?[0-9]+| ?[%€])?"
# Without the space, as in +1-555-0100, a spreadsheet would subtract.
SPACED_PHONE_NUMBER = r"\+[0-9]+ \(?[0-9][0-9 ().-]*"
HARMLESS = rf"(?:{SIGNED_AMOUNT}|{SPACED_PHONE_NUMBER}|-)\Z"
# A formula that already has apostrophes in front gets one more, so unescaping is exact.
FORMULA = re.compile(rf"'*(?!{HARMLESS})(?:[\t\r\n]|\s*[=+\-@])")


class Mark(str):
    """The label of an ordinal model, which a spreadsheet should take as a number."""


class ExportedDocument(NamedTuple):
    id: str
    text: str
    label: str | list[str]
    source: str | None
    created_at: str
    format: str = TEXT
    fields: Mapping[str, str] = {}


def export_documents(
    documents: Iterable[ExportedDocument],
    format: str,
    *,
    with_extras: bool = False,
    multi_label: bool = False,
) -> Iterator[bytes]:
    """The file piece by piece, in one of `EXPORT_MEDIA_TYPES`."""
    usual = MULTI_LABEL_EXPORT_COLUMNS if multi_label else EXPORT_COLUMNS
    columns = usual + EXTRA_COLUMNS * with_extras
    if format == "csv":
        rows = ([_as_cell(value) for value in each] for each in documents)
        return csv_chunks(chain([columns], (row[: len(columns)] for row in rows)))
    return (orjson.dumps(dict(zip(columns, each, strict=False))) + b"\n" for each in documents)


def _as_cell(value: str | list[str] | Mapping[str, str] | None) -> Cell:
    return value if isinstance(value, str | list | None) else orjson.dumps(value).decode()


def csv_chunks(
    rows: Iterable[Sequence[Cell]], delimiter: str = ",", encoding: str = EXCEL_ENCODING
) -> Iterator[bytes]:
    # `writerow` returns the result of the file's `write`, which here is the encoded line.
    encoder = SimpleNamespace(write=codecs.getincrementalencoder(encoding)().encode)
    writer = csv.writer(encoder, delimiter=delimiter)
    lines = (writer.writerow(map(_escape_formula, row)) for row in rows)
    return map(b"".join, constrained_batches(lines, CHUNK_BYTES, strict=False))


def _escape_formula(cell: Cell) -> str:
    text = cell_text(cell)
    return f"'{text}" if isinstance(cell, str) and FORMULA.match(text) else text


def unescape_formula(text: str) -> str:
    return text[1:] if text.startswith("'") and FORMULA.match(text) else text
