"""Dividing a model's rows into pieces that each take little time to write or delete."""

from collections.abc import Iterator
from typing import NamedTuple

import sqlalchemy as sa

from service.config import MIB
from service.store.schema import changes, documents, review_items, revisions, term_counts

# Work is estimated in bytes: a row's long values, plus as many as take the time that the rest of
# the row and its index entries do. A piece takes SQLite one or two tenths of a second.
MAX_BYTES = 16 * MIB
COUNT_BYTES, ROW_BYTES = 200, 2000

_FIRST_PIECE_ROWS = 64
# For each large table, a column that is indexed within a model, and the work of a row.
_TABLES: dict[sa.Column[int], sa.ColumnElement[int]] = {
    documents.c.position: (
        sa.func.length(documents.c.content) + sa.func.length(documents.c.terms) + ROW_BYTES
    ),
    revisions.c.position: sa.func.coalesce(sa.func.length(revisions.c.content), 0) + ROW_BYTES,
    review_items.c.position: sa.func.length(review_items.c.content) + ROW_BYTES,
    changes.c.version: sa.func.length(changes.c.entries) + ROW_BYTES,
    term_counts.c.term: sa.literal(COUNT_BYTES),
}


class Piece(NamedTuple):
    table: sa.Table
    rows: sa.ColumnElement[bool]
    nbytes: int

    def delete(self, connection: sa.Connection) -> None:
        connection.execute(self.table.delete().where(self.rows))


def of_model(connection: sa.Connection, model_id: int) -> list[Piece]:
    return [piece for order in _TABLES for piece in _of_table(connection, model_id, order)]


def _of_table(connection: sa.Connection, model_id: int, order: sa.Column[int]) -> Iterator[Piece]:
    left = of_this_model = order.table.c.model_id == model_id
    limit = _FIRST_PIECE_ROWS
    while True:
        page = sa.select(order, _TABLES[order]).where(left).order_by(order).limit(limit).subquery()
        query = sa.select(sa.func.max(page.c[0]), sa.func.sum(page.c[1]), sa.func.count())
        last, nbytes, rows = connection.execute(query).one()
        if not rows:
            return
        if nbytes <= MAX_BYTES or rows == 1:
            yield Piece(order.table, left & (order <= last), int(nbytes))
            if rows < limit:
                return
            left = of_this_model & (order > last)
        limit = max(1, min(4 * rows, rows * MAX_BYTES // int(nbytes)))
