"""Parquet, read and written back as JSON Lines, which can hold its lists and nested columns."""

from dataclasses import replace

from service.formats.native import converted
from service.formats.raw_file import RawFile
from service.formats.readers.json import JsonItems, JsonTable
from service.formats.table import Table


def open_parquet(file: RawFile) -> Table:
    lines = converted(file, "parquet", file.path.stat().st_size)
    if lines is None:
        raise file.malformed("is a damaged Parquet file. Save it again, or as CSV or JSON Lines")
    if not lines.first_bytes(1):
        raise file.invalid("is empty")
    lines.suffix, lines.options = ".jsonl", replace(file.options, encoding="utf-8")
    table = JsonTable(JsonItems(lines))
    table.format, table.encoding = "parquet", None
    return table
