"""A module for each file format. To add one, subclass `Table` and detect it in `open_table`."""

from service.errors import UnsupportedTypeError
from service.formats.raw_file import RawFile
from service.formats.readers.archive import Archive
from service.formats.readers.csv import CsvTable
from service.formats.readers.fasttext import FastTextTable, is_fasttext
from service.formats.readers.folder import FolderTable
from service.formats.readers.json import JsonItems, JsonTable, is_json
from service.formats.readers.label_studio import LabelStudioTable, is_task
from service.formats.readers.mail import holds_mail
from service.formats.readers.parquet import open_parquet
from service.formats.readers.unsupported import refuse_other_binary, refuse_other_text
from service.formats.readers.workbook import WorkbookTable
from service.formats.table import Table

ZIP_SIGNATURES = (b"PK\x03\x04", b"PK\x05\x06")
OLD_OFFICE_SIGNATURE = b"\xd0\xcf\x11\xe0"
# The fifth byte begins the first page's header, which tells Parquet from a text such as `PAR12`.
PARQUET_SIGNATURE = b"PAR1\x15"


def open_table(file: RawFile) -> Table:
    """Choose the reader by the file's content, since its extension may be wrong or missing."""
    if file.path.is_dir():
        return FolderTable(file)
    if file.path.exists() and not file.path.is_file():
        raise file.invalid("is a pipe or a device. Save its content to a file first")
    return _open_file(file)


def _open_file(file: RawFile, *, was_zipped: bool = False) -> Table:
    file.check_gzip_size()
    signature = file.first_bytes(len(PARQUET_SIGNATURE))
    if signature.startswith(ZIP_SIGNATURES):
        archive = Archive(file)
        if format := archive.workbook_format():
            return WorkbookTable(file, format, archive.unpacked_size)
        if was_zipped:
            raise UnsupportedTypeError(f"{file.name} holds another ZIP archive. Unpack it.")
        return _open_file(archive.only_file(), was_zipped=True)
    if signature.startswith(OLD_OFFICE_SIGNATURE):
        return WorkbookTable(file, "xls", file.path.stat().st_size)
    if signature == PARQUET_SIGNATURE:
        return open_parquet(file)
    refuse_other_binary(file)
    if holds_mail(file):
        return FolderTable(file)
    return _open_text(file)


def _open_text(file: RawFile) -> Table:
    if not file.head.strip():
        raise file.invalid("is empty")
    if not is_json(file):
        refuse_other_text(file)
        return FastTextTable(file) if is_fasttext(file) else CsvTable(file)
    items = JsonItems(file)
    _, first = next(iter(items), (0, None))
    return (LabelStudioTable if file.options.labelled and is_task(first) else JsonTable)(items)
