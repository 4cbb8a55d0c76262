"""Giving a file back with columns added."""

from collections.abc import Callable, Iterable, Iterator, Sequence
from itertools import chain, count

from service.formats.names import plain_name
from service.formats.parser import RowParser
from service.formats.records import Cell, Record
from service.formats.table import Extended, Row, Table

# From a batch of texts to the added cells of each.
Fill = Callable[[list[str]], Iterable[Sequence[Cell]]]

BATCH_ROWS = 1000
BATCH_LENGTH = 4 * 2**20


def unused_names(wanted: Sequence[str], existing: Sequence[str]) -> list[str]:
    """`label`, or else `predicted_label`, `predicted_label_2` and so on."""
    taken = {plain_name(part) for name in existing for part in (name, name.partition(".")[0])}
    return [
        next(name for name in _alternatives(first) if plain_name(name) not in taken)
        for first in wanted
    ]


def extended_rows(
    table: Table, parser: RowParser, added: Sequence[str], fill: Fill
) -> Iterator[Extended]:
    for batch in _batches(table.rows()):
        parsed = [
            parser.parse(row) if row.number >= table.header.first_data_row else None
            for row in batch
        ]
        texts = [item.text for item in parsed if isinstance(item, Record)]
        filled = iter(fill(texts) if texts else ())
        for row, item in zip(batch, parsed, strict=True):
            if isinstance(item, Record):
                yield row, next(filled)
            elif item:
                yield row, [None] * len(added)
            else:
                yield row, added if row.number == table.header.row else ()


def _alternatives(name: str) -> Iterator[str]:
    return chain([name, f"predicted_{name}"], (f"predicted_{name}_{n}" for n in count(2)))


def _batches(rows: Iterable[Row]) -> Iterator[list[Row]]:
    batch: list[Row] = []
    length = 0
    for row in rows:
        batch.append(row)
        length += sum(map(len, row.cells))
        if len(batch) == BATCH_ROWS or length >= BATCH_LENGTH:
            yield batch
            batch, length = [], 0
    yield batch
