"""Writes a new workbook that holds only values."""

import re
from collections.abc import Collection, Iterable, Mapping
from contextlib import closing
from typing import IO, Any

import openpyxl
from openpyxl.cell.cell import WriteOnlyCell
from openpyxl.cell.rich_text import CellRichText

from service.formats.xlsx.cells import escape_text

MAX_PLAIN_CELL_LENGTH, MAX_TITLE_LENGTH = 32_767, 31
NOT_IN_TITLES = re.compile(r"[\0-\x1f\\/*?:\[\]]")


def write_values(
    sheets: Mapping[str, Iterable[list[Any]]], hidden: Collection[str], output: IO[bytes]
) -> None:
    workbook = openpyxl.Workbook(write_only=True)
    for name, rows in sheets.items():
        title = NOT_IN_TITLES.sub("_", name)[:MAX_TITLE_LENGTH]  # ODS allows more than XLSX.
        with closing(workbook.create_sheet(title)) as sheet:
            if name in hidden and len(hidden) < len(sheets):
                sheet.sheet_state = "hidden"
            for values in rows:
                sheet.append(_literal(sheet, value) for value in values)
    workbook.save(output)


def _literal(sheet: Any, value: Any) -> Any:
    """Store text as text. By default, openpyxl makes a formula of any that starts with `=`."""
    if not isinstance(value, str):
        return value
    text = escape_text(value)
    # openpyxl truncates long plain text, but not rich text.
    cell = WriteOnlyCell(sheet)
    cell.value = CellRichText(text) if len(text) > MAX_PLAIN_CELL_LENGTH else text
    cell.data_type = "s"
    return cell
