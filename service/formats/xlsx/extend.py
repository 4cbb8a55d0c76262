"""Adds columns to one sheet of an XLSX file, and copies everything else as it is.

Loading and saving it with a library would drop the formulas' computed values, and the charts.
"""

import shutil
import zipfile
from collections.abc import Sequence
from typing import IO

from service.formats.raw_file import RawFile
from service.formats.table import Cell, OutputRows, as_text
from service.formats.xlsx.cells import as_stored, column_letters, corners, escape_text, position
from service.formats.xlsx.layout import CONTENT_TYPES, WORKBOOK, WORKBOOK_LINKS, Layout
from service.formats.xlsx.parts import Attributes, Package, Rewriter, local, part_name

PLAIN_WORKBOOK = "application/vnd.openxmlformats-officedocument.spreadsheetml.sheet.main+xml"
MACROS = "vbaproject"


def add_columns(
    file: RawFile,
    layout: Layout,
    rows: OutputRows,
    header_row: int | None,
    names: Sequence[str],
    output: IO[bytes],
) -> None:
    rewriters: dict[str | None, Rewriter] = {
        layout.sheet: _Sheet(layout, rows, header_row),
        layout.table: _Table(layout.columns, names),
        CONTENT_TYPES: _WithoutMacros(),
        WORKBOOK_LINKS: _WithoutMacros(),
    }
    with (
        file.open() as stream,
        zipfile.ZipFile(stream) as archive,
        zipfile.ZipFile(output, "w", zipfile.ZIP_DEFLATED) as result,
    ):
        for part, member in Package(archive).members.items():
            name = member.filename.replace("\\", "/")
            if MACROS in part or name.endswith("/"):
                continue
            is_huge = member.file_size > 2**28  # Excel prefers archives without ZIP64.
            with (
                archive.open(member) as source,
                result.open(name, "w", force_zip64=is_huge) as copy,
            ):
                if part in rewriters:
                    rewriters[part].copy(source, copy)
                else:
                    shutil.copyfileobj(source, copy)


def _widened(reference: str, columns: range) -> str:
    """A range that ends just before the new columns takes them in, so that they sort with it."""
    try:
        left, top, right, bottom = corners(reference)
    except ValueError:
        return reference
    right = columns[-1] if right == columns.start - 1 else right
    return f"{column_letters(left)}{top}:{column_letters(right)}{bottom}"


