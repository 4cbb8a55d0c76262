"""CSV, TSV and other delimited text, including a file with one text on each line."""

import re
from collections.abc import Iterator, Sequence
from itertools import chain
from typing import IO

from service.formats.guess.dialect import EXCEL_SEP_LINE, find_dialect
from service.formats.guess.header import find_header
from service.formats.guess.sample import take_sample
from service.formats.raw_file import RawFile
from service.formats.table import Cell, OutputRows, Row, Table, as_text
from service.formats.writers import EXCEL_ENCODING, Mark, csv_chunks, unescape_formula

# Any other encoding is written back as `EXCEL_ENCODING`, since it may not hold the labels.
OUTPUT_ENCODINGS = {"ascii": "utf-8", "utf-8": "utf-8", "utf-16": "utf-16"}
# A number with a fraction, such as `12,5`, `1.234,50 €` or `$0.99`.
DECIMAL = re.compile(
    r"[+-]?[$€£]?\s?(?P<whole>[0-9]+|[0-9]{1,3}(?:[.,'\s][0-9]{3})+)"
    r"(?P<sign>[.,])(?P<fraction>[0-9]+)\s?[%€]?"
)


class CsvTable(Table):
    def __init__(self, file: RawFile) -> None:
        super().__init__(file)
        self._dialect = find_dialect(file)
        self._has_sep_line = bool(EXCEL_SEP_LINE.match(file.head))
        self.encoding, self.delimiter = file.encoding, self._dialect.delimiter
        self.format = {None: "lines", "\t": "tsv"}.get(self.delimiter, "csv")
        self.output_format = "tsv" if self.format == "tsv" else "csv"
        self.header = find_header(self.rows(), file.options)
        if self.delimiter and not self._dialect.strict:
            plain = "" if self._dialect.quoted else " and its quotes as part of the text"
            self.notes.append(f"Quotes do not pair up, so each line was read as a row{plain}.")

    def rows(self) -> Iterator[Row]:
        is_escaped = self.is_export
        lines = self.file.lines()
        if self._has_sep_line:
            next(lines)  # A spreadsheet does not show or number this line.
        for number, cells in enumerate(self._dialect.parse(lines), 1):
            yield Row(number, list(map(unescape_formula, cells)) if is_escaped else cells)

    def write(self, output: IO[bytes], rows: OutputRows, added_names: Sequence[str]) -> None:
        if self._has_decimal_commas():
            rows = ((row, list(map(_with_decimal_comma, added))) for row, added in rows)
        lines: Iterator[list[str]] = (self.extend(row.cells, added) for row, added in rows)
        if self._has_sep_line:
            lines = chain([["sep=", ""]], lines)  # Written as `sep=` and the delimiter.
        elif self.delimiter is None and self.header.row is None:
            lines = chain([["text", *added_names]], lines)
        encoding = OUTPUT_ENCODINGS.get(self.file.encoding, EXCEL_ENCODING)
        output.writelines(csv_chunks(lines, self.delimiter or ",", encoding))

    def _has_decimal_commas(self) -> bool:
        """A spreadsheet that writes `12,5` would read `0.978` as text, or as 978."""
        cells = (cell for row in take_sample(self.data_rows()) for cell in row.cells)
        numbers = [match for cell in cells if (match := DECIMAL.fullmatch(cell))]
        # In `1,234` or `1.234` the sign may separate thousands instead.
        signs = [n["sign"] for n in numbers if len(n["fraction"]) != 3 or n["whole"] == "0"]
        if not signs:
            return bool(numbers) and self.delimiter == ";"
        return signs.count(",") > signs.count(".")


def _with_decimal_comma(cell: Cell) -> Cell:
    return as_text(cell).replace(".", ",") if isinstance(cell, float | Mark) else cell
