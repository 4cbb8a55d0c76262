"""What following an annotation tool needs of the `documents` table."""

from collections.abc import Mapping

import sqlalchemy as sa

from service.store.schema import documents

_OF_MODEL = documents.c.model_id == sa.bindparam("model")
_IDS_LIKE = sa.select(documents.c.id).where(_OF_MODEL, documents.c.id.like(sa.bindparam("pattern")))
_SET_TIME = (
    documents.update()
    .where(_OF_MODEL, documents.c.id == sa.bindparam("document"))
    .values(created_at=sa.bindparam("time"))
)


def ids_like(connection: sa.Connection, model_id: int, pattern: str) -> list[str]:
    """SQLite's LIKE ignores case, so the caller checks what it gets."""
    return list(connection.scalars(_IDS_LIKE, {"model": model_id, "pattern": pattern}).all())


def set_times(connection: sa.Connection, model_id: int, times: Mapping[str, int]) -> None:
    rows = [{"model": model_id, "document": id_, "time": time} for id_, time in times.items()]
    if rows:
        connection.execute(_SET_TIME, rows)
