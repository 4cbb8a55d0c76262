"""The `documents` table."""

from collections import defaultdict
from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass
from typing import Literal, get_args

import numpy as np
import sqlalchemy as sa
from more_itertools import constrained_batches, map_reduce, sliced

from service.bayes.compiled import Records
from service.bayes.counts import vectors
from service.bayes.counts.counts import ALL_LABELS, entries_of
from service.bayes.text import Content
from service.clock import DAY
from service.config import MIB
from service.store import filters, packing
from service.store.engine import bulk
from service.store.label_sets import Members, SetsById
from service.store.schema import ContentText, documents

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
    taught_at: int | None = None
    written_at: int | None = None
    import_id: int | None = None
    vector: bytes | None = None

    @property
    def confirms_prediction(self) -> bool | None:
        """None if there was no prediction."""
        return None if self.predicted_label_id is None else self.predicted_label_id == self.label_id


_FIELDS: tuple[str, ...] = DocumentRow.__match_args__
_ROWS_PER_READ, _TERM_BYTES_PER_PIECE = 200, MIB
# Texts that differ only in case or punctuation share a fingerprint, so a few more are read.
_MAX_LOOK_ALIKES = 100
_OF_MODEL = documents.c.model_id == sa.bindparam("model")
_AT_POSITIONS = bulk.among(documents.c.position, "positions")
_WHOLE = sa.select(*documents.c[_FIELDS]).where(_OF_MODEL)
_BY_IDS = _WHOLE.where(bulk.among(documents.c.id, "ids"))
_DELETE = documents.delete().where(_OF_MODEL, _AT_POSITIONS)
_LESSONS = (
    sa.select(*documents.c["fingerprint", "label_id"])
    .where(_OF_MODEL, documents.c.taught_at.is_not(None))
    .order_by(*documents.c["fingerprint", "taught_at", "label_id"])
)
_LESSONS_AMONG = _LESSONS.where(bulk.among(documents.c.fingerprint, "fingerprints"))
_HAS_VERDICT = sa.and_(
    documents.c.taught_at.is_not(None),
    documents.c.arrival != "review",
    documents.c.predicted_label_id.is_not(None),
)
_IS_CONFIRMED = documents.c.predicted_label_id == documents.c.label_id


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


def counts_of(
    some: Sequence[DocumentRow], sets: SetsById | None, copies: int = 1
) -> Iterator[Records]:
    """In pieces, the counts of the terms and vectors that they were stored with.

    `sets` is for a multi-label model. Negative copies subtract.
    """
    for batch in in_batches(some, sets, _TERM_BYTES_PER_PIECE):
        terms = packing.unpack_terms([document.terms for document in batch])
        packed_vectors = [document.vector for document in batch]
        label_ids = np.array([document.label_id for document in batch], np.int64)
        if sets is not None:
            pairs = [(at, x) for at, each in enumerate(batch) for x in _counted_under(each, sets)]
            rows, label_ids = np.array(pairs, np.int64).T.copy()
            terms, packed_vectors = terms.take(rows), [packed_vectors[row] for row in rows.tolist()]
        yield entries_of(terms, label_ids, np.full(len(terms), copies))
        encoded = [(at, vector) for at, vector in enumerate(packed_vectors) if vector]
        for tag, found in map_reduce(encoded, lambda pair: packing.tag_of(pair[1]) or 0).items():
            places, packed = zip(*found, strict=True)
            quantised = packing.unpack_vectors(packed)
            yield vectors.entries_of(tag, quantised, label_ids[list(places)], copies)


def in_batches(
    some: Sequence[DocumentRow], sets: SetsById | None, term_bytes: int
) -> Iterator[Sequence[DocumentRow]]:
    """A document's terms count once for each label that they are counted under."""

    def size(document: DocumentRow) -> int:
        return len(document.terms) * (1 if sets is None else len(_counted_under(document, sets)))

    return constrained_batches(some, term_bytes, get_len=size, strict=False)


def _counted_under(document: DocumentRow, sets: SetsById) -> Members:
    return ALL_LABELS, *sets[document.label_id]


