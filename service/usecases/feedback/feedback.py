"""Learning what the right label of a text was."""

from collections.abc import Callable
from contextlib import suppress
from dataclasses import replace
from functools import partial
from typing import Annotated, Any

from msgspec import UNSET, UnsetType
from msgspec.structs import asdict

from service import store
from service.bayes.text import Content, terms_of
from service.clock import now
from service.errors import ConflictError, InvalidError, NotFoundError
from service.results import Target, doc, quoted
from service.store.documents import DocumentRow
from service.store.review_items import ReviewItemRow
from service.usecases.classify import classifying
from service.usecases.core import ModelView, Service, editing, inputs, reading
from service.usecases.core.mail_ids import MailId, places_of
from service.usecases.feedback import review_queue
from service.usecases.train import learning, revising
from service.usecases.train.drafts import Draft, check
from service.usecases.train.planning import ChangedMeanwhile, Learned

# A text that is held more often is a common phrase. One opinion then relabels only one copy.
_MAX_COPIES_RELABELLED = 10
_MAX_TRIES = 5


class LearnedFeedback(Learned):
    predicted: Annotated[Target | None, doc("What the model had said.")]


def give(
    service: Service,
    model_name: str,
    label: Target,
    id: str | MailId | None = None,
    content: Content | None = None,
    source: str | None = None,
    if_label: Target | UnsetType | None = UNSET,
    may_replace: bool = True,
    dry_run: bool = False,
) -> LearnedFeedback:
    """Learn the right label of a text. With `may_replace`, it can take another document's id."""
    find = partial(_drafts, service, model_name, id, content, source)
    learned, draft = _teach(
        service, model_name, find, dry_run, label=label, if_label=if_label, may_replace=may_replace
    )
    return LearnedFeedback(**asdict(learned), predicted=draft.predicted)


def label_item(
    service: Service,
    model_name: str,
    item_id: str,
    label: Target,
    if_label: Target | None = None,
    source: str | None = None,
) -> tuple[Learned, int | None]:
    """Label a review item, unless someone else has. `if_label` is theirs, to overrule them.

    Also returns the time of the revision, for `take_back`, or None if nothing changed.
    `source` is only for a text that has none, since it would take the text from its own.
    """

    def find() -> list[Draft]:
        (draft,) = _drafts(service, model_name, item_id, None, None)
        # An item that still waits has not been labelled, whatever its id's document says.
        draft.if_label = UNSET if draft.was_waiting else if_label
        is_change = draft.was_waiting or if_label != label
        if is_change and not has_source(service, model_name, item_id):
            draft.source = source
        return [draft]

    learned, draft = _teach(service, model_name, find, label=label, arrival="review")
    return learned, draft.written_at


def has_source(service: Service, model_name: str, id: str) -> bool:
    """Whether the document or the review item with this id has one."""
    with reading(service, model_name) as view:
        items = store.review_items.by_ids(view.connection, view.model.id, [id])
        documents = view.documents([id])
    return any(row.source for row in items.values()) or any(
        row.source for row in documents.values()
    )


def labelled_since(service: Service, model_name: str, id: str, since: int) -> int | None:
    """The time of the document's last revision, if that is from then or later, and no upload."""
    with reading(service, model_name) as view:
        histories = view.histories(list(view.documents([id]).values()))
    last = (stack[-1] for stack in histories.values())
    return next((x.written_at for x in last if not x.import_id and x.written_at >= since), None)


def take_back(
    service: Service, model_name: str, item_id: str, written_at: int, *, requeue: bool = False
) -> Target | None:
    """Take back that revision, and nobody else's. With `requeue`, the text waits again.

    Returns the target that the document had until now, or None if an earlier try took it back.
    """
    with editing(service, model_name) as edit:
        document = edit.documents([inputs.document_id(item_id, service.config)]).get(item_id)
        if document is None:
            reason = "That text has been deleted since, so there is nothing to undo."
            raise NotFoundError(reason, "document_not_found")
        ((*earlier, top),) = edit.histories([document]).values()
        if top.written_at < written_at:
            return None
        label = edit.targets[document.label_id]
        if top.written_at > written_at:
            reason = (
                f"Someone else has given that text {quoted(label)} since, so it was left as it is."
            )
            raise ConflictError(reason, "label_changed", label=label)
        revising.apply(edit, [revising.Revised(document, earlier)])
        if not requeue:
            return label
        source, predicted = top.text_source or document.source, document.predicted_label_id
        item = ReviewItemRow(item_id, source, now(), "review", predicted, document.content)
        store.review_items.delete(edit.connection, edit.model, [item_id])
        store.review_items.insert(edit.connection, edit.model, [item])
    return label


