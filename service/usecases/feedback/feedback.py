"""The feedback loop: remembering what was predicted, and learning what the answer was."""

import hashlib
from collections.abc import Sequence

from service.clock import DAY, now
from service.errors import ConflictError, InvalidError, NotFoundError
from service.store import documents, labels, models, review_items
from service.store.documents import Arrival
from service.store.review_items import ReviewItem
from service.usecases.classify import classifying
from service.usecases.core import inputs
from service.usecases.core.edit import editing
from service.usecases.core.service import Json, Service
from service.usecases.train import learning

# Below this share of confirmations, people are plainly reporting mistakes and not successes.
_MIN_CONFIRMED = 0.5


def remember(
    service: Service,
    model: str,
    texts: Sequence[str],
    predictions: Sequence[str | None],
    ids: Sequence[str | None],
    *,
    source: str | None = None,
    arrival: Arrival = "feedback",
) -> tuple[list[str], int]:
    """Keep checked texts as review items. Returns their ids, and how many older ones made room."""
    item_ids = [given or inputs.new_id() for given in ids]
    with editing(service, model) as edit:
        given_ids = [given for given in ids if given]
        learned = documents.by_ids(edit.connection, edit.model.id, given_ids)
        items = []
        for item_id, text, prediction in zip(item_ids, texts, predictions, strict=True):
            if item_id in learned and learned[item_id].text != text:
                raise ConflictError(
                    f"A document with another text has the id {item_id!r}. Choose another id."
                )
            label_id = edit.labels.id_of(prediction)
            items.append(ReviewItem(item_id, source, now(), arrival, label_id, text))
        review_items.delete(edit.connection, edit.model, given_ids)
        review_items.insert(edit.connection, edit.model, items)
        most = service.config.max_review_items
        return item_ids, review_items.keep_newest(edit.connection, edit.model, most)


def checked_ids(service: Service, ids: Sequence[str] | None, texts: int) -> Sequence[str | None]:
    """An id, or None, for each of so many texts."""
    if ids is None:
        return [None] * texts
    if len(ids) != texts:
        raise InvalidError.of("ids", f"There are {len(ids)} ids for {texts} texts.")
    inputs.refuse_repeats(ids, "ids.{}")
    return [
        inputs.document_id(each, service.config, f"ids.{index}") for index, each in enumerate(ids)
    ]


def give(
    service: Service,
    model: str,
    label: str,
    id: str | None = None,
    text: str | None = None,
    source: str | None = None,
    *,
    arrival: Arrival | None = None,
) -> Json:
    """Learn the right label of a text. `arrival` overrides how the text came to be labelled."""
    if id is None:
        if text is None:
            raise InvalidError.of("id", "Give the id of a remembered text, or the text itself.")
        id = id_of(text)
    draft = _known_draft(service, model, inputs.document_id(id, service.config), text)
    if draft is None:
        if text is None:
            raise NotFoundError(
                f"Nothing is remembered under the id {id!r}, or it has expired. "
                "Send the feedback again with the text."
            )
        draft = learning.Draft(text, label, id, arrival="feedback")
        draft.predicted = classifying.classify(service, model, text)["label"]
    draft.label, draft.source, draft.arrival = (
        label,
        source or draft.source,
        arrival or draft.arrival,
    )
    return {**learning.learn(service, model, draft), "predicted": draft.predicted}


def live_accuracy(service: Service, name: str) -> Json:
    """How often predictions were right, going by the feedback that came after them."""
    with service.database.snapshot() as connection:
        days = documents.feedback_by_day(connection, models.get(connection, name).id)
    total = sum(feedback for _, feedback, _ in days)
    confirmed = sum(right for _, _, right in days)
    meaningful = total > 0 and confirmed >= _MIN_CONFIRMED * total
    return {
        "feedback": total,
        "accuracy": confirmed / total if meaningful else None,
        "days": [
            {
                "day": str(inputs.timestamp(day * DAY))[:10],
                "feedback": feedback,
                "accuracy": right / feedback if meaningful else None,
            }
            for day, feedback, right in days
        ],
    }


def oldest_kept(service: Service) -> int:
    """Review items from before this time have expired, whether or not they are deleted yet."""
    return now() - service.config.review_days * DAY


def id_of(text: str) -> str:
    """The same for the same text, so that repeated feedback counts once."""
    return "text-" + hashlib.sha256(text.encode(errors="replace")).hexdigest()[:32]


def _known_draft(
    service: Service, name: str, document_id: str, text: str | None
) -> learning.Draft | None:
    """What is remembered or learned under an id, unless the caller has another text for it."""
    with service.database.snapshot() as connection:
        model = models.get(connection, name)
        item = review_items.by_ids(connection, model.id, [document_id]).get(document_id)
        if item is not None and item.created_at < oldest_kept(service):
            item = None
        known = item or documents.by_ids(connection, model.id, [document_id]).get(document_id)
        if known is None or text not in (None, known.text):
            return None
        predicted = labels.read(connection, model.id).name_of(known.predicted_label_id)
    return learning.Draft(known.text, "", document_id, known.source, known.arrival, predicted)