def insert(connection: sa.Connection, model_id: int, new: Sequence[DocumentRow]) -> None:
    columns = {name: [getattr(document, name) for document in new] for name in _FIELDS}
    bulk.insert(connection, documents, model_id, columns)


def delete(connection: sa.Connection, model_id: int, old: Sequence[DocumentRow]) -> None:
    connection.execute(_DELETE, {"model": model_id, "positions": _positions(old)})


def update(
    connection: sa.Connection, model_id: int, changed: Sequence[DocumentRow], column: str
) -> None:
    statement = documents.update().where(_OF_MODEL, documents.c.position == sa.bindparam("at"))
    rows = [{"model": model_id, "at": x.position, column: getattr(x, column)} for x in changed]
    connection.execute(statement, rows)


def count_up_to(connection: sa.Connection, model_id: int, position: int) -> int:
    query = sa.select(sa.func.count()).where(_OF_MODEL, documents.c.position <= position)
    return connection.execute(query, {"model": model_id}).scalar_one()


def any_has_extras(connection: sa.Connection, model_id: int) -> bool:
    """Whether any has a format or fields. SQLite's LIKE would not tell the mark from U+FFFD."""
    stored = sa.type_coerce(documents.c.content, sa.Text)
    find = sa.func.instr if connection.dialect.name == "sqlite" else sa.func.strpos
    has_mark = find(stored, ContentText.EXTRAS_MARK) > 0
    query = sa.select(sa.exists().where(_OF_MODEL, has_mark))
    return connection.execute(query, {"model": model_id}).scalar_one()


def count_distinct(connection: sa.Connection, model_id: int, limit: int) -> int:
    """How many documents there are, up to `limit`. Duplicates count as one."""
    query = sa.select(documents.c.fingerprint).where(documents.c.model_id == model_id)
    return len(connection.execute(query.distinct().limit(limit)).all())


def sample(
    connection: sa.Connection,
    model_id: int,
    label_ids: list[int] | None,
    size: int,
    *,
    feedback: bool,
) -> Sequence[int]:
    """Positions of a repeatable random sample without duplicates: the lowest fingerprints."""
    # Adding 0 keeps the planner on the index of fingerprints, which is already in order.
    of_labels = sa.true() if label_ids is None else bulk.among(documents.c.label_id + 0, "labels")
    query = (
        sa.select(sa.func.min(documents.c.position))
        .where(documents.c.model_id == model_id, of_labels)
        .where(documents.c.arrival == "feedback" if feedback else documents.c.arrival != "feedback")
        .group_by(documents.c.fingerprint)
        .order_by(documents.c.fingerprint)
        .limit(size)
    )
    return connection.scalars(query, {"labels": bulk.listed(label_ids or [])}).all()


def shuffled(
    connection: sa.Connection, model_id: int, label_ids: list[int]
) -> Sequence[sa.Row[int, int, int]]:
    """The fingerprint, label id and position of each such document, in the order of `sample`."""
    columns = documents.c["fingerprint", "label_id", "position"]
    query = sa.select(*columns).where(_OF_MODEL, bulk.among(documents.c.label_id, "labels"))
    among = {"model": model_id, "labels": bulk.listed(label_ids)}
    return connection.execute(query.order_by(*columns), among).all()


def sample_of_each(
    connection: sa.Connection, model_id: int, label_ids: list[int], size: int
) -> Sequence[int]:
    """As `sample`, but that many of each label, and the first of every label before any second."""
    if not label_ids:
        return []
    label, fingerprint = documents.c["label_id", "fingerprint"]
    place = sa.func.row_number().over(partition_by=label, order_by=fingerprint)
    ranked = (
        sa.select(sa.func.min(documents.c.position).label("position"), place.label("place"))
        .where(documents.c.model_id == model_id, bulk.among(label, "labels"))
        .group_by(label, fingerprint)
        .subquery()
    )
    query = sa.select(ranked.c.position).where(ranked.c.place <= size).order_by(*ranked.c[1, 0])
    return connection.scalars(query, {"labels": bulk.listed(label_ids)}).all()


