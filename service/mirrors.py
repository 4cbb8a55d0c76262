"""Each process's in-memory copies of the models in use, and how they keep up with the database."""

import copy
import threading
import time
from collections.abc import Hashable, Iterator
from contextlib import AbstractContextManager, contextmanager
from typing import Any

import numpy as np
import sqlalchemy as sa

from service import prometheus
from service.bayes.counts.counts import EVERY_DOCUMENT, Counts
from service.bayes.counts.hash_table import ENTRY
from service.bayes.methods.tuned import Fit, Tuned
from service.config import Config
from service.errors import NotFoundError, UnavailableError
from service.store import changes, documents, labels, models, term_counts, tunings
from service.store.engine import write_queue
from service.store.engine.database import Database

# About what a mirror holds beside its arrays.
_BYTES_PER_MIRROR, _BYTES_PER_LABEL = 8000, 800
_BRIEF_WAIT_SECONDS = 0.05


class Mirror:
    """One model at one version. Only the holder of its lock may touch it."""

    def __init__(self, connection: sa.Connection, model: models.Model, counts: Counts | None):
        """`counts` are those of this version, or None to load them."""
        self.model = model
        self.labels = labels.read(connection, model.id)
        self.in_use = self.labels.in_use()
        self.label_ids = np.array([label.id for label in self.in_use], np.int64)
        self.names = [label.name for label in self.in_use]
        stored_fit = tunings.fit(connection, model.id)
        self.fit = Fit(**stored_fit) if stored_fit else None
        self.counts = counts or self._load_counts(connection)
        # Whatever callers derive from this version, so that it goes when the version does.
        self.derived: dict[Hashable, Any] = {}
        self._tuned: Tuned | None = None

    @property
    def tuned(self) -> Tuned:
        """One for all requests, because the weights it caches in the counts are its alone."""
        self._tuned = self._tuned or self.weigh_afresh()
        return self._tuned

    def weigh_afresh(self) -> Tuned:
        """For the holder of a private copy, after changing its counts."""
        return Tuned(self.counts, self.label_ids, self.fit, self.model.settings["ordinal"])

    @property
    def nbytes(self) -> int:
        return self.counts.nbytes + _BYTES_PER_MIRROR + _BYTES_PER_LABEL * len(self.labels.by_id)

    def _load_counts(self, connection: sa.Connection) -> Counts:
        prometheus.mirror_loads.inc()
        counts = Counts()
        most_rows = sum(label.size for label in self.in_use)
        for entries in term_counts.read(connection, self.model.id, most_rows):
            counts.apply(entries)
        for waiting in documents.backlog(connection, self.model):
            entries = documents.counts_of(waiting)
            counts.apply(entries[entries["key"] != EVERY_DOCUMENT])
        totals = [(EVERY_DOCUMENT, label.id, label.documents, 0) for label in self.in_use]
        counts.apply(np.array(totals, ENTRY))
        return counts


class _Holder:
    """A model's place in the cache. It is handed out locked, and unlocks as its block ends."""

    def __init__(self) -> None:
        self.lock = threading.Lock()
        self.mirror: Mirror | None = None
        self.nbytes = 0
        self.used_at = 0.0

    def __enter__(self) -> Mirror:
        assert self.mirror is not None
        return self.mirror

    def __exit__(self, *exception: object) -> None:
        self.lock.release()


class Mirrors:
    """A cache: the least recently used go when the memory budget is spent, and nothing is lost."""

    def __init__(self, database: Database, config: Config) -> None:
        self._database = database
        self._config = config
        self._holders: dict[str, _Holder] = {}
        self._accounting = threading.Lock()
        self.nbytes = 0

    def using(self, name: str, stamp: int | None) -> AbstractContextManager[Mirror]:
        """For a `with` block: a model as of that stamp or later or, for None, as of now."""
        holder = self._locked_holder(name)
        try:
            if holder.mirror is None or holder.mirror.model.stamp != stamp:
                with self._database.snapshot() as connection:
                    self._refresh(connection, name, holder)
        except BaseException:
            holder.lock.release()
            raise
        return holder

    @contextmanager
    def private_copy(self, name: str) -> Iterator[tuple[sa.Connection, Mirror]]:
        """A mirror that the caller may change and keep, and the snapshot that it agrees with."""
        holder = self._locked_holder(name)
        locked = True
        try:
            with self._database.snapshot() as connection:
                shared = self._refresh(connection, name, holder)
                private = Mirror(connection, shared.model, copy.deepcopy(shared.counts))
                holder.lock.release()
                locked = False
                yield connection, private
        finally:
            if locked:
                holder.lock.release()

    def drop(self, name: str) -> None:
        with self._accounting:
            if holder := self._holders.pop(name, None):
                self.nbytes -= holder.nbytes
                prometheus.mirror_bytes.set(self.nbytes)

    def _locked_holder(self, name: str) -> _Holder:
        holder = self._holders.get(name) or self._holders.setdefault(name, _Holder())
        holder.used_at = time.monotonic()
        if not holder.lock.acquire(timeout=_BRIEF_WAIT_SECONDS):
            with write_queue.place():  # Waiting there takes no thread from the other models.
                if not holder.lock.acquire(timeout=self._config.statement_timeout_seconds):
                    raise UnavailableError(
                        f"The model {name!r} is still loading. Try again shortly."
                    )
        return holder

    def _refresh(self, connection: sa.Connection, name: str, holder: _Holder) -> Mirror:
        try:
            model = models.get(connection, name)
        except NotFoundError:
            self.drop(name)
            raise
        if holder.mirror is not None and holder.mirror.model.stamp == model.stamp:
            return holder.mirror
        counts = self._caught_up_counts(connection, model, holder)
        mirror = holder.mirror = Mirror(connection, model, counts)
        self._account_for(name, holder, mirror.nbytes)
        return mirror

    def _caught_up_counts(
        self, connection: sa.Connection, model: models.Model, holder: _Holder
    ) -> Counts | None:
        # Taken out first, so that a failure part-way leaves no half-changed mirror behind.
        old, holder.mirror = holder.mirror, None
        if old is None:
            return None
        entries = changes.since(connection, model, old.model.version, old.model.stamp)
        if entries is None:
            return None
        old.counts.apply(entries)
        return old.counts

    def _account_for(self, name: str, holder: _Holder, nbytes: int) -> None:
        with self._accounting:
            if self._holders.get(name) is not holder:
                return  # Dropped while it loaded.
            self.nbytes += nbytes - holder.nbytes
            holder.nbytes = nbytes
            if self.nbytes > self._config.mirror_bytes:
                self._evict(sparing=holder)
            prometheus.mirror_bytes.set(self.nbytes)

    def _evict(self, sparing: _Holder) -> None:
        for name, holder in sorted(self._holders.copy().items(), key=_last_use):
            if self.nbytes > self._config.mirror_bytes and holder is not sparing:
                self.nbytes -= self._holders.pop(name).nbytes


def _last_use(named_holder: tuple[str, _Holder]) -> float:
    return named_holder[1].used_at
