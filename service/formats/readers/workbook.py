"""XLSX, XLS, XLSB and ODS workbooks. All are written back as XLSX."""

import pickle
from collections.abc import Iterator, Sequence
from typing import IO, Any

from service.errors import BayesdError, InvalidError, UnsupportedTypeError
from service.formats.guess.header import count_known_roles, find_header
from service.formats.native import converted
from service.formats.raw_file import RawFile, spell_option
from service.formats.table import Header, Outline, OutputRows, Row, Table, as_text, listed
from service.formats.xlsx.cells import as_stored
from service.formats.xlsx.extend import add_columns
from service.formats.xlsx.layout import find_layout


class WorkbookTable(Table):
    """The workbook is parsed once, and its values wait in a temporary file."""

    output_format = "xlsx"
    sheet: str

    def __init__(self, file: RawFile, format: str, unpacked_size: int) -> None:
        super().__init__(file)
        self.format = format
        values = converted(file, "workbook", unpacked_size)
        if values is None:
            raise self._unreadable()
        self._values = values
        self._offsets: dict[str, int] = {}
        self._hidden: set[str] = set()
        self._find_sheets()
        headers = {name: find_header(self._rows_of(name), file.options) for name in self._offsets}
        headers = {name: header for name, header in headers.items() if header.names}
        self.sheets = list(headers)
        self.sheet = self._choose_sheet(headers, self._hidden)
        self.header = headers.pop(self.sheet)
        if headers:
            self.notes.append(f"Sheets not read: {listed(list(headers))}.")
        if format != "xlsx" and not file.options.labelled:
            self.notes.append(
                "It comes back as XLSX with its values only. "
                "To keep formulas and formatting, save it as XLSX first."
            )

    def rows(self) -> Iterator[Row]:
        return self._rows_of(self.sheet)

    def write(self, output: IO[bytes], rows: OutputRows, added_names: Sequence[str]) -> None:
        top = self.header.row or self.header.first_data_row
        if self.format == "xlsx" and (
            layout := find_layout(self.file, self.sheet, top, len(added_names))
        ):
            add_columns(self.file, layout, rows, self.header.row, added_names, output)
            return
        from service.formats.xlsx.values import write_values  # openpyxl is slow to import.

        sheets = {name: (row.original for row in self._rows_of(name)) for name in self._offsets}
        sheets[self.sheet] = (
            self.extend(row.original, list(map(as_stored, added))) for row, added in rows
        )
        write_values(sheets, self._hidden, output)

    def _unreadable(self) -> BayesdError:
        if self.format != "xls":
            return self.file.malformed(
                "is a damaged workbook, or has a password. Open it and save it as plain XLSX or CSV"
            )
        return UnsupportedTypeError(
            f"{self.file.name} has a password, is damaged, or is in an old Office format other "
            "than Excel's, such as Word's DOC or Outlook's MSG. Save it as plain XLSX or CSV."
        )

    def _find_sheets(self) -> None:
        for piece, end in self._pieces(0):
            if isinstance(piece, tuple):
                name, is_hidden = piece
                self._offsets[name] = end
                if is_hidden:
                    self._hidden.add(name)

    def _rows_of(self, sheet: str) -> Iterator[Row]:
        previous = 0
        for piece, _ in self._pieces(self._offsets[sheet]):
            if isinstance(piece, tuple):
                return
            for number, values in piece:
                yield from (Row(empty, [], []) for empty in range(previous + 1, number))
                yield Row(number, list(map(as_text, values)), values)
                previous = number

    def _pieces(self, offset: int) -> Iterator[tuple[Any, int]]:
        """What `convert.write_workbook` wrote from `offset` on, and where each piece ends."""
        with self._values.path.open("rb") as stream:
            stream.seek(offset)
            while stream.peek(1):
                yield pickle.load(stream), stream.tell()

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
                outline=Outline(self.format, sheets=self.sheets),
                problem=problem,
            )
            error.fields = {"sheet": [problem]}
            raise error
        return matches[0]
