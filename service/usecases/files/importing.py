"""Learning a file: check all of it, then commit it in pieces, so that others can write too."""

import hashlib
from array import array
from collections import Counter
from collections.abc import Callable, Iterator
from dataclasses import asdict

import numpy as np
import sqlalchemy as sa

from service.bayes.compiled import Integers
from service.bayes.text.characters import has_words, normalise
from service.config import MIB
from service.errors import BayesdError, InvalidError
from service.formats import MAX_SKIPPED_LISTED, InputFile, Record, SkippedRow
from service.store import models
from service.usecases.core import inputs
from service.usecases.core.edit import Edit
from service.usecases.core.model_settings import DEFAULT_SETTINGS, revised
from service.usecases.core.service import Json, Service
from service.usecases.train import learning
from service.usecases.train.learning import Draft
from service.usecases.train.models import put

_PIECE_DOCUMENTS, _PIECE_CHARACTERS = 10_000, 2 * MIB


class Import:
    """Making one checks the whole file against the model, and changes nothing."""

    def __init__(
        self,
        service: Service,
        model: str,
        file: InputFile,
        source: str | None = None,
        *,
        create: bool = False,
        settings: Json | None = None,
    ) -> None:
        """The model is created, and given those settings, only when the learning starts."""
        self._service, self._model, self._file = service, inputs.model_name(model, "model"), file
        self._create, self._settings = create, settings or {}
        self._source = inputs.source(source)
        self._file_name = inputs.as_source(file.name)
        self._labels: Counter[str] = Counter()
        self._skipped: list[SkippedRow] = []
        self._repeats = self._check()
        self.documents = self._labels.total()

    def learn(self, advance: Callable[[int], object] = lambda documents: None) -> Json:
        """If it is interrupted, importing the same file again does the rest."""
        if self._create or self._settings:
            put(self._service, self._model, self._settings)
        statuses: Counter[str] = Counter()
        for drafts, texts in self._pieces():
            outcomes, self._version = learning.learn_checked(
                self._service, self._model, drafts, texts
            )
            statuses.update(outcome.status for outcome in outcomes)
            advance(len(drafts))
        return self._report(statuses)

    def dry_run(self) -> Json:
        """What `learn` would return."""
        statuses: Counter[str] = Counter()
        with self._service.database.snapshot() as connection:
            edit = self._rehearsal(connection)
            for drafts, _ in self._pieces():
                statuses.update(outcome.status for outcome in learning.plan(edit, drafts)[0])
        return self._report(statuses)

    def _rehearsal(self, connection: sa.Connection) -> Edit:
        """An edit of the model as it will be, which is never finished."""
        if self._create and not models.exists(connection, self._model):
            model = models.Model(0, self._model, DEFAULT_SETTINGS)
        else:
            model = models.get(connection, self._model)
        edit = Edit(self._service, connection, model)
        model.settings = revised(model.settings, self._settings, edit.labels, self._service.config)
        return edit

    def _check(self) -> Integers:
        """Returns, for each document without an id, how many alike came before it."""
        config, digests = self._service.config, array("Q")
        with self._service.database.snapshot() as connection:
            edit = self._rehearsal(connection)
            self._version, book = edit.model.version, edit.label_book
        for row in self._file:
            if isinstance(row, SkippedRow):
                self._skip(row)
                continue
            draft = self._draft(row)
            try:
                learning.check(draft, config)
                if not has_words(inputs.normalised(row.text, config, f"{draft.field}text")):
                    self._skip(SkippedRow(row.row, "the text has no words"))
                    continue
                self._labels[book.admit(draft.label, f"{draft.field}label").name] += 1
            except BayesdError as error:
                raise error.within(self._file.name) from None
            if row.id is None:
                digests.append(int(self._digest(draft)[:16], 16))
        if not self._labels:
            raise InvalidError(f"{self._file.name} has no row with a label and words to learn.")
        return _earlier_equals(np.asarray(digests))

    def _pieces(self) -> Iterator[tuple[list[Draft], list[str]]]:
        drafts: list[Draft] = []
        texts: list[str] = []
        characters, repeats = 0, iter(self._repeats)
        for record in self._file.records():
            if not has_words(text := normalise(record.text)):
                continue
            draft = self._draft(record)
            draft.id = draft.id or f"{self._digest(draft)}-{next(repeats) + 1}"
            drafts.append(draft)
            texts.append(text)
            characters += len(text)
            if len(drafts) == _PIECE_DOCUMENTS or characters > _PIECE_CHARACTERS:
                yield drafts, texts
                drafts, texts, characters = [], [], 0
        if drafts:
            yield drafts, texts

    def _draft(self, record: Record) -> Draft:
        return Draft(
            record.text,
            record.label.strip(),
            record.id,
            self._source or record.source,
            usual_source=self._file_name,
            field=f"row {record.row}, ",
        )

    def _digest(self, draft: Draft) -> str:
        identity = f"{draft.source or self._file_name}\n{draft.text}"
        return hashlib.blake2b(identity.encode(), digest_size=12).hexdigest()

    def _skip(self, row: SkippedRow) -> None:
        if len(self._skipped) < MAX_SKIPPED_LISTED:
            self._skipped.append(row)

    def _report(self, statuses: Counter[str]) -> Json:
        report = self._file.report
        return {
            **{status: statuses[status] for status in learning.STATUSES},
            "skipped": [asdict(row) for row in self._skipped],
            "labels": [{"label": label, "documents": n} for label, n in self._labels.most_common()],
            "source": self._source or self._file_name,
            "file": {**asdict(report), "skipped_rows": report.rows - self.documents},
            "version": self._version,
        }


def _earlier_equals(values: Integers) -> Integers:
    order = np.argsort(values, kind="stable")
    earlier = np.empty(len(values), np.int64)
    earlier[order] = np.arange(len(values)) - np.searchsorted(values[order], values[order])
    return earlier
