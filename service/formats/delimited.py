"""CSV, TSV and their kin, down to one text a line."""

from collections.abc import Iterable, Iterator, Sequence
from typing import IO

from service.formats.cells import unguard_formula
from service.formats.content import Content
from service.formats.csv_writer import SPREADSHEET_ENCODING, csv_chunks
from service.formats.dialect import EXCEL_DELIMITER_LINE, find_dialect
from service.formats.header import find_header
from service.formats.table import Extended, Row, Table, extend, take_sample

KEPT_ENCODINGS = {"ascii": "utf-8", "utf-8": "utf-8", "utf-16": "utf-16"}


class DelimitedTable(Table):
    def __init__(self, content: Content) -> None:
        super().__init__(content.name)
        self._content = content
        self._dialect = find_dialect(content)
        self._declares_delimiter = bool(EXCEL_DELIMITER_LINE.match(content.head))
        self.encoding = content.encoding
        self.delimiter = self._dialect.delimiter
        self.format = {None: "lines", "\t": "tsv"}.get(self.delimiter, "csv")
        is_tsv = self.format == "tsv"
        self.written_suffix = ".tsv" if is_tsv else ".csv"
        self.written_media_type = "text/tab-separated-values" if is_tsv else "text/csv"
        self.header = find_header(take_sample(self.rows()), content.options)
        if self.delimiter and not self._dialect.strict:
            plain = "" if self._dialect.quoted else " and its quotes as part of the text"
            self.notes.append(f"Quotes do not pair up, so each line was read as a row{plain}.")

    def rows(self) -> Iterator[Row]:
        is_guarded = self.is_export
        lines = self._content.lines()
        if self._declares_delimiter:
            next(lines)  # a spreadsheet does not show or number this line
        for number, cells in enumerate(self._dialect.parse(lines), 1):
            yield Row(number, list(map(unguard_formula, cells)) if is_guarded else cells)

    def write(
        self, output: IO[bytes], rows: Iterable[Extended], added: Sequence[str], width: int
    ) -> None:
        header = ["text", *added] if self.delimiter is None and self.header.row is None else []
        if self._declares_delimiter:
            header = ["sep=", ""]  # which the delimiter joins
        output.writelines(
            csv_chunks(
                (extend(row.cells, cells, width) for row, cells in rows),
                header,
                self.delimiter or ",",
                # A legacy encoding might not hold the labels.
                KEPT_ENCODINGS.get(self._content.encoding, SPREADSHEET_ENCODING),
            )
        )
