"""Deleting documents: by id, by a search, or for their age."""

from collections.abc import Sequence
from functools import partial
from itertools import chain
from typing import Annotated

import sqlalchemy as sa
from msgspec import UNSET, Struct, UnsetType

from service import store
from service.bayes.text.characters import normalise
from service.clock import now
from service.errors import InvalidError
from service.results import doc
from service.store import history, schema
from service.store.filters import Filter, Writes
from service.store.history import History
from service.store.models import ModelRow
from service.usecases.core import Edit, ModelView, Service, editing, reading
from service.usecases.train import documents, labels, revising, undoing
from service.usecases.train.documents import Search

# What has expired is deleted this many documents to a transaction.
_MAX_EXPIRED_AT_ONCE = 1000
_IfAny = int | UnsetType


class Forgotten(Struct):
    deleted: Annotated[int, doc("Documents.")]
    restored: Annotated[_IfAny, doc("With `source`: put back as they were before it.")] = UNSET
    kept: Annotated[_IfAny, doc("Left, with only their history changed.")] = UNSET
    deleted_review_items: Annotated[_IfAny, doc("Like the last two, only if not 0.")] = UNSET


def forget(service: Service, model_name: str, document_id: str) -> None:
    """Forget the document with this id, its history, and the review item with that id."""
    with editing(service, model_name) as edit:
        if not any(forget_ids(edit, [document_id])):
            raise documents.not_found(document_id)


def forget_ids(edit: Edit, ids: Sequence[str]) -> tuple[int, int]:
    """Returns how many documents, and how many review items, had those ids."""
    found = list(edit.documents(ids).values())
    edit.forget(found)
    return len(found), store.review_items.delete(edit.connection, edit.model, ids)


def forget_matching(
    service: Service, model_name: str, search: Search, *, dry_run: bool = False
) -> Forgotten:
    """Forget the documents and review items that match. Of a source, only what it contributed."""
    if search == Search():
        raise InvalidError(
            "Give at least one filter: label, source, since, until or contains. "
            "To forget everything, delete the model."
        )
    with reading(service, model_name) if dry_run else editing(service, model_name) as view:
        connection, model, wanted = view.connection, view.model, documents.to_filter(view, search)
        if search.label:
            labels.refuse_former_name(view, search.label)
        pages = store.filters.scan(connection, schema.review_items, model.id, ["id"], wanted)
        items, tally = {row.id for row in chain.from_iterable(pages)}, undoing.Tally()
        for found in revising.histories_at(view, _candidates(view, wanted)):
            gone = _erase(view, found, wanted, tally)
            if model.review_items:
                items.update(store.review_items.by_ids(connection, model.id, gone))
        if isinstance(view, Edit):
            store.review_items.delete(connection, model, list(items))
            if wanted.source and wanted == Filter(source=wanted.source, until=wanted.until):
                store.imports.delete_of_source(connection, model.id, wanted.source, wanted.until)
            if tally.removed or tally.restored:
                view.tune_soon()
    return Forgotten(
        tally.removed, tally.restored or UNSET, tally.kept or UNSET, len(items) or UNSET
    )


def expired_positions(connection: sa.Connection, model: ModelRow, limit: int) -> Sequence[int]:
    oldest = model.settings.oldest_retained(now())
    return store.documents.positions_created_before(connection, model.id, oldest, limit)


def forget_expired(service: Service, model_name: str) -> bool:
    """Forget some of the documents that are older than `retention_days`. Says if there were any."""
    with editing(service, model_name, wait_briefly=True) as edit:
        positions = expired_positions(edit.connection, edit.model, _MAX_EXPIRED_AT_ONCE)
        for found in store.documents.at_positions(edit.connection, edit.model.id, positions):
            edit.forget(found)
    return bool(positions)


def forget_old_history(service: Service, model_name: str, oldest: int) -> bool:
    """Drop some of the revisions that were superseded before then. Says if there were any."""
    with editing(service, model_name, wait_briefly=True) as edit:
        positions = store.revisions.positions_superseded_before(
            edit.connection, edit.model.id, oldest, _MAX_EXPIRED_AT_ONCE
        )
        for found in revising.histories_at(edit, positions):
            trimmed = [
                each._replace(history=history.trimmed(each.history, oldest)) for each in found
            ]
            revising.apply(edit, trimmed)
    return bool(positions)


def _candidates(view: ModelView, wanted: Filter) -> list[int]:
    connection, model_id = view.connection, view.model.id
    if wanted.source is not None:
        return undoing.positions_written_by(view, Writes(source=wanted.source))
    pages = store.filters.scan(connection, schema.documents, model_id, [], wanted)
    positions = {row.position for row in chain.from_iterable(pages)}
    if wanted.contains:
        positions.update(store.revisions.positions_with_old_texts(connection, model_id))
    return sorted(positions)


def _erase(
    view: ModelView, found: Sequence[revising.Revised], wanted: Filter, tally: undoing.Tally
) -> list[str]:
    """Returns the ids of the documents that go."""
    needle, source = normalise(wanted.contains or ""), wanted.source
    erased = partial(_without_text, needle) if source is None else partial(_without_source, source)
    matching = [
        each
        for each in found
        if wanted.has_label_and_time(each.document)
        and (not needle or any(text.contains(needle) for text in history.texts(each.history)))
    ]
    changes = undoing.take_back(view, matching, erased, tally)
    return [document.id for document, stack in changes if not stack]


def _without_source(source: str, stack: History) -> History:
    """Its texts go, whoever wrote them down, and so does whatever else it said."""
    owned = [x for x, owner in zip(stack, history.owners(stack), strict=True) if owner == source]
    return history.without(stack, lambda revision: revision.source == source or revision in owned)


def _without_text(needle: str, stack: History) -> History:
    """Nothing, if the present text holds it. Otherwise the earlier texts that do are dropped."""
    *earlier, present = (each for each in stack if each.content)
    if present.content and present.content.contains(needle):
        return []
    while old := next((x for x in earlier if x.content and x.content.contains(needle)), None):
        stack = history.forgetting(stack, old)
        earlier = [each for each in stack if each.content][:-1]
    return stack
