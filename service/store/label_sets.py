"""The `label_sets` table: the combinations of labels that a multi-label model has met.

In such a model the `label_id` of a document, a revision or a prediction is the id of a set. A set
never changes, so equal ids mean equal labels, just as they do in any other model.
"""

from collections.abc import Iterable, Mapping

import sqlalchemy as sa

from service.store.engine import bulk
from service.store.models import ModelRow
from service.store.schema import documents, label_sets, review_items, revisions

type Members = tuple[int, ...]  # Label ids, in ascending order.

# One more query takes as long as reading this many more rows.
_ROWS_PER_QUERY = 50
_OF_MODEL = label_sets.c.model_id == sa.bindparam("model")
_ALL = sa.select(*label_sets.c["id", "members"]).where(_OF_MODEL)
_BY_ID = _ALL.where(label_sets.c.id == sa.bindparam("wanted"))
_BY_MEMBERS = _ALL.where(label_sets.c.members == sa.bindparam("wanted"))
_LIKE = _ALL.where(label_sets.c.members.like(sa.bindparam("wanted")))
_AMONG = _ALL.where(bulk.among(label_sets.c.id, "wanted"))


class LabelSets:
    """A model's sets, read as they are needed, since there can be as many as it has documents."""

    def __init__(self, connection: sa.Connection, model: ModelRow) -> None:
        self._connection, self._model = connection, model
        self._members: dict[int, Members] = {}
        self._ids: dict[Members, int] = {}
        self._unsaved: dict[int, Members] = {}
        self._queries_left = 1 + model.last_label_set_id // _ROWS_PER_QUERY

    def __getitem__(self, set_id: int) -> Members:
        """Empty for a set that is gone, as that of an old prediction may be."""
        if set_id not in self._members:
            self._look_up(_BY_ID, set_id)
        return self._members.get(set_id, ())

    def find(self, label_ids: Iterable[int]) -> int | None:
        if (members := _as_members(label_ids)) not in self._ids:
            self._look_up(_BY_MEMBERS, _packed(members))
        return self._ids.get(members)

    def get_or_create(self, label_ids: Iterable[int]) -> int:
        """A new set is only in memory until `save`. The caller saves the model."""
        if (set_id := self.find(members := _as_members(label_ids))) is None:
            set_id = self._model.last_label_set_id = self._model.last_label_set_id + 1
            self._ids[members] = set_id
            self._members[set_id] = self._unsaved[set_id] = members
        return set_id

    def save(self) -> None:
        if self._unsaved:
            insert(self._connection, self._model.id, self._unsaved)
            self._unsaved = {}

    def having(self, label_id: int) -> dict[int, Members]:
        return self._read(_LIKE, f"%{_packed([label_id])}%")

    def among(self, set_ids: Iterable[int]) -> dict[int, Members]:
        return self._read(_AMONG, bulk.listed(list(set_ids)))

    def all(self) -> dict[int, Members]:
        return self._read(_ALL, None)

    def _look_up(self, query: sa.Select[int, str], wanted: int | str) -> None:
        """After many single look-ups, it is quicker to read them all."""
        if self._queries_left >= 0:
            self._read(query if self._queries_left else _ALL, wanted)
            self._queries_left -= 1

    def _read(self, query: sa.Select[int, str], wanted: int | str | None) -> dict[int, Members]:
        rows = self._connection.execute(query, {"model": self._model.id, "wanted": wanted})
        found = {id_: tuple(map(int, packed.split())) for id_, packed in rows.all()}
        self._members |= found
        self._ids |= zip(found.values(), found, strict=True)
        return found


type SetsById = LabelSets | Mapping[int, Members]


def of(connection: sa.Connection, model: ModelRow) -> LabelSets | None:
    """None for a model whose documents have one label each."""
    return LabelSets(connection, model) if model.settings.multi_label else None


def insert(connection: sa.Connection, model_id: int, new: Mapping[int, Members]) -> None:
    columns: dict[str, bulk.Values] = {"id": list(new), "members": list(map(_packed, new.values()))}
    bulk.insert(connection, label_sets, model_id, columns)


def delete_unused(connection: sa.Connection, model_id: int) -> None:
    """This reads all of the model's documents."""
    used = sa.union(
        *(
            sa.select(column).where(table.c.model_id == model_id, column.is_not(None))
            for table in (documents, revisions, review_items)
            for column in table.c
            if column.name in ("label_id", "predicted_label_id")
        )
    )
    stored = connection.scalars(_ALL, {"model": model_id})
    unused = set(stored) - set(connection.scalars(used))
    statement = label_sets.delete().where(_OF_MODEL, bulk.among(label_sets.c.id, "ids"))
    connection.execute(statement, {"model": model_id, "ids": bulk.listed(list(unused))})


def _as_members(label_ids: Iterable[int]) -> Members:
    return tuple(sorted(set(label_ids)))


def _packed(members: Iterable[int]) -> str:
    """With a space on both sides of each id, so that LIKE can find one."""
    return " " + "".join(f"{label_id} " for label_id in members)
