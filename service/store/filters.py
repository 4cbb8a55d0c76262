"""Filtering documents or review items, and reading them a page at a time."""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from typing import Any

import sqlalchemy as sa

from service.bayes.text.characters import normalise

type Row = sa.Row[*tuple[Any, ...]]

_FIRST_PAGE_ROWS, _MAX_PAGE_ROWS = 32, 2048
_PAGE_BYTES = 4 << 20


@dataclass(frozen=True)
class Filter:
    """Each part that is given must match."""

    label_ids: frozenset[int] | None = None  # Any of them.
    source: str | None = None
    since: int | None = None
    until: int | None = None
    contains: str | None = None

    def has_label_and_time(self, row: Any) -> bool:
        """Whether a document that has been read already matches those parts."""
        return (
            (self.label_ids is None or row.label_id in self.label_ids)
            and (self.since is None or row.created_at >= self.since)
            and (self.until is None or row.created_at < self.until)
        )


@dataclass(frozen=True)
class Writes:
    """Some of the writes to a model. Each part that is given must match."""

    source: str | None = None
    import_id: int | None = None
    since: int | None = None
    until: int | None = None

    def include(self, revision: Any) -> bool:
        return (
            self.source in (None, revision.source)
            and self.import_id in (None, revision.import_id)
            and (self.since is None or revision.written_at >= self.since)
            and (self.until is None or revision.written_at < self.until)
        )


EVERYTHING = Filter()


def scan(
    connection: sa.Connection,
    table: sa.Table,
    model_id: int,
    columns: Sequence[str],
    wanted: Filter = EVERYTHING,
    *,
    after: int | None = None,
    newest_first: bool = False,
) -> Iterator[Sequence[Row]]:
    """The matching rows beyond position `after`, in pages. The caller may write between pages."""
    names = dict.fromkeys(["position", *columns, *(["content"] if wanted.contains else [])])
    query = sa.select(*table.c[*names]).where(*_conditions(table, model_id, wanted))
    # Searched in Python, because neither database normalises text as we do.
    needle = normalise(wanted.contains or "")
    for rows in pages(connection, query, table.c.position, after, descending=newest_first):
        matching = [row for row in rows if row.content.contains(needle)] if needle else rows
        if matching:
            yield matching


def count(
    connection: sa.Connection, table: sa.Table, model_id: int, wanted: Filter, enough: int | None
) -> int:
    """How many rows match. A search of their texts stops once it has found more than `enough`."""
    if not wanted.contains:
        query = sa.select(sa.func.count()).where(*_conditions(table, model_id, wanted))
        return connection.execute(query).scalar_one()
    found = 0
    for rows in scan(connection, table, model_id, [], wanted):
        found += len(rows)
        if enough is not None and found > enough:
            break
    return found


def pages(
    connection: sa.Connection,
    query: sa.Select[*tuple[Any, ...]],
    order: sa.Column[int],
    after: int | None = None,
    *,
    descending: bool = False,
) -> Iterator[Sequence[Row]]:
    """A query's rows in the order of its first column, in pages of a few megabytes."""
    query = query.order_by(order.desc() if descending else order)
    selected = query.selected_columns
    limit = _FIRST_PAGE_ROWS
    while True:
        beyond = sa.true() if after is None else order < after if descending else order > after
        rows = connection.execute(query.where(beyond).limit(limit)).all()
        if rows:
            yield rows
        if len(rows) < limit:
            return
        after = rows[-1][0]
        size = sum(row.content.size for row in rows) if "content" in selected else 0
        size += sum(len(row.terms) for row in rows) if "terms" in selected else 0
        limit = max(1, min(4 * limit, _MAX_PAGE_ROWS, limit * _PAGE_BYTES // (size + 1)))


def _conditions(table: sa.Table, model_id: int, wanted: Filter) -> Iterator[sa.ColumnElement[bool]]:
    yield table.c.model_id == model_id
    if wanted.label_ids is not None:
        # Written into the statement, since there may be more than it can have parameters.
        ids: sa.BindParameter[Any] = sa.bindparam(
            "label_ids", sorted(wanted.label_ids), expanding=True, literal_execute=True
        )
        yield table.c.label_id.in_(ids) if "label_id" in table.c else sa.false()
    if wanted.source is not None:
        yield table.c.source == wanted.source
    if wanted.since is not None:
        yield table.c.created_at >= wanted.since
    if wanted.until is not None:
        yield table.c.created_at < wanted.until
