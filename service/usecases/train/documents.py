"""Reading, exporting, relabelling and forgetting the documents that a model has learned."""

from collections.abc import Iterator, Sequence
from datetime import datetime
from itertools import chain
from typing import Annotated

from msgspec import UNSET, Struct, UnsetType

from service import clock, store
from service.config import MIB
from service.errors import InvalidError, NotFoundError
from service.formats import ExportedDocument, export_documents
from service.results import NextCursor, Timestamp, doc
from service.store import schema
from service.store.documents import DocumentRow
from service.store.filters import Filter, Row
from service.usecases.core import Edit, ModelView, Service, budget, editing, inputs, reading
from service.usecases.train.learning import Learned

_LISTED_COLUMNS = ("id", "content", "label_id", "source", "created_at", "arrival")
_MAX_PAGE_CHARACTERS = 16 * MIB
_BYTES_PER_WORD = 24  # As a row, in the reply's JSON, and on its way out.
# No label has this id, so a filter on it matches nothing.
_NO_LABEL_ID = 0


class Search(Struct):
    """Each part that is given must match."""

    label: str | None = None
    source: str | None = None
    since: datetime | None = None
    until: datetime | None = None
    contains: str | None = None


class Document(Struct):
    id: str
    text: str
    label: str
    source: str | None
    created_at: Timestamp
    arrival: Annotated[str, doc("`direct`, `feedback` or `review`.")]


class DocumentsPage(Struct):
    documents: list[Document]
    next: NextCursor


class Forgotten(Struct):
    deleted: Annotated[int, doc("Documents.")]
    deleted_review_items: Annotated[int, doc("If there were any.")] | UnsetType = UNSET


def read(service: Service, model_name: str, document_id: str) -> Document:
    with reading(service, model_name) as view:
        return _to_document(view, _require(view, document_id))


def page(
    service: Service,
    model_name: str,
    search: Search,
    limit: int,
    cursor: int | None = None,
    *,
    newest_first: bool = False,
) -> DocumentsPage:
    with reading(service, model_name) as view:
        words = sum(label.words for label in view.labels.in_use()) // max(view.labels.documents, 1)
    budget.reserve(min(limit * words * _BYTES_PER_WORD, 4 * _MAX_PAGE_CHARACTERS))
    found: list[Document] = []
    characters = 0
    with reading(service, model_name) as view:
        for row in _matching(view, search, cursor, newest_first):
            if len(found) == limit or characters > _MAX_PAGE_CHARACTERS:
                return DocumentsPage(found, str(cursor))
            found.append(_to_document(view, row))
            cursor, characters = row.position, characters + len(row.content.text)
    return DocumentsPage(found, None)


def export(service: Service, model_name: str, search: Search, format: str) -> Iterator[bytes]:
    """A file of the matching documents as of one moment, oldest first, piece by piece."""

    def exported() -> Iterator[ExportedDocument]:
        with reading(service, model_name) as view:
            for each in (_to_document(view, row) for row in _matching(view, search)):
                yield ExportedDocument(each.id, each.text, each.label, each.source, each.created_at)

    return export_documents(exported(), format)


def relabel(service: Service, model_name: str, document_id: str, label_name: str) -> Learned:
    label_name = inputs.label(label_name, service.config)
    with editing(service, model_name) as edit:
        document = _require(edit, document_id)
        label = edit.resolver.get_or_create(label_name)
        status = "unchanged" if label.id == document.label_id else "updated"
        edit.relabel([document], label)
    return Learned(document_id, label.name, status, edit.model.version)


def forget(service: Service, model_name: str, document_id: str) -> None:
    """Forget the document with this id, and the review item with it."""
    with editing(service, model_name) as edit:
        if not any(forget_ids(edit, [document_id])):
            raise _not_found(document_id)


def forget_ids(edit: Edit, ids: Sequence[str]) -> tuple[int, int]:
    """Returns how many documents, and how many review items, had those ids."""
    found = list(edit.documents(ids).values())
    edit.forget(found)
    return len(found), store.review_items.delete(edit.connection, edit.model, ids)


def forget_matching(
    service: Service, model_name: str, search: Search, *, dry_run: bool = False
) -> Forgotten:
    """Forget the documents and review items that match."""
    if search == Search():
        raise InvalidError(
            "Give at least one filter: label, source, since, until or contains. "
            "To forget everything, delete the model."
        )
    with reading(service, model_name) if dry_run else editing(service, model_name) as view:
        connection, model, wanted = view.connection, view.model, _to_filter(view, search)
        if search.label:
            _refuse_former_name(view, search.label)
        pages = store.filters.scan(connection, schema.review_items, model.id, ["id"], wanted)
        items, deleted = {row.id for row in chain.from_iterable(pages)}, 0
        for rows in store.filters.scan(connection, schema.documents, model.id, ["id"], wanted):
            positions, ids = zip(*((row.position, row.id) for row in rows), strict=True)
            deleted += len(ids)
            if model.review_items:
                items.update(store.review_items.by_ids(connection, model.id, ids))
            if isinstance(view, Edit):
                for found in store.documents.at_positions(connection, model.id, positions):
                    view.forget(found)
        if isinstance(view, Edit):
            store.review_items.delete(connection, model, list(items))
            if deleted:
                view.tune_soon()
    return Forgotten(deleted, len(items) or UNSET)


def _refuse_former_name(view: ModelView, name: str) -> None:
    """After a merge, forgetting by the old name would delete more than the caller means."""
    label = view.labels.find(name)
    if label and label.documents and not view.labels.is_current_name(label, name):
        reason = f"Is now part of {label.name!r}. To forget all of that, name it."
        raise InvalidError.of("label", reason)


def _matching(
    view: ModelView, search: Search, after: int | None = None, newest_first: bool = False
) -> Iterator[Row]:
    pages = store.filters.scan(
        view.connection,
        schema.documents,
        view.model.id,
        _LISTED_COLUMNS,
        _to_filter(view, search),
        after=after,
        newest_first=newest_first,
    )
    return chain.from_iterable(pages)


def _to_filter(view: ModelView, search: Search) -> Filter:
    label_id = None
    if search.label is not None:
        label_id = view.labels.id_of(inputs.not_blank(search.label, "label")) or _NO_LABEL_ID
    if search.contains is not None:
        inputs.not_blank(search.contains, "contains")
    since, until = clock.from_datetime(search.since), clock.from_datetime(search.until)
    return Filter(label_id, inputs.source(search.source), since, until, search.contains)


def _require(view: ModelView, document_id: str) -> DocumentRow:
    if document := view.documents([document_id]).get(document_id):
        return document
    raise _not_found(document_id)


def _not_found(document_id: str) -> NotFoundError:
    reason = f"The model has no document with the id {document_id!r}."
    return NotFoundError(reason, "document_not_found")


def _to_document(view: ModelView, row: DocumentRow | Row) -> Document:
    label, created_at = view.labels.by_id[row.label_id].name, clock.to_rfc3339(row.created_at)
    return Document(row.id, row.content.text, label, row.source, created_at, row.arrival)
