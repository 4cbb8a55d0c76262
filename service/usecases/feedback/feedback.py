"""Learning what the right label of a text was, and how often predictions were right."""

from typing import Annotated

from msgspec import Struct
from msgspec.structs import asdict

from service import store
from service.bayes.text import Content
from service.clock import DAY, now, to_rfc3339
from service.errors import InvalidError, NotFoundError
from service.results import doc
from service.store.documents import Arrival
from service.store.review_items import ReviewItemRow
from service.usecases.classify import classifying
from service.usecases.core import Service, editing, inputs, reading
from service.usecases.feedback import review_queue
from service.usecases.train import learning
from service.usecases.train.learning import Draft, Learned

# Below this share of confirmations, people are evidently reporting only the mistakes.
_MIN_CONFIRMED = 0.5


class LearnedFeedback(Learned):
    predicted: Annotated[str | None, doc("What the model had said.")]


class LiveDay(Struct):
    day: Annotated[str, doc("In UTC.")]
    feedback: int
    accuracy: float | None


class Live(Struct):
    feedback: int
    accuracy: Annotated[float | None, doc("Null where feedback is mostly corrections.")]
    days: list[LiveDay]


def give(
    service: Service,
    model_name: str,
    label: str,
    id: str | None = None,
    content: Content | None = None,
    source: str | None = None,
    *,
    arrival: Arrival | None = None,
) -> LearnedFeedback:
    """Learn the right label of a text. `arrival` overrides how the text came to be labelled."""
    if id is None:
        if content is None:
            raise InvalidError.of("id", "Give the id of a remembered text, or the text itself.")
        id = review_queue.id_of(content)
    draft = _known_draft(service, model_name, inputs.document_id(id, service.config), content)
    if draft is None:
        if content is None:
            reason = f"Nothing is remembered under the id {id!r}, or it has expired."
            advice = "Send the feedback again with the text."
            raise NotFoundError(reason, "review_item_not_found", advice=advice)
        predicted = classifying.classify(service, model_name, content).label
        draft = Draft(content, label, id, arrival="feedback", predicted=predicted)
    draft.label = label
    draft.source, draft.arrival = source or draft.source, arrival or draft.arrival
    learned = learning.learn(service, model_name, draft)
    return LearnedFeedback(**asdict(learned), predicted=draft.predicted)


def label_item(
    service: Service, model_name: str, item_id: str, label: str
) -> tuple[LearnedFeedback, str | None]:
    """Label a review item. Also returns the previous label, if the text was learned already."""
    with reading(service, model_name) as view:
        learned = view.documents([inputs.document_id(item_id, service.config)]).get(item_id)
    previous = view.labels.name_of(learned.label_id) if learned else None
    return give(service, model_name, label, item_id, arrival="review"), previous


def unlabel_item(service: Service, model_name: str, item_id: str, previous: str | None) -> None:
    """The text waits again, and its document is forgotten or gets its previous label back."""
    with editing(service, model_name) as edit:
        document = edit.documents([inputs.document_id(item_id, service.config)]).get(item_id)
        if document is None:
            reason = "That text has been deleted since, so there is nothing to undo."
            raise NotFoundError(reason, "document_not_found")
        if previous is None:
            edit.forget([document])
        else:
            label = edit.resolver.get_or_create(inputs.label(previous, service.config))
            edit.relabel([document], label)
        predicted = document.predicted_label_id
        item = ReviewItemRow(item_id, document.source, now(), "review", predicted, document.content)
        store.review_items.delete(edit.connection, edit.model, [item_id])
        store.review_items.insert(edit.connection, edit.model, [item])


def live_accuracy(service: Service, model_name: str) -> Live:
    """How often predictions were right, going by the feedback that came after them."""
    with reading(service, model_name) as view:
        rows = store.documents.feedback_by_day(view.connection, view.model.id)
    total = sum(feedback for _, feedback, _ in rows)
    confirmed = sum(right for _, _, right in rows)
    is_known = total > 0 and confirmed >= _MIN_CONFIRMED * total
    days = [
        LiveDay(to_rfc3339(day * DAY)[:10], feedback, right / feedback if is_known else None)
        for day, feedback, right in rows
    ]
    return Live(total, confirmed / total if is_known else None, days)


def _known_draft(
    service: Service, model_name: str, document_id: str, content: Content | None
) -> Draft | None:
    """What is remembered or learned under an id, unless the caller has another text for it."""
    with reading(service, model_name) as view:
        items = store.review_items.by_ids(view.connection, view.model.id, [document_id])
        item = items.get(document_id)
        if item is not None and item.created_at < review_queue.oldest_kept(service):
            item = None
        known = item or view.documents([document_id]).get(document_id)
    if known is None or content not in (None, known.content):
        return None
    predicted = view.labels.name_of(known.predicted_label_id)
    return Draft(known.content, "", document_id, known.source, known.arrival, predicted)
