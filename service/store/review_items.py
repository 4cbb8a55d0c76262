"""The `review_items` table. Writers must hold the model's lock, as they update its item count."""

import secrets
from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass
from typing import NamedTuple

import numpy as np
import sqlalchemy as sa

from service.bayes.text import Content
from service.store import filters
from service.store.documents import Arrival
from service.store.engine import bulk
from service.store.models import ModelRow
from service.store.schema import models, review_items


@dataclass(slots=True)
class ReviewItemRow:
    id: str
    source: str | None
    created_at: int
    arrival: Arrival  # Passed on to the document, once the item gets a label.
    predicted_label_id: int | None
    content: Content


class Lease(NamedTuple):
    """Says that a reviewer is looking at an item.

    It is stored as a negative number in place of the item's random key, whose index then finds
    the few leased items at once.
    """

    since: int  # In seconds since 1970.
    holder: int  # Less than MAX_HOLDERS.


MAX_HOLDERS = 2**30

_FIELDS = ReviewItemRow.__match_args__
_OF_MODEL = review_items.c.model_id == sa.bindparam("model")
_WHOLE = sa.select(*review_items.c[_FIELDS]).where(_OF_MODEL)
_AMONG_IDS = bulk.among(review_items.c.id, "ids")
_BY_IDS = _WHOLE.where(_AMONG_IDS)
_DELETE = review_items.delete().where(_OF_MODEL, _AMONG_IDS)
_OLDEST_IDS = (
    sa.select(review_items.c.id)
    .where(_OF_MODEL)
    .order_by(review_items.c.position)
    .limit(sa.bindparam("count"))
)


def by_ids(
    connection: sa.Connection, model_id: int, ids: Sequence[str]
) -> dict[str, ReviewItemRow]:
    rows = connection.execute(_BY_IDS, {"model": model_id, "ids": bulk.listed(ids)}).all()
    return {row.id: ReviewItemRow(*row) for row in rows}


def shuffled(connection: sa.Connection, model_id: int, seed: int) -> Iterator[filters.Row]:
    """Every item in the order of its random key, from the key `seed` on and wrapping round."""
    key = review_items.c.random_key
    query = sa.select(key, *review_items.c["id", "created_at", "content"])
    query = query.where(review_items.c.model_id == model_id)
    for rows in filters.pages(connection, query, key, after=seed - 1):
        yield from rows
    for rows in filters.pages(connection, query.where(key < seed), key):
        yield from rows


def leases(connection: sa.Connection, model_id: int) -> dict[str, Lease]:
    """By item id, including those that have run out."""
    key = review_items.c.random_key
    query = sa.select(review_items.c.id, key).where(_OF_MODEL, key < 0)
    rows = connection.execute(query, {"model": model_id})
    return {item_id: Lease(*divmod(-packed, MAX_HOLDERS)) for item_id, packed in rows}


def set_lease(connection: sa.Connection, model_id: int, item_id: str, lease: Lease | None) -> bool:
    """None ends it. Returns whether the item exists."""
    key = -(lease.since * MAX_HOLDERS + lease.holder) if lease else secrets.randbits(63)
    statement = review_items.update().where(_OF_MODEL, review_items.c.id == item_id)
    return connection.execute(statement.values(random_key=key), {"model": model_id}).rowcount > 0


def insert(connection: sa.Connection, model: ModelRow, items: Sequence[ReviewItemRow]) -> None:
    columns: dict[str, bulk.Values] = {
        name: [getattr(item, name) for item in items] for name in _FIELDS
    }
    columns["position"] = model.last_position + 1 + np.arange(len(items))
    columns["random_key"] = [secrets.randbits(63) for _ in items]
    bulk.insert(connection, review_items, model.id, columns)
    model.last_position += len(items)
    model.review_items += len(items)


def delete(connection: sa.Connection, model: ModelRow, ids: Sequence[str]) -> int:
    if not (ids and model.review_items):
        return 0
    deleted = connection.execute(_DELETE, {"model": model.id, "ids": bulk.listed(ids)}).rowcount
    model.review_items -= deleted
    return deleted


def move(
    connection: sa.Connection, old: ModelRow, new: ModelRow, label_ids: Mapping[int, int]
) -> None:
    """Give one model's queue to another that has none. `label_ids` translates the predictions."""
    predicted = sa.case(label_ids, value=review_items.c.predicted_label_id) if label_ids else None
    statement = review_items.update().where(review_items.c.model_id == old.id)
    connection.execute(statement.values(model_id=new.id, predicted_label_id=predicted))
    new.review_items = old.review_items
    new.last_position = max(new.last_position, old.last_position)


def keep_newest(connection: sa.Connection, model: ModelRow, limit: int) -> int:
    """Delete the oldest items until `limit` are left, and return how many were deleted."""
    if model.review_items <= limit:
        return 0
    parameters = {"model": model.id, "count": model.review_items - limit}
    return delete(connection, model, connection.scalars(_OLDEST_IDS, parameters).all())


def delete_older(connection: sa.Connection, model: ModelRow, oldest: int) -> None:
    statement = review_items.delete().where(_OF_MODEL, review_items.c.created_at < oldest)
    model.review_items -= connection.execute(statement, {"model": model.id}).rowcount


def models_with_older(connection: sa.Connection, oldest: int) -> Sequence[str]:
    owners = sa.select(review_items.c.model_id).where(review_items.c.created_at < oldest)
    return connection.scalars(sa.select(models.c.name).where(models.c.id.in_(owners))).all()


def predictions(connection: sa.Connection, model_id: int, limit: int) -> Sequence[int]:
    """The distinct ids that the items' predictions have."""
    column = review_items.c.predicted_label_id
    query = sa.select(column).where(_OF_MODEL, column.is_not(None)).distinct().limit(limit)
    return connection.scalars(query, {"model": model_id}).all()


def forget_predictions(connection: sa.Connection, model_id: int) -> None:
    statement = review_items.update().where(_OF_MODEL).values(predicted_label_id=None)
    connection.execute(statement, {"model": model_id})
