"""The `labels` table, and how a name finds its label."""

from collections.abc import Iterable, Mapping, Sequence
from operator import attrgetter

import msgspec
import orjson
import sqlalchemy as sa
from more_itertools import chunked

from service.bayes.counts.counts import ALL_LABELS
from service.decision.rules import DecisionRule
from service.errors import NotFoundError
from service.model_settings import ModelSettings
from service.store.engine import bulk
from service.store.models import ModelRow
from service.store.schema import documents, labels, review_items, revisions

# Every write reads all of the labels. As one JSON value that is several times as fast as by rows.
_TOTALS = "documents, words, size, tuned_documents"
_AS_JSON = {
    "sqlite": (
        f"json_group_array(json_array(id, name, json(former_names), {_TOTALS}, json(merged_names)))"
    ),
    "postgresql": f"json_agg(json_build_array(id, name, former_names, {_TOTALS}, merged_names))",
}
_OF_MODEL = {
    dialect: sa.text(f"SELECT CAST({rows} AS text) FROM labels WHERE model_id = :model_id")
    for dialect, rows in _AS_JSON.items()
}
_IDS_PER_UPDATE = 1000
_REPLACE = "ON CONFLICT (model_id, id) DO UPDATE SET " + ", ".join(
    f"{column.name} = excluded.{column.name}" for column in labels.c[2:]
)


class LabelRow(msgspec.Struct, array_like=True, gc=False):
    id: int
    name: str
    former_names: list[str] | None = None
    documents: int = 0
    words: int = 0
    size: int = 0
    tuned_documents: int = 0
    merged_names: list[str] | None = None  # Those of `former_names` that came by a merge.


class LabelIndex:
    """A model's labels, emptied ones too, by id and by any name they have had."""

    def __init__(self, rows: Sequence[LabelRow], rule: DecisionRule) -> None:
        self._key = rule.label_key
        self.by_id = {label.id: label for label in rows}
        # The totals of a multi-label model's documents. It is no label, and empty in other models.
        self.overall = self.by_id.pop(ALL_LABELS, LabelRow(ALL_LABELS, ""))
        self._by_name = {label.name: label for label in self.by_id.values() if label.documents}
        self._by_key: dict[str, LabelRow] | None = None

    @property
    def documents(self) -> int:
        return self.overall.documents or sum(label.documents for label in self.by_id.values())

    @property
    def counted(self) -> dict[int, LabelRow]:
        """By id, all that counts can be kept under."""
        return {ALL_LABELS: self.overall, **self.by_id}

    @property
    def size(self) -> int:
        """At least the number of its counts."""
        return sum(label.size for label in self.counted.values())

    def add(self, label: LabelRow) -> None:
        self.by_id[label.id] = self._keyed()[self._key(label.name)] = label

    def add_new(self, model: ModelRow, name: str) -> LabelRow:
        """With the model's next id. The caller saves both."""
        model.last_label_id += 1
        self.add(label := LabelRow(model.last_label_id, name))
        return label

    def find(self, name: str) -> LabelRow | None:
        label = self._by_name.get(name)
        return label if label and label.name == name else self._keyed().get(self._key(name))

    def require(self, name: str, or_among: Sequence[LabelRow] = ()) -> LabelRow:
        """One that has documents, or is among those given."""
        label = self.find(name)
        if label is None or not (label.documents or label in or_among):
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

    def keys_allowed_by(self, names: Sequence[str]) -> set[str]:
        """The keys of these names, and of the present names of the labels that they reach."""
        renamed = (label.name for name in names if (label := self.find(name)))
        return set(map(self._key, (*names, *renamed)))

    def in_use(self) -> list[LabelRow]:
        """Those with documents, sorted by name."""
        return sorted(
            (each for each in self.by_id.values() if each.documents), key=attrgetter("name")
        )

    def answerable(self, allowed: Sequence[str] | None) -> list[LabelRow]:
        """Those in use that are allowed. The others are retired, and only keep their documents."""
        if allowed is None:
            return self.in_use()
        keys = self.keys_allowed_by(allowed)
        return [label for label in self.in_use() if self._key(label.name) in keys]

    def unseen(self, settings: ModelSettings) -> list[LabelRow]:
        """The allowed labels that have no documents, if an encoder answers them by their names."""
        names = settings.allowed_labels if settings.answers_by_names else None
        found = {each.id: each for each in filter(None, map(self.find, names or ()))}
        return sorted((x for x in found.values() if not x.documents), key=attrgetter("name"))

    def _keyed(self) -> dict[str, LabelRow]:
        """Built on demand, since most names are given exactly as the model spells them."""
        if self._by_key is None:
            # Labels from before the rule changed may share a key. The one with documents then wins.
            every = sorted(self.by_id.values(), key=attrgetter("documents"))
            former = {self._key(name): each for each in every for name in each.former_names or ()}
            self._by_key = former | {self._key(each.name): each for each in every}
        return self._by_key


def read(connection: sa.Connection, model: ModelRow) -> LabelIndex:
    rows = connection.scalar(_OF_MODEL[connection.dialect.name], {"model_id": model.id})
    return LabelIndex(msgspec.json.decode(rows or "[]", type=list[LabelRow]), model.settings.rule)


def save(connection: sa.Connection, model_id: int, changed: Sequence[LabelRow]) -> None:
    columns = {
        column.name: [getattr(label, column.name) for label in changed] for column in labels.c[1:]
    }
    for name in ("former_names", "merged_names"):
        columns[name] = [orjson.dumps(names).decode() if names else None for names in columns[name]]
    bulk.insert(connection, labels, model_id, columns, _REPLACE)


def delete(connection: sa.Connection, model_id: int, old: Iterable[LabelRow]) -> None:
    statement = labels.delete().where(labels.c.model_id == model_id, bulk.among(labels.c.id, "ids"))
    connection.execute(statement, {"ids": bulk.listed([label.id for label in old])})


def replace_ids(connection: sa.Connection, model_id: int, new_ids: Mapping[int, int]) -> None:
    """In histories and predictions. The documents' own labels have counts, and are not touched."""
    predictions = (table.c.predicted_label_id for table in (documents, review_items, revisions))
    for column in (revisions.c.label_id, *predictions):
        of_model = column.table.c.model_id == model_id
        used = sa.select(column).where(of_model, bulk.among(column, "ids")).distinct()
        found = connection.scalars(used, {"ids": bulk.listed(list(new_ids))}).all()
        for some in ({old: new_ids[old] for old in ids} for ids in chunked(found, _IDS_PER_UPDATE)):
            rows = of_model & column.in_(list(some))
            values = {column: sa.case(some, value=column)}
            connection.execute(sa.update(column.table).where(rows).values(values))
