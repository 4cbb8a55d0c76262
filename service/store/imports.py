"""The `imports` table: the files that a model has learned lately, and who sent each."""

from collections.abc import Sequence
from dataclasses import asdict, dataclass
from typing import Literal

import sqlalchemy as sa

from service.store.schema import imports

MAX_KEPT = 1000
# It stays `unfinished` or `undoing` if its learning or its undo is stopped part-way.
Status = Literal["unfinished", "finished", "undoing", "undone"]


@dataclass(slots=True)
class ImportRow:
    id: int  # The time when it began.
    file: str
    source: str
    key_id: str | None
    status: Status = "unfinished"
    created: int = 0
    updated: int = 0
    unchanged: int = 0


_WHOLE = sa.select(*imports.c[ImportRow.__match_args__])


def get(connection: sa.Connection, model_id: int, import_id: int) -> ImportRow | None:
    query = _WHOLE.where(imports.c.model_id == model_id, imports.c.id == import_id)
    row = connection.execute(query).first()
    return None if row is None else ImportRow(*row)


def newest(connection: sa.Connection, model_id: int) -> list[ImportRow]:
    query = _WHOLE.where(imports.c.model_id == model_id).order_by(imports.c.id.desc())
    return [ImportRow(*row) for row in connection.execute(query)]


def insert(connection: sa.Connection, model_id: int, row: ImportRow) -> None:
    connection.execute(imports.insert().values(model_id=model_id, **asdict(row)))
    of_model = imports.c.model_id == model_id
    surplus = sa.select(imports.c.id).where(of_model).order_by(imports.c.id.desc()).offset(MAX_KEPT)
    connection.execute(imports.delete().where(of_model, imports.c.id.in_(surplus)))


def save(connection: sa.Connection, model_id: int, row: ImportRow) -> None:
    this = imports.update().where(imports.c.model_id == model_id, imports.c.id == row.id)
    connection.execute(this.values(**asdict(row)))


def set_status(
    connection: sa.Connection, model_id: int, ids: Sequence[int], status: Status
) -> None:
    these = imports.update().where(imports.c.model_id == model_id, imports.c.id.in_(ids))
    connection.execute(these.values(status=status))


def delete_of_source(
    connection: sa.Connection, model_id: int, source: str, until: int | None
) -> None:
    statement = imports.delete().where(imports.c.model_id == model_id, imports.c.source == source)
    connection.execute(statement if until is None else statement.where(imports.c.id < until))


def any_older(connection: sa.Connection, time: int) -> bool:
    return bool(connection.scalar(sa.select(sa.exists().where(imports.c.id < time))))


def delete_older(connection: sa.Connection, time: int) -> None:
    connection.execute(imports.delete().where(imports.c.id < time))
