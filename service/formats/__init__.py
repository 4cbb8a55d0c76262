"""Reading people's files as they are, and giving their data back."""

from service.formats.columns import ColumnError
from service.formats.export import EXPORT_MEDIA_TYPES, ExportedDocument, export_documents
from service.formats.label_studio import annotation_id, task_id_prefix
from service.formats.reader import InputFile, read_file
from service.formats.records import Cell, HowRead, ReadOptions, Record, SkippedRow, spell_option
from service.formats.survey import MAX_SKIPPED_LISTED

__all__ = [
    "EXPORT_MEDIA_TYPES",
    "MAX_SKIPPED_LISTED",
    "Cell",
    "ColumnError",
    "ExportedDocument",
    "HowRead",
    "InputFile",
    "ReadOptions",
    "Record",
    "SkippedRow",
    "annotation_id",
    "export_documents",
    "read_file",
    "spell_option",
    "task_id_prefix",
]
