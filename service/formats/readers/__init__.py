"""A module for each file format. To add one, subclass `Table` and detect it in `open_table`."""

from service.errors import UnsupportedTypeError
from service.formats.raw_file import RawFile
from service.formats.readers.csv import CsvTable
from service.formats.readers.folder import FolderTable
from service.formats.readers.json import JsonItems, JsonTable, is_json
from service.formats.readers.label_studio import LabelStudioTable, is_task
from service.formats.table import Table

ZIP_SIGNATURE = b"PK\x03\x04"
OLD_OFFICE_SIGNATURE = b"\xd0\xcf\x11\xe0"


def open_table(file: RawFile) -> Table:
    """Choose the reader by the file's content, since its extension may be wrong or missing."""
    if file.path.is_dir():
        return FolderTable(file)
    if file.path.exists() and not file.path.is_file():
        raise file.invalid("is a pipe or a device. Save its content to a file first")
    file.check_gzip_size()
    signature = file.first_bytes(4)
    if signature == ZIP_SIGNATURE:
        from service.formats.readers.xlsx import XlsxTable  # openpyxl is slow to import.

        return XlsxTable(file)
    if signature == OLD_OFFICE_SIGNATURE:
        problem = "is in an old Office format or has a password. Save it as plain XLSX or CSV"
        raise UnsupportedTypeError(f"{file.name} {problem}.")
    if not file.head.strip():
        raise file.invalid("is empty")
    if not is_json(file):
        return CsvTable(file)
    items = JsonItems(file)
    _, first = next(iter(items), (0, None))
    return (LabelStudioTable if file.options.labelled and is_task(first) else JsonTable)(items)
