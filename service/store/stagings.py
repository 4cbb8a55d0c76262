"""The `stagings` table: leases on hidden models, which no name finds and no list shows."""

import secrets
from collections.abc import Sequence

import sqlalchemy as sa

from service.clock import SECOND, now
from service.errors import UnavailableError
from service.store.engine import bulk
from service.store.schema import models, stagings

LEASE = 300 * SECOND


def create(connection: sa.Connection) -> int:
    """A new lease. It takes over the models of any that have run out."""
    staging_id = secrets.randbits(63)
    connection.execute(stagings.insert().values(id=staging_id, expires_at=now() + LEASE))
    expired = connection.scalars(stagings.delete().where(_is_expired()).returning(stagings.c.id))
    if ids := expired.all():
        abandoned = models.update().where(bulk.among(models.c.staging_id, "ids"))
        connection.execute(abandoned.values(staging_id=staging_id), {"ids": bulk.listed(ids)})
    return staging_id


def renew(connection: sa.Connection, staging_id: int) -> None:
    """Nobody can then take the lease over before this transaction ends."""
    lease = stagings.update().where(stagings.c.id == staging_id)
    if not connection.execute(lease.values(expires_at=now() + LEASE)).rowcount:
        raise UnavailableError("This stalled for too long, so nothing was changed. Try again.")


def model_ids(connection: sa.Connection, staging_id: int) -> Sequence[int]:
    return connection.scalars(sa.select(models.c.id).where(models.c.staging_id == staging_id)).all()


def delete(connection: sa.Connection, staging_id: int) -> None:
    connection.execute(stagings.delete().where(stagings.c.id == staging_id))


def any_expired(connection: sa.Connection) -> bool:
    return bool(connection.scalar(sa.select(sa.exists().where(_is_expired()))))


def _is_expired() -> sa.ColumnElement[bool]:
    return stagings.c.expires_at < now()
