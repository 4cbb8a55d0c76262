"""Finds where in an XLSX file a sheet is, and which of its columns are free to take answers."""

import zipfile
import zlib
from typing import NamedTuple
from xml.parsers import expat

from service.formats.raw_file import RawFile
from service.formats.xlsx.cells import MAX_COLUMNS, corners, position
from service.formats.xlsx.parts import Attributes, Package, local

WORKBOOK, WORKBOOK_LINKS = "xl/workbook.xml", "xl/_rels/workbook.xml.rels"
CONTENT_TYPES = "[content_types].xml"


class Layout(NamedTuple):
    sheet: str  # The name of its part.
    columns: range  # The free ones, from 1.
    last_row: int
    table: str | None  # The part of an Excel table that ends just before those columns.


def find_layout(file: RawFile, sheet_name: str, top: int, count: int) -> Layout | None:
    """Find `count` free columns for the rows from `top` on.

    None if a part is damaged in a way that reading the values did not show.
    """
    try:
        with file.open() as stream, zipfile.ZipFile(stream) as archive:
            if archive.testzip():
                return None
            package, survey = Package(archive), _Survey(top)
            package.scan(CONTENT_TYPES, lambda *_: None)
            sheet = package.related(
                WORKBOOK, package.find(WORKBOOK, "sheet", "name", sheet_name)["id"]
            )
            package.scan(sheet, survey.start)
            columns = survey.free_columns(count)
            tables = (package.related(sheet, each) for each in survey.tables)
            table = next((t for t in tables if _ends_at(package, t, top, columns.start - 1)), None)
    except LookupError, ValueError, expat.ExpatError, zipfile.BadZipFile, zlib.error:
        return None
    if columns[-1] > MAX_COLUMNS:
        raise file.invalid("has no free columns for the answers. Delete its last columns")
    return Layout(sheet, columns, survey.row, table)


def _ends_at(package: Package, table: str, top: int, column: int) -> bool:
    found = package.find(table, "table", "ref")
    # A query's table also lists its columns in other parts.
    is_plain = found.get("tableType", "worksheet") == "worksheet"
    has_header = found.get("headerRowCount") != "0"
    return is_plain and has_header and corners(found["ref"])[1:3] == (top, column)


class _Survey:
    def __init__(self, top: int) -> None:
        self._top = top
        self.row = self._column = self._last_used = 0
        self._hidden: list[tuple[int, int]] = []
        self.tables: list[str] = []

    def start(self, tag: str, attributes: Attributes) -> None:
        match local(tag):
            case "c":
                reference = attributes.get("r")
                self._column, row = position(reference) if reference else (self._column + 1, 0)
                if row not in (0, self.row):
                    raise ValueError("a cell is outside its row")
            # A formula takes up its cell even if its value is blank or was never computed.
            case "v" | "is" | "f" if self._column and self.row >= self._top:
                self._last_used = max(self._last_used, self._column)
            case "row":
                previous, self.row = self.row, int(attributes.get("r", self.row + 1))
                self._column = 0
                if self.row <= previous:
                    raise ValueError("the rows are out of order")
            case "mergeCell":
                _, _, right, bottom = corners(attributes["ref"])
                if bottom >= self._top and right < MAX_COLUMNS:
                    self._last_used = max(self._last_used, right)
            case "col" if attributes.get("hidden") in ("1", "true"):
                self._hidden.append((int(attributes["min"]), int(attributes["max"])))
            case "tablePart":
                self.tables += [value for name, value in attributes.items() if local(name) == "id"]

    def free_columns(self, count: int) -> range:
        """They come after hidden columns, unless those reach to the edge of the sheet."""
        first = self._last_used + 1
        for left, right in sorted(self._hidden):
            if left < first + count and first <= right <= MAX_COLUMNS - count:
                first = right + 1
        return range(first, first + count)
