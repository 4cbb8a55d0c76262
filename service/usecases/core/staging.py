"""Building and deleting whole models in short transactions, since SQLite has only one writer.

A model is hidden while either goes on. Hiding one and showing another in its place takes a single
short transaction, so callers see the old model or the new, and never a part of either.
"""

import time
from collections.abc import Callable, Iterable, Iterator, Mapping, Sequence
from contextlib import contextmanager, suppress
from functools import partial
from typing import Any, NamedTuple

import numpy as np
import sqlalchemy as sa
from more_itertools import constrained_batches, sliced

from service import store
from service.bayes.compiled import Records
from service.bayes.counts.counts import ALL_LABELS
from service.bayes.methods.tuned import Fit
from service.bayes.text import Spellings
from service.bayes.text.terms import WORD_KEYS
from service.errors import UnavailableError
from service.store import pieces
from service.store.documents import DocumentRow
from service.store.history import History
from service.store.imports import ImportRow
from service.store.label_sets import Members
from service.store.labels import LabelRow
from service.store.models import ModelRow
from service.store.review_items import ReviewItemRow
from service.usecases.core import bases
from service.usecases.core.edit import MAX_PENDING_BYTES, add_to_totals
from service.usecases.core.service import Service
from service.usecases.core.spill import Spill

# The work of a few statements on a few rows.
_SMALL_STEP_BYTES = 100_000
# Long enough for a waiting writer to wake and take the lock before we ask for it again.
_PAUSE_SECONDS = 0.003


class Step(NamedTuple):
    """A write, and its work as `store/pieces.py` estimates it."""

    write: Callable[[sa.Connection], object]
    nbytes: int = _SMALL_STEP_BYTES


@contextmanager
def staging(service: Service) -> Iterator[Staging]:
    """However the block ends, the models that it leaves hidden are deleted."""
    area = Staging(service)
    try:
        yield area
    finally:
        with suppress(UnavailableError):  # Housekeeping does it once the lease has run out.
            area.clear()


class Staging:
    """A lease on hidden models."""

    def __init__(self, service: Service) -> None:
        self._database = service.database
        with self._database.transaction() as connection:
            self.id = store.stagings.create(connection)

    @contextmanager
    def transaction(self, model_name: str | None = None) -> Iterator[sa.Connection]:
        with self._database.transaction(model_name) as connection:
            store.stagings.renew(connection, self.id)
            yield connection

    def run(self, steps: Iterable[Step]) -> None:
        """Write the steps in order, a few to a transaction. No lock is held while they are made."""
        for batch in constrained_batches(steps, pieces.MAX_BYTES, None, _work_of, strict=False):
            with self.transaction() as connection:
                for step in batch:
                    step.write(connection)
            time.sleep(_PAUSE_SECONDS)

    def swap(
        self, connection: sa.Connection, old: Sequence[ModelRow], new: Sequence[ModelRow]
    ) -> None:
        """Hide models that are locked, and show others. A name's version only ever rises."""
        versions = {model.name: model.version for model in old}
        for model in new:
            model.version = max(model.version, versions.get(model.name, 0) + 1)
            model.tuned_version, model.stamp = model.version, store.models.new_stamp()
        store.models.hide(connection, old, self.id)
        if new:
            store.models.show(connection, new)
            bases.check_links(connection, new)

    def clear(self) -> None:
        """Delete the hidden models, and give up the lease."""
        # Not a snapshot, which could miss that an interrupted commit is about to show them.
        with self.transaction() as connection:
            model_ids = store.stagings.model_ids(connection, self.id)
        self.run(self._deleting(model_ids))

    def _deleting(self, model_ids: Sequence[int]) -> Iterator[Step]:
        for model_id in model_ids:
            with self._database.snapshot() as connection:
                found = pieces.of_model(connection, model_id)
            yield from (Step(piece.delete, piece.nbytes) for piece in found)
            yield Step(partial(store.models.delete, model_id=model_id))
        yield Step(partial(store.stagings.delete, staging_id=self.id))


