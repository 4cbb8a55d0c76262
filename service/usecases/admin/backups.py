"""Backing up and restoring. A backup holds texts, not counts: restoring counts them again."""

from collections.abc import Iterator
from itertools import groupby
from pathlib import Path
from typing import IO, Any

import msgspec
import sqlalchemy as sa

from service import store
from service.bayes.methods.tuned import Fit
from service.bayes.text import Content
from service.errors import ConflictError, NotFoundError
from service.formats import backup
from service.formats.backup import Entry
from service.model_settings import ModelSettings
from service.store import schema
from service.store.documents import DocumentRow
from service.store.labels import LabelRow
from service.store.review_items import ReviewItemRow
from service.usecases.core import Edit, Json, Service
from service.usecases.train.learning import Draft, tokenise

_COUNTERS = ("last_label_id", "last_position", "edits", "tune_at")
_ITEM_COLUMNS = ("id", "source", "created_at", "arrival", "predicted_label_id")
# What is saved of each row, beside its text.
_COLUMNS = {
    schema.documents: ("position", "label_id", *_ITEM_COLUMNS),
    schema.review_items: _ITEM_COLUMNS,
}


class BackupSummary(msgspec.Struct):
    models: int = 0
    documents: int = 0
    review_items: int = 0
    keys: int = 0

    def count(self, entry: Entry) -> Entry:
        kind, value = entry
        field, more = ("models", 1) if kind == "model" else (kind, len(value))
        setattr(self, field, getattr(self, field) + more)
        return entry


def back_up(service: Service, output: IO[bytes], only: str | None = None) -> BackupSummary:
    """Everything as of one moment, or one model without the keys. Writers are not held up."""
    summary = BackupSummary()
    with service.database.snapshot() as connection:
        backup.write(output, map(summary.count, _entries(connection, only)))
    return summary


def restore(
    service: Service, path: Path, only: str | None = None, *, replace: bool = False
) -> BackupSummary:
    """Put back the backup's models and keys, all or nothing. Other models are left as they are."""
    # A first pass finds any damage before the database is locked.
    summary = BackupSummary()
    entries = (summary.count(entry) for _, entry in _read(path, only))
    names = [value["name"] for kind, value in entries if kind == "model"]
    if only and not names:
        raise NotFoundError(f"{path} holds no model {only!r}.", "model_not_found")

    with service.database.transaction() as connection:
        edits = {name: _lock(service, connection, name, replace) for name in names}
        for name, group in groupby(_read(path, only), lambda pair: pair[0]):
            entries = (entry for _, entry in group)
            if name is None:
                store.keys.merge(connection, [key for _, keys in entries for key in keys])
            else:
                _restore_model(edits.pop(name), entries)
    return summary


def _entries(connection: sa.Connection, only: str | None) -> Iterator[Entry]:
    if only is None:
        rows = store.keys.read_all(connection)
        yield "keys", [dict(zip(map(str, row._fields), row, strict=True)) for row in rows]
    for model in [store.models.get(connection, only)] if only else store.models.page(connection):
        labels = store.labels.read(connection, model).by_id.values()
        saved = {
            **{name: getattr(model, name) for name in ("name", "settings", "version", *_COUNTERS)},
            "labels": sorted([label.id, label.name, label.former_names] for label in labels),
            "fit": store.tunings.fit(connection, model.id),
            "evaluation": store.tunings.evaluation(connection, model.id),
        }
        yield "model", msgspec.to_builtins(saved)
        for table, columns in _COLUMNS.items():
            for rows in store.filters.scan(connection, table, model.id, [*columns, "content"]):
                yield table.name, [_to_json(row, columns) for row in rows]


def _to_json(row: store.filters.Row, columns: tuple[str, ...]) -> Json:
    return {**{name: getattr(row, name) for name in columns}, "text": row.content.text}


def _read(path: Path, only: str | None) -> Iterator[tuple[str | None, Entry]]:
    """Each entry with the name of the model that it belongs to, which is None for the keys."""
    name = None
    for kind, value in backup.read(path):
        name = value["name"] if kind == "model" else name
        if only in (None, name):
            yield name, (kind, value)


def _lock(service: Service, connection: sa.Connection, name: str, replace: bool) -> Edit:
    store.models.create(connection, name)
    edit = Edit(service, connection, store.models.get(connection, name, lock=True))
    if not replace and (edit.model.review_items or edit.labels.documents):
        reason = f"The model {name!r} already holds texts, so nothing was restored."
        raise ConflictError(reason, "model_exists", advice="To overwrite it, pass --replace.")
    return edit


def _restore_model(edit: Edit, entries: Iterator[Entry]) -> None:
    (_, saved), model = next(entries), edit.model
    model.settings = msgspec.convert(saved["settings"], ModelSettings)
    edit.empty()
    edit.save_labels([LabelRow(*label) for label in saved["labels"]])
    if saved["evaluation"] is not None:
        edit.save_tuning(msgspec.convert(saved["fit"], Fit | None), saved["evaluation"])
    model.last_position = saved["last_position"]
    for kind, rows in entries:
        for row in rows:
            row["content"] = Content(row.pop("text"))
        if kind == "documents":
            _restore_documents(edit, rows)
        else:
            store.review_items.insert(edit.connection, model, [ReviewItemRow(**r) for r in rows])
    model.last_label_id = saved["last_label_id"]
    model.edits, model.tune_at = saved["edits"], saved["tune_at"]
    # The model gets the saved version, unless that would take its own version down.
    edit.version_step = max(saved["version"] - model.version, 1)
    edit.finish()


def _restore_documents(edit: Edit, saved: list[dict[str, Any]]) -> None:
    drafts = [Draft(document["content"], "") for document in saved]
    spellings = tokenise(drafts)
    restored = [
        DocumentRow(**document, terms=draft.terms, fingerprint=draft.fingerprint)
        for document, draft in zip(saved, drafts, strict=True)
    ]
    edit.add(restored, spellings)
