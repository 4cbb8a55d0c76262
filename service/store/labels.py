"""The `labels` table, and how a name finds its label."""

import unicodedata
from collections.abc import Iterable
from dataclasses import dataclass
from functools import lru_cache, reduce

import orjson
import sqlalchemy as sa

from service.store.engine import bulk
from service.store.schema import documents, labels, review_items

# As one string, split by control characters that no label holds. Every write and every catching up
# reads this, and SQLite's driver lets go of the GIL for each value that it fetches.
_FIELD, _ROW = "\x1f", "\x1e"
_AS_TEXT: list[sa.ColumnElement[str]] = [
    sa.func.coalesce(sa.cast(column, sa.Text), "", type_=sa.Text) for column in labels.c[1:]
]
_OF_MODEL = sa.select(
    sa.func.aggregate_strings(reduce(lambda left, right: left + _FIELD + right, _AS_TEXT), _ROW)
).where(labels.c.model_id == sa.bindparam("model_id"))
_REPLACE = (
    "ON CONFLICT (model_id, id) DO UPDATE SET name = excluded.name, "
    "former_names = excluded.former_names, documents = excluded.documents, "
    "words = excluded.words, size = excluded.size"
)


@dataclass(slots=True)
class Label:
    id: int
    name: str
    former_names: list[str] | None = None
    documents: int = 0
    words: int = 0
    size: int = 0


@lru_cache(maxsize=1 << 14)
def fold(name: str) -> str:
    """The form in which names are compared."""
    return unicodedata.normalize("NFC", unicodedata.normalize("NFC", name.strip()).casefold())


class Labels:
    """A model's labels, emptied ones too, by id and by any name they have had."""

    def __init__(self, rows: Iterable[Label]) -> None:
        self.by_id: dict[int, Label] = {}
        self._by_name: dict[str, Label] = {}
        for label in rows:
            self.add(label)

    def add(self, label: Label) -> None:
        self.by_id[label.id] = self._by_name[fold(label.name)] = label
        for name in label.former_names or ():
            self._by_name[fold(name)] = label

    def find(self, name: str) -> Label | None:
        return self._by_name.get(fold(name))

    def id_of(self, name: str | None) -> int | None:
        label = self.find(name) if name else None
        return label.id if label else None

    def name_of(self, label_id: int | None) -> str | None:
        label = self.by_id.get(label_id or 0)
        return label.name if label else None

    def in_use(self) -> list[Label]:
        """Those with documents, by name."""
        used = (label for label in self.by_id.values() if label.documents)
        return sorted(used, key=lambda label: label.name)


def read(connection: sa.Connection, model_id: int) -> Labels:
    joined = connection.scalar(_OF_MODEL, {"model_id": model_id})
    rows = (row.split(_FIELD) for row in joined.split(_ROW)) if joined else ()
    return Labels(
        Label(
            int(label_id),
            name,
            orjson.loads(former) if former else None,
            int(count),
            int(words),
            int(size),
        )
        for label_id, name, former, count, words, size in rows
    )


def save(connection: sa.Connection, model_id: int, changed: list[Label]) -> None:
    columns = {
        column.name: [getattr(label, column.name) for label in changed] for column in labels.c[1:]
    }
    columns["former_names"] = [
        orjson.dumps(names).decode() if names else None for names in columns["former_names"]
    ]
    bulk.insert(connection, labels, model_id, columns, _REPLACE)


def absorb(connection: sa.Connection, model_id: int, emptied: Label, heir: Label) -> None:
    """Delete an emptied label. What was predicted as it now counts as predicted as its heir."""
    for table in (documents, review_items):
        predicted = (table.c.model_id == model_id) & (table.c.predicted_label_id == emptied.id)
        not_direct = table.c.arrival.in_(["feedback", "review"])
        connection.execute(
            table.update().where(predicted, not_direct).values(predicted_label_id=heir.id)
        )
    connection.execute(
        labels.delete().where(labels.c.model_id == model_id, labels.c.id == emptied.id)
    )
