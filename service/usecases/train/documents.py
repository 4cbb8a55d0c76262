"""Reading, relabelling and forgetting the documents that a model has learned."""

from collections.abc import Iterator, Mapping
from itertools import chain
from typing import Any

import sqlalchemy as sa

from service.config import MIB
from service.errors import InvalidError, NotFoundError
from service.store import documents, filters, labels, models, review_items, schema
from service.store.filters import Filter
from service.store.labels import Labels
from service.usecases.core import inputs, label_book
from service.usecases.core.edit import Edit, editing
from service.usecases.core.service import Json, Service

_SHOWN = ("id", "text", "label_id", "source", "created_at", "arrival")
_MAX_PAGE_CHARACTERS = 16 * MIB
_READ_AT_A_TIME = 200
_NO_LABEL = 0


def read(service: Service, name: str, document_id: str) -> Json:
    with service.database.snapshot() as connection:
        model = models.get(connection, name)
        return _shown(_require(connection, model, document_id), labels.read(connection, model.id))


def page(
    service: Service,
    name: str,
    wanted: Mapping[str, Any],
    limit: int,
    cursor: int | None = None,
    *,
    newest_first: bool = False,
) -> Json:
    """`wanted` may hold `label`, `source`, `since`, `until` and `contains`."""
    shown: list[Json] = []
    characters = 0
    with service.database.snapshot() as connection:
        for position, document in _matching(connection, name, wanted, cursor, newest_first):
            if len(shown) == limit or characters > _MAX_PAGE_CHARACTERS:
                return {"documents": shown, "next": str(cursor)}
            shown.append(document)
            cursor, characters = position, characters + len(document["text"])
    return {"documents": shown, "next": None}


def every(service: Service, name: str, wanted: Mapping[str, Any]) -> Iterator[Json]:
    """The matching documents as of one moment, oldest first, in little memory."""
    with service.database.snapshot() as connection:
        for _, document in _matching(connection, name, wanted):
            yield document


def relabel(service: Service, name: str, document_id: str, label_name: str) -> Json:
    label_name = inputs.label(label_name, service.config)
    with editing(service, name) as edit:
        document = _require(edit.connection, edit.model, document_id)
        label = edit.label_book.admit(label_name)
        status = "unchanged" if label.id == document.label_id else "updated"
        if status == "updated":
            edit.relabel([document], label)
            edit.raise_version()
    return {"id": document_id, "label": label.name, "status": status, "version": edit.model.version}


def forget(service: Service, name: str, document_id: str) -> None:
    """Forget the document with this id, and the review item with it."""
    with editing(service, name) as edit:
        if not any(forget_ids(edit, [document_id])):
            raise _not_found(document_id)


def forget_ids(edit: Edit, ids: list[str]) -> tuple[int, int]:
    """Returns how many documents, and how many review items, had those ids."""
    found = list(documents.by_ids(edit.connection, edit.model.id, ids).values())
    if found:
        edit.forget(found)
        edit.raise_version()
    return len(found), review_items.delete(edit.connection, edit.model, ids)


def forget_matching(
    service: Service, name: str, wanted: Mapping[str, Any], *, dry_run: bool = False
) -> Json:
    """Forget the documents and review items that match every filter."""
    if not wanted:
        raise InvalidError(
            "Give at least one filter: label, source, since, until or contains. "
            "To forget everything, delete the model."
        )
    if dry_run:
        with service.database.snapshot() as connection:
            rehearsal = Edit(service, connection, models.get(connection, name))
            deleted, items = _forget_matching(rehearsal, wanted, dry_run)
    else:
        with editing(service, name) as edit:
            deleted, items = _forget_matching(edit, wanted, dry_run)
    return {"deleted": deleted, **({"deleted_review_items": items} if items else {})}


def _forget_matching(edit: Edit, wanted: Mapping[str, Any], dry_run: bool) -> tuple[int, int]:
    connection, model = edit.connection, edit.model
    matching = _filter(edit.labels, model, wanted)
    label = edit.labels.by_id.get(matching.label_id or _NO_LABEL)
    if label and label.documents and not label_book.is_called(label, model, wanted["label"]):
        raise InvalidError.of(
            "label", f"Is now part of {label.name!r}. To forget all of that, name it."
        )

    items = {
        item_id for ids in _ids(connection, schema.review_items, model, matching) for item_id in ids
    }
    deleted = 0
    for ids in _ids(connection, schema.documents, model, matching):
        deleted += len(ids)
        if model.review_items:
            items.update(review_items.by_ids(connection, model.id, ids))
        for start in () if dry_run else range(0, len(ids), _READ_AT_A_TIME):
            found = documents.by_ids(connection, model.id, ids[start : start + _READ_AT_A_TIME])
            edit.forget(list(found.values()))
    if not dry_run:
        review_items.delete(connection, model, list(items))
        if deleted:
            edit.raise_version()
    return deleted, len(items)


def _ids(
    connection: sa.Connection, table: sa.Table, model: models.Model, matching: Filter
) -> Iterator[list[str]]:
    for rows in filters.scan(connection, table, model.id, ["id"], matching):
        yield [row.id for row in rows]


def _matching(
    connection: sa.Connection,
    name: str,
    wanted: Mapping[str, Any],
    after: int | None = None,
    newest_first: bool = False,
) -> Iterator[tuple[int, Json]]:
    model = models.get(connection, name)
    known = labels.read(connection, model.id)
    matching = _filter(known, model, wanted)
    pages = filters.scan(
        connection,
        schema.documents,
        model.id,
        _SHOWN,
        matching,
        after=after,
        newest_first=newest_first,
    )
    return ((row.position, _shown(row, known)) for row in chain.from_iterable(pages))


def _filter(known: Labels, model: models.Model, wanted: Mapping[str, Any]) -> Filter:
    label_id = None
    if "label" in wanted:
        label = label_book.find(known, model, inputs.not_blank(wanted["label"], "label"))
        label_id = label.id if label else _NO_LABEL
    return Filter(
        label_id=label_id,
        source=inputs.source(wanted.get("source")),
        since=inputs.microseconds(wanted.get("since")),
        until=inputs.microseconds(wanted.get("until")),
        contains=inputs.not_blank(wanted["contains"], "contains") if "contains" in wanted else None,
    )


def _require(
    connection: sa.Connection, model: models.Model, document_id: str
) -> documents.Document:
    found = documents.by_ids(connection, model.id, [document_id])
    if not found:
        raise _not_found(document_id)
    return found[document_id]


def _not_found(document_id: str) -> NotFoundError:
    return NotFoundError(f"The model has no document with the id {document_id!r}.")


def _shown(document: documents.Document | filters.Row, known: Labels) -> Json:
    return {
        "id": document.id,
        "text": document.text,
        "label": known.name_of(document.label_id),
        "source": document.source,
        "created_at": inputs.timestamp(document.created_at),
        "arrival": document.arrival,
    }
