"""XLSX workbooks. openpyxl is slow to import, so this module loads only when one is read."""

import warnings
import zipfile
from collections.abc import Iterable, Iterator, Sequence
from contextlib import closing, contextmanager
from typing import IO, Any

import openpyxl
from openpyxl.cell.cell import ILLEGAL_CHARACTERS_RE, WriteOnlyCell
from openpyxl.utils.escape import unescape

from service.errors import BayesdError, InvalidError, MalformedError, UnsupportedTypeError
from service.formats.cells import BROKEN_CHARACTER, as_text
from service.formats.columns import listed
from service.formats.content import Content
from service.formats.header import count_known_roles, find_header
from service.formats.records import spell_option
from service.formats.table import Extended, Header, Row, Table, extend, take_sample

MAX_SHEET_ROWS = 2**20

# They are about styles and extensions, which we do not read.
warnings.filterwarnings("ignore", module="openpyxl")


class WorkbookTable(Table):
    format = "xlsx"
    written_suffix = ".xlsx"
    written_media_type = "application/vnd.openxmlformats-officedocument.spreadsheetml.sheet"
    sheet: str

    def __init__(self, content: Content) -> None:
        super().__init__(content.name)
        self._content = content
        self._check_archive()
        with self._open() as sheets:
            headers = {
                title: find_header(take_sample(self._rows_of(sheet)), content.options)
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

    def write(
        self, output: IO[bytes], rows: Iterable[Extended], added: Sequence[str], width: int
    ) -> None:
        workbook = openpyxl.Workbook(write_only=True)
        with self._open() as sheets:
            for title, sheet in sheets.items():
                others = ((row, ()) for row in self._rows_of(sheet))
                with closing(workbook.create_sheet(title)) as copy:
                    copy.sheet_state = sheet.sheet_state
                    for row, cells in rows if title == self.sheet else others:
                        copy.append(_inert(copy, v) for v in extend(row.original, cells, width))
        workbook.save(output)

    def _check_archive(self) -> None:
        """The declared sizes can be trusted: zipfile unpacks no further."""
        with self._content.open() as stream, self._refusing_damage():
            members = zipfile.ZipFile(stream).infolist()
        self._content.check_unpacked_size(sum(member.file_size for member in members))
        if not any(member.filename.startswith("xl/") for member in members):
            raise UnsupportedTypeError(
                f"{self.name} is a ZIP archive, but not an XLSX workbook. "
                "Unpack it, or save it as XLSX or CSV."
            )

    def _choose_sheet(self, headers: dict[str, Header], hidden: set[str]) -> str:
        options = self._content.options
        if not headers:
            raise InvalidError(f"{self.name} is empty.")
        if options.sheet:
            problem = f"no sheet with data is named {options.sheet!r}"
            matches = [title for title in headers if title.casefold() == options.sheet.casefold()]
        else:
            problem = "several sheets could hold the data"
            fits = {
                title: (title not in hidden, count_known_roles(h.names, options), len(h.names) > 1)
                for title, h in headers.items()
            }
            matches = [title for title, fit in fits.items() if fit == max(fits.values())]
        if len(matches) != 1:
            error = InvalidError(
                f"{self.name}: {problem}. Its sheets are {listed(list(headers))}.",
                "sheet_unclear",
                advice=f"Choose with {spell_option('sheet')}.",
            )
            error.fields = {"sheet": [problem]}
            raise error
        return matches[0]

    @contextmanager
    def _open(self) -> Iterator[dict[str, Any]]:
        with self._content.open() as stream:
            with self._refusing_damage():
                workbook = openpyxl.load_workbook(
                    stream, read_only=True, data_only=True, keep_links=False
                )
            with closing(workbook):
                yield {sheet.title: sheet for sheet in workbook.worksheets}

    def _rows_of(self, sheet: Any) -> Iterator[Row]:
        sheet.reset_dimensions()  # some programs declare too few rows
        with self._refusing_damage():
            for number, values in enumerate(sheet.values, 1):
                if number > MAX_SHEET_ROWS:
                    raise ValueError("more rows than a sheet can have")
                original = list(values)
                while original and original[-1] is None:
                    original.pop()
                yield Row(number, list(map(_text_of, original)), original)

    @contextmanager
    def _refusing_damage(self) -> Iterator[None]:
        try:
            yield
        except BayesdError:
            raise
        except Exception as error:  # openpyxl raises whatever the damage happens to cause
            raise MalformedError(
                f"{self.name} is a damaged workbook. Open it and save it again as XLSX or CSV."
            ) from error


def _text_of(value: object) -> str:
    """Excel stores a carriage return as `_x000D_`."""
    return as_text(unescape(value) if isinstance(value, str) else value)


def _inert(sheet: Any, value: Any) -> Any:
    """Left alone, openpyxl makes a formula of text that starts with `=`, and clips long text."""
    if not isinstance(value, str):
        return value
    cell: Any = WriteOnlyCell(sheet)
    cell.data_type = "s"
    cell._value = ILLEGAL_CHARACTERS_RE.sub(BROKEN_CHARACTER, as_text(value))
    return cell