def _teach(
    service: Service,
    model_name: str,
    find: Callable[[], list[Draft]],
    dry_run: bool = False,
    **given: Any,
) -> tuple[Learned, Draft]:
    """What `find` looks up may change before the model is locked, and is then looked up again."""
    for _ in range(_MAX_TRIES):
        drafts = [replace(draft, teaches=True, **given) for draft in find()]
        with suppress(ChangedMeanwhile):
            return _learn(service, model_name, drafts, dry_run), drafts[0]
    raise ChangedMeanwhile


def _drafts(
    service: Service,
    model_name: str,
    id: str | MailId | None,
    content: Content | None,
    source: str | None,
) -> list[Draft]:
    """What feedback is about: the model's copies of a text, the text under an id, or a new text."""
    inputs.source(source)
    mail_id = None
    if isinstance(id, MailId):
        with reading(service, model_name) as view:
            mail_id, ((id, held),) = id, places_of(view, [id])
        content = held.content if held else content
    if id is None:
        if content is None:
            raise InvalidError.of("id", "Give the id of a remembered text, or the text itself.")
        inputs.check_content(content, service.config)
        with reading(service, model_name) as view:
            copies = _copies(view, content)
            predicted = view.targets.prediction(copies[0].predicted_label_id if copies else None)
        if copies:
            drafts = [Draft(x.content, "", x.id, source, was_looked_up=True) for x in copies]
            # However many copies there are, it was one prediction.
            drafts[0].arrival = "feedback"
            if predicted is None:
                predicted = classifying.classify(service, model_name, content).target
            drafts[0].predicted = predicted
            return drafts
        id = review_queue.id_of(content)
    with reading(service, model_name) as view:
        known = _under_id(service, view, inputs.document_id(id, service.config))
        predicted = view.targets.prediction(known.predicted_label_id if known else None)
    if known is not None and content in (None, known.content):
        draft = Draft(known.content, "", id, source, known.arrival, predicted)
        draft.was_looked_up, draft.was_waiting = True, isinstance(known, ReviewItemRow)
        return [draft]
    if content is None:
        reason = f"Nothing is remembered under the id {id!r}, or it has expired."
        advice = "Send the feedback again with the text."
        raise NotFoundError(reason, "review_item_not_found", advice=advice)
    predicted = classifying.classify(service, model_name, content).target
    return [Draft(content, "", id, source, "feedback", predicted, mail_id=mail_id)]


def _under_id(service: Service, view: ModelView, id: str) -> ReviewItemRow | DocumentRow | None:
    item = store.review_items.by_ids(view.connection, view.model.id, [id]).get(id)
    if item is not None and item.created_at >= review_queue.oldest_kept(service):
        return item
    return view.documents([id]).get(id)


def _copies(view: ModelView, content: Content) -> list[DocumentRow]:
    """The documents with this text, in any case and spacing."""
    (fingerprint,), words = terms_of([content]).fingerprints().tolist(), content.normalised.split()
    limit = _MAX_COPIES_RELABELLED + 1
    found = store.documents.with_fingerprint(view.connection, view.model.id, fingerprint, limit)
    copies = [each for each in found if each.content.normalised.split() == words]
    return copies[:1] if len(found) > _MAX_COPIES_RELABELLED else copies


def _learn(service: Service, model_name: str, drafts: list[Draft], dry_run: bool) -> Learned:
    if dry_run:
        planned = learning.dry_run(service, model_name, drafts)
        return next((each for each in planned if each.status == "updated"), planned[0])
    if len(drafts) == 1:
        return learning.learn(service, model_name, drafts[0])
    for draft in drafts:
        check(draft, service.config)
    learned, version = learning.learn_checked(service, model_name, drafts)
    first = next((each for each in learned if each.status == "updated"), learned[0])
    return Learned(first.id, first.label, first.labels, first.status, version)
