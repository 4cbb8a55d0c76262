"""Learning documents: tokenise first, then lock the model and write once."""

import sys
from collections import Counter
from collections.abc import Iterable, Mapping, Sequence
from dataclasses import dataclass, replace
from functools import partial
from typing import Any, NamedTuple

from service.bayes.text.characters import has_words
from service.bayes.text.spellings import Spellings
from service.bayes.text.terms import extract, in_pieces
from service.clock import now
from service.config import Config
from service.errors import ConflictError, InvalidError, TooLargeError
from service.store import documents, packing, review_items
from service.store.documents import Arrival, Document
from service.usecases.core import inputs
from service.usecases.core.edit import Edit, editing
from service.usecases.core.service import Json, Service

STATUSES = ("created", "updated", "unchanged")
MIN_DOCUMENTS_TO_DEFER = 1000


@dataclass(slots=True)
class Draft:
    """A document as it was given, on its way into a model."""

    text: str
    label: str
    id: str | None = None
    source: str | None = None
    arrival: Arrival = "direct"
    predicted: str | None = None
    # The source of a new document that names none. A stored one keeps its own.
    usual_source: str | None = None
    # Where the caller's errors point, such as `documents.3.`.
    field: str = ""
    # Filled in by `tokenise`.
    terms: bytes = b""
    fingerprint: int = 0


class Outcome(NamedTuple):
    id: str
    label: str
    status: str


def learn(service: Service, model: str, draft: Draft) -> Json:
    check(draft, service.config)
    text = inputs.normalised(draft.text, service.config)
    if not has_words(text):
        raise InvalidError.of("text", inputs.NO_WORDS)
    spellings = tokenise([draft], [text])
    return service.convoy.send(model, (draft, spellings), partial(_learn_each, service, model))


def learn_batch(service: Service, model: str, given: Sequence[Mapping[str, Any]]) -> Json:
    """Learn all of the documents or none. Texts with no words are skipped."""
    config = service.config
    texts = inputs.all_normalised([each["text"] for each in given], config, "documents.{}.text")
    drafts = [Draft(**each, field=f"documents.{index}.") for index, each in enumerate(given)]
    for draft in drafts:
        check(draft, config)
    inputs.refuse_repeats((draft.id for draft in drafts), "documents.{}.id")

    kept = [index for index, text in enumerate(texts) if has_words(text)]
    outcomes, version = learn_checked(
        service, model, [drafts[index] for index in kept], [texts[index] for index in kept]
    )
    ids = {index: outcome.id for index, outcome in zip(kept, outcomes, strict=True)}
    return {**count_statuses(outcomes), **ids_and_skipped(ids, len(drafts)), "version": version}


def learn_checked(
    service: Service, model: str, drafts: Sequence[Draft], normalised_texts: Sequence[str]
) -> tuple[list[Outcome], int]:
    """Learn drafts that have words, as one version. Returns that version too."""
    spellings = tokenise(drafts, normalised_texts, service.config.max_batch_terms)
    with editing(service, model) as edit:
        outcomes = write(edit, drafts, spellings)
        if any(outcome.status != "unchanged" for outcome in outcomes):
            edit.raise_version()
    return outcomes, edit.model.version


def ids_and_skipped(ids: Mapping[int, str], texts: int) -> Json:
    """How a reply accounts for each of so many texts. Those without an id had no words."""
    return {
        "skipped": [
            {"index": index, "reason": inputs.NO_WORDS}
            for index in range(texts)
            if index not in ids
        ],
        "ids": [ids.get(index) for index in range(texts)],
    }


def check(draft: Draft, config: Config) -> None:
    """Hold the label, id and source to their rules, and trim the label."""
    draft.label = inputs.label(draft.label, config, f"{draft.field}label")
    inputs.source(draft.source, f"{draft.field}source")
    if draft.id is not None:
        inputs.document_id(draft.id, config, f"{draft.field}id")


def tokenise(
    drafts: Sequence[Draft], normalised_texts: Sequence[str], most_terms: int = sys.maxsize
) -> Spellings:
    """Give the drafts their terms, and return the spellings of their words."""
    spellings = Spellings()
    remaining, counted = iter(drafts), 0
    for piece in in_pieces(normalised_texts):
        terms = extract(piece)
        if (counted := counted + len(terms.keys)) > most_terms:
            raise TooLargeError(f"The texts hold over {most_terms:,} terms. Send fewer at a time.")
        for packed, fingerprint in zip(
            packing.pack_terms(terms), terms.fingerprints().tolist(), strict=True
        ):
            draft = next(remaining)
            draft.terms, draft.fingerprint = packed, fingerprint
        spellings.note(terms)
    return spellings


