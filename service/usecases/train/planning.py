"""What learning some drafts would do to a model's documents and their histories."""

from collections.abc import Mapping, Sequence
from dataclasses import replace
from typing import Annotated, NamedTuple

from msgspec import UNSET, Struct, UnsetType

from service import store
from service.bayes.text import Content
from service.clock import now
from service.errors import ConflictError
from service.results import (
    OneLabel,
    SeveralLabels,
    Target,
    Version,
    doc,
    label_fields,
    quoted,
    target_of,
)
from service.store import history
from service.store.documents import DocumentRow
from service.store.history import History, Revision
from service.store.review_items import ReviewItemRow
from service.usecases.core import ModelView, inputs
from service.usecases.train.drafts import Draft


class ChangedMeanwhile(ConflictError):  # noqa: N818
    """What was looked up under an id has been replaced or deleted since."""

    def __init__(self) -> None:
        super().__init__("The text under that id keeps changing. Try again.", "id_taken")


class Learned(Struct):
    id: str
    label: OneLabel
    labels: SeveralLabels
    status: Annotated[str, doc("`created`, `updated` or `unchanged`.")]
    version: Version

    @property
    def target(self) -> Target:
        return target_of(self.label, self.labels)


class Plan:
    """It writes nothing, but it allots positions and label ids in the view's copy of the model."""

    def __init__(
        self, view: ModelView, drafts: Sequence[Draft], items: Mapping[str, ReviewItemRow] = {}
    ) -> None:
        """`items` are the review items that have the drafts' ids."""
        self.learned: list[Learned] = []
        self.added: list[DocumentRow] = []
        self.replaced: list[DocumentRow] = []
        self.histories: dict[int, History] = {}
        self._view = view
        stored = view.documents([draft.id for draft in drafts if draft.id])
        histories = view.histories(list(stored.values()))
        for draft in drafts:
            old, item = stored.get(draft.id or ""), items.get(draft.id or "")
            known = item if draft.was_waiting else old
            if draft.was_looked_up and (known is None or known.content != draft.content):
                raise ChangedMeanwhile
            if old and not draft.may_replace and old.content != draft.content:
                reason = f"A document with another text has the id {old.id!r}."
                raise ConflictError(
                    reason, "id_taken", advice="Only the role learn may replace it."
                )
            require_label(view, old, draft.if_label)
            held = old.label_id if old else None
            label_id = view.targets.get_or_create(draft.label, f"{draft.field_prefix}label", held)
            target = view.targets[label_id]
            draft.written_at, draft.relabels, draft.is_overruled = None, None, False
            if old is None:
                document_id, status = self._create(draft, label_id, item), "created"
            else:
                stack = histories[old.position]
                document_id, status = old.id, self._revise(old, stack, draft, label_id, item)
                if status == "updated" and label_id != old.label_id:
                    draft.relabels = view.targets[old.label_id], target
            version = view.model.version + (draft.written_at is not None)
            self.learned.append(Learned(document_id, *label_fields(target), status, version))

    def _create(self, draft: Draft, label_id: int, item: ReviewItemRow | None) -> str:
        model = self._view.model
        model.last_position += 1
        draft.written_at = time = now()
        new = DocumentRow(
            position=model.last_position,
            id=draft.id or inputs.new_id(),
            label_id=label_id,
            source=draft.source or (item.source if item else None),
            created_at=time if draft.created_at is None else draft.created_at,
            arrival=draft.arrival,
            predicted_label_id=self._view.id_of_prediction(draft.predicted),
            fingerprint=draft.fingerprint,
            content=draft.content,
            terms=draft.terms,
            taught_at=time if draft.teaches else None,
            written_at=None if draft.created_at is None else time,
            import_id=draft.import_id,
            vector=draft.vector,
        )
        self.added.append(new)
        if item and item.source not in (None, new.source):
            # Otherwise forgetting by the item's source would miss the text.
            (first,) = history.of_unchanged(new)
            self.histories[new.position] = [replace(first, text_source=item.source)]
        return new.id

    def _revise(
        self,
        old: DocumentRow,
        stack: History,
        draft: Draft,
        label_id: int,
        item: ReviewItemRow | None,
    ) -> str:
        """Returns the status."""
        is_same_text = draft.content == old.content
        is_same = is_same_text and label_id == old.label_id
        if draft.import_id is not None:
            if _was_imported(self._view, stack, draft, label_id):
                draft.is_overruled = not is_same
                return "unchanged"
        elif is_same:
            is_same &= draft.source in (None, old.source)
            is_same &= draft.created_at in (None, old.created_at)
            if is_same and not (draft.teaches and not self._is_lesson(old)):
                return "unchanged"

        draft.written_at = time_after(stack)
        predicted = self._view.id_of_prediction(draft.predicted)
        # Expiry is final, so backdating a document past it could not be undone.
        oldest = self._view.model.settings.oldest_retained(draft.written_at)
        revision = Revision(
            written_at=draft.written_at,
            label_id=label_id,
            source=draft.source,
            import_id=draft.import_id,
            teaches=draft.teaches,
            created_at=draft.created_at if (draft.created_at or 0) >= oldest else None,
        )
        if draft.owns_text or not is_same_text:
            revision = replace(
                revision,
                content=draft.content,
                text_source=item.source if item else None,
                arrival=draft.arrival,
                predicted_label_id=predicted,
            )
        else:
            is_verdict = draft.arrival == "feedback" and old.predicted_label_id is None
            revision = replace(
                revision,
                repeats_text=not draft.was_looked_up,
                predicted_label_id=predicted if is_verdict else None,
            )
        stack = self.histories[old.position] = history.trimmed([*stack, revision])
        new = history.summed(old, stack)
        new.terms, new.fingerprint, new.vector = draft.terms, draft.fingerprint, draft.vector
        self.added.append(new)
        self.replaced.append(old)
        return "unchanged" if is_same else "updated"

    def _is_lesson(self, document: DocumentRow) -> bool:
        """Whether feedback on this document is what its text is answered by."""
        view, fingerprint = self._view, document.fingerprint
        lessons = store.documents.lessons(view.connection, view.model.id, [fingerprint])
        return document.taught_at is not None and lessons.get(fingerprint) == document.label_id


