"""XLSX workbooks."""

import warnings
import zipfile
from collections.abc import Iterator, Sequence
from contextlib import closing, contextmanager
from typing import IO, Any

import openpyxl
from openpyxl.cell.cell import ILLEGAL_CHARACTERS_RE, WriteOnlyCell
from openpyxl.cell.rich_text import CellRichText
from openpyxl.utils.escape import unescape

from service.errors import BayesdError, InvalidError, UnsupportedTypeError
from service.formats.guess.header import count_known_roles, find_header
from service.formats.raw_file import RawFile, spell_option
from service.formats.table import (
    REPLACEMENT_CHARACTER,
    Header,
    OutputRows,
    Row,
    Table,
    as_text,
    listed,
)

MAX_SHEET_ROWS = 2**20
MAX_PLAIN_CELL_LENGTH = 32_767

# openpyxl warns about styles and extensions, which we do not read.
warnings.filterwarnings("ignore", module="openpyxl")


class XlsxTable(Table):
    format = output_format = "xlsx"
    sheet: str

    def __init__(self, file: RawFile) -> None:
        super().__init__(file)
        self._check_archive()
        with self._open() as sheets:
            headers = {
                title: find_header(self._rows_of(sheet), file.options)
                for title, sheet in sheets.items()
            }
            hidden = {title for title, sheet in sheets.items() if sheet.sheet_state != "visible"}
        headers = {title: header for title, header in headers.items() if header.names}
        self.sheet = self._choose_sheet(headers, hidden)
        self.header = headers.pop(self.sheet)
        if headers:
            self.notes.append(f"Sheets not read: {listed(list(headers))}.")

    def rows(self) -> Iterator[Row]:
        with self._open() as sheets:
            yield from self._rows_of(sheets[self.sheet])

    def write(self, output: IO[bytes], rows: OutputRows, added_names: Sequence[str]) -> None:
        workbook = openpyxl.Workbook(write_only=True)
        with self._open() as sheets:
            for title, sheet in sheets.items():
                others = ((row, ()) for row in self._rows_of(sheet))
                with closing(workbook.create_sheet(title)) as copy:
                    copy.sheet_state = sheet.sheet_state
                    for row, added in rows if title == self.sheet else others:
                        copy.append(_literal(copy, v) for v in self.extend(row.original, added))
        workbook.save(output)

    def _check_archive(self) -> None:
        """Guard against zip bombs. zipfile never unpacks more than the size a member declares."""
        with self.file.open() as stream, self._reporting_damage():
            members = zipfile.ZipFile(stream).infolist()
        self.file.check_unpacked_size(sum(member.file_size for member in members))
        if not any(member.filename.startswith("xl/") for member in members):
            raise UnsupportedTypeError(
                f"{self.file.name} is a ZIP archive, but not an XLSX workbook. "
                "Unpack it, or save it as XLSX or CSV."
            )

    def _choose_sheet(self, headers: dict[str, Header], hidden: set[str]) -> str:
        options = self.file.options
        if not headers:
            raise self.file.invalid("is empty")
        if options.sheet:
            problem = f"no sheet with data is named {options.sheet!r}"
            matches = [title for title in headers if title.casefold() == options.sheet.casefold()]
        else:
            problem = "several sheets could hold the data"
            scores = {
                title: (title not in hidden, count_known_roles(h.names, options), len(h.names) > 1)
                for title, h in headers.items()
            }
            matches = [title for title, score in scores.items() if score == max(scores.values())]
        if len(matches) != 1:
            error = InvalidError(
                f"{self.file.name}: {problem}. Its sheets are {listed(list(headers))}.",
                "sheet_unclear",
                advice=f"Choose with {spell_option('sheet')}.",
            )
            error.fields = {"sheet": [problem]}
            raise error
        return matches[0]

    @contextmanager
    def _open(self) -> Iterator[dict[str, Any]]:
        with self.file.open() as stream:
            with self._reporting_damage():
                workbook = openpyxl.load_workbook(
                    stream, read_only=True, data_only=True, keep_links=False
                )
            with closing(workbook):
                yield {sheet.title: sheet for sheet in workbook.worksheets}

    def _rows_of(self, sheet: Any) -> Iterator[Row]:
        sheet.reset_dimensions()  # Some programs declare too few rows.
        with self._reporting_damage():
            for number, values in enumerate(sheet.values, 1):
                if number > MAX_SHEET_ROWS:
                    raise ValueError("more rows than a sheet can have")
                original = list(values)
                while original and original[-1] is None:
                    original.pop()
                yield Row(number, list(map(_text_of, original)), original)

    @contextmanager
    def _reporting_damage(self) -> Iterator[None]:
        try:
            yield
        except BayesdError:
            raise
        except Exception as error:  # openpyxl has no one exception type for a damaged file.
            problem = "is a damaged workbook. Open it and save it again as XLSX or CSV"
            raise self.file.malformed(problem) from error


def _text_of(value: object) -> str:
    """Excel stores a carriage return as `_x000D_`."""
    return as_text(unescape(value) if isinstance(value, str) else value)


def _literal(sheet: Any, value: Any) -> Any:
    """Store text as text. By default, openpyxl makes a formula of any that starts with `=`."""
    if not isinstance(value, str):
        return value
    text = ILLEGAL_CHARACTERS_RE.sub(REPLACEMENT_CHARACTER, as_text(value))
    # openpyxl truncates long plain text, but not rich text.
    cell = WriteOnlyCell(sheet)
    cell.value = CellRichText(text) if len(text) > MAX_PLAIN_CELL_LENGTH else text
    cell.data_type = "s"
    return cell
