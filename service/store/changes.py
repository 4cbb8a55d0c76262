"""The `changes` feed: what each version added to the counts, for mirrors to catch up from."""

from collections.abc import Mapping, Sequence
from typing import NamedTuple

import sqlalchemy as sa

from service.bayes.compiled import Records
from service.clock import SECOND, now
from service.store import packing
from service.store.models import ModelRow
from service.store.schema import changes

_KEPT_FOR = 3600 * SECOND
_ROW_OVERHEAD_BYTES, _LESSON_BYTES = 100, 32
_TRIMS_PER_BUDGET = 8

_OF_MODEL = changes.c.model_id == sa.bindparam("model_id")
_INSERT = changes.insert()
_SINCE = (
    sa.select(changes.c.follows, changes.c.stamp, changes.c.entries, changes.c.lessons)
    .where(_OF_MODEL, changes.c.version > sa.bindparam("version"))
    .order_by(changes.c.version)
)


class Change(NamedTuple):
    entries: Records
    # By fingerprint, the label id that a text is now taught, or None if it no longer is.
    lessons: dict[int, int | None]


def append(
    connection: sa.Connection,
    model: ModelRow,
    follows: int,
    pieces: Sequence[Records],
    lessons: Mapping[int, int | None],
    budget: int,
) -> None:
    """Record the change from the stamp `follows` to the model's, and trim the feed to `budget`."""
    packed = packing.pack_entries(pieces)
    before = model.bytes_changed
    model.bytes_changed += len(packed) + _LESSON_BYTES * len(lessons) + _ROW_OVERHEAD_BYTES
    step = 1 + budget // _TRIMS_PER_BUDGET
    if model.bytes_changed // step > before // step:
        beyond_budget = changes.c.bytes_before < model.bytes_changed - budget
        connection.execute(changes.delete().where(changes.c.model_id == model.id, beyond_budget))
    connection.execute(
        _INSERT,
        {
            "model_id": model.id,
            "version": model.version,
            "follows": follows,
            "stamp": model.stamp,
            "bytes_before": before,
            "created_at": now(),
            "entries": packed,
            "lessons": list(lessons.items()) or None,
        },
    )


def since(connection: sa.Connection, model: ModelRow, version: int, stamp: int) -> Change | None:
    """The changes from that version and stamp to the model's, or None if some are missing."""
    rows = connection.execute(_SINCE, {"model_id": model.id, "version": version}).all()
    for row in rows:
        if row.follows != stamp:
            return None
        stamp = row.stamp
    if stamp != model.stamp:
        return None
    lessons = dict(pair for row in rows for pair in row.lessons or ())
    return Change(packing.unpack_entries([row.entries for row in rows]), lessons)


def can_follow(connection: sa.Connection, old: ModelRow) -> bool:
    """Whether the feed still has the change that came after this state of a model."""
    first = _SINCE.with_only_columns(changes.c.follows).limit(1)
    follows: int | None = connection.scalar(first, {"model_id": old.id, "version": old.version})
    return follows == old.stamp


def any_expired(connection: sa.Connection) -> bool:
    return bool(connection.scalar(sa.select(sa.exists().where(_is_expired()))))


def delete_expired(connection: sa.Connection) -> None:
    connection.execute(changes.delete().where(_is_expired()))


def _is_expired() -> sa.ColumnElement[bool]:
    return changes.c.created_at < now() - _KEPT_FOR