def write(
    edit: Edit, drafts: Sequence[Draft], spellings: Spellings, *, in_a_rush: bool = False
) -> list[Outcome]:
    """Store tokenised drafts whose ids differ. The caller raises the version."""
    _take_from_queue(edit, drafts)
    outcomes, added, replaced = plan(edit, drafts)
    if in_a_rush and added and not replaced:
        edit.add_to_backlog(added)
    else:
        edit.forget(replaced)
        edit.add(added, spellings)
    return outcomes


def plan(
    edit: Edit, drafts: Sequence[Draft]
) -> tuple[list[Outcome], list[Document], list[Document]]:
    """What would come of each draft, the documents to add and those they replace. Only reads."""
    stored = documents.by_ids(
        edit.connection, edit.model.id, [draft.id for draft in drafts if draft.id]
    )
    outcomes, added, replaced = [], [], []
    for draft in drafts:
        label = edit.label_book.admit(draft.label, f"{draft.field}label")
        old = stored.get(draft.id or "")
        new = _document(edit, draft, label.id, old)
        status = "created" if old is None else "unchanged" if new == old else "updated"
        if status != "unchanged":
            added.append(new)
        if old is not None and status == "updated":
            replaced.append(old)
        outcomes.append(Outcome(new.id, label.name, status))
    return outcomes, added, replaced


def count_statuses(outcomes: Iterable[Outcome]) -> dict[str, int]:
    counted = Counter(outcome.status for outcome in outcomes)
    return {status: counted[status] for status in STATUSES}


def _learn_each(service: Service, model: str, writes: list[tuple[Draft, Spellings]]) -> list[Json]:
    """Several callers' documents in one transaction, each with a version of its own."""
    drafts = [draft for draft, _ in writes]
    ids = [draft.id for draft in drafts if draft.id is not None]
    if len(set(ids)) < len(ids):
        raise ConflictError("Writes to one id must take turns.")  # The convoy then sees to that.
    spellings = Spellings()
    for _, some in writes:
        spellings.update(some)
    with editing(service, model) as edit:
        in_a_rush = _is_rush(service, edit, len(writes))
        replies = []
        for outcome in write(edit, drafts, spellings, in_a_rush=in_a_rush):
            if outcome.status != "unchanged":
                edit.raise_version()
            replies.append({**outcome._asdict(), "version": edit.model.version})
    return replies


def _take_from_queue(edit: Edit, drafts: Sequence[Draft]) -> None:
    """An item's source passes to its document, or forgetting by source would miss the text."""
    by_id = {draft.id: draft for draft in drafts if draft.id}
    if by_id and edit.model.review_items:
        items = review_items.by_ids(edit.connection, edit.model.id, list(by_id))
        for item in items.values():
            by_id[item.id].usual_source = item.source or by_id[item.id].usual_source
        review_items.delete(edit.connection, edit.model, list(items))


def _is_rush(service: Service, edit: Edit, writes: int) -> bool:
    """Whether `term_counts` had better follow in bulk. Only housekeeping is sure to see to that."""
    model = edit.model
    is_large = (
        sum(label.documents for label in edit.labels.by_id.values()) >= MIN_DOCUMENTS_TO_DEFER
    )
    return service.is_keeping_house and (writes > 1 or is_large or model.backlog_after is not None)


def _document(edit: Edit, draft: Draft, label_id: int, old: Document | None) -> Document:
    source = draft.source or (old.source if old else draft.usual_source)
    if old is not None and old.text == draft.text:
        return replace(old, label_id=label_id, source=source)
    if old is None:
        edit.model.last_position += 1
    return Document(
        position=old.position if old else edit.model.last_position,
        id=draft.id or inputs.new_id(),
        label_id=label_id,
        source=source,
        created_at=old.created_at if old else now(),
        arrival=draft.arrival,
        predicted_label_id=edit.labels.id_of(draft.predicted),
        fingerprint=draft.fingerprint,
        text=draft.text,
        terms=draft.terms,
    )
