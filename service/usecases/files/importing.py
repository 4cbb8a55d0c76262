"""Learning a file: check all of it, then commit it in batches, so that others can write too."""

from array import array
from collections import Counter
from collections.abc import Callable, Iterator, Mapping, Sequence
from contextlib import suppress
from dataclasses import replace
from itertools import compress
from typing import Annotated, Any

import numpy as np
import sqlalchemy as sa
from more_itertools import constrained_batches
from msgspec import UNSET, Struct, UnsetType, field

from service import store
from service.bayes.compiled import Integers
from service.clock import now
from service.config import MIB
from service.errors import NotFoundError, UnavailableError
from service.formats import MAX_SKIPPED_LISTED, HowRead, InputFile, Record, SkippedRow
from service.model_settings import ModelSettings
from service.results import Target, Version, counted, doc, labels_of
from service.store.imports import ImportRow
from service.store.models import ModelRow
from service.usecases.core import Edit, ModelView, Service, editing, inputs
from service.usecases.core.mail_ids import MailId
from service.usecases.files import matching
from service.usecases.files.row_checks import RowChecker
from service.usecases.train import learning, models, undoing
from service.usecases.train.drafts import Draft, place_mails, prepare, tokenise
from service.usecases.train.planning import Learned, Plan

_MAX_BATCH_DOCUMENTS, _MAX_BATCH_CHARACTERS = 10_000, 2 * MIB


class ImportedLabel(Struct):
    label: str
    documents: int


class Imported(learning.StatusCounts):
    relabelled: Annotated[int, doc("Of those updated: documents that got another label.")]
    kept: Annotated[int, doc("Of those unchanged: rows that a later correction has overruled.")]
    skipped: list[SkippedRow]
    labels: list[ImportedLabel]
    source: str
    import_: Annotated[str | None, doc("To undo it by. Null in a dry run.")] = field(name="import")
    file: HowRead
    version: Version
    without_labels: (
        Annotated[int, doc("For a multi-label model: rows to which no label applies.")] | UnsetType
    ) = UNSET


