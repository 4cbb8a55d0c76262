"""Changing one model in one transaction. `Edit` is the unit of work for every change."""

import copy
from collections.abc import Iterable, Iterator, Mapping, Sequence
from contextlib import contextmanager
from dataclasses import replace
from typing import Any

import numpy as np
import sqlalchemy as sa

from service import prometheus, store
from service.bayes.compiled import Records
from service.bayes.counts.counts import totals_of
from service.bayes.methods.tuned import Fit
from service.bayes.text import Spellings
from service.clock import SECOND, now
from service.config import MIB
from service.results import Target
from service.store import packing
from service.store.documents import DocumentRow
from service.store.history import History
from service.store.labels import LabelRow
from service.store.models import ModelRow
from service.usecases.core.service import Service
from service.usecases.core.view import ModelView

LEASE = 60 * SECOND
_SHORT_LOCK_TIMEOUT_SECONDS = 1
# An emptied label is kept for its former names and fitted bias, but every write reads them all.
MAX_EMPTIED_LABELS = 100
# Pending counts are flushed at 256 MiB. Their size is checked after every 72 MiB of packed terms,
# which is more than a full batch of prose has, so that such a batch is written in one go.
MAX_PENDING_BYTES, _TERM_BYTES_PER_CHECK = 256 * MIB, 72 * MIB
# A fit is out of date once a label has grown or shrunk by this factor.
_REFIT_FACTOR = 1.5
# Documents are mostly taken back for being wrong, and a few wrong ones spoil a fit. So towards the
# next tuning each counts as this many new ones.
_WEIGHT_OF_TAKING_BACK = 10


@contextmanager
def editing(
    service: Service, model_name: str, *, create: bool = False, wait_briefly: bool = False
) -> Iterator[Edit]:
    """Lock a model. All that the block does is committed together, or not at all.

    `wait_briefly` is for work that can be skipped or tried again if the model is locked.
    """
    wait_seconds = _SHORT_LOCK_TIMEOUT_SECONDS if wait_briefly else None
    with service.database.transaction(model_name, wait_seconds) as connection:
        is_new = create and store.models.create(connection, model_name)
        model = store.models.get(connection, model_name, lock=True)
        edit = Edit(service, connection, model, is_new)
        yield edit
        edit.finish()
    prometheus.documents_learned.inc(edit.documents_added)


def add_to_totals(labels: Mapping[int, LabelRow], entries: Records) -> list[LabelRow]:
    """Add counts to the totals of labels, given by id. Returns those that changed."""
    totals = np.array(totals_of(entries)).T
    changed = [labels[each] for each in np.flatnonzero(totals.any(axis=1)).tolist()]
    for label in changed:
        more_documents, more_words, more_size = totals[label.id].tolist()
        label.documents += more_documents
        label.words += more_words
        label.size += more_size
    return changed


