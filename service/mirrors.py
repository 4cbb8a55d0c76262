"""Mirrors: each process's in-memory copies of the models in use, kept up to date from the feed."""

import copy
import threading
import time
from collections.abc import Hashable, Iterable, Iterator
from contextlib import AbstractContextManager, ExitStack, contextmanager
from functools import cached_property
from typing import Any, NamedTuple

import numpy as np
import sqlalchemy as sa
from numpy.typing import NDArray

from service import prometheus, store
from service.bayes.counts import vectors
from service.bayes.counts.counts import EVERY_DOCUMENT, Counts, documents_in
from service.bayes.counts.hash_table import ENTRY
from service.bayes.counts.vectors import Vectors
from service.bayes.methods.base import Method
from service.bayes.methods.correction import ExampleIndex
from service.bayes.methods.meaning import Meaning
from service.bayes.methods.tuned import Tuned
from service.bayes.one_vs_rest.meaning import OneVsRestMeaning
from service.bayes.text import Content
from service.config import Config
from service.errors import NotFoundError, UnavailableError, WouldBlock
from service.store import packing
from service.store.engine import write_queue
from service.store.engine.database import Database
from service.store.label_sets import Members
from service.store.models import ModelRow, StampWithBase

# Estimates of what a mirror holds beside its arrays.
_BYTES_PER_MIRROR, _BYTES_PER_LABEL, _BYTES_PER_LESSON = 8000, 800, 100
_BYTES_PER_MEANING, _BYTES_PER_WHITENING = 8000, 900_000
_BYTES_PER_EXAMPLE, _BYTES_PER_EXAMPLE_CHARACTER = 400, 3
_BRIEF_WAIT_SECONDS = 0.05
# Below this, a label whose documents were encoded early would have an advantage.
_MIN_SHARE_ENCODED = 0.9


class Examples(NamedTuple):
    """The documents by which a model corrects its base."""

    contents: list[Content]
    label_ids: list[int]
    terms: ExampleIndex

    @classmethod
    def read(cls, connection: sa.Connection, mirror: Mirror) -> Examples:
        sizes = {label.id: label.documents for label in mirror.in_use}
        rows = store.examples.read(connection, mirror.model.id, sizes)
        terms = ExampleIndex(packing.unpack_terms([row.terms for row in rows]))
        return cls([row.content for row in rows], [row.label_id for row in rows], terms)

    @property
    def nbytes(self) -> int:
        sizes = (_BYTES_PER_EXAMPLE + _BYTES_PER_EXAMPLE_CHARACTER * x.size for x in self.contents)
        return self.terms.nbytes + sum(sizes)


