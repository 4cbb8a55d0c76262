"""Giving a model's documents back as a file."""

from collections.abc import Iterator, Mapping
from typing import Any

from service.formats import ExportedDocument, export_documents
from service.usecases.core.service import Service
from service.usecases.train import documents


def export(service: Service, name: str, wanted: Mapping[str, Any], format: str) -> Iterator[bytes]:
    """The documents that match the filters, as of one moment, piece by piece."""
    exported = (
        ExportedDocument._make(document[column] for column in ExportedDocument._fields)
        for document in documents.every(service, name, wanted)
    )
    return export_documents(exported, format)
