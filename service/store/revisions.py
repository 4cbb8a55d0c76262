"""The `revisions` table: the histories of the documents that have changed."""

from collections import defaultdict
from collections.abc import Collection, Mapping, Sequence
from dataclasses import replace

import sqlalchemy as sa

from service.store import filters, history
from service.store.documents import DocumentRow
from service.store.engine import bulk
from service.store.history import History, Revision
from service.store.schema import models, revisions

_FIELDS = Revision.__match_args__
_OF_MODEL = revisions.c.model_id == sa.bindparam("model")
_AT_POSITIONS = bulk.among(revisions.c.position, "positions")
_READ = (
    sa.select(*revisions.c["position", "has_present_text", *_FIELDS])
    .where(_OF_MODEL, _AT_POSITIONS)
    .order_by(*revisions.c["position", "number"])
)
_DELETE = revisions.delete().where(_OF_MODEL, _AT_POSITIONS)


def read(
    connection: sa.Connection, model_id: int, documents: Sequence[DocumentRow]
) -> dict[int, History]:
    """Each document's history, by its position."""
    found = stored(connection, model_id, documents)
    return {
        each.position: found.get(each.position) or history.of_unchanged(each) for each in documents
    }


def stored(
    connection: sa.Connection, model_id: int, documents: Sequence[DocumentRow | filters.Row]
) -> dict[int, History]:
    """The same, of only the documents that have changed."""
    if not documents:
        return {}
    at = {document.position: document for document in documents}
    found: dict[int, History] = defaultdict(list)
    rows = connection.execute(_READ, {"model": model_id, "positions": bulk.listed(list(at))})
    for position, has_present_text, *fields in rows.all():
        revision = Revision(*fields)
        if has_present_text:
            revision = replace(revision, content=at[position].content)
        found[position].append(revision)
    return found


def insert(connection: sa.Connection, model_id: int, histories: Mapping[int, History]) -> None:
    """By the documents' positions. The present text is not stored a second time."""
    rows = []
    for position, stack in histories.items():
        if len(stack) > 1 or stack[0].text_source:
            present, times = history.text_starts(stack)[-1], history.superseded_at(stack)
            for number, (revision, time) in enumerate(zip(stack, times, strict=True)):
                saved = replace(revision, content=None) if number == present else revision
                fields = (getattr(saved, name) for name in _FIELDS)
                rows.append((position, number, number == present, time, *fields))
    if rows:
        names = ("position", "number", "has_present_text", "superseded_at", *_FIELDS)
        columns = dict(zip(names, zip(*rows, strict=True), strict=True))
        bulk.insert(connection, revisions, model_id, columns)


def delete(connection: sa.Connection, model_id: int, positions: Sequence[int]) -> None:
    if positions:
        connection.execute(_DELETE, {"model": model_id, "positions": bulk.listed(positions)})


def positions_written_by(
    connection: sa.Connection, model_id: int, writes: filters.Writes
) -> Sequence[int]:
    """The documents that have such a revision, or a text from that source."""
    column, query = revisions.c, _positions(model_id)
    if writes.source is not None:
        query = query.where(
            (column.source == writes.source) | (column.text_source == writes.source)
        )
    if writes.import_id is not None:
        query = query.where(column.import_id == writes.import_id)
    if writes.since is not None:
        query = query.where(column.written_at >= writes.since)
    return connection.scalars(query).all()


def confirmed_labels(connection: sa.Connection, model_id: int) -> dict[int, int]:
    """By position, the label id that was last confirmed for a document's present text."""
    column = revisions.c
    query = sa.select(column.position, column.label_id).where(
        column.model_id == model_id,
        column.superseded_at.is_(None),
        # As in `Revision.confirms`.
        column.content.is_(None) & ~column.has_present_text & (column.arrival == "review"),
    )
    return dict(connection.execute(query).all())


def positions_with_old_texts(connection: sa.Connection, model_id: int) -> Sequence[int]:
    return connection.scalars(_positions(model_id).where(revisions.c.content.is_not(None))).all()


def positions_superseded_before(
    connection: sa.Connection, model_id: int, time: int, limit: int
) -> Sequence[int]:
    query = _positions(model_id).where(revisions.c.superseded_at < time).limit(limit)
    return connection.scalars(query).all()


def models_with_superseded_before(connection: sa.Connection, time: int) -> Sequence[str]:
    owners = sa.select(revisions.c.model_id).where(revisions.c.superseded_at < time)
    query = sa.select(models.c.name).where(models.c.id.in_(owners), models.c.staging_id.is_(None))
    return connection.scalars(query).all()


def labels_among(connection: sa.Connection, model_id: int, label_ids: Collection[int]) -> set[int]:
    """Those that an undo could bring back."""
    query = sa.select(revisions.c.label_id).distinct()
    query = query.where(_OF_MODEL, bulk.among(revisions.c.label_id, "ids"))
    return set(connection.scalars(query, {"model": model_id, "ids": bulk.listed(list(label_ids))}))


def _positions(model_id: int) -> sa.Select[int]:
    return sa.select(revisions.c.position).where(revisions.c.model_id == model_id).distinct()