class Mirror:
    """One model at one version. Only the holder of its lock may use it."""

    def __init__(self, connection: sa.Connection, model: ModelRow, counts: Counts | None = None):
        """`counts` are those of this version, or None to load them."""
        self.model, self.rule = model, model.settings.rule
        self.labels = store.labels.read(connection, model)
        self.in_use = self.labels.in_use()
        self.label_ids = np.array([label.id for label in self.in_use], np.int64)
        self.names = [label.name for label in self.in_use]
        allowed = model.settings.allowed_labels
        self.answerable = self.in_use if allowed is None else self.labels.answerable(allowed)
        self.unseen = self.labels.unseen(model.settings)
        self.label_values = self.rule.label_values(self.names)
        self.fit = store.tunings.fit(connection, model.id)
        self.counts = counts or self._load_counts(connection)
        # By fingerprint, the label id that feedback gave a text. Only shared mirrors have them.
        self.lessons: dict[int, int] = {}
        self.taught_sets: dict[int, Members] = {}  # In a multi-label model, those ids' labels.
        # For callers to cache whatever holds for this version only.
        self.cache: dict[Hashable, Any] = {}
        # Of `in_use` and `unseen`. Encoding needs the lock free, so this is set without it.
        self.name_vectors: Vectors | None = None
        # Only shared mirrors of models with a base have these. They are replaced and never
        # changed in place, so they can be read without the lock.
        self.examples: Examples | None = None
        self.example_vectors: dict[tuple[int, str], Vectors] = {}  # By encoder's tag and identity.

    @cached_property
    def is_encoded(self) -> bool:
        """Whether it has an encoder, and enough of its documents have been through that."""
        if (tag := self.model.encoder_tag) is None:
            return False
        encoded = documents_in(vectors.counters(self.counts.terms, tag))
        return encoded >= _MIN_SHARE_ENCODED * self.labels.documents

    @cached_property
    def sums(self) -> vectors.Sums:
        assert self.name_vectors is not None
        table, tag = self.counts.terms, self.model.encoder_tag or 0
        return vectors.sums_of(table, tag, self.method.columns, self.name_vectors.shape)

    @cached_property
    def meaning(self) -> Meaning | OneVsRestMeaning:
        assert self.name_vectors is not None
        label_ids = np.array([label.id for label in (*self.in_use, *self.unseen)], np.int64)
        tag, names = self.model.encoder_tag or 0, self.name_vectors
        return self.rule.meaning(self.counts, label_ids, tag, self.sums, names, self.fit)

    @cached_property
    def can_answer(self) -> bool:
        """By its documents alone."""
        return self.rule.can_answer([x.documents for x in self.in_use], self.labels.documents)

    @cached_property
    def is_retired(self) -> NDArray[np.bool_]:
        """By column."""
        return ~np.isin(self.label_ids, [label.id for label in self.answerable])

    @cached_property
    def method(self) -> Method:
        """`tuned`. All requests share it, as the counts can cache only one instance's weights."""
        return self.rule.tuned(self.counts, self.label_ids, self.fit)

    @property
    def tuned(self) -> Tuned:
        """The same, for callers that know that a text has one label."""
        assert isinstance(self.method, Tuned)
        return self.method

    def add_taught_sets(self, connection: sa.Connection, lessons: Iterable[int | None]) -> None:
        sets = store.label_sets.of(connection, self.model)
        if sets is not None and (new := set(filter(None, lessons)).difference(self.taught_sets)):
            self.taught_sets |= sets.among(new)

    def new_tuned(self) -> Tuned:
        """For the holder of a private copy, after changing its counts."""
        return Tuned(self.counts, self.label_ids, self.fit, self.rule.known_words_only)

    @property
    def nbytes(self) -> int:
        others = _BYTES_PER_LABEL * len(self.labels.by_id) + _BYTES_PER_LESSON * (
            len(self.lessons) + len(self.taught_sets)
        )
        if self.model.encoder_tag is not None:
            others += _BYTES_PER_MEANING * len(self.in_use) + _BYTES_PER_WHITENING * bool(self.fit)
        if self.examples:
            others += self.examples.nbytes + sum(x.nbytes for x in self.example_vectors.values())
        return self.counts.nbytes + _BYTES_PER_MIRROR + others

    def _load_counts(self, connection: sa.Connection) -> Counts:
        prometheus.mirror_loads.inc()
        counts, estimated_rows = Counts(), self.labels.size
        for entries in store.term_counts.read(
            connection, self.model, estimated_rows=estimated_rows
        ):
            counts.apply(entries)
        counted = self.labels.counted.values()
        totals = [
            (EVERY_DOCUMENT, label.id, label.documents, 0) for label in counted if label.documents
        ]
        counts.apply(np.array(totals, ENTRY))
        return counts


def _load(connection: sa.Connection, model: ModelRow) -> Mirror:
    mirror = Mirror(connection, model)
    mirror.lessons = store.documents.lessons(connection, model.id)
    mirror.add_taught_sets(connection, mirror.lessons.values())
    return mirror


