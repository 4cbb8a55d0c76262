"""A model's documents as a file that reads back exactly."""

from collections.abc import Iterable, Iterator
from typing import NamedTuple

import orjson

from service.errors import InvalidError
from service.formats.csv_writer import csv_chunks

EXPORT_MEDIA_TYPES = {"jsonl": "application/jsonl", "csv": "text/csv"}


class ExportedDocument(NamedTuple):
    id: str
    text: str
    label: str
    source: str | None
    created_at: str


# The reader knows an export by exactly these columns.
EXPORT_COLUMNS = list(ExportedDocument._fields)


def export_documents(documents: Iterable[ExportedDocument], format: str) -> Iterator[bytes]:
    """The file piece by piece, in one of `EXPORT_MEDIA_TYPES`."""
    if format == "csv":
        return csv_chunks(documents, header=EXPORT_COLUMNS)
    if format == "jsonl":
        return (orjson.dumps(document._asdict()) + b"\n" for document in documents)
    raise InvalidError.of("format", f"choose {' or '.join(EXPORT_MEDIA_TYPES)}")
