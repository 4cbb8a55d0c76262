"""The `review_items` table. Writers hold the model's lock, and keep its count of items true."""

import secrets
from collections.abc import Iterator, Sequence
from dataclasses import dataclass, fields

import numpy as np
import sqlalchemy as sa

from service.store import filters
from service.store.documents import Arrival
from service.store.engine import bulk
from service.store.models import Model
from service.store.schema import models, review_items


@dataclass(slots=True)
class ReviewItem:
    id: str
    source: str | None
    created_at: int
    arrival: Arrival  # How its document will count as having arrived.
    predicted_label_id: int | None
    text: str


_FIELDS = [field.name for field in fields(ReviewItem)]
_OF_MODEL = review_items.c.model_id == sa.bindparam("model")
_WHOLE = sa.select(*(review_items.c[name] for name in _FIELDS)).where(_OF_MODEL)
_AMONG_IDS = bulk.among(review_items.c.id, "ids")
_BY_IDS = _WHOLE.where(_AMONG_IDS)
_DELETE = review_items.delete().where(_OF_MODEL, _AMONG_IDS)
_OLDEST_IDS = (
    sa.select(review_items.c.id)
    .where(_OF_MODEL)
    .order_by(review_items.c.position)
    .limit(sa.bindparam("count"))
)


def by_ids(connection: sa.Connection, model_id: int, ids: Sequence[str]) -> dict[str, ReviewItem]:
    rows = connection.execute(_BY_IDS, {"model": model_id, "ids": bulk.listed(ids)}).all()
    return {row.id: ReviewItem(*row) for row in rows}


def by_lot(connection: sa.Connection, model_id: int, first_lot: int) -> Iterator[filters.Row]:
    """Every item's lot, id, time and text, from that lot round to the one before it."""
    columns = review_items.c["lot", "id", "created_at", "text"]
    query = sa.select(*columns).where(review_items.c.model_id == model_id)
    lot = review_items.c.lot
    for rows in filters.pages(connection, query, lot, after=first_lot - 1):
        yield from rows
    for rows in filters.pages(connection, query.where(lot < first_lot), lot):
        yield from rows


def insert(connection: sa.Connection, model: Model, items: Sequence[ReviewItem]) -> None:
    columns: dict[str, bulk.Values] = {
        name: [getattr(item, name) for item in items] for name in _FIELDS
    }
    columns["position"] = model.last_position + 1 + np.arange(len(items))
    columns["lot"] = [secrets.randbits(63) for _ in items]
    bulk.insert(connection, review_items, model.id, columns)
    model.last_position += len(items)
    model.review_items += len(items)


def delete(connection: sa.Connection, model: Model, ids: Sequence[str]) -> int:
    if not (ids and model.review_items):
        return 0
    deleted = connection.execute(_DELETE, {"model": model.id, "ids": bulk.listed(ids)}).rowcount
    model.review_items -= deleted
    return deleted


def keep_newest(connection: sa.Connection, model: Model, most: int) -> int:
    """Delete the oldest beyond so many, and return how many that was."""
    if model.review_items <= most:
        return 0
    parameters = {"model": model.id, "count": model.review_items - most}
    return delete(connection, model, connection.scalars(_OLDEST_IDS, parameters).all())


def delete_older(connection: sa.Connection, model: Model, oldest: int) -> None:
    statement = review_items.delete().where(_OF_MODEL, review_items.c.created_at < oldest)
    model.review_items -= connection.execute(statement, {"model": model.id}).rowcount


def models_with_older(connection: sa.Connection, oldest: int) -> Sequence[str]:
    owners = sa.select(review_items.c.model_id).where(review_items.c.created_at < oldest)
    return connection.scalars(sa.select(models.c.name).where(models.c.id.in_(owners))).all()