class _CacheEntry:
    """A mirror and its lock. It is handed out locked, and unlocks when its `with` block ends."""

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
    """An LRU cache of mirrors, within a memory budget."""

    def __init__(self, database: Database, config: Config) -> None:
        self._database = database
        self._config = config
        self._entries: dict[str, _CacheEntry] = {}
        self._accounting = threading.Lock()
        self.nbytes = 0

    def using(
        self, name: str, stamp: int | None, may_block: bool = True
    ) -> AbstractContextManager[Mirror]:
        """For a `with` block: a model as of that stamp or later or, for None, as of now."""
        entry = self._locked_entry(name, may_block)
        try:
            if entry.mirror is None or entry.mirror.model.stamp != stamp:
                if not may_block:
                    raise WouldBlock(on_mirror=True)
                with self._database.snapshot() as connection:
                    self._refresh(connection, name, entry)
        except BaseException:
            entry.lock.release()
            raise
        return entry

    def model_at(self, name: str, stamp: int | None) -> ModelRow | None:
        """The model, if it is mirrored at that stamp. It needs no lock."""
        mirror = entry.mirror if (entry := self._entries.get(name)) else None
        return mirror.model if mirror and mirror.model.stamp == stamp else None

    def catch_up(self, name: str, stamp: int | None, base_stamp: int | None = None) -> int:
        """Bring a mirror and its base's to those stamps or later, and return what they reached."""
        with self.using(name, stamp) as mirror:
            model = mirror.model
        if model.settings.base is None:
            return model.stamp
        with self.using(model.settings.base, base_stamp) as base:
            return StampWithBase(model.stamp, base.model.stamp)

    def account_for_cache(self, mirror: Mirror, nbytes: int) -> None:
        """Count towards the budget what a caller has put in a mirror's `cache`."""
        name = mirror.model.name
        if (entry := self._entries.get(name)) and entry.mirror is mirror:
            self._account_for(name, entry, mirror.nbytes + nbytes)

    @contextmanager
    def private_copy(self, name: str) -> Iterator[tuple[sa.Connection, Mirror]]:
        """A mirror that the caller may change and keep, and the snapshot that it agrees with."""
        entry = self._locked_entry(name)
        with ExitStack() as lock:
            lock.callback(entry.lock.release)
            with self._database.snapshot() as connection:
                shared = self._refresh(connection, name, entry)
                private = Mirror(connection, shared.model, copy.deepcopy(shared.counts))
                lock.close()
                yield connection, private

    def drop(self, name: str) -> None:
        with self._accounting:
            if entry := self._entries.pop(name, None):
                self.nbytes -= entry.nbytes
                prometheus.mirror_bytes.set(self.nbytes)

    def drop_unusable(self) -> None:
        """Free the mirrors that cannot catch up, such as those of deleted or emptied models."""
        held = [mirror.model for entry in self._entries.copy().values() if (mirror := entry.mirror)]
        if held:
            with self._database.snapshot() as connection:
                for model in store.models.changed_since(connection, held):
                    if not store.changes.can_follow(connection, model):
                        self.drop(model.name)

    def _locked_entry(self, name: str, may_block: bool = True) -> _CacheEntry:
        entry = self._entries.get(name) or self._entries.setdefault(name, _CacheEntry())
        entry.used_at = time.monotonic()
        if not entry.lock.acquire(timeout=_BRIEF_WAIT_SECONDS if may_block else 0):
            if not may_block:
                raise WouldBlock(on_mirror=True)
            with write_queue.blocking_section():
                if not entry.lock.acquire(timeout=self._config.statement_timeout_seconds):
                    reason = f"The model {name!r} is loading or busy. Try again shortly."
                    raise UnavailableError(reason)
        return entry

    def _refresh(self, connection: sa.Connection, name: str, entry: _CacheEntry) -> Mirror:
        try:
            model = store.models.get(connection, name)
        except NotFoundError:
            self.drop(name)
            raise
        if entry.mirror is not None and entry.mirror.model.stamp == model.stamp:
            return entry.mirror
        mirror = self._caught_up(connection, model, entry) or _load(connection, model)
        if model.settings.base is not None:
            mirror.examples = Examples.read(connection, mirror)
        entry.mirror = mirror
        self._account_for(name, entry, mirror.nbytes)
        return mirror

    def _caught_up(
        self, connection: sa.Connection, model: ModelRow, entry: _CacheEntry
    ) -> Mirror | None:
        # Taken out first, so that a failure part-way leaves no half-changed mirror behind.
        old, entry.mirror = entry.mirror, None
        if old is None:
            return None
        change = store.changes.since(connection, model, old.model.version, old.model.stamp)
        if change is None:
            return None
        old.counts.apply(change.entries)
        mirror = Mirror(connection, model, old.counts)
        mirror.lessons, mirror.taught_sets = old.lessons, old.taught_sets
        mirror.add_taught_sets(connection, change.lessons.values())
        mirror.example_vectors = old.example_vectors if model.settings.base else {}
        for fingerprint, label_id in change.lessons.items():
            if label_id is None:
                mirror.lessons.pop(fingerprint, None)
            else:
                mirror.lessons[fingerprint] = label_id
        return mirror

    def _account_for(self, name: str, entry: _CacheEntry, nbytes: int) -> None:
        with self._accounting:
            if self._entries.get(name) is not entry:
                return  # It was dropped while it loaded.
            self.nbytes += nbytes - entry.nbytes
            entry.nbytes = nbytes
            if self.nbytes > self._config.mirror_bytes:
                self._evict(keep=entry)
            prometheus.mirror_bytes.set(self.nbytes)

    def _evict(self, keep: _CacheEntry) -> None:
        for name, entry in sorted(self._entries.copy().items(), key=lambda item: item[1].used_at):
            if self.nbytes > self._config.mirror_bytes and entry is not keep:
                self.nbytes -= self._entries.pop(name).nbytes
