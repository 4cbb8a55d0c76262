"""The `documents` table."""

from collections import defaultdict
from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass
from typing import Literal

import numpy as np
import sqlalchemy as sa
from more_itertools import sliced

from service.bayes.compiled import Records
from service.bayes.counts.counts import entries_of
from service.bayes.text import Content
from service.clock import DAY
from service.store import filters, packing
from service.store.engine import bulk
from service.store.schema import documents

# `feedback` answers a prediction that an app showed; `review` was picked from the queue.
Arrival = Literal["direct", "feedback", "review"]


@dataclass(slots=True)
class DocumentRow:
    position: int
    id: str
    label_id: int
    source: str | None
    created_at: int
    arrival: Arrival
    predicted_label_id: int | None
    fingerprint: int
    content: Content
    terms: bytes


_FIELDS: tuple[str, ...] = DocumentRow.__match_args__
_ROWS_PER_READ = 200
_OF_MODEL = documents.c.model_id == sa.bindparam("model")
_AT_POSITIONS = bulk.among(documents.c.position, "positions")
_WHOLE = sa.select(*documents.c[_FIELDS]).where(_OF_MODEL)
_BY_IDS = _WHOLE.where(bulk.among(documents.c.id, "ids"))
_DELETE = documents.delete().where(_OF_MODEL, _AT_POSITIONS)


def by_ids(connection: sa.Connection, model_id: int, ids: Sequence[str]) -> dict[str, DocumentRow]:
    if not ids:
        return {}
    rows = connection.execute(_BY_IDS, {"model": model_id, "ids": bulk.listed(ids)}).all()
    return {row.id: DocumentRow(*row) for row in rows}


def at_positions(
    connection: sa.Connection, model_id: int, positions: Sequence[int]
) -> Iterator[list[DocumentRow]]:
    """Those of the documents that still exist, a few at a time."""
    query = _WHOLE.where(_AT_POSITIONS)
    for some in sliced(positions, _ROWS_PER_READ):
        rows = connection.execute(query, {"model": model_id, "positions": bulk.listed(some)})
        yield [DocumentRow(*row) for row in rows.all()]


def scan(
    connection: sa.Connection,
    model_id: int,
    wanted: filters.Filter = filters.EVERYTHING,
    after: int | None = None,
) -> Iterator[list[DocumentRow]]:
    """The matching documents beyond position `after`, oldest first, a page at a time."""
    for rows in filters.scan(connection, documents, model_id, _FIELDS, wanted, after=after):
        yield [DocumentRow(*row) for row in rows]


def ids_like(connection: sa.Connection, model_id: int, pattern: str) -> Sequence[str]:
    """SQLite's LIKE ignores case, so the caller has to check the matches."""
    query = sa.select(documents.c.id).where(_OF_MODEL, documents.c.id.like(pattern))
    return connection.scalars(query, {"model": model_id}).all()


def counts_of(some: Sequence[DocumentRow], copies: int = 1) -> Records:
    """The counts of the terms that the documents were stored with. Negative copies subtract."""
    terms = packing.unpack_terms([document.terms for document in some])
    label_ids = np.array([document.label_id for document in some], np.int64)
    return entries_of(terms, label_ids, np.full(len(some), copies))


def insert(connection: sa.Connection, model_id: int, new: Sequence[DocumentRow]) -> None:
    columns = {name: [getattr(document, name) for document in new] for name in _FIELDS}
    bulk.insert(connection, documents, model_id, columns)


def delete(connection: sa.Connection, model_id: int, old: Sequence[DocumentRow]) -> None:
    connection.execute(_DELETE, {"model": model_id, "positions": _positions(old)})


def set_label(
    connection: sa.Connection, model_id: int, moved: Sequence[DocumentRow], label_id: int
) -> None:
    statement = documents.update().where(_OF_MODEL, _AT_POSITIONS).values(label_id=label_id)
    connection.execute(statement, {"model": model_id, "positions": _positions(moved)})


def set_times(connection: sa.Connection, model_id: int, times: Mapping[str, int]) -> None:
    statement = documents.update().where(_OF_MODEL, documents.c.id == sa.bindparam("document"))
    rows = [{"model": model_id, "document": id_, "created_at": time} for id_, time in times.items()]
    if rows:
        connection.execute(statement, rows)


def count_distinct(connection: sa.Connection, model_id: int, limit: int) -> int:
    """How many documents there are, up to `limit`. Duplicates count as one."""
    query = sa.select(documents.c.fingerprint).where(documents.c.model_id == model_id)
    return len(connection.execute(query.distinct().limit(limit)).all())


def sample(
    connection: sa.Connection, model_id: int, label_ids: list[int], size: int, *, feedback: bool
) -> Sequence[int]:
    """Positions of a repeatable random sample without duplicates: the lowest fingerprints."""
    # Adding 0 keeps the planner on the index of fingerprints, which is already in order.
    of_labels = bulk.among(documents.c.label_id + 0, "labels")
    query = (
        sa.select(sa.func.min(documents.c.position))
        .where(documents.c.model_id == model_id, of_labels)
        .where(documents.c.arrival == "feedback" if feedback else documents.c.arrival != "feedback")
        .group_by(documents.c.fingerprint)
        .order_by(documents.c.fingerprint)
        .limit(size)
    )
    return connection.scalars(query, {"labels": bulk.listed(label_ids)}).all()


def duplicates(
    connection: sa.Connection, model_id: int, fingerprints: list[int] | None = None
) -> dict[int, dict[int, int]]:
    """Numbers of documents by fingerprint and label id. By default, all groups of two or more."""
    group, count = documents.c["fingerprint", "label_id"], sa.func.count().label("copies")
    query = sa.select(*group, count).where(documents.c.model_id == model_id).group_by(*group)
    if fingerprints is None:
        rows = connection.execute(query.having(count > 1))
    else:
        query = query.where(bulk.among(documents.c.fingerprint, "fingerprints"))
        rows = connection.execute(query, {"fingerprints": bulk.listed(fingerprints)})
    found: dict[int, dict[int, int]] = defaultdict(dict)
    for row in rows.all():
        found[row.fingerprint][row.label_id] = row.copies
    return found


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


def _positions(some: Sequence[DocumentRow]) -> str:
    return bulk.listed([document.position for document in some])
