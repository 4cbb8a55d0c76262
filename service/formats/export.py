"""A model's documents as a file that reads back exactly."""

from collections.abc import Iterable, Iterator
from datetime import UTC, datetime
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
    created_at: datetime


# The reader knows an export by exactly these columns.
EXPORT_COLUMNS = list(ExportedDocument._fields)


def export_documents(documents: Iterable[ExportedDocument], format: str) -> Iterator[bytes]:
    """The file piece by piece, in one of `EXPORT_MEDIA_TYPES`."""
    rows = ((*document[:-1], _rfc_3339(document.created_at)) for document in documents)
    if format == "csv":
        return csv_chunks(rows, header=EXPORT_COLUMNS)
    if format == "jsonl":
        return (orjson.dumps(dict(zip(EXPORT_COLUMNS, row, strict=True))) + b"\n" for row in rows)
    raise InvalidError.of("format", f"choose {' or '.join(EXPORT_MEDIA_TYPES)}")


def _rfc_3339(time: datetime) -> str:
    """A time without a zone is in UTC already, as SQLite returns it."""
    if time.tzinfo:
        time = time.astimezone(UTC).replace(tzinfo=None)
    return f"{time.isoformat()}Z"