class Import:
    """Making one checks the whole file against the model, and changes nothing."""

    def __init__(
        self,
        service: Service,
        model_name: str,
        file: InputFile,
        source: str | None = None,
        *,
        create: bool = False,
        settings: Mapping[str, Any] | None = None,
        replace: bool = False,
        key_id: str | None = None,
    ) -> None:
        """The model is created, and given those settings, only when the learning starts.

        With `replace`, it goes on even if the file's ids belong to unrelated texts.
        """
        self._service, self._model_name = service, inputs.model_name(model_name, "model")
        self._file, self._create, self._settings = file, create, settings or {}
        self._source, self._file_name = inputs.source(source), inputs.as_source(file.name)
        self._may_replace = replace or file.report.id_column is None
        self._record = ImportRow(now(), self._file_name, self._source or self._file_name, key_id)
        self._labels: Counter[str] = Counter()
        self._skipped: list[SkippedRow] = []
        self._kept, self._version = 0, -1
        self.relabellings: Counter[tuple[str, str]] = Counter()  # By old and new label.
        self.sources: set[str | None] = set()  # Of the documents that it created or updated.
        self.documents = self._without_labels = 0
        self._is_usable = bytearray()  # For each of the file's records.
        self._repeats = self._check_rows()
        self._check_ids()

    def learn(self, advance: Callable[[int], object] = lambda documents: None) -> Imported:
        """If it fails part-way it is undone, or else the error says what was learned."""
        self._check_ids()  # Again, since another file may have been learned meanwhile.
        if self._create or self._settings:
            models.put(self._service, self._model_name, self._settings)
        self._record.id = now()
        try:
            for drafts, repeats in self._batches():
                self._learn_batch(drafts, repeats)
                advance(len(drafts))
        except Exception as error:
            if self._record.created or self._record.updated:
                self._take_back(error)
            raise
        return self._result(str(self._record.id))

    def dry_run(self) -> Imported:
        """What `learn` would return."""
        with self._service.database.snapshot() as connection:
            view = self._future_model(connection)
            for drafts, repeats in self._batches():
                tokenise(drafts if self._last_position else [])
                place_mails(view, drafts)
                matching.match_by_text(view, drafts, repeats, self._last_position)
                self._record = self._counted(Plan(view, drafts).learned)
                self._note_effects(drafts)
        return self._result(None)

    def what_was_learned(self) -> str:
        """For a message, once it has been stopped part-way. Empty if it changed nothing."""
        if not (learned := self._record.created + self._record.updated):
            return ""
        return (
            f"{counted(learned, 'row')} of {self._file_name} had been learned by then, as the "
            f"import {self._record.id}. To finish, learn the file again. To take them back, undo "
            "that import with POST /undo or bayesd undo."
        )

    def _learn_batch(self, drafts: Sequence[Draft], repeats: Sequence[int | None]) -> None:
        spellings = prepare(self._service, self._model_name, drafts)
        with editing(self._service, self._model_name) as edit:
            if self._done:
                self._require_going_on(edit)
            place_mails(edit, drafts)
            matching.match_by_text(edit, drafts, repeats, self._last_position)
            record = self._counted(learning.write(edit, drafts, spellings))
            if self._done + len(drafts) == self.documents:
                record.status = "finished"
            save = store.imports.save if self._done else store.imports.insert
            save(edit.connection, edit.model.id, record)
        self._record, self._version = record, edit.model.version
        self._note_effects(drafts)

    def _note_effects(self, drafts: Sequence[Draft]) -> None:
        self._kept += sum(draft.is_overruled for draft in drafts)
        changes = filter(None, (draft.relabels for draft in drafts))
        self.relabellings.update((_in_words(old), _in_words(new)) for old, new in changes)
        self.sources.update(draft.source for draft in drafts if draft.written_at)

    def _require_going_on(self, edit: Edit) -> None:
        stored = store.imports.get(edit.connection, edit.model.id, self._record.id)
        if stored is None or stored.status != "unfinished":
            reason = "The import was undone, or its source or model deleted, while it ran."
            raise NotFoundError(reason, "import_not_found")

    def _take_back(self, error: Exception) -> None:
        # A database that has just refused one write would keep the caller waiting for another.
        if not isinstance(error, UnavailableError):
            with suppress(UnavailableError):
                with suppress(NotFoundError):
                    undoing.undo(self._service, self._model_name, import_id=str(self._record.id))
                return
        cause = error if isinstance(error, UnavailableError) else UnavailableError("It failed.")
        cause.values["import"] = self._record.id
        raise cause.after_part(self.what_was_learned())

    @property
    def _done(self) -> int:
        return self._record.created + self._record.updated + self._record.unchanged

    def _counted(self, learned: Sequence[Learned]) -> ImportRow:
        """The record with these added. It is kept only once they are committed."""
        record, (created, updated, unchanged) = self._record, learning.count_statuses(learned)
        return replace(
            record,
            created=record.created + created,
            updated=record.updated + updated,
            unchanged=record.unchanged + unchanged,
        )

    def _future_model(self, connection: sa.Connection) -> ModelView:
        """The model as it will be once it has been created and given the settings."""
        if self._create and not store.models.exists(connection, self._model_name):
            model = ModelRow(0, self._model_name, ModelSettings())
        else:
            model = store.models.get(connection, self._model_name)
        current = ModelView(self._service, connection, model)
        model.settings = models.changed_settings(current, self._settings)
        return ModelView(self._service, connection, model)

    def _check_ids(self) -> None:
        with self._service.database.snapshot() as connection:
            view = self._future_model(connection)
            if (
                not self._may_replace
                and view.labels.documents
                and view.model.version != self._version
            ):
                matching.require_related(view, self._usable_records(), self._file.name)
        self._version = view.model.version
        self._last_position = view.model.last_position if view.labels.documents else 0

    def _check_rows(self) -> Integers:
        """Returns, for each document without an id, which repeat of its text it is."""
        digests, labels = array("Q"), array("I")
        with self._service.database.snapshot() as connection:
            view = self._future_model(connection)
        self._is_multi_label = view.model.settings.multi_label
        checker = RowChecker(self._file, view)
        for row in self._file:
            if isinstance(row, SkippedRow):
                self._skip(row)
                continue
            draft = self._draft(row)
            label = checker.label_of(draft, row.row)
            self._is_usable.append(not isinstance(label, SkippedRow))
            if isinstance(label, SkippedRow):
                self._skip(label)
                continue
            self.documents += 1
            self._without_labels += not label
            self._labels.update(labels_of(label))
            if row.id is None and not row.is_raw_mail:
                digests.append(int(matching.digest(draft.content)[:16], 16))
                labels.append(matching.label_order(label))
        checker.require_mostly_usable(self.documents)
        return _numbered_repeats(np.asarray(digests), np.asarray(labels))

    def _result(self, import_id: str | None) -> Imported:
        record, report = self._record, self._file.report
        return Imported(
            record.created,
            record.updated,
            record.unchanged,
            relabelled=self.relabellings.total(),
            kept=self._kept,
            skipped=self._skipped,
            labels=[ImportedLabel(*each) for each in self._labels.most_common()],
            source=record.source,
            import_=import_id,
            file=replace(report, skipped_rows=report.rows - self.documents),
            version=self._version,
            without_labels=self._without_labels if self._is_multi_label else UNSET,
        )

    def _batches(self) -> Iterator[tuple[Sequence[Draft], list[int | None]]]:
        """With each draft that had no id, which repeat of its text it is."""
        drafts = map(self._draft, self._usable_records())
        earlier = map(int, self._repeats)
        for batch in constrained_batches(
            drafts, _MAX_BATCH_CHARACTERS, _MAX_BATCH_DOCUMENTS, _characters, strict=False
        ):
            repeats = [None if draft.id or draft.mail_id else next(earlier) for draft in batch]
            for draft, repeat in zip(batch, repeats, strict=True):
                if repeat is not None:
                    draft.id = f"{matching.digest(draft.content)}-{repeat + 1}"
            yield batch, repeats

    def _usable_records(self) -> Iterator[Record]:
        return compress(self._file.records(), self._is_usable)

    def _draft(self, record: Record) -> Draft:
        return Draft(
            record.content,
            record.label,
            record.id,
            self._source or record.source or self._file_name,
            created_at=record.created_at,
            import_id=self._record.id,
            mail_id=MailId.of(record.content, self._service.config) if record.is_raw_mail else None,
            field_prefix=f"row {record.row}, ",
        )

    def _skip(self, row: SkippedRow) -> None:
        if len(self._skipped) < MAX_SKIPPED_LISTED:
            self._skipped.append(row)


def _characters(draft: Draft) -> int:
    return max(draft.content.size, draft.content.counted_size) * draft.times_counted


def _in_words(target: Target) -> str:
    return ", ".join(labels_of(target)) or "no labels"


def _numbered_repeats(values: Integers, labels: Integers) -> Integers:
    """Equal values are numbered from 0, by label first, so that the rows' order does not matter."""
    order = np.lexsort((labels, values))
    earlier = np.empty(len(values), np.int64)
    earlier[order] = np.arange(len(values)) - np.searchsorted(values[order], values[order])
    return earlier
