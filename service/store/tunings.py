"""The `tunings` table, the sample that tuning reads, and which models are due."""

from collections.abc import Sequence
from typing import Any

import sqlalchemy as sa

from service.clock import now
from service.store.engine import bulk
from service.store.filters import Row
from service.store.schema import documents, models, tunings

_OF_MODEL = tunings.c.model_id == sa.bindparam("model")
_FIT = sa.select(tunings.c.fit).where(_OF_MODEL)
_EVALUATION = sa.select(tunings.c.evaluation).where(_OF_MODEL)
_DUE = (
    sa.select(models.c.name, models.c.edits)
    .where(models.c.edits >= models.c.tune_at, models.c.lease_ends_at < sa.bindparam("now"))
    .order_by(models.c.lease_ends_at)
    .limit(1000)
)


def fit(connection: sa.Connection, model_id: int) -> dict[str, Any] | None:
    stored: dict[str, Any] | None = connection.scalar(_FIT, {"model": model_id})
    return stored


def evaluation(connection: sa.Connection, model_id: int) -> dict[str, Any] | None:
    stored: dict[str, Any] | None = connection.scalar(_EVALUATION, {"model": model_id})
    return stored


def save(
    connection: sa.Connection, model_id: int, fit: dict[str, Any] | None, evaluation: dict[str, Any]
) -> None:
    connection.execute(tunings.delete().where(_OF_MODEL), {"model": model_id})
    connection.execute(tunings.insert().values(model_id=model_id, fit=fit, evaluation=evaluation))


def due(connection: sa.Connection) -> Sequence[Row]:
    """The names and edits of models that need tuning and that nobody is tuning."""
    return connection.execute(_DUE, {"now": now()}).all()


def count_distinct(connection: sa.Connection, model_id: int, enough: int) -> int:
    """How many documents there are, twins counting as one. Stops counting at `enough`."""
    query = sa.select(documents.c.fingerprint).where(documents.c.model_id == model_id)
    return len(connection.execute(query.distinct().limit(enough)).all())


def sample(
    connection: sa.Connection, model_id: int, label_ids: list[int], size: int, *, feedback: bool
) -> Sequence[int]:
    """Positions of the documents with the lowest fingerprints, the earliest of any twins."""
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


def twins(connection: sa.Connection, model_id: int, fingerprints: list[int]) -> Sequence[Row]:
    """Per fingerprint and label, how many documents there are."""
    group = documents.c["fingerprint", "label_id"]
    query = (
        sa.select(*group, sa.func.count())
        .where(documents.c.model_id == model_id, bulk.among(documents.c.fingerprint, "prints"))
        .group_by(*group)
    )
    return connection.execute(query, {"prints": bulk.listed(fingerprints)}).all()
