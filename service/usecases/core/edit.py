"""One transaction on one model. Documents change only through it, so the counts follow them."""

import copy
from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from functools import cached_property

import numpy as np
import sqlalchemy as sa

from service import prometheus
from service.bayes.compiled import Records
from service.bayes.counts.counts import totals_of
from service.bayes.text.spellings import Spellings
from service.bayes.text.terms import in_runs
from service.config import MIB
from service.store import changes, documents, labels, models
from service.store.documents import Document
from service.store.labels import Label, Labels
from service.usecases.core.label_book import LabelBook
from service.usecases.core.service import Service
from service.usecases.core.tally import Tally

# A tally is written once it is this large, which is looked at after so many packed terms.
_MAX_TALLY_BYTES, _MAX_TERM_BYTES = 256 * MIB, 72 * MIB


@contextmanager
def editing(service: Service, name: str) -> Iterator["Edit"]:
    """Lock a model. All that the block does is committed together, or not at all."""
    with service.database.transaction(name) as connection:
        edit = Edit(service, connection, models.get(connection, name, lock=True))
        yield edit
        edit.finish()
    prometheus.documents_learned.inc(edit.documents_added)


class Edit:
    def __init__(self, service: Service, connection: sa.Connection, model: models.Model) -> None:
        self.connection = connection
        self.model = model
        self.documents_added = 0
        self._config = service.config
        self._before = copy.copy(model)
        self._tally = Tally()
        # What mirrors need to follow this edit, or None where they have to load afresh.
        self._feed: list[Records] | None = []

    @cached_property
    def labels(self) -> Labels:
        return labels.read(self.connection, self.model.id)

    @cached_property
    def label_book(self) -> LabelBook:
        return LabelBook(self.labels, self.model, self._config)

    def add(self, new: Sequence[Document], spellings: Spellings | None = None) -> None:
        if new:
            self.settle_backlog()
            documents.insert(self.connection, self.model.id, new)
            self.count(new, spellings)
            self._note_added(new)

    def add_to_backlog(self, new: Sequence[Document]) -> None:
        """Add documents at the model's last positions, and leave `term_counts` for later."""
        if self.model.backlog_after is None:
            self.model.backlog_after = new[0].position - 1
        documents.insert(self.connection, self.model.id, new)
        self._publish(documents.counts_of(new))
        self._note_added(new)

    def settle_backlog(self) -> None:
        """Comes before any other change, while the backlog is still as it was committed."""
        if self.model.backlog_after is not None:
            tally = Tally()
            for waiting in documents.backlog(self.connection, self.model):
                tally.add(waiting)
            tally.write(self.connection, self.model.id)
            self.model.backlog_after = None

    def forget(self, old: Sequence[Document]) -> None:
        if old:
            self.settle_backlog()
            documents.delete(self.connection, self.model.id, old)
            self._tally.count(old, -1)
            self.write_counts(beyond_bytes=_MAX_TALLY_BYTES)
            self.model.edits += len(old)

    def relabel(self, moved: Sequence[Document], label: Label) -> None:
        self.settle_backlog()
        documents.relabel(self.connection, self.model.id, moved, label.id)
        self._tally.count(moved, -1)
        for document in moved:
            document.label_id = label.id
        self._tally.count(moved, 1)
        self.write_counts(beyond_bytes=_MAX_TALLY_BYTES)
        self.model.edits += len(moved)

    def count(self, stored: Sequence[Document], spellings: Spellings | None = None) -> None:
        """Add the counts of documents that are in their table and nowhere else yet."""
        for run in in_runs(stored, lambda document: len(document.terms), _MAX_TERM_BYTES):
            self._tally.add(run, spellings)
            self.write_counts(beyond_bytes=_MAX_TALLY_BYTES)

    def write_counts(self, beyond_bytes: int = 0) -> None:
        if self._tally.nbytes > beyond_bytes:
            self._publish(self._tally.write(self.connection, self.model.id))

    def raise_version(self) -> int:
        """Call once for each change that callers can see."""
        self.model.version += 1
        return self.model.version

    def start_over(self) -> None:
        """Say that the counts were replaced: mirrors reload, and tunings under way are void."""
        self._feed = self.model.backlog_after = None
        self.model.tuned_version = self.raise_version()
        self.model.lease_ends_at = 0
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
                budget = self._config.changes_bytes
                changes.append(self.connection, model, before.stamp, self._feed, budget)
        if model != before:
            models.save(self.connection, model)

    def _note_added(self, new: Sequence[Document]) -> None:
        self.model.edits += len(new)
        self.documents_added += len(new)

    def _publish(self, entries: Records) -> None:
        """Add to the labels' totals, and to what mirrors will be told."""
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
            if sum(piece.nbytes for piece in self._feed) > self._config.changes_bytes:
                self._feed = None