class _Sheet(Rewriter):
    def __init__(self, layout: Layout, rows: OutputRows, header_row: int | None) -> None:
        super().__init__()
        self._layout, self._header_row = layout, header_row
        self._answers = ((row.number, added) for row, added in rows if added)
        self._next = next(self._answers, None)
        self._row = self._column = 0
        self._unwritten: Sequence[Cell] = ()
        self._has_answers = self._is_replacing = False
        self._style: Attributes = {}

    def start(self, tag: str, attributes: Attributes) -> None:
        columns = self._layout.columns
        match local(tag):
            case "c":
                self._start_cell(tag, attributes)
            case "row":
                self._start_row(attributes)
            case "dimension":
                # Some readers, such as pandas, see only the cells within it.
                attributes["ref"] = f"A1:{_dimension_end(attributes.get('ref', ''), self._layout)}"
            case "autoFilter" if "ref" in attributes:
                attributes["ref"] = _widened(attributes["ref"], columns)
            case "col" if attributes.get("hidden") in ("1", "true"):
                attributes = self._split_hidden(tag, attributes)
        if not self._is_replacing:
            self.write_start(tag, attributes)

    def text(self, text: str) -> None:
        if not self._is_replacing:
            self.write_text(text)

    def end(self, tag: str) -> None:
        if self._is_replacing:
            self._is_replacing = local(tag) != "c"
            return
        if self._unwritten and local(tag) == "row":
            self._write_answers(tag.removesuffix("row"))
        self.write_end(tag)

    def _start_row(self, attributes: Attributes) -> None:
        self._row, self._column = int(attributes.get("r", self._row + 1)), 0
        self._has_answers, self._style = False, {}
        attributes.pop("spans", None)
        if self._next and self._next[0] == self._row:
            self._has_answers, self._unwritten = True, self._next[1]
            self._next = next(self._answers, None)

    def _start_cell(self, tag: str, attributes: Attributes) -> None:
        """A cell in the new columns is empty but formatted, and gives way to the answer."""
        if not self._has_answers:
            return
        self._column = position(attributes["r"])[0] if attributes.get("r") else self._column + 1
        if self._column >= self._layout.columns.start:
            self._write_answers(tag.removesuffix("c"))
            self._is_replacing = self._column in self._layout.columns
        elif self._row == self._header_row and "s" in attributes:
            self._style = {"s": attributes["s"]}

    def _write_answers(self, prefix: str) -> None:
        for column, answer in zip(self._layout.columns, self._unwritten, strict=False):
            cell = {"r": f"{column_letters(column)}{self._row}", **self._style}
            value = as_stored(answer)
            if isinstance(value, str):  # An inline string is never a formula.
                self.write_start(f"{prefix}c", cell | {"t": "inlineStr"})
                self.write_start(f"{prefix}is", {})
                self.write_element(f"{prefix}t", {"xml:space": "preserve"}, escape_text(value))
                self.write_end(f"{prefix}is")
            else:
                self.write_start(f"{prefix}c", cell)
                if value is not None:
                    self.write_element(f"{prefix}v", {}, as_text(value))
            self.write_end(f"{prefix}c")
        self._unwritten = ()

    def _split_hidden(self, tag: str, attributes: Attributes) -> Attributes:
        """Show the new columns in a hidden range, and return the last piece of that range."""
        left, right, new = int(attributes["min"]), int(attributes["max"]), self._layout.columns
        if right < new.start or left > new[-1]:
            return attributes
        if left < new.start:
            self.write_element(tag, attributes | {"max": str(new.start - 1)})
        if right > new[-1]:
            return attributes | {"min": str(new.stop)}
        return {"min": str(max(left, new.start)), "max": str(right), "width": "12"}


def _dimension_end(declared: str, layout: Layout) -> str:
    try:
        right = corners(declared)[2]
    except ValueError:
        right = 0
    return f"{column_letters(max(right, layout.columns[-1]))}{layout.last_row}"


class _Table(Rewriter):
    """Makes the new columns part of an Excel table."""

    def __init__(self, columns: range, names: Sequence[str]) -> None:
        super().__init__()
        self._columns, self._names, self._last_id = columns, names, 0

    def start(self, tag: str, attributes: Attributes) -> None:
        match local(tag):
            case "table" | "autoFilter" | "sortState" if "ref" in attributes:
                attributes["ref"] = _widened(attributes["ref"], self._columns)
            case "tableColumns" if attributes.get("count", "").isdecimal():
                attributes["count"] = str(int(attributes["count"]) + len(self._names))
            case "tableColumn" if attributes.get("id", "").isdecimal():
                self._last_id = max(self._last_id, int(attributes["id"]))
        self.write_start(tag, attributes)

    def end(self, tag: str) -> None:
        if local(tag) == "tableColumns":
            for number, name in enumerate(self._names, self._last_id + 1):
                self.write_element(tag.removesuffix("s"), {"id": str(number), "name": name})
        self.write_end(tag)


class _WithoutMacros(Rewriter):
    """Excel does not open a template or a workbook with macros under a name that ends in .xlsx."""

    _is_dropping = False

    def start(self, tag: str, attributes: Attributes) -> None:
        part = part_name(attributes.get("PartName") or attributes.get("Target", ""))
        if part == WORKBOOK:
            attributes["ContentType"] = PLAIN_WORKBOOK
        self._is_dropping = MACROS in part
        if not self._is_dropping:
            self.write_start(tag, attributes)

    def end(self, tag: str) -> None:
        if not self._is_dropping:
            self.write_end(tag)
        self._is_dropping = False
