"""Reads users' files into records, and writes them back. A new format goes in `readers/`."""

from service.formats.guess.column_error import ColumnError
from service.formats.raw_file import USE_MULTI_LABEL, ReadOptions, spell_option
from service.formats.reader import HowRead, InputFile, read_file
from service.formats.readers.label_studio import annotation_id
from service.formats.records import Record, SkippedRow
from service.formats.scan import MAX_SKIPPED_LISTED, USE_BLANK_IS_NONE
from service.formats.table import Cell, Outline
from service.formats.writers import EXPORT_MEDIA_TYPES, ExportedDocument, Mark, export_documents

__all__ = [
    "EXPORT_MEDIA_TYPES",
    "MAX_SKIPPED_LISTED",
    "USE_BLANK_IS_NONE",
    "USE_MULTI_LABEL",
    "Cell",
    "ColumnError",
    "ExportedDocument",
    "HowRead",
    "InputFile",
    "Mark",
    "Outline",
    "ReadOptions",
    "Record",
    "SkippedRow",
    "annotation_id",
    "export_documents",
    "read_file",
    "spell_option",
]
