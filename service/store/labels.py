"""The `labels` table, and how a name finds its label."""

from collections.abc import Iterable, Sequence
from dataclasses import dataclass
from functools import reduce
from operator import attrgetter

import orjson
import sqlalchemy as sa

from service.decision.rules import DecisionRule
from service.errors import NotFoundError
from service.store.engine import bulk
from service.store.models import ModelRow
from service.store.schema import documents, labels, review_items

# Every write reads all of the labels, and SQLite's driver releases the GIL for each value that it
# fetches. So they come as one string, separated by control characters that no label can contain.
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
class LabelRow:
    id: int
    name: str
    former_names: list[str] | None = None
    documents: int = 0
    words: int = 0
    size: int = 0


class LabelIndex:
    """A model's labels, emptied ones too, by id and by any name they have had."""

    def __init__(self, rows: Iterable[LabelRow], rule: DecisionRule) -> None:
        self._key = rule.label_key
        # Labels from before the rule changed may share a key. The one with documents then wins.
        self.by_id = {label.id: label for label in sorted(rows, key=attrgetter("documents"))}
        every = self.by_id.values()
        former = {self._key(name): label for label in every for name in label.former_names or ()}
        self._by_key = former | {self._key(label.name): label for label in every}

    @property
    def documents(self) -> int:
        return sum(label.documents for label in self.by_id.values())

    def add(self, label: LabelRow) -> None:
        self.by_id[label.id] = self._by_key[self._key(label.name)] = label

    def find(self, name: str) -> LabelRow | None:
        return self._by_key.get(self._key(name))

    def require(self, name: str) -> LabelRow:
        label = self.find(name)
        if label is None or not label.documents:
            reason, advice = f"The model has no label {name!r}.", "GET /labels lists those it has."
            raise NotFoundError(reason, "label_not_found", advice=advice)
        return label

    def is_current_name(self, label: LabelRow, name: str) -> bool:
        return self._key(label.name) == self._key(name)

    def id_of(self, name: str | None) -> int | None:
        label = self.find(name) if name else None
        return label.id if label else None

    def name_of(self, label_id: int | None) -> str | None:
        label = self.by_id.get(label_id or 0)
        return label.name if label else None

    def in_use(self) -> list[LabelRow]:
        """Those with documents, sorted by name."""
        return sorted(
            (each for each in self.by_id.values() if each.documents), key=attrgetter("name")
        )


def read(connection: sa.Connection, model: ModelRow) -> LabelIndex:
    joined = connection.scalar(_OF_MODEL, {"model_id": model.id})
    rows = (row.split(_FIELD) for row in joined.split(_ROW)) if joined else ()
    found = (
        LabelRow(int(id_), name, orjson.loads(former) if former else None, *map(int, totals))
        for id_, name, former, *totals in rows
    )
    return LabelIndex(found, model.settings.rule)


def save(connection: sa.Connection, model_id: int, changed: Sequence[LabelRow]) -> None:
    columns = {
        column.name: [getattr(label, column.name) for label in changed] for column in labels.c[1:]
    }
    columns["former_names"] = [
        orjson.dumps(names).decode() if names else None for names in columns["former_names"]
    ]
    bulk.insert(connection, labels, model_id, columns, _REPLACE)


def delete(connection: sa.Connection, model_id: int, old: Iterable[LabelRow]) -> None:
    statement = labels.delete().where(labels.c.model_id == model_id, bulk.among(labels.c.id, "ids"))
    connection.execute(statement, {"ids": bulk.listed([label.id for label in old])})


def move_predictions(connection: sa.Connection, model_id: int, old_id: int, new_id: int) -> None:
    for table in (documents, review_items):
        predicted = (table.c.model_id == model_id) & (table.c.predicted_label_id == old_id)
        # Only these rows have a prediction, and an index finds them.
        not_direct = table.c.arrival.in_(["feedback", "review"])
        connection.execute(
            table.update().where(predicted, not_direct).values(predicted_label_id=new_id)
        )
