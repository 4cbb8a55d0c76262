"""Backing up and restoring. A backup holds texts, not counts: restoring counts them again."""

from collections import Counter
from collections.abc import Iterator
from dataclasses import fields
from pathlib import Path
from typing import IO, Any

import sqlalchemy as sa

from service.bayes.text.characters import normalise
from service.errors import ConflictError, NotFoundError
from service.formats import backup
from service.formats.backup import Entry
from service.store import documents, filters, keys, labels, models, review_items, schema, tunings
from service.store.documents import Document
from service.store.review_items import ReviewItem
from service.usecases.core.edit import Edit
from service.usecases.core.service import Json, Service
from service.usecases.train.learning import Draft, tokenise
from service.usecases.train.models import empty

_MODEL_FIELDS = (
    "name",
    "settings",
    "version",
    "last_label_id",
    "last_position",
    "edits",
    "tune_at",
)
_ROW_FIELDS = {
    schema.documents: [
        each.name for each in fields(Document) if each.name not in ("terms", "fingerprint")
    ],
    schema.review_items: [each.name for each in fields(ReviewItem)],
}


def back_up(service: Service, output: IO[bytes], only: str | None = None) -> Json:
    """Everything as of one moment, or one model without the keys. Writers are not held up."""
    summary = _Summary()
    with service.database.snapshot() as connection:
        backup.write(output, map(summary.count, _entries(connection, only)))
    return summary.report()


def restore(
    service: Service, path: Path, only: str | None = None, *, replace: bool = False
) -> Json:
    """Put back the backup's models and keys, all or nothing. Other models are left as they are."""
    summary, names = _Summary(), []
    for kind, content in map(summary.count, _chosen(path, only)):
        if kind == "model":
            names.append(content["name"])
    if only and not names:
        raise NotFoundError(f"{path} holds no model {only!r}.")

    with service.database.transaction() as connection:
        for name in names:
            _lock_for_restoring(connection, name, replace)
        edit = None
        for kind, content in _chosen(path, only):
            if kind == "keys":
                keys.merge(connection, content)
            elif kind == "model":
                if edit:
                    edit.finish()
                edit = _begin_model(service, connection, content)
            elif edit and kind == "documents":
                _restore_documents(edit, content)
            elif edit and kind == "review_items":
                review_items.insert(
                    connection, edit.model, [ReviewItem(**item) for item in content]
                )
        if edit:
            edit.finish()
    return summary.report()


class _Summary:
    def __init__(self) -> None:
        self._counts: Counter[str] = Counter()

    def count(self, entry: Entry) -> Entry:
        kind, content = entry
        self._counts.update({"models": 1} if kind == "model" else {kind: len(content)})
        return entry

    def report(self) -> Json:
        return {
            kind: self._counts[kind] for kind in ("models", "documents", "review_items", "keys")
        }


def _entries(connection: sa.Connection, only: str | None) -> Iterator[Entry]:
    if only is None:
        yield (
            "keys",
            [dict(zip(map(str, row._fields), row, strict=True)) for row in keys.every(connection)],
        )
    for model in [models.get(connection, only)] if only else models.page(connection):
        known = labels.read(connection, model.id).by_id.values()
        yield (
            "model",
            {
                **{name: getattr(model, name) for name in _MODEL_FIELDS},
                "labels": [[label.id, label.name, label.former_names] for label in known],
                "fit": tunings.fit(connection, model.id),
                "evaluation": tunings.evaluation(connection, model.id),
            },
        )
        for table, names in _ROW_FIELDS.items():
            for rows in filters.scan(connection, table, model.id, names):
                yield table.name, [{name: getattr(row, name) for name in names} for row in rows]


def _chosen(path: Path, only: str | None) -> Iterator[Entry]:
    model = None
    for kind, content in backup.read(path):
        model = content["name"] if kind == "model" else model
        if only in (None, model):
            yield kind, content


def _lock_for_restoring(connection: sa.Connection, name: str, replace: bool) -> None:
    models.create(connection, name, {})
    model = models.get(connection, name, lock=True)
    if not replace and (model.review_items or labels.read(connection, model.id).in_use()):
        raise ConflictError(
            f"The model {name!r} already holds texts, so nothing was restored. "
            "To overwrite it, pass --replace."
        )


def _begin_model(service: Service, connection: sa.Connection, saved: Json) -> Edit:
    edit = Edit(service, connection, models.get(connection, saved["name"]))
    model = edit.model
    empty(edit)
    # Versions only rise, even when what is restored is older.
    version = max(model.version, saved["version"])
    for name in _MODEL_FIELDS:
        setattr(model, name, saved[name])
    model.version = model.tuned_version = version
    restored = [labels.Label(*label) for label in saved["labels"]]
    edit.labels = labels.Labels(restored)
    labels.save(connection, model.id, restored)
    if saved["evaluation"] is not None:
        tunings.save(connection, model.id, saved["fit"], saved["evaluation"])
    return edit


def _restore_documents(edit: Edit, saved: list[dict[str, Any]]) -> None:
    drafts = [Draft(document["text"], "") for document in saved]
    spellings = tokenise(drafts, [normalise(draft.text) for draft in drafts])
    restored = [
        Document(**document, terms=draft.terms, fingerprint=draft.fingerprint)
        for document, draft in zip(saved, drafts, strict=True)
    ]
    documents.insert(edit.connection, edit.model.id, restored)
    edit.count(restored, spellings)
