"""Learning documents: tokenise first, then lock the model and write once."""

import sys
from collections import Counter
from collections.abc import Callable, Iterable, Mapping, Sequence
from dataclasses import dataclass, replace
from functools import partial
from typing import Annotated

from msgspec import Struct

from service import store
from service.bayes.text import Content, Spellings, in_batches, terms_of
from service.clock import now
from service.config import Config
from service.errors import ConflictError, InvalidError, TooLargeError
from service.results import Version, doc
from service.store import packing
from service.store.documents import Arrival, DocumentRow
from service.store.review_items import ReviewItemRow
from service.usecases.core import Edit, ModelView, Service, editing, inputs

# In a model with this many documents, a single new document's counts go to the backlog.
MIN_DOCUMENTS_TO_DEFER = 1000


@dataclass(slots=True)
class Draft:
    """A document as it was given, on its way into a model."""

    content: Content
    label: str
    id: str | None = None
    source: str | None = None
    arrival: Arrival = "direct"
    predicted: str | None = None
    # Whether this is feedback, whose label the text is answered with from now on.
    teaches: bool = False
    # Whether the content was read from the model under this id, and so must still be there.
    was_looked_up: bool = False
    # For a new document that names no source. A stored one keeps its own.
    default_source: str | None = None
    # Put before the field's name in an error, such as `documents.3.`.
    field_prefix: str = ""
    # Filled in by `tokenise`.
    terms: bytes = b""
    fingerprint: int = 0


class ChangedMeanwhile(ConflictError):  # noqa: N818
    """What was looked up under an id has been replaced or deleted since."""

    def __init__(self) -> None:
        super().__init__("The text under that id keeps changing. Try again.", "id_taken")


class Learned(Struct):
    id: str
    label: Annotated[str, doc("As the model spells it.")]
    status: Annotated[str, doc("`created`, `updated` or `unchanged`.")]
    version: Version


class StatusCounts(Struct):
    created: int
    updated: int
    unchanged: int


class Skipped(Struct):
    index: int
    reason: str


IdsInOrder = Annotated[list[str | None], doc("In the order sent, with null for those skipped.")]


class LearnedBatch(StatusCounts):
    skipped: list[Skipped]
    ids: IdsInOrder
    version: Version


def learn(service: Service, model_name: str, draft: Draft) -> Learned:
    check(draft, service.config)
    inputs.check_content(draft.content, service.config)
    if not draft.content.has_words:
        raise InvalidError.of("text", inputs.NO_WORDS, "no_words")
    commit = partial(_commit_group, service, model_name)
    return service.group_commit.submit(model_name, (draft, tokenise([draft])), commit)


def learn_batch(service: Service, model_name: str, drafts: Sequence[Draft]) -> LearnedBatch:
    """Learn all of the documents or none. Texts with no words are skipped."""
    inputs.check_contents([each.content for each in drafts], service.config, "documents.{}.text")
    for index, draft in enumerate(drafts):
        draft.field_prefix = f"documents.{index}."
        check(draft, service.config)
    inputs.require_unique((draft.id for draft in drafts), "documents.{}.id")

    kept = {index: draft for index, draft in enumerate(drafts) if draft.content.has_words}
    learned, version = learn_checked(service, model_name, list(kept.values()))
    ids = {index: each.id for index, each in zip(kept, learned, strict=True)}
    return LearnedBatch(*count_statuses(learned), *skipped_and_ids(ids, len(drafts)), version)


def learn_checked(
    service: Service, model_name: str, drafts: Sequence[Draft]
) -> tuple[list[Learned], int]:
    """Learn drafts that have been checked and have words. Also returns the model's new version."""
    spellings = tokenise(drafts, service.config.max_batch_terms)
    with editing(service, model_name) as edit:
        learned = write(edit, drafts, spellings)
    return learned, edit.model.version


def check(draft: Draft, config: Config) -> None:
    """Validate the label, id and source, and trim the label."""
    draft.label = inputs.label(draft.label, config, f"{draft.field_prefix}label")
    inputs.source(draft.source, f"{draft.field_prefix}source")
    if draft.id is not None:
        inputs.document_id(draft.id, config, f"{draft.field_prefix}id")


def tokenise(drafts: Sequence[Draft], max_terms: int = sys.maxsize) -> Spellings:
    """Give the drafts their terms, and return the spellings of their words."""
    spellings, remaining, counted = Spellings(), iter(drafts), 0
    for batch in in_batches([draft.content for draft in drafts]):
        terms = terms_of(batch)
        if (counted := counted + len(terms.keys)) > max_terms:
            raise TooLargeError(f"The texts hold over {max_terms:,} terms. Send fewer at a time.")
        fingerprints = terms.fingerprints().tolist()
        for packed, fingerprint in zip(packing.pack_terms(terms), fingerprints, strict=True):
            draft = next(remaining)
            draft.terms, draft.fingerprint = packed, fingerprint
        spellings.note(terms)
    return spellings