class Edit(ModelView):
    """Keeps the counts, the labels' totals, the version and the feed in step with any change.

    Callers change documents, labels and fits through its methods, and settings by assigning to
    `model.settings`. If any of those changed, `finish` raises the version and tells the mirrors.
    """

    def __init__(
        self, service: Service, connection: sa.Connection, model: ModelRow, is_new: bool = False
    ) -> None:
        super().__init__(service, connection, model)
        self.is_new = is_new
        self.documents_added = 0
        # A group commit sets this, so that each of its writes gets a version of its own.
        self.version_step = 1
        self._before = copy.copy(model)
        self._pending = store.term_counts.PendingCounts(self.label_sets)
        self._has_changed = self._has_started_over = self._may_have_freed_labels = False
        self._recounted: set[int] = set()  # The ids of the labels whose totals have changed.
        self._retaught: set[int] = set()  # The fingerprints whose lessons may have changed.
        # What mirrors need to follow this edit, or None if they have to load the model again.
        self._feed: list[Records] | None = []

    def add(
        self,
        new: Sequence[DocumentRow],
        spellings: Spellings | None = None,
        *,
        replacing: Sequence[DocumentRow] = (),
        defer: bool = False,
    ) -> None:
        """With `defer`, their counts go to the backlog, unless this edit has other changes.

        A document that replaces another takes its position, and so its history.
        """
        if not new:
            return
        self.save_label_sets()
        self._remove(replacing)
        if defer and not self._has_changed:
            if self.model.backlog_after is None:
                self.model.backlog_after = new[0].position - 1
            self._record_counts(np.concatenate([*store.documents.counts_of(new, self.label_sets)]))
        else:
            self.settle_backlog()
            self._count(new, spellings)
        store.documents.insert(self.connection, self.model.id, new)
        self.documents_added += len(new)
        tag = self.model.encoder_tag
        if stale := [each.position for each in new if packing.tag_of(each.vector) != tag]:
            self._encode_after(min(stale) - 1)
        self._note_lessons(new)
        self._note_change(len(new) - len(replacing))

    def forget(self, old: Sequence[DocumentRow]) -> None:
        """For good: their histories go too."""
        self._remove(old)
        store.revisions.delete(self.connection, self.model.id, [each.position for each in old])

    def use_encoder(self, tag: int | None) -> None:
        """The documents' vectors are replaced later, by `set_vectors`."""
        if tag != self.model.encoder_tag:
            self.model.encoder_tag = tag
            if self.labels.documents:
                self._encode_after(0)
            self._has_changed |= not self.is_new

    def set_vectors(self, changes: Sequence[tuple[DocumentRow, bytes | None]]) -> None:
        if changes:
            self.settle_backlog()
            new = [replace(document, vector=vector) for document, vector in changes]
            store.documents.update(self.connection, self.model.id, new, "vector")
            self._pending.add([document for document, _ in changes], -1)
            self._pending.add(new)
            self._note_change()

    def save_histories(self, histories: Mapping[int, History], *, are_new: bool = False) -> None:
        """By position. The documents must already be as these leave them."""
        if not are_new:
            store.revisions.delete(self.connection, self.model.id, list(histories))
        store.revisions.insert(self.connection, self.model.id, histories)
        self._may_have_freed_labels |= bool(histories) and not are_new

    def id_of_prediction(self, predicted: Target | None) -> int | None:
        """A model can answer a label that it has no row for, such as its base's. That gets one."""
        if isinstance(predicted, str) and self.labels.find(predicted) is None:
            label = self.labels.add_new(self.model, predicted)
            store.labels.save(self.connection, self.model.id, [label])
        return super().id_of_prediction(predicted)

    def save_labels(self, changed: Sequence[LabelRow]) -> None:
        for label in changed:
            self.labels.add(label)
        store.labels.save(self.connection, self.model.id, changed)
        self._note_change()

    def save_label_sets(self) -> None:
        if self.label_sets is not None:
            self.label_sets.save()

    def add_unseen_labels(self) -> None:
        """Give each label that is answered by name a row, which predictions of it can refer to."""
        settings, changed = self.model.settings, []
        for name in (settings.answers_by_names and settings.allowed_labels) or ():
            label = self.labels.find(name) or self.labels.add_new(self.model, name)
            if not label.documents and self.labels.is_current_name(label, name):
                label.name = name
                self.labels.add(label)
                changed.append(label)
        store.labels.save(self.connection, self.model.id, changed)
        self._has_changed |= bool(changed) and not self.is_new

    def merge_label(self, old: LabelRow, target: LabelRow | None) -> None:
        """Give a label's documents and predictions to another, or to none, and delete it."""
        self.settle_backlog()
        new_ids = self.targets.after_merge(old.id, target.id if target else None)
        wanted = store.filters.Filter(label_ids=frozenset(new_ids))
        for found in store.documents.scan(self.connection, self.model.id, wanted):
            self._pending.add(found, -1)
            for document in found:
                document.label_id = new_ids[document.label_id]
            store.documents.update(self.connection, self.model.id, found, "label_id")
            self._pending.add(found)
            self._note_taken_back(found)
        self._flush()
        store.labels.replace_ids(self.connection, self.model.id, new_ids)
        store.labels.delete(self.connection, self.model.id, [self.labels.by_id.pop(old.id)])
        self._note_change()

    def change_kind(self) -> None:
        """For an empty model that becomes or stops being multi-label, so its ids change meaning."""
        store.review_items.forget_predictions(self.connection, self.model.id)
        store.tunings.delete(self.connection, self.model.id)
        self._start_over()

    def save_tuning(self, fit: Fit | None, evaluation: Any, documents: Mapping[int, int]) -> None:
        """`documents` are those that the tuning saw, by label id."""
        labels = self.labels.by_id.values()
        changed = [each for each in labels if each.tuned_documents != documents.get(each.id, 0)]
        for label in changed:
            label.tuned_documents = documents.get(label.id, 0)
        store.labels.save(self.connection, self.model.id, changed)
        self._refit_if_outgrown(labels)
        if fit != store.tunings.fit(self.connection, self.model.id):
            self._note_change()
        store.tunings.save(self.connection, self.model.id, fit, evaluation)
        if self.model.last_label_set_id:
            store.label_sets.delete_unused(self.connection, self.model.id)

    def recount(self) -> None:
        """Rebuild the counts and the labels' totals from the documents."""
        self._start_over()
        counted = [x for x in self.labels.counted.values() if x.documents or x.words or x.size]
        for label in counted:
            label.documents = label.words = label.size = 0
        store.labels.save(self.connection, self.model.id, counted)
        for found in store.documents.scan(self.connection, self.model.id):
            label_ids = self.targets.label_ids(document.label_id for document in found)
            for label_id in label_ids - self.labels.by_id.keys():
                self.labels.add(LabelRow(label_id, f"lost label {label_id}"))
            self._count(found)

    def settle_backlog(self) -> None:
        """Must come before a change to stored documents, since the backlog is read from them."""
        store.term_counts.settle_backlog(self.connection, self.model)

    def take_lease(self) -> bool:
        """Claim the model's background work, unless another process has."""
        if is_free := self.model.lease_ends_at <= now():
            self.model.lease_ends_at = now() + LEASE
        return is_free

    def tune_soon(self) -> None:
        """It counts as an edit if there is no other, so a tuning under way does not satisfy it."""
        self.model.edits = self.model.tune_at = max(self.model.edits, self._before.edits + 1)

    def finish(self) -> None:
        model, before = self.model, self._before
        self.save_label_sets()
        self._flush()
        if model.settings != before.settings:
            self.add_unseen_labels()
        if model.settings != before.settings and not self.is_new:
            self._note_change()
            if not model.settings.evaluates_like(before.settings):
                self.tune_soon()
        if self._has_changed:
            labels = self.labels.by_id
            self._refit_if_outgrown(labels[each] for each in self._recounted & labels.keys())
            model.version += self.version_step
            model.stamp = store.models.new_stamp()
            if self._has_started_over:
                model.tuned_version = model.version  # So that a tuning under way is discarded.
            if self._feed is not None:
                budget = self.config.changes_bytes
                feed, lessons = self._feed, self._lessons()
                store.changes.append(self.connection, model, before.stamp, feed, lessons, budget)
        if self._may_have_freed_labels:
            self._purge_emptied_labels()
        store.models.save(self.connection, model, before)

    def _remove(self, old: Sequence[DocumentRow]) -> None:
        if old:
            self.settle_backlog()
            store.documents.delete(self.connection, self.model.id, old)
            self._pending.add(old, -1)
            self._note_taken_back(old)

    def _encode_after(self, position: int) -> None:
        earlier = self.model.encode_after
        self.model.encode_after = position if earlier is None else min(earlier, position)

    def _note_change(self, documents: int = 0) -> None:
        self._has_changed = True
        self.model.edits += documents
        self._flush(beyond_bytes=MAX_PENDING_BYTES)

    def _note_taken_back(self, old: Sequence[DocumentRow]) -> None:
        self.model.tune_at -= (_WEIGHT_OF_TAKING_BACK - 1) * len(old)
        self._may_have_freed_labels = True
        self._note_lessons(old)
        self._note_change(len(old))

    def _note_lessons(self, documents: Sequence[DocumentRow]) -> None:
        self._retaught.update(each.fingerprint for each in documents if each.taught_at is not None)

    def _lessons(self) -> dict[int, int | None]:
        if not self._retaught:
            return {}
        found = store.documents.lessons(self.connection, self.model.id, list(self._retaught))
        return {fingerprint: found.get(fingerprint) for fingerprint in self._retaught}

    def _refit_if_outgrown(self, labels: Iterable[LabelRow]) -> None:
        """That includes a label that has come or gone. A model too small to fit may grow freely."""
        sizes = [(label.documents, label.tuned_documents) for label in labels]
        if any(then > _REFIT_FACTOR * size for size, then in sizes) or (
            any(size > _REFIT_FACTOR * then for size, then in sizes)
            and self.labels.documents >= self.model.settings.rule.min_documents
        ):
            self.tune_soon()

    def _start_over(self) -> None:
        store.term_counts.clear(self.connection, self.model)
        self._pending, self._feed = store.term_counts.PendingCounts(self.label_sets), None
        self._has_changed = self._has_started_over = True
        self.model.lease_ends_at = 0
        self.tune_soon()

    def _count(self, documents: Sequence[DocumentRow], spellings: Spellings | None = None) -> None:
        for batch in store.documents.in_batches(documents, self.label_sets, _TERM_BYTES_PER_CHECK):
            self._pending.add(batch)
            self._pending.spellings.update(spellings or store.term_counts.spellings_in(batch))
            self._flush(beyond_bytes=MAX_PENDING_BYTES)

    def _flush(self, beyond_bytes: int = 0) -> None:
        if self._pending.nbytes > beyond_bytes:
            self._record_counts(self._pending.write(self.connection, self.model))

    def _record_counts(self, entries: Records) -> None:
        """Add counts to the labels' totals, and to this edit's entry in the feed."""
        changed = add_to_totals(self.labels.counted, entries)
        store.labels.save(self.connection, self.model.id, changed)
        self._recounted.update(label.id for label in changed)

        if self._feed is not None:
            self._feed.append(entries)
            if sum(piece.nbytes for piece in self._feed) > self.config.changes_bytes:
                self._feed = None

    def _purge_emptied_labels(self) -> None:
        """Keeps renamed labels first, then those that were just emptied, then the newest.

        One that a history names, or that is answered by its name or by the base, stays in any case.
        """
        answered = {label.id for label in self.unseen_labels}
        answered.update(filter(None, map(self.labels.id_of, self.names_from_base)))
        emptied = [x for x in self.labels.by_id.values() if not (x.documents or x.id in answered)]
        emptied.sort(
            key=lambda label: (not label.former_names, label.id not in self._recounted, -label.id)
        )
        if surplus := emptied[MAX_EMPTIED_LABELS:]:
            ids = {each for label in surplus for each in self.targets.having(label.id)}
            named = store.revisions.labels_among(self.connection, self.model.id, ids)
            needed = self.targets.label_ids(named)
            unneeded = (label for label in surplus if label.id not in needed)
            store.labels.delete(self.connection, self.model.id, unneeded)