def with_fingerprint(
    connection: sa.Connection, model_id: int, fingerprint: int, limit: int
) -> list[DocumentRow]:
    """Those with a prediction come first, then others that got feedback, then the newest."""
    query = (
        sa.select(documents.c.position)
        .where(documents.c.model_id == model_id, documents.c.fingerprint == fingerprint)
        .order_by(
            documents.c.predicted_label_id.is_(None),
            documents.c.taught_at.is_(None),
            documents.c.position.desc(),
        )
    )
    positions = connection.scalars(query.limit(limit)).all()
    found = [row for page in at_positions(connection, model_id, positions) for row in page]
    return sorted(found, key=lambda row: positions.index(row.position))


def with_fingerprints(
    connection: sa.Connection, model_id: int, wanted: Mapping[int, int], last: int
) -> list[DocumentRow]:
    """Up to position `last`, as many as are wanted of each fingerprint, oldest first."""
    if not wanted:
        return []
    # Adding 0 keeps the planner on the index of fingerprints.
    query = sa.select(*documents.c["position", "fingerprint"]).where(
        documents.c.model_id == model_id,
        bulk.among(documents.c.fingerprint, "fingerprints"),
        documents.c.position + 0 <= last,
    )
    left, positions = dict(wanted), []
    rows = connection.execute(query, {"fingerprints": bulk.listed(list(wanted))}).all()
    for position, fingerprint in sorted(map(tuple, rows)):
        left[fingerprint] -= 1
        if left[fingerprint] >= -_MAX_LOOK_ALIKES:
            positions.append(position)
    found = (row for page in at_positions(connection, model_id, positions) for row in page)
    return sorted(found, key=lambda row: row.position)


def positions_written_by(
    connection: sa.Connection, model_id: int, writes: filters.Writes
) -> Sequence[int]:
    """Going by their latest revisions alone."""
    query = sa.select(documents.c.position).where(documents.c.model_id == model_id)
    if writes.source is not None:
        query = query.where(documents.c.source == writes.source)
    if writes.import_id is not None:
        query = query.where(documents.c.import_id == writes.import_id)
    if writes.since is not None:
        query = query.where(
            sa.func.coalesce(*documents.c["written_at", "created_at"]) >= writes.since
        )
    return connection.scalars(query).all()


def positions_created_before(
    connection: sa.Connection, model_id: int, time: int, limit: int
) -> Sequence[int]:
    # Naming every arrival lets the database use the index that starts with it.
    is_old = documents.c.arrival.in_(get_args(Arrival)) & (documents.c.created_at < time)
    query = sa.select(documents.c.position).where(_OF_MODEL, is_old).limit(limit)
    return sorted(connection.scalars(query, {"model": model_id}))


def lessons(
    connection: sa.Connection, model_id: int, fingerprints: Sequence[int] | None = None
) -> dict[int, int]:
    """By fingerprint, the label id of the document that got feedback last. By default, all."""
    if fingerprints is None:
        rows = connection.execute(_LESSONS, {"model": model_id})
    else:
        among = {"model": model_id, "fingerprints": bulk.listed(fingerprints)}
        rows = connection.execute(_LESSONS_AMONG, among)
    return {row.fingerprint: row.label_id for row in rows}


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
    day = (documents.c.taught_at // sa.literal_column(str(DAY), sa.BigInteger)).label("day")
    query = (
        sa.select(day, sa.func.count(), sa.func.count().filter(_IS_CONFIRMED))
        .where(_OF_MODEL, _HAS_VERDICT)
        .group_by(day)
        .order_by(day)
    )
    return connection.execute(query, {"model": model_id}).all()


def latest_feedback(connection: sa.Connection, model_id: int, limit: int) -> Sequence[bool]:
    """Whether each confirmed the prediction."""
    query = sa.select(_IS_CONFIRMED).where(_OF_MODEL, _HAS_VERDICT)
    # Adding 0 keeps SQLite on the index of taught documents, or it would read every document.
    query = query.order_by((documents.c.taught_at + 0).desc()).limit(limit)
    return connection.scalars(query, {"model": model_id}).all()


def _positions(some: Sequence[DocumentRow]) -> str:
    return bulk.listed([document.position for document in some])
