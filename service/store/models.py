"""The `models` table. Locking a model's row is what orders the writes to it."""

import secrets
from collections.abc import Sequence
from dataclasses import dataclass, field
from typing import Any, Self

import msgspec
import sqlalchemy as sa

from service.bayes.text.terms import RULES_VERSION
from service.clock import now
from service.decision.rules import ONE_LABEL
from service.errors import NotFoundError, UnavailableError
from service.model_settings import ModelSettings
from service.store import schema
from service.store.engine import bulk
from service.store.engine.database import Database
from service.store.schema import models

DEFAULT = "default"
# A pattern is a model's name, or a prefix of names and then this.
WILDCARD = "*"

_COLUMNS = [column for column in models.c if column.name != "base"]
_VISIBLE = sa.select(*_COLUMNS).where(models.c.staging_id.is_(None))
_BY_NAME = _VISIBLE.where(models.c.name == sa.bindparam("name"))
_LOCKED_BY_NAME = _BY_NAME.with_for_update(key_share=True)
_WITH_BACKLOG = _VISIBLE.with_only_columns(models.c.name).where(models.c.backlog_after.is_not(None))
_UPDATE = models.update().where(models.c.id == sa.bindparam("model_id"))
_CHANGING = [column.name for column in _COLUMNS if column.name not in ("id", "name")]
_CREATE = sa.text(
    "INSERT INTO models (name, settings, term_rules, stamp, uid) "
    "VALUES (:name, :settings, :term_rules, :stamp, :uid) ON CONFLICT (name) DO NOTHING"
).bindparams(sa.bindparam("settings", type_=models.c.settings.type))


@dataclass(slots=True)
class ModelRow:
    id: int
    name: str
    settings: ModelSettings
    term_rules: int = RULES_VERSION
    version: int = 0
    stamp: int = 0
    last_label_id: int = 0
    last_position: int = 0
    backlog_after: int | None = None
    review_items: int = 0
    bytes_changed: int = 0
    edits: int = 0
    tune_at: int = 0
    tuned_version: int = 0
    lease_ends_at: int = 0
    vocabulary: int = 0
    uid: int = field(default_factory=lambda: secrets.randbits(63))
    staging_id: int | None = None
    recounted_to: int | None = None
    encoder_tag: int | None = None
    encode_after: int | None = None
    last_label_set_id: int = 0

    @property
    def is_due_for_tuning(self) -> bool:
        return self.edits >= self.tune_at


class StampWithBase(int):
    """The stamp of a model that has a base. It carries the base's, read at the same moment."""

    base: int

    def __new__(cls, own: int, base: int) -> Self:
        stamp = super().__new__(cls, own)
        stamp.base = base
        return stamp


def base_stamp(stamp: int | None) -> int | None:
    return stamp.base if isinstance(stamp, StampWithBase) else None


def new_stamp() -> int:
    return secrets.randbits(63)


def not_found(name: str) -> NotFoundError:
    return NotFoundError(
        f"There is no model {name!r}.",
        "model_not_found",
        advice="Create one with PUT /models/NAME, or bayesd learn --create.",
    )


def get(connection: sa.Connection, name: str, *, lock: bool = False) -> ModelRow:
    row = connection.execute(_LOCKED_BY_NAME if lock else _BY_NAME, {"name": name}).first()
    if row is None and lock and exists(connection, name):
        # PostgreSQL finds no row if the one whose lock it waited for was replaced meanwhile.
        return get(connection, name, lock=True)
    if row is None:
        raise not_found(name)
    return ModelRow(*row)


def settings_of(database: Database, name: str) -> ModelSettings:
    """In one query, outside any transaction. A model that does not exist has the defaults."""
    query = "SELECT CAST(settings AS text) FROM models WHERE name = :name"
    row = database.fetch_one_raw(query, {"name": name})
    return msgspec.json.decode(row[0] if row else "{}", type=ModelSettings)


def named(connection: sa.Connection, names: Sequence[str], *, lock: bool = False) -> list[ModelRow]:
    """Those of these models that exist. They are locked in one order, which rules out deadlocks."""
    query = _VISIBLE.where(bulk.among(models.c.name, "names")).order_by(models.c.id)
    query = query.with_for_update() if lock else query
    return [ModelRow(*row) for row in connection.execute(query, {"names": bulk.listed(names)})]


def holding_texts(connection: sa.Connection, some: Sequence[ModelRow]) -> Sequence[str]:
    has_documents = sa.exists().where(schema.documents.c.model_id == models.c.id)
    query = sa.select(models.c.name).where(
        bulk.among(models.c.id, "ids"), has_documents | (models.c.review_items > 0)
    )
    return connection.scalars(query.order_by(models.c.name), _ids(some)).all()


def exists(connection: sa.Connection, name: str) -> bool:
    return connection.execute(_BY_NAME, {"name": name}).first() is not None


def matches(pattern: str, name: str) -> bool:
    return name.startswith(pattern[:-1]) if pattern.endswith(WILDCARD) else name == pattern


def page(
    connection: sa.Connection,
    after: str = "",
    limit: int | None = None,
    only: str | None = None,
    prefix: str = "",
    base: str | None = None,
) -> list[ModelRow]:
    """`only` is a pattern."""
    query = _in_order(connection, after, only).where(_starts_with(prefix)).limit(limit)
    query = query if base is None else query.where(models.c.base == base)
    return [ModelRow(*row) for row in connection.execute(query)]


