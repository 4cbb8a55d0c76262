"""The `tombstones` table: what Label Studio has deleted or cancelled lately."""

from collections.abc import Mapping, Sequence
from typing import NamedTuple

import sqlalchemy as sa

from service.clock import DAY, now
from service.store.engine import bulk
from service.store.schema import tombstones

_LIFETIME = DAY
_REPLACE = (
    "ON CONFLICT (model_id, name) "
    "DO UPDATE SET edited_at = excluded.edited_at, created_at = excluded.created_at"
)
_BY_NAMES = sa.select(*tombstones.c["name", "edited_at", "created_at"]).where(
    tombstones.c.model_id == sa.bindparam("model"), bulk.among(tombstones.c.name, "names")
)


class Tombstone(NamedTuple):
    edited_at: int | None  # Of a cancellation, by Label Studio's clock. None for a deletion.
    created_at: int


def by_names(
    connection: sa.Connection, model_id: int, names: Sequence[str]
) -> dict[str, Tombstone]:
    rows = connection.execute(_BY_NAMES, {"model": model_id, "names": bulk.listed(names)})
    return {row.name: Tombstone(row.edited_at, row.created_at) for row in rows}


def save(connection: sa.Connection, model_id: int, times: Mapping[str, int | None]) -> None:
    """`times` gives each name's `edited_at`."""
    columns: dict[str, bulk.Values] = {
        "name": list(times),
        "edited_at": list(times.values()),
        "created_at": [now()] * len(times),
    }
    bulk.insert(connection, tombstones, model_id, columns, _REPLACE)


def any_expired(connection: sa.Connection) -> bool:
    return bool(connection.scalar(sa.select(sa.exists().where(_is_expired()))))


def delete_expired(connection: sa.Connection) -> None:
    connection.execute(tombstones.delete().where(_is_expired()))


def _is_expired() -> sa.ColumnElement[bool]:
    return tombstones.c.created_at < now() - _LIFETIME
