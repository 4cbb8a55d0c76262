"""Finding documents or review items by what they are, and reading them a page at a time."""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from typing import Any

import sqlalchemy as sa

from service.bayes.text.characters import normalise

Row = sa.Row[*tuple[Any, ...]]

_FIRST_PAGE, _MAX_PAGE_ROWS = 32, 2048
_PAGE_BYTES = 4 << 20


@dataclass(frozen=True)
class Filter:
    """Each part that is given must match."""

    label_id: int | None = None
    source: str | None = None
    since: int | None = None
    until: int | None = None
    contains: str | None = None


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
    names = {
        "position": None,
        **dict.fromkeys(columns),
        **({"text": None} if wanted.contains else {}),
    }
    query = sa.select(*(table.c[name] for name in names)).where(
        *_conditions(table, model_id, wanted)
    )
    # Searched here, because the two databases disagree on case and neither knows our folding.
    needle = normalise(wanted.contains) if wanted.contains else None
    for rows in pages(connection, query, table.c.position, after, descending=newest_first):
        matching = (
            rows if needle is None else [row for row in rows if needle in normalise(row.text)]
        )
        if matching:
            yield matching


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
    long_columns = [name for name in ("text", "terms") if name in query.selected_columns]
    limit = _FIRST_PAGE
    while True:
        beyond = sa.true() if after is None else order < after if descending else order > after
        rows = connection.execute(query.where(beyond).limit(limit)).all()
        if rows:
            yield rows
        if len(rows) < limit:
            return
        after = rows[-1][0]
        size = sum(len(getattr(row, name)) for name in long_columns for row in rows)
        limit = max(1, min(4 * limit, _MAX_PAGE_ROWS, limit * _PAGE_BYTES // (size + 1)))


def _conditions(table: sa.Table, model_id: int, wanted: Filter) -> Iterator[sa.ColumnElement[bool]]:
    yield table.c.model_id == model_id
    if wanted.label_id is not None:
        yield table.c.label_id == wanted.label_id if "label_id" in table.c else sa.false()
    if wanted.source is not None:
        yield table.c.source == wanted.source
    if wanted.since is not None:
        yield table.c.created_at >= wanted.since
    if wanted.until is not None:
        yield table.c.created_at < wanted.until
