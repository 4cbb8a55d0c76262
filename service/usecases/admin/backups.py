"""Backing up and restoring. A backup holds texts and vectors, and restoring counts them again."""

from base64 import b64decode, b64encode
from collections.abc import Iterable, Iterator, Sequence
from contextlib import closing, suppress
from dataclasses import asdict
from itertools import chain, groupby
from pathlib import Path
from typing import IO, Any

import msgspec
import sqlalchemy as sa

from service import store
from service.bayes.methods.tuned import Fit
from service.bayes.text import Content, Spellings
from service.bayes.text.terms import RULES_VERSION
from service.errors import BayesdError, ConflictError, InvalidError, NotFoundError
from service.formats import backup
from service.formats.backup import Entry
from service.model_settings import ModelSettings
from service.store import schema
from service.store.documents import DocumentRow
from service.store.history import Revision
from service.store.imports import ImportRow
from service.store.labels import LabelRow
from service.store.models import WILDCARD, ModelRow
from service.store.review_items import ReviewItemRow
from service.usecases.admin import keys
from service.usecases.core import Json, Service, inputs
from service.usecases.core.staging import ModelBuilder, Staging, Step, staging
from service.usecases.quality import tuning
from service.usecases.train.drafts import Draft, tokenise

_MODEL_FIELDS = (
    "name",
    "uid",
    "version",
    "last_label_id",
    "last_label_set_id",
    "last_position",
    "edits",
    "tune_at",
    "encoder_tag",
    "encode_after",
)
_ITEM_COLUMNS = ("id", "source", "created_at", "arrival", "predicted_label_id")
# What is saved of each row, beside its text.
_COLUMNS = {
    schema.documents: (
        "position",
        "label_id",
        *_ITEM_COLUMNS,
        "taught_at",
        "written_at",
        "import_id",
    ),
    schema.review_items: _ITEM_COLUMNS,
}
_REVISION_FIELDS = [name for name in Revision.__match_args__ if name != "content"]


class BackupSummary(msgspec.Struct):
    models: int = 0
    documents: int = 0
    review_items: int = 0
    keys: int = 0

    def count(self, entry: Entry) -> Entry:
        kind, value = entry
        if kind == "imports":
            return entry
        field, more = ("models", 1) if kind == "model" else (kind, len(value))
        setattr(self, field, getattr(self, field) + more)
        return entry


class RestoreSummary(BackupSummary):
    revoked_keys: list[keys.Key] = msgspec.field(default_factory=list)


def back_up(service: Service, output: IO[bytes], only: str | None = None) -> BackupSummary:
    """Everything as of one moment, or one model without the keys. Writers are not held up."""
    summary = BackupSummary()
    with service.database.snapshot() as connection:
        backup.write(output, map(summary.count, _entries(connection, only)))
    return summary


def restore(
    service: Service,
    path: Path,
    only: str | None = None,
    *,
    replace: bool = False,
    rename_to: str | None = None,
) -> RestoreSummary:
    """Put back the backup's models and keys, all or nothing. Other models are left as they are.

    With `rename_to`, the one model gets that name, and no keys are restored.
    """
    # A first pass finds any damage before anything is written.
    summary = RestoreSummary()
    entries = (summary.count(entry) for _, entry in _read(path, only))
    new, outdated = {}, []
    for saved in (value for kind, value in entries if kind == "model"):
        new[saved["name"]] = to_model(saved)
        if saved.get("term_rules") != RULES_VERSION:
            outdated.append(saved["name"])
    if only and not new:
        raise NotFoundError(f"{path} holds no model {only!r}.", "model_not_found")
    saved_keys = _saved_keys(path)
    if rename_to is not None:
        if len(new) != 1:
            raise InvalidError(f"{path} holds {len(new)} models. Choose one with --model.")
        ((only, model),) = new.items()
        model.name, saved_keys, summary.keys = inputs.model_name(rename_to, "--as"), [], 0
    by_name = {model.name: model for model in new.values()}
    with service.database.snapshot() as connection:
        _models_to_replace(connection, list(by_name), replace)

    with staging(service) as area:
        groups = groupby(_read(path, only), lambda pair: pair[0])
        models = ((new[name], (entry for _, entry in group)) for name, group in groups if name)
        builds = (build(area, model, next(entries)[1], entries) for model, entries in models)
        area.run(chain.from_iterable(builds))
        with area.transaction() as connection:
            # Checked again, since the models took writes all the while.
            old = _models_to_replace(connection, list(by_name), replace, lock=True)
            area.swap(connection, old, list(new.values()))
            summary.revoked_keys = _restore_keys(
                connection, saved_keys, old, by_name, merge=not only
            )
    for name in outdated:
        # Its fit was made for other terms. The restore is done, whether or not this can be.
        with suppress(BayesdError):
            tuning.tune(service, new[name].name)
    return summary


