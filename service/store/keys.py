"""The `api_keys` table, and the one query that every request starts with."""

from collections.abc import Sequence
from typing import Any, NamedTuple

import sqlalchemy as sa

from service.clock import now
from service.store.engine.database import Database
from service.store.filters import Row
from service.store.models import StampWithBase
from service.store.schema import api_keys

# The stamps come as one string, and so does the key, because SQLite's driver releases the GIL for
# every column. If no key matches, its string is empty when others exist, and NULL when none does.
_STAMPS = """
SELECT CASE WHEN base IS NULL THEN CAST(stamp AS text) ELSE
    stamp || coalesce(' ' || (SELECT stamp FROM models WHERE name = own.base), '') END
FROM models AS own WHERE name = :model
"""
_KEY_AND_STAMP = f"""
SELECT ({_STAMPS}), coalesce(
    (SELECT id || ' ' || role || ' ' || coalesce(model, '') || ' ' || coalesce(last_used_at, 0)
        || ' ' || coalesce(expires_at, 0)
     FROM api_keys WHERE digest = :digest AND revoked_at IS NULL),
    (SELECT '' FROM api_keys LIMIT 1))
"""


class StoredKey(NamedTuple):
    id: str
    role: str
    model: str | None
    last_used_at: int
    expires_at: int  # 0 for never.


def stamp_of(database: Database, model: str) -> int | None:
    row = database.fetch_one_raw(_STAMPS, {"model": model})
    return None if row is None else _to_stamp(row[0])


def lookup_key_and_stamp(
    database: Database, model: str, digest: str
) -> tuple[int | None, StoredKey | None, bool]:
    """The model's stamp, the unrevoked key with that digest, and whether a key was ever made."""
    stamps, found = database.fetch_one_raw(_KEY_AND_STAMP, {"model": model, "digest": digest})
    stamp = stamps and _to_stamp(stamps)
    if not found:
        return stamp, None, found is not None
    key_id, role, only_model, last_used_at, expires_at = found.split(" ")
    key = StoredKey(key_id, role, only_model or None, int(last_used_at), int(expires_at))
    return stamp, key, True


def insert(connection: sa.Connection, **values: Any) -> Row:
    statement = api_keys.insert().values(created_at=now(), **values).returning(api_keys)
    return connection.execute(statement).one()


def read_all(connection: sa.Connection) -> Sequence[Row]:
    return connection.execute(sa.select(api_keys).order_by(*api_keys.c["created_at", "id"])).all()


def revoke(connection: sa.Connection, key_id: str) -> bool:
    return _revoke(connection, api_keys.c.id == key_id) == 1


def revoke_limited_to(connection: sa.Connection, model: str) -> None:
    _revoke(connection, api_keys.c.model == model)


def record_use(connection: sa.Connection, key_id: str, time: int) -> None:
    connection.execute(api_keys.update().where(api_keys.c.id == key_id).values(last_used_at=time))


def merge(connection: sa.Connection, saved: Sequence[dict[str, Any]]) -> None:
    """Add the keys that are missing. One that is revoked on either side stays revoked."""
    present = {row.id for row in read_all(connection)}
    for key in saved:
        if key["id"] not in present:
            connection.execute(api_keys.insert().values(key))
        elif key["revoked_at"] is not None:
            revoke(connection, key["id"])


def _to_stamp(stamps: str) -> int:
    own, _, base = stamps.partition(" ")
    return StampWithBase(int(own), int(base)) if base else int(own)


def _revoke(connection: sa.Connection, which: sa.ColumnElement[bool]) -> int:
    revoked_at = sa.func.coalesce(api_keys.c.revoked_at, now())
    return connection.execute(api_keys.update().where(which).values(revoked_at=revoked_at)).rowcount