def names(
    connection: sa.Connection, only: str | None = None, *, possible_bases: bool = False
) -> list[str]:
    query = _in_order(connection, "", only).with_only_columns(models.c.name)
    if possible_bases:
        rows = connection.execute(
            query.where(models.c.base.is_(None)).add_columns(models.c.settings)
        )
        return [row.name for row in rows if row.settings.rule is ONE_LABEL]
    return list(connection.scalars(query))


def count_by_base(connection: sa.Connection, bases: Sequence[str]) -> dict[str, int]:
    """How many models are on each of these. Those that have none are left out."""
    query = _VISIBLE.with_only_columns(models.c.base, sa.func.count()).group_by(models.c.base)
    query = query.where(bulk.among(models.c.base, "bases"))
    return {row[0]: row[1] for row in connection.execute(query, {"bases": bulk.listed(bases)})}


def changed_since(connection: sa.Connection, old: Sequence[ModelRow]) -> list[ModelRow]:
    """Those of these models that have changed or been deleted since they were read."""
    query = sa.select(models.c.stamp).where(bulk.among(models.c.id, "ids"))
    stamps = set(connection.scalars(query, _ids(old)))
    return [model for model in old if model.stamp not in stamps]


def with_other_term_rules(connection: sa.Connection) -> list[ModelRow]:
    query = _VISIBLE.where(models.c.term_rules != RULES_VERSION).order_by(models.c.id)
    return [ModelRow(*row) for row in connection.execute(query)]


def with_retention(connection: sa.Connection) -> list[ModelRow]:
    days = sa.type_coerce(models.c.settings, sa.JSON)["retention_days"].as_integer()
    return [ModelRow(*row) for row in connection.execute(_VISIBLE.where(days.is_not(None)))]


def with_backlog(connection: sa.Connection) -> Sequence[str]:
    return connection.scalars(_WITH_BACKLOG).all()


def due_for_encoding(connection: sa.Connection) -> Sequence[str]:
    """The names of the models that have documents to encode, and that nobody holds a lease on."""
    is_due = models.c.encode_after.is_not(None) & (models.c.lease_ends_at < now())
    return connection.scalars(_VISIBLE.with_only_columns(models.c.name).where(is_due)).all()


def due_for_tuning(connection: sa.Connection) -> Sequence[sa.Row[str, int]]:
    """The names and `edits` of the models that need tuning and that nobody is tuning."""
    is_due = (models.c.edits >= models.c.tune_at) & (models.c.lease_ends_at < now())
    query = _VISIBLE.with_only_columns(models.c.name, models.c.edits).where(is_due)
    return connection.execute(query.order_by(models.c.lease_ends_at).limit(1000)).all()


def create(connection: sa.Connection, name: str) -> bool:
    """Returns False if it exists already."""
    if exists(connection, name):
        return False  # A conflicting INSERT would use up a number of PostgreSQL's sequence.
    model = ModelRow(0, name, ModelSettings(), stamp=new_stamp())
    return connection.execute(_CREATE, {"name": name, **_values(model)}).rowcount == 1


def save(connection: sa.Connection, model: ModelRow, before: ModelRow) -> None:
    """Only what differs, since SQLite rewrites the index of any column that is set."""
    old = _values(before)
    if changed := {name: value for name, value in _values(model).items() if value != old[name]}:
        connection.execute(_UPDATE, {"model_id": model.id, **changed})


def insert_hidden(connection: sa.Connection, model: ModelRow, staging_id: int) -> None:
    """Gives the row its id. It takes its own name only when it is shown."""
    values = {**_values(model), "name": f".{secrets.token_hex(16)}", "staging_id": staging_id}
    model.id = connection.execute(models.insert().returning(models.c.id), values).scalar_one()


def hide(connection: sa.Connection, some: Sequence[ModelRow], staging_id: int) -> None:
    """Frees their names, by giving them ones that no visible model can have."""
    statement = models.update().where(bulk.among(models.c.id, "ids"))
    name = "." + sa.cast(models.c.id, sa.Text)
    connection.execute(statement.values(name=name, staging_id=staging_id), _ids(some))


def show(connection: sa.Connection, some: Sequence[ModelRow]) -> None:
    """Save hidden models, and give them their names."""
    rows = [{"model_id": model.id, "name": model.name, **_values(model)} for model in some]
    try:
        connection.execute(_UPDATE, rows)
    except sa.exc.IntegrityError as error:
        reason = "A model of that name was made just then, so nothing was changed. Try again."
        raise UnavailableError(reason) from error


def delete(connection: sa.Connection, model_id: int) -> None:
    for table in schema.metadata.sorted_tables:
        if "model_id" in table.c:
            connection.execute(table.delete().where(table.c.model_id == model_id))
    connection.execute(models.delete().where(models.c.id == model_id))


def _in_order(
    connection: sa.Connection, after: str, only: str | None
) -> sa.Select[*tuple[Any, ...]]:
    # By code point, whatever the database's locale.
    name = models.c.name.collate("BINARY" if connection.dialect.name == "sqlite" else "C")
    query = _VISIBLE.where(name > after).order_by(name)
    if only is None:
        return query
    is_prefix = only.endswith(WILDCARD)
    return query.where(_starts_with(only[:-1]) if is_prefix else models.c.name == only)


def _starts_with(prefix: str) -> sa.ColumnElement[bool]:
    """Escaped, because `_` is a wildcard in LIKE."""
    return models.c.name.startswith(prefix, autoescape=True)


def _ids(some: Sequence[ModelRow]) -> dict[str, str]:
    return {"ids": bulk.listed([model.id for model in some])}


def _values(model: ModelRow) -> dict[str, object]:
    return {"base": model.settings.base, **{name: getattr(model, name) for name in _CHANGING}}
