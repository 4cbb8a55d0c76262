"""From a row to a record, or to the reason why it is none."""

from service.formats.cells import SeveralValues, without_zero_fraction
from service.formats.columns import Columns
from service.formats.records import Record, SkippedRow
from service.formats.table import Row, Table

TEXT_JOINT = "\n\n"
SPREADSHEET_ERRORS = {"#DIV/0!", "#N/A", "#NAME?", "#NULL!", "#NUM!", "#REF!", "#VALUE!"}


class RowParser:
    def __init__(self, table: Table, columns: Columns) -> None:
        self.columns = columns
        self._names = table.header.names
        self._has_header_row = table.header.row is not None
        self._delimiter = table.delimiter
        self._is_export = table.is_export
        self._has_exact_labels = table.has_exact_labels
        # A delimiter left unquoted in a text cuts it, and pushes the cells after it along.
        self.rejoins_spill = bool(table.delimiter) and columns.texts[-1] == len(self._names) - 1
        self.skips_spill = bool(table.delimiter) and (columns.label or 0) > min(columns.texts)

    def parse(self, row: Row) -> Record | SkippedRow | None:
        """None for an empty row."""
        if row.fault:
            return SkippedRow(row.number, row.fault)
        text, label = self._text(row), self._label(row)
        if fault := self._fault(row, text, label):
            return SkippedRow(row.number, fault) if row.filled else None
        _, _, id_, source = self.columns
        return Record(row.number, text, label, self._field(row, id_), self._field(row, source))

    def spills(self, row: Row) -> bool:
        width = len(self._names)
        return len(row.cells) > width and any(map(str.strip, row.cells[width:]))

    def _text(self, row: Row) -> str:
        texts = [row.cell(position) for position in self.columns.texts]
        if self._delimiter and self.rejoins_spill and self.spills(row):
            texts[-1] = self._delimiter.join(row.cells[len(self._names) - 1 :])
            texts[-1] = texts[-1].rstrip(self._delimiter)
        return texts[0] if len(texts) == 1 else TEXT_JOINT.join(filter(str.strip, texts))

    def _label(self, row: Row) -> str:
        label = "" if self.columns.label is None else row.cell(self.columns.label).strip()
        return label if self._has_exact_labels else without_zero_fraction(label)

    def _field(self, row: Row, position: int | None) -> str | None:
        if position is None:
            return None
        cell = row.cell(position)
        return (cell if self._is_export else without_zero_fraction(cell.strip())) or None

    def _fault(self, row: Row, text: str, label: str) -> str | None:
        if not text or text.isspace():
            return "the text is blank"
        if self.columns.label is None:
            return None
        if self.skips_spill and self.spills(row):
            return f"more cells than columns; is a {self._delimiter!r} in the text not quoted?"
        if not label:
            return "the label is blank"
        if isinstance(row.cell(self.columns.label), SeveralValues):
            return "there are several labels"
        return None if self._has_exact_labels else self._spreadsheet_fault(row, label)

    def _spreadsheet_fault(self, row: Row, label: str) -> str | None:
        if label in SPREADSHEET_ERRORS:
            return f"the label is the spreadsheet error {label}"
        if not self._has_header_row:
            return None
        if label in self._names and self._trimmed(row)[: len(self._names)] == self._names:
            return "the header is repeated"
        return None

    @staticmethod
    def _trimmed(row: Row) -> list[str]:
        """Files that were joined end to end keep their byte-order marks."""
        return [cell.strip().lstrip("\ufeff") for cell in row.cells]
