"""Reading, exporting and relabelling the documents that a model has learned."""

from collections.abc import Iterator
from datetime import datetime
from itertools import chain
from typing import Annotated

from msgspec import UNSET, Struct, UnsetType, field
from msgspec.structs import asdict

from service import clock, store
from service.bayes.text.content import TEXT
from service.config import MIB
from service.errors import InvalidError, NotFoundError
from service.formats import EXPORT_MEDIA_TYPES, ExportedDocument, export_documents
from service.results import (
    NextCursor,
    OneLabel,
    SeveralLabels,
    Target,
    Timestamp,
    WithExtras,
    doc,
    label_fields,
    target_of,
)
from service.store import schema
from service.store.documents import DocumentRow
from service.store.filters import Filter, Row
from service.store.history import Revision
from service.usecases.core import ModelView, Service, budget, editing, inputs, reading
from service.usecases.train import planning, revising
from service.usecases.train.planning import Learned

_LISTED_COLUMNS = ("id", "content", "label_id", "source", "created_at", "arrival")
_MAX_PAGE_CHARACTERS = 16 * MIB
_BYTES_PER_WORD = 24  # As a row, in the reply's JSON, and on its way out.


class Search(Struct):
    """Each part that is given must match."""

    label: str | None = None
    source: str | None = None
    since: datetime | None = None
    until: datetime | None = None
    contains: str | None = None


class Document(WithExtras):
    id: str
    text: str
    label: OneLabel
    labels: SeveralLabels
    source: str | None
    created_at: Timestamp
    arrival: Annotated[str, doc("`direct`, `feedback` or `review`.")]

    @property
    def target(self) -> Target:
        return target_of(self.label, self.labels)


class DocumentsPage(Struct):
    documents: list[Document]
    next: NextCursor
    total: Annotated[int, doc("With `count`: how many match, on all pages.")] | UnsetType = UNSET


class DocumentRevision(WithExtras):
    written_at: Timestamp
    label: OneLabel
    labels: SeveralLabels
    source: str | None
    import_: Annotated[str | None, doc("The import's id.")] = field(name="import")
    feedback: bool
    text: Annotated[str, doc("Only where it brought a text.")] | UnsetType = UNSET

    @property
    def target(self) -> Target:
        return target_of(self.label, self.labels)


class DocumentWithHistory(Document):
    history: Annotated[list[DocumentRevision], doc("Oldest first. The last is the present state.")]


def read(service: Service, model_name: str, document_id: str) -> DocumentWithHistory:
    with reading(service, model_name) as view:
        document = _require(view, document_id)
        (stack,) = view.histories([document]).values()
        revisions = [
            DocumentRevision(
                clock.to_rfc3339(each.written_at),
                *label_fields(view.targets[each.label_id]),
                each.source,
                None if each.import_id is None else str(each.import_id),
                each.teaches,
                UNSET if each.content is None else each.content.text,
                **(each.content.extras if each.content else {}),
            )
            for each in stack
        ]
        return DocumentWithHistory(**asdict(_to_document(view, document)), history=revisions)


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
            cursor, characters = row.position, characters + row.content.size
    return DocumentsPage(found, None)


def count(service: Service, model_name: str, search: Search, enough: int | None = None) -> int:
    """With `contains`, which reads every text, it may stop at any number above `enough`."""
    with reading(service, model_name) as view:
        wanted = to_filter(view, search)
        return store.filters.count(view.connection, schema.documents, view.model.id, wanted, enough)


def export(service: Service, model_name: str, search: Search, format: str) -> Iterator[bytes]:
    """A file of the matching documents as of one moment, oldest first, piece by piece."""

    def exported(view: ModelView) -> Iterator[ExportedDocument]:
        for row in _matching(view, search):
            each = _to_document(view, row)
            plain = each.id, each.text, each.target, each.source, each.created_at
            yield ExportedDocument(*plain, **row.content.extras)

    def pieces() -> Iterator[bytes]:
        with reading(service, model_name) as view:
            with_extras = view.model.settings.format != TEXT or store.documents.any_has_extras(
                view.connection, view.model.id
            )
            yield from export_documents(
                exported(view),
                format,
                with_extras=with_extras,
                multi_label=view.model.settings.multi_label,
            )

    if format not in EXPORT_MEDIA_TYPES:
        raise InvalidError.of("format", f"choose {' or '.join(EXPORT_MEDIA_TYPES)}")
    return pieces()


def relabel(
    service: Service,
    model_name: str,
    document_id: str,
    label: Target,
    source: str | None = None,
    if_label: Target | UnsetType = UNSET,
) -> tuple[Learned, int | None]:
    """Also returns the time of the revision, or None if the document had that label already."""
    label, source = inputs.target(label, service.config), inputs.source(source)
    if if_label is not UNSET:
        if_label = inputs.target(if_label, service.config, "if_label")
    with editing(service, model_name) as edit:
        document = _require(edit, document_id)
        planning.require_label(edit, document, if_label)
        new_id = edit.targets.get_or_create(label, held=document.label_id)
        written_at = None
        if new_id != document.label_id:
            (stack,) = edit.histories([document]).values()
            written_at = planning.time_after(stack)
            revision = Revision(written_at, new_id, source)
            revising.apply(edit, [revising.Revised(document, [*stack, revision])])
        fields = label_fields(edit.targets[new_id])
    status = "unchanged" if written_at is None else "updated"
    return Learned(document_id, *fields, status, edit.model.version), written_at


def _matching(
    view: ModelView, search: Search, after: int | None = None, newest_first: bool = False
) -> Iterator[Row]:
    pages = store.filters.scan(
        view.connection,
        schema.documents,
        view.model.id,
        _LISTED_COLUMNS,
        to_filter(view, search),
        after=after,
        newest_first=newest_first,
    )
    return chain.from_iterable(pages)


def to_filter(view: ModelView, search: Search) -> Filter:
    label_ids = None
    if search.label is not None:
        label_id = view.labels.id_of(inputs.not_blank(search.label, "label"))
        label_ids = frozenset(view.targets.having(label_id) if label_id else ())
    if search.contains is not None:
        inputs.not_blank(search.contains, "contains")
    since, until = clock.from_datetime(search.since), clock.from_datetime(search.until)
    return Filter(label_ids, inputs.source(search.source), since, until, search.contains)


def _require(view: ModelView, document_id: str) -> DocumentRow:
    if document := view.documents([document_id]).get(document_id):
        return document
    raise not_found(document_id)


def not_found(document_id: str) -> NotFoundError:
    reason = f"The model has no document with the id {document_id!r}."
    return NotFoundError(reason, "document_not_found")


def _to_document(view: ModelView, row: DocumentRow | Row) -> Document:
    fields, created_at = label_fields(view.targets[row.label_id]), clock.to_rfc3339(row.created_at)
    return Document(
        row.id, row.content.text, *fields, row.source, created_at, row.arrival, **row.content.extras
    )