def time_after(stack: History) -> int:
    """Now, unless another replica's clock is ahead. A revision's time identifies it."""
    return max(now(), stack[-1].written_at + 1)


def require_label(
    view: ModelView,
    document: DocumentRow | None,
    expected: Target | UnsetType | None,
    field: str = "if_label",
) -> None:
    """Raise an error if the document exists, and has another label than `if_label`."""
    if expected is UNSET or document is None:
        return
    if view.targets.find(expected, field) != document.label_id:
        label = view.targets[document.label_id]
        reason = f"The document has {quoted(label)} by now, so nothing was changed."
        raise ConflictError(reason, "label_changed", label=label)


class _State(NamedTuple):
    content: Content
    label_ids: set[int]

    def is_within(self, other: _State) -> bool:
        return self.label_ids <= other.label_ids and self.content == other.content


def _was_imported(view: ModelView, stack: History, draft: Draft, label_id: int) -> bool:
    """Whether a file's row says nothing new since that file, or else any file, was last learned.

    Removing a label takes it out of histories, so an old row can seem to have gained one. A row
    that has only gained labels therefore counts as old if it would revert a later change.
    """
    imported = [at for at, each in enumerate(stack) if each.import_id]
    from_this_file = [at for at in imported if stack[at].source == draft.source]
    since = (from_this_file or imported or [0])[-1]
    label_ids = (view.targets.label_ids([each.label_id]) for each in stack)
    states = list(map(_State, history.texts(stack), label_ids, strict=True))[since:]
    row, present = _State(draft.content, view.targets.label_ids([label_id])), states[-1]
    return row in states or any(
        state.is_within(row) and not (state.is_within(present) and present.is_within(row))
        for state in states
    )
