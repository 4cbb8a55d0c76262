"""One transaction on one model. Documents change only through it, so the counts follow them."""

import copy
from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from functools import cached_property

import numpy as np
import sqlalchemy as sa

from service import metrics
from service.bayes.compiled import Records
from service.bayes.counts import entries_of, totals_of
from service.bayes.table import Table
from service.settings import MIB
from service.store import changes, documents, labels, models, packing, term_counts
from service.store.documents import Document
from service.store.labels import Label, Labels
from service.usecases.label_book import LabelBook
from service.usecases.service import Service

_DOCUMENTS_AT_A_TIME = 200
_MOST_TALLY_BYTES = 256 * MIB


@contextmanager
def editing(service: Service, name: str) -> Iterator["Edit"]:
    """Lock a model. All that the block does is committed together, or not at all."""
    with service.database.transaction() as connection:
        edit = Edit(service, connection, models.get(connection, name, lock=True))
        yield edit
        edit.finish()
    metrics.documents_learned.inc(edit.documents_added)


class Edit:
    def __init__(self, service: Service, connection: sa.Connection, model: models.Model) -> None:
        self.connection = connection
        self.model = model
        self.spellings: dict[int, str] = {}
        self.documents_added = 0
        self._limits = service.settings
        self._before = copy.copy(model)
        self._tally: Table | None = None
        # What mirrors need to follow this edit, or None where they have to load afresh.
        self._feed: list[Records] | None = []

    @cached_property
    def labels(self) -> Labels:
        return labels.read(self.connection, self.model.id)

    @cached_property
    def label_book(self) -> LabelBook:
        return LabelBook(self.labels, self.model, self._limits)

    def add(self, new: Sequence[Document]) -> None:
        documents.insert(self.connection, self.model.id, new)
        self.count(new, 1)
        self.model.edits += len(new)
        self.documents_added += len(new)

    def forget(self, old: Sequence[Document]) -> None:
        if old:
            documents.delete(self.connection, self.model.id, old)
            self.count(old, -1)
            self.model.edits += len(old)

    def relabel(self, moved: Sequence[Document], label: Label) -> None:
        documents.relabel(self.connection, self.model.id, moved, label.id)
        self.count(moved, -1, may_write=False)  # The spellings must not go before they are copied.
        for document in moved:
            document.label_id = label.id
        self.count(moved, 1)
        self.model.edits += len(moved)

    def count(self, some: Sequence[Document], copies: int, *, may_write: bool = True) -> None:
        """Add the terms that documents were stored with to the counts, or subtract them."""
        for start in range(0, len(some), _DOCUMENTS_AT_A_TIME):
            piece = some[start : start + _DOCUMENTS_AT_A_TIME]
            terms = packing.unpack_terms([document.terms for document in piece])
            label_ids = np.array([document.label_id for document in piece], np.int64)
            entries = entries_of(terms, label_ids, np.full(len(piece), copies))
            self._tally = self._tally or Table(len(entries))
            self._tally.add(entries)
        if may_write and self._tally and self._tally.nbytes > _MOST_TALLY_BYTES:
            self.write_counts()

    def write_counts(self) -> None:
        if self._tally is None:
            return
        entries, self._tally = self._tally.entries(), None
        term_counts.add(self.connection, self.model.id, entries, self.spellings)
        totals = np.array(totals_of(entries)).T
        changed = [
            self.labels.by_id[label_id] for label_id in np.flatnonzero(totals.any(axis=1)).tolist()
        ]
        for label in changed:
            more_documents, more_words, more_size = totals[label.id].tolist()
            label.documents += more_documents
            label.words += more_words
            label.size += more_size
        labels.save(self.connection, self.model.id, changed)

        if self._feed is not None:
            self._feed.append(entries)
            if sum(piece.nbytes for piece in self._feed) > self._limits.changes_bytes:
                self._feed = None

    def raise_version(self) -> int:
        """Call once for each change that callers can see."""
        self.model.version += 1
        return self.model.version

    def start_over(self) -> None:
        """Say that the counts were replaced: mirrors reload, and tunings under way are void."""
        self._feed = None
        self.model.tuned_version = self.raise_version()
        self.tune_soon()

    def tune_soon(self) -> None:
        self.model.edits += 1
        self.model.tune_at = self.model.edits

    def finish(self) -> None:
        model, before = self.model, self._before
        self.write_counts()
        if model.version != before.version:
            model.stamp = models.new_stamp()
            if self._feed is not None:
                budget = self._limits.changes_bytes
                changes.append(self.connection, model, before.stamp, self._feed, budget)
        if model != before:
            models.save(self.connection, model)
