"""The review queue: texts that wait for a label, because they were queued or remembered."""

import hashlib
from collections.abc import Sequence
from typing import Annotated

from msgspec import Struct

from service import store
from service.bayes.text import Content
from service.clock import DAY, now
from service.errors import ConflictError, InvalidError, NotFoundError
from service.results import Target, doc
from service.store.documents import Arrival
from service.store.review_items import ReviewItemRow
from service.usecases.classify import classifying
from service.usecases.classify.scorer import BEST_ONLY
from service.usecases.core import Edit, Service, editing, inputs, reading
from service.usecases.core.mail_ids import MailId, places_of
from service.usecases.train.learning import IdsInOrder, Skipped, skipped_and_ids


class Queued(Struct):
    queued: int
    skipped: list[Skipped]
    ids: IdsInOrder
    dropped: Annotated[int, doc("Older items that went, to keep the queue within its limit.")]


def remember(
    service: Service,
    model_name: str,
    items: Sequence[tuple[str | MailId | None, Content, Target | None]],
    source: str | None,
    arrival: Arrival = "feedback",
) -> tuple[list[str], int]:
    """Keep checked (id, content, predicted label) items. Returns their ids, and how many older
    items were dropped to make room."""
    source = inputs.source(source)
    with editing(service, model_name) as edit:
        placed = [(*_placed(edit, given, content), label) for given, content, label in items]
        given_ids = [item_id for item_id, _, _ in placed if item_id]
        learned, rows = edit.documents(given_ids), []
        for item_id, content, predicted in placed:
            if item_id and item_id in learned and learned[item_id].content != content:
                reason = f"A document with another text has the id {item_id!r}. Choose another id."
                raise ConflictError(reason, "id_taken")
            item_id, label_id = item_id or inputs.new_id(), edit.id_of_prediction(predicted)
            rows.append(ReviewItemRow(item_id, source, now(), arrival, label_id, content))
        store.review_items.delete(edit.connection, edit.model, given_ids)
        store.review_items.insert(edit.connection, edit.model, rows)
        limit = service.config.max_review_items
        dropped = store.review_items.keep_newest(edit.connection, edit.model, limit)
    return [row.id for row in rows], dropped


def _placed(edit: Edit, given: str | MailId | None, content: Content) -> tuple[str | None, Content]:
    if not isinstance(given, MailId):
        return given, content
    ((item_id, held),) = places_of(edit, [given])
    return item_id, held.content if held else content


def enqueue(
    service: Service,
    model_name: str,
    contents: Sequence[Content],
    ids: Sequence[str] | None = None,
    source: str | None = None,
) -> Queued:
    inputs.check_contents(contents, service.config, "texts.{}")
    given_ids = checked_ids(service, ids, len(contents))
    results = classifying.classify_checked(service, model_name, contents, BEST_ONLY).results
    kept = [index for index, content in enumerate(contents) if content.has_words]
    items = [(given_ids[index], contents[index], results[index].target) for index in kept]
    new_ids, dropped = remember(service, model_name, items, source, "review")
    by_index = dict(zip(kept, new_ids, strict=True))
    return Queued(len(kept), *skipped_and_ids(by_index, len(contents)), dropped)


def content_of(service: Service, model_name: str, item_id: str) -> Content | None:
    """None unless the item is waiting."""
    with reading(service, model_name) as view:
        items = store.review_items.by_ids(view.connection, view.model.id, [item_id])
    return items[item_id].content if items else None


def dismiss(service: Service, model_name: str, item_id: str) -> None:
    with editing(service, model_name) as edit:
        if not store.review_items.delete(edit.connection, edit.model, [item_id]):
            raise NotFoundError(f"No review item has the id {item_id!r}.", "review_item_not_found")


def checked_ids(service: Service, ids: Sequence[str] | None, texts: int) -> Sequence[str | None]:
    """An id, or None, for each text of a batch."""
    if ids is None:
        return [None] * texts
    if len(ids) != texts:
        raise InvalidError.of("ids", f"There are {len(ids)} ids for {texts} texts.")
    inputs.require_unique(ids, "ids.{}")
    return [inputs.document_id(each, service.config, f"ids.{at}") for at, each in enumerate(ids)]


def oldest_kept(service: Service) -> int:
    """Review items from before this time have expired, whether or not they are deleted yet."""
    return now() - service.config.review_days * DAY


def id_of(content: Content) -> str:
    """The same for the same text, so that repeated feedback counts once."""
    return "text-" + hashlib.sha256(content.identity.encode(errors="replace")).hexdigest()[:32]
