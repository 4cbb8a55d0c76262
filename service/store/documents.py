"""The `documents` table."""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass, fields
from typing import Literal

import numpy as np
import sqlalchemy as sa

from service.bayes.compiled import Records
from service.bayes.counts.counts import entries_of
from service.clock import DAY
from service.store import filters, packing
from service.store.engine import bulk
from service.store.models import Model
from service.store.schema import documents

# `feedback` answers a prediction that an app showed; `review` was picked from the queue.
Arrival = Literal["direct", "feedback", "review"]


@dataclass(slots=True)
class Document:
    position: int
    id: str
    label_id: int
    source: str | None
    created_at: int
    arrival: Arrival
    predicted_label_id: int | None
    fingerprint: int
    text: str
    terms: bytes


_FIELDS = [field.name for field in fields(Document)]
_OF_MODEL = documents.c.model_id == sa.bindparam("model")
_AT_POSITIONS = bulk.among(documents.c.position, "positions")
_WHOLE = sa.select(*(documents.c[name] for name in _FIELDS)).where(_OF_MODEL)
_BY_IDS = _WHOLE.where(bulk.among(documents.c.id, "ids"))
_DELETE = documents.delete().where(_OF_MODEL, _AT_POSITIONS)


def by_ids(connection: sa.Connection, model_id: int, ids: Sequence[str]) -> dict[str, Document]:
    if not ids:
        return {}
    rows = connection.execute(_BY_IDS, {"model": model_id, "ids": bulk.listed(ids)}).all()
    return {row.id: Document(*row) for row in rows}


def at_positions(
    connection: sa.Connection, model_id: int, positions: Sequence[int]
) -> Iterator[list[Document]]:
    """Those of the documents that still exist, a few at a time."""
    query = _WHOLE.where(_AT_POSITIONS)
    for start in range(0, len(positions), 200):
        parameters = {"model": model_id, "positions": bulk.listed(positions[start : start + 200])}
        yield [Document(*row) for row in connection.execute(query, parameters).all()]


def scan(
    connection: sa.Connection, model_id: int, wanted: filters.Filter = filters.EVERYTHING
) -> Iterator[list[Document]]:
    """The matching documents, oldest first, a page at a time."""
    for rows in filters.scan(connection, documents, model_id, _FIELDS, wanted):
        yield [Document(*row) for row in rows]


def backlog(connection: sa.Connection, model: Model) -> Iterator[list[Document]]:
    """The documents whose counts are not yet in `term_counts`, a page at a time."""
    if model.backlog_after is not None:
        for rows in filters.scan(
            connection, documents, model.id, _FIELDS, after=model.backlog_after
        ):
            yield [Document(*row) for row in rows]


def counts_of(some: Sequence[Document], copies: int = 1) -> Records:
    """What the documents add, by the terms they were stored with. Negative copies subtract."""
    terms = packing.unpack_terms([document.terms for document in some])
    label_ids = np.array([document.label_id for document in some], np.int64)
    return entries_of(terms, label_ids, np.full(len(some), copies))


def insert(connection: sa.Connection, model_id: int, new: Sequence[Document]) -> None:
    columns = {name: [getattr(document, name) for document in new] for name in _FIELDS}
    bulk.insert(connection, documents, model_id, columns)


def delete(connection: sa.Connection, model_id: int, old: Sequence[Document]) -> None:
    connection.execute(_DELETE, {"model": model_id, "positions": _positions(old)})


def relabel(
    connection: sa.Connection, model_id: int, moved: Sequence[Document], label_id: int
) -> None:
    statement = documents.update().where(_OF_MODEL, _AT_POSITIONS).values(label_id=label_id)
    connection.execute(statement, {"model": model_id, "positions": _positions(moved)})


def copies(connection: sa.Connection, model_id: int) -> dict[tuple[int, int], int]:
    """By fingerprint and label id, how many documents there are, where it is more than one."""
    group, count = documents.c["fingerprint", "label_id"], sa.func.count()
    query = sa.select(*group, count).where(_OF_MODEL).group_by(*group).having(count > 1)
    return {(row[0], row[1]): row[2] for row in connection.execute(query, {"model": model_id})}


def feedback_by_day(connection: sa.Connection, model_id: int) -> Sequence[filters.Row]:
    """Per day since 1970: how many predictions got feedback, and how many it confirmed."""
    day = (documents.c.created_at // sa.literal_column(str(DAY), sa.BigInteger)).label("day")
    confirmed = sa.func.count().filter(documents.c.predicted_label_id == documents.c.label_id)
    query = (
        sa.select(day, sa.func.count(), confirmed)
        .where(_OF_MODEL, documents.c.arrival == "feedback")
        .where(documents.c.predicted_label_id.is_not(None))
        .group_by(day)
        .order_by(day)
    )
    return connection.execute(query, {"model": model_id}).all()


def _positions(some: Sequence[Document]) -> str:
    return bulk.listed([document.position for document in some])