def write(
    edit: Edit, drafts: Sequence[Draft], spellings: Spellings, *, defer: bool = False
) -> list[Learned]:
    """Store tokenised drafts whose ids differ. Each result's version is as if it came alone."""
    items = _take_from_review_queue(edit, drafts)
    learned, added, replaced = plan(edit, drafts, items)
    edit.add(added, spellings, replacing=replaced, defer=defer)
    return learned


def plan(
    view: ModelView, drafts: Sequence[Draft], items: Mapping[str, ReviewItemRow] = {}
) -> tuple[list[Learned], list[DocumentRow], list[DocumentRow]]:
    """Each draft's result, the documents to add, and those that they replace.

    It writes nothing, but it allots positions and label ids in the view's copy of the model.
    """
    stored = view.documents([draft.id for draft in drafts if draft.id])
    learned, added, replaced = [], [], []
    for draft in drafts:
        label = view.resolver.get_or_create(draft.label, f"{draft.field_prefix}label")
        old = stored.get(draft.id or "")
        if draft.was_looked_up:
            known = (old, items.get(draft.id or ""))
            if not any(each and each.content == draft.content for each in known):
                raise ChangedMeanwhile
        new = _to_row(view, draft, label.id, old)
        status = "created" if old is None else "unchanged" if new == old else "updated"
        if draft.teaches and not (new == old and _is_lesson(view, new)):
            new.taught_at = now()
        if is_changed := new != old:
            added.append(new)
            if old is not None:
                replaced.append(old)
        learned.append(Learned(new.id, label.name, status, view.model.version + is_changed))
    return learned, added, replaced


def count_statuses(learned: Iterable[Learned]) -> tuple[int, int, int]:
    """The fields of `StatusCounts`."""
    counts = Counter(each.status for each in learned)
    return counts["created"], counts["updated"], counts["unchanged"]


def skipped_and_ids(ids: Mapping[int, str], texts: int) -> tuple[list[Skipped], list[str | None]]:
    """`ids` is by index in a batch. The texts that it lacks were skipped for having no words."""
    skipped = [Skipped(index, inputs.NO_WORDS) for index in range(texts) if index not in ids]
    return skipped, [ids.get(index) for index in range(texts)]


def _commit_group(
    service: Service, model_name: str, gather: Callable[[], list[tuple[Draft, Spellings]]]
) -> list[Learned]:
    """Several callers' documents in one transaction, each with a version of its own."""
    with editing(service, model_name) as edit:
        drafts, spellings = [], Spellings()
        for draft, its_spellings in gather():
            drafts.append(draft)
            spellings.update(its_spellings)
        # No caller sees this error: it makes the group commit retry the writes one by one.
        inputs.require_unique((draft.id for draft in drafts), "id")
        learned = write(edit, drafts, spellings, defer=_should_defer(service, edit, len(drafts)))
        edit.version_step = 0
        for each in learned:
            edit.version_step += each.version - edit.model.version
            each.version = edit.model.version + edit.version_step
    return learned


def _should_defer(service: Service, edit: Edit, writes: int) -> bool:
    """Use the backlog for a large or busy model, provided that housekeeping will settle it."""
    is_busy = writes > 1 or edit.model.backlog_after is not None
    return service.has_housekeeping and (is_busy or edit.labels.documents >= MIN_DOCUMENTS_TO_DEFER)


def _take_from_review_queue(edit: Edit, drafts: Sequence[Draft]) -> dict[str, ReviewItemRow]:
    """An item's source passes to its document, or forgetting by source would miss the text."""
    by_id = {draft.id: draft for draft in drafts if draft.id}
    if not (by_id and edit.model.review_items):
        return {}
    items = store.review_items.by_ids(edit.connection, edit.model.id, list(by_id))
    for item in items.values():
        by_id[item.id].default_source = item.source or by_id[item.id].default_source
    store.review_items.delete(edit.connection, edit.model, list(items))
    return items


def _is_lesson(view: ModelView, document: DocumentRow) -> bool:
    """Whether feedback on this document is what its text is answered by."""
    lessons = store.documents.lessons(view.connection, view.model.id, [document.fingerprint])
    return document.taught_at is not None and lessons.get(document.fingerprint) == document.label_id


def _to_row(view: ModelView, draft: Draft, label_id: int, old: DocumentRow | None) -> DocumentRow:
    source = draft.source or (old.source if old else draft.default_source)
    if old is not None and old.content == draft.content:
        return replace(old, label_id=label_id, source=source)
    if old is None:
        view.model.last_position += 1
    return DocumentRow(
        position=old.position if old else view.model.last_position,
        id=draft.id or inputs.new_id(),
        label_id=label_id,
        source=source,
        created_at=old.created_at if old else now(),
        arrival=draft.arrival,
        predicted_label_id=view.labels.id_of(draft.predicted),
        fingerprint=draft.fingerprint,
        content=draft.content,
        terms=draft.terms,
    )
