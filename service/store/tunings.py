"""The `tunings` table: each model's latest fit and evaluation."""

from typing import Any

import sqlalchemy as sa

from service.bayes.methods.tuned import Fit
from service.store.schema import tunings

_OF_MODEL = tunings.c.model_id == sa.bindparam("model")
_FIT = sa.select(tunings.c.fit).where(_OF_MODEL)


def fit(connection: sa.Connection, model_id: int) -> Fit | None:
    stored: Fit | None = connection.scalar(_FIT, {"model": model_id})
    return stored


def evaluation(connection: sa.Connection, model_id: int) -> Any:
    """As JSON, or None."""
    return connection.scalar(sa.select(tunings.c.evaluation).where(_OF_MODEL), {"model": model_id})


def save(connection: sa.Connection, model_id: int, fit: Fit | None, evaluation: Any) -> None:
    delete(connection, model_id)
    connection.execute(tunings.insert().values(model_id=model_id, fit=fit, evaluation=evaluation))


def delete(connection: sa.Connection, model_id: int) -> None:
    connection.execute(tunings.delete().where(_OF_MODEL), {"model": model_id})