def _entries(connection: sa.Connection, only: str | None) -> Iterator[Entry]:
    if only is None:
        rows = store.keys.read_all(connection)
        yield "keys", [dict(zip(map(str, row._fields), row, strict=True)) for row in rows]
    for model in [store.models.get(connection, only)] if only else store.models.page(connection):
        yield from entries_of(connection, model)


def entries_of(connection: sa.Connection, model: ModelRow) -> Iterator[Entry]:
    labels = store.labels.read(connection, model).by_id.values()
    sets = store.label_sets.of(connection, model)
    saved = {
        **{name: getattr(model, name) for name in (*_MODEL_FIELDS, "settings", "term_rules")},
        "labels": sorted([label.id, label.name, label.former_names] for label in labels),
        "merged_names": {str(x.id): x.merged_names for x in labels if x.merged_names},
        "label_sets": [] if sets is None else sorted(sets.all().items()),
        "tuned_documents": {str(label.id): label.tuned_documents for label in labels},
        "fit": store.tunings.fit(connection, model.id),
        "evaluation": store.tunings.evaluation(connection, model.id),
    }
    yield "model", msgspec.to_builtins(saved)
    if imports := store.imports.newest(connection, model.id):
        yield "imports", list(map(asdict, imports))
    for table, columns in _COLUMNS.items():
        stored = [*columns, *(name for name in ("content", "vector") if name in table.c)]
        for rows in store.filters.scan(connection, table, model.id, stored):
            saved_rows = [_to_json(row, columns) for row in rows]
            if table is schema.documents:
                histories = store.revisions.stored(connection, model.id, rows)
                for row, document in zip(saved_rows, rows, strict=True):
                    if document.vector:
                        row["vector"] = b64encode(document.vector).decode()
                    if stack := histories.get(row["position"]):
                        row["history"] = [_to_json(each, _REVISION_FIELDS) for each in stack]
            yield table.name, saved_rows


def _to_json(row: Any, columns: Sequence[str]) -> Json:
    sent = {"text": row.content.text, **row.content.extras} if row.content else {"text": None}
    return {**{name: getattr(row, name) for name in columns}, **sent}


def _read(path: Path, only: str | None) -> Iterator[tuple[str | None, Entry]]:
    """Each entry with the name of the model that it belongs to, which is None for the keys."""
    name = None
    for kind, value in backup.read(path):
        name = value["name"] if kind == "model" else name
        if only in (None, name):
            yield name, (kind, value)


def _saved_keys(path: Path) -> list[Json]:
    """They come first, if the backup has them."""
    kind, value = next(backup.read(path), ("keys", []))
    return value if kind == "keys" else []


def to_model(saved: Json) -> ModelRow:
    """Format 1 has no `uid`, so its models get new ones, and are taken for no existing model."""
    fields = {name: saved[name] for name in _MODEL_FIELDS if name in saved}
    return ModelRow(id=0, settings=msgspec.convert(saved["settings"], ModelSettings), **fields)


def _models_to_replace(
    connection: sa.Connection, names: list[str], replace: bool, *, lock: bool = False
) -> list[ModelRow]:
    old = store.models.named(connection, names, lock=lock)
    if not replace and (in_use := store.models.holding_texts(connection, old)):
        reason = f"The model {in_use[0]!r} already holds texts, so nothing was restored."
        raise ConflictError(reason, "model_exists", advice="To overwrite it, pass --replace.")
    return old