class ModelBuilder:
    """Makes the steps that fill a new hidden model. Its row has an id once the first has run."""

    def __init__(
        self, model: ModelRow, labels: Sequence[LabelRow], sets: Mapping[int, Members]
    ) -> None:
        """`sets` are empty unless the model is multi-label."""
        self._model, self._labels, self._sets = model, {label.id: label for label in labels}, sets
        self._pending, self._spill = store.term_counts.PendingCounts(sets or None), Spill()
        if sets:
            self._labels[ALL_LABELS] = LabelRow(ALL_LABELS, "")

    def close(self) -> None:
        self._spill.close()

    def start(self, area: Staging) -> Iterator[Step]:
        def insert(connection: sa.Connection, rows: Sequence[tuple[int, Members]]) -> None:
            store.label_sets.insert(connection, self._model.id, dict(rows))

        yield Step(partial(store.models.insert_hidden, model=self._model, staging_id=area.id))
        yield from _in_pieces(insert, list(self._sets.items()), lambda row: 0)

    def add_documents(self, new: Sequence[DocumentRow], spellings: Spellings) -> Iterator[Step]:
        def insert(connection: sa.Connection, rows: Sequence[DocumentRow]) -> None:
            store.documents.insert(connection, self._model.id, rows)

        yield from _in_pieces(insert, new, lambda row: row.content.size + len(row.terms))
        self._pending.add(new)
        self._pending.spellings.update(spellings)
        if self._pending.nbytes > MAX_PENDING_BYTES:
            yield from self._flush()

    def add_histories(self, histories: Mapping[int, History]) -> Iterator[Step]:
        def insert(connection: sa.Connection, rows: Sequence[tuple[int, History]]) -> None:
            store.revisions.insert(connection, self._model.id, dict(rows))

        def length(row: tuple[int, History]) -> int:
            return sum(pieces.ROW_BYTES + (x.content.size if x.content else 0) for x in row[1])

        yield from _in_pieces(insert, list(histories.items()), length)

    def add_imports(self, new: Sequence[ImportRow]) -> Iterator[Step]:
        def insert(connection: sa.Connection, rows: Sequence[ImportRow]) -> None:
            for row in rows:
                store.imports.insert(connection, self._model.id, row)

        yield from _in_pieces(insert, new, lambda row: _SMALL_STEP_BYTES)

    def add_review_items(self, new: Sequence[ReviewItemRow]) -> Iterator[Step]:
        def insert(connection: sa.Connection, rows: Sequence[ReviewItemRow]) -> None:
            store.review_items.insert(connection, self._model, rows)

        yield from _in_pieces(insert, new, lambda row: row.content.size)

    def finish(self, fit: Fit | None, evaluation: Any) -> Iterator[Step]:
        def save(connection: sa.Connection) -> None:
            store.labels.save(connection, self._model.id, list(self._labels.values()))
            if evaluation is not None:
                store.tunings.save(connection, self._model.id, fit, evaluation)

        yield from self._flush(is_last=True)
        yield Step(save)

    def _flush(self, *, is_last: bool = False) -> Iterator[Step]:
        """Appending a row once is several times as fast as adding to it at every flush.

        So the counts wait in a file until the last, except for words, which need their spellings.
        """
        entries, spelled = self._pending.take()
        add_to_totals(self._labels, entries)
        words, others = np.split(entries, [entries["key"].searchsorted(WORD_KEYS.stop)])
        yield from self._adding(words, spelled)
        if is_last:
            for summed in self._spill.sums_with(others):
                yield from self._adding(summed, {})
        elif not self._spill.put(others):
            yield from self._adding(others, {})

    def _adding(self, entries: Records, spelled: dict[int, str]) -> Iterator[Step]:
        for some in sliced(entries, pieces.MAX_BYTES // pieces.COUNT_BYTES):
            write = partial(store.term_counts.add, model=self._model, entries=some, spelled=spelled)
            yield Step(write, len(some) * pieces.COUNT_BYTES)


def _in_pieces(
    insert: Callable[..., None], rows: Sequence[Any], length: Callable[[Any], int]
) -> Iterator[Step]:
    def work(row: Any) -> int:
        return pieces.ROW_BYTES + length(row)

    for some in constrained_batches(rows, pieces.MAX_BYTES, None, work, strict=False):
        yield Step(partial(insert, rows=some), sum(map(work, some)))


def _work_of(step: Step) -> int:
    return step.nbytes
