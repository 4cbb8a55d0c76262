"""Learning a file: check all of it, then commit it in batches, so that others can write too."""

import hashlib
from array import array
from collections import Counter
from collections.abc import Callable, Iterator, Mapping, Sequence
from dataclasses import replace
from typing import Any

import numpy as np
import sqlalchemy as sa
from more_itertools import constrained_batches
from msgspec import Struct

from service import store
from service.bayes.compiled import Integers
from service.config import MIB
from service.errors import BayesdError, InvalidError
from service.formats import MAX_SKIPPED_LISTED, HowRead, InputFile, Record, SkippedRow
from service.model_settings import ModelSettings
from service.results import Version
from service.store.models import ModelRow
from service.usecases.core import ModelView, Service, inputs
from service.usecases.train import learning, models
from service.usecases.train.learning import Draft, Learned

_MAX_BATCH_DOCUMENTS, _MAX_BATCH_CHARACTERS = 10_000, 2 * MIB


class ImportedLabel(Struct):
    label: str
    documents: int


class Imported(learning.StatusCounts):
    skipped: list[SkippedRow]
    labels: list[ImportedLabel]
    source: str
    file: HowRead
    version: Version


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
    ) -> None:
        """The model is created, and given those settings, only when the learning starts."""
        self._service, self._model_name = service, inputs.model_name(model_name, "model")
        self._file, self._create, self._settings = file, create, settings or {}
        self._source, self._file_name = inputs.source(source), inputs.as_source(file.name)
        self._labels: Counter[str] = Counter()
        self._skipped: list[SkippedRow] = []
        self._repeats = self._check()
        self.documents = self._labels.total()

    def learn(self, advance: Callable[[int], object] = lambda documents: None) -> Imported:
        """If it is interrupted, importing the same file again does the rest."""
        if self._create or self._settings:
            models.put(self._service, self._model_name, self._settings)

        def learn_batch(drafts: Sequence[Draft]) -> list[Learned]:
            learned, self._version = learning.learn_checked(self._service, self._model_name, drafts)
            advance(len(drafts))
            return learned

        return self._run(learn_batch)

    def dry_run(self) -> Imported:
        """What `learn` would return."""
        with self._service.database.snapshot() as connection:
            view = self._future_model(connection)
            return self._run(lambda drafts: learning.plan(view, drafts)[0])

    def _future_model(self, connection: sa.Connection) -> ModelView:
        """The model as it will be once it has been created and given the settings."""
        if self._create and not store.models.exists(connection, self._model_name):
            model = ModelRow(0, self._model_name, ModelSettings())
        else:
            model = store.models.get(connection, self._model_name)
        current = ModelView(self._service, connection, model)
        model.settings = models.changed_settings(current, self._settings)
        return ModelView(self._service, connection, model)

    def _check(self) -> Integers:
        """Returns, for each document without an id, how many equal ones came before it."""
        config, digests = self._service.config, array("Q")
        with self._service.database.snapshot() as connection:
            view = self._future_model(connection)
        self._version = view.model.version
        for row in self._file:
            if isinstance(row, SkippedRow):
                self._skip(row)
                continue
            draft = self._draft(row)
            try:
                learning.check(draft, config)
                inputs.check_content(draft.content, config, f"{draft.field_prefix}text")
                if not draft.content.has_words:
                    self._skip(SkippedRow(row.row, "the text has no words"))
                    continue
                label = view.resolver.get_or_create(draft.label, f"{draft.field_prefix}label")
            except BayesdError as error:
                raise error.within(self._file.name) from None
            self._labels[label.name] += 1
            if row.id is None:
                digests.append(int(self._digest(draft)[:16], 16))
        if not self._labels:
            reason = f"{self._file.name} has no row with a label and words to learn."
            raise InvalidError(reason, "file_invalid")
        return _earlier_equals(np.asarray(digests))

    def _run(self, apply: Callable[[Sequence[Draft]], list[Learned]]) -> Imported:
        batches = constrained_batches(
            self._drafts(), _MAX_BATCH_CHARACTERS, _MAX_BATCH_DOCUMENTS, _characters, strict=False
        )
        statuses = learning.count_statuses(each for batch in batches for each in apply(batch))
        report = self._file.report
        return Imported(
            *statuses,
            skipped=self._skipped,
            labels=[ImportedLabel(*each) for each in self._labels.most_common()],
            source=self._source or self._file_name,
            file=replace(report, skipped_rows=report.rows - self.documents),
            version=self._version,
        )

    def _drafts(self) -> Iterator[Draft]:
        repeats = iter(self._repeats)
        for draft in map(self._draft, self._file.records()):
            if draft.content.has_words:
                draft.id = draft.id or f"{self._digest(draft)}-{next(repeats) + 1}"
                yield draft

    def _draft(self, record: Record) -> Draft:
        return Draft(
            record.content,
            record.label.strip(),
            record.id,
            self._source or record.source,
            default_source=self._file_name,
            field_prefix=f"row {record.row}, ",
        )

    def _digest(self, draft: Draft) -> str:
        identity = f"{draft.source or self._file_name}\n{draft.content.text}"
        return hashlib.blake2b(identity.encode(), digest_size=12).hexdigest()

    def _skip(self, row: SkippedRow) -> None:
        if len(self._skipped) < MAX_SKIPPED_LISTED:
            self._skipped.append(row)


def _characters(draft: Draft) -> int:
    return len(draft.content.normalised)


def _earlier_equals(values: Integers) -> Integers:
    """For each value, how many equal ones come before it."""
    order = np.argsort(values, kind="stable")
    earlier = np.empty(len(values), np.int64)
    earlier[order] = np.arange(len(values)) - np.searchsorted(values[order], values[order])
    return earlier