def build(area: Staging, model: ModelRow, saved: Json, entries: Iterable[Entry]) -> Iterator[Step]:
    """`saved` is the model's own entry, and `entries` are those that follow it."""
    labels = [LabelRow(*label) for label in saved["labels"]]
    for label in labels:
        label.tuned_documents = saved.get("tuned_documents", {}).get(str(label.id), 0)
        label.merged_names = saved.get("merged_names", {}).get(str(label.id))
    sets = {set_id: tuple(members) for set_id, members in saved.get("label_sets", ())}
    with closing(ModelBuilder(model, labels, sets)) as builder:
        yield from builder.start(area)
        yield from _adding(builder, entries)
        yield from builder.finish(msgspec.convert(saved["fit"], Fit | None), saved["evaluation"])


def _adding(builder: ModelBuilder, entries: Iterable[Entry]) -> Iterator[Step]:
    for kind, rows in entries:
        if kind == "documents":
            histories = {row["position"]: row.pop("history") for row in rows if "history" in row}
            documents, spellings = _tokenised(list(map(_with_content, rows)))
            yield from builder.add_documents(documents, spellings)
            yield from builder.add_histories(
                {
                    at: [Revision(**_with_content(x)) for x in stack]
                    for at, stack in histories.items()
                }
            )
        elif kind == "imports":
            yield from builder.add_imports([ImportRow(**row) for row in rows])
        else:
            yield from builder.add_review_items([ReviewItemRow(**_with_content(x)) for x in rows])


def _with_content(saved: Json) -> Json:
    sent = {name: saved.pop(name) for name in ("text", "format", "fields") if name in saved}
    return {**saved, "content": None if sent["text"] is None else Content(**sent)}


def _tokenised(saved: list[Json]) -> tuple[list[DocumentRow], Spellings]:
    for document in saved:
        # Format 1 does not say when feedback came, other than with a new document.
        came_as_feedback = document["arrival"] != "direct"
        document.setdefault("taught_at", document["created_at"] if came_as_feedback else None)
        if "vector" in document:
            document["vector"] = b64decode(document["vector"])
    drafts = [Draft(document["content"], "") for document in saved]
    spellings = tokenise(drafts)
    documents = [
        DocumentRow(**document, terms=draft.terms, fingerprint=draft.fingerprint)
        for document, draft in zip(saved, drafts, strict=True)
    ]
    return documents, spellings


def _restore_keys(
    connection: sa.Connection,
    saved: list[Json],
    old: Sequence[ModelRow],
    new: dict[str, ModelRow],
    *,
    merge: bool,
) -> list[keys.Key]:
    """Revoke each limited key whose name now leads to another's model. Returns all it revoked.

    A key may reach a restored model if the backup shows that it could, or if the model that it
    reached until now is the same one. It may reach any other model only if it already did.
    A working key for a prefix stays. One that only the backup has is revoked if its prefix
    covers a model that was not restored.
    """
    live = {key.id for key in store.keys.read_all(connection) if key.revoked_at is None}
    live_in_backup = {key["id"] for key in saved if key["revoked_at"] is None}
    taken_over = new.keys() - {model.name for model in old if model.uid == new[model.name].uid}
    if merge:
        store.keys.merge(connection, saved)

    def is_stray(key_id: str, only: str) -> bool:
        if only.endswith(WILDCARD):
            return key_id not in live and any(
                name not in new for name in store.models.names(connection, only)
            )
        was_allowed = only in new and key_id in live_in_backup
        return not was_allowed and (only in taken_over or key_id not in live)

    strays = {
        key.id
        for key in store.keys.read_all(connection)
        if key.model is not None and key.revoked_at is None and is_stray(key.id, key.model)
    }
    for key_id in sorted(strays):
        store.keys.revoke(connection, key_id)
    revoked = (key for key in store.keys.read_all(connection) if key.revoked_at is not None)
    return [keys.to_key(key) for key in revoked if key.id in live or key.id in strays]
