"""The `sessions` table: who is signed in to the console."""

from collections.abc import Sequence

import sqlalchemy as sa

from service.clock import now
from service.store.filters import Row
from service.store.schema import api_keys, sessions


def insert(connection: sa.Connection, digest: str, key_id: str | None, expires_at: int) -> None:
    values = {"digest": digest, "key_id": key_id, "expires_at": expires_at}
    connection.execute(sessions.insert().values(values))


def find(connection: sa.Connection, digests: Sequence[str]) -> Row | None:
    """An unexpired session with one of these digests, as its `key_id` and `key_digest`."""
    query = (
        sa.select(sessions.c.key_id, api_keys.c.digest.label("key_digest"))
        .outerjoin_from(sessions, api_keys, api_keys.c.id == sessions.c.key_id)
        .where(sessions.c.digest.in_(digests), ~_is_expired())
    )
    return connection.execute(query).first()


def delete(connection: sa.Connection, digests: Sequence[str]) -> None:
    connection.execute(sessions.delete().where(sessions.c.digest.in_(digests)))


def keep_newest(connection: sa.Connection, key_id: str | None, limit: int) -> None:
    of_key = sa.select(sessions.c.digest).where(sessions.c.key_id == key_id)
    surplus = of_key.order_by(sessions.c.expires_at.desc()).offset(limit)
    connection.execute(sessions.delete().where(sessions.c.digest.in_(surplus)))


def any_expired(connection: sa.Connection) -> bool:
    return bool(connection.scalar(sa.select(sa.exists().where(_is_expired()))))


def delete_expired(connection: sa.Connection) -> None:
    connection.execute(sessions.delete().where(_is_expired()))


def _is_expired() -> sa.ColumnElement[bool]:
    return sessions.c.expires_at <= now()
