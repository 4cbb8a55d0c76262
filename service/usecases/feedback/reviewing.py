"""Working through the review queue by hand: filling it, labelling an item, and taking that back."""

from collections.abc import Iterable
from itertools import islice

from service.bayes.text.terms import in_pieces
from service.clock import now
from service.errors import NotFoundError, TooLargeError
from service.store import documents, labels, models, review_items
from service.store.review_items import ReviewItem
from service.usecases.core import inputs
from service.usecases.core.edit import editing
from service.usecases.core.service import Json, Service
from service.usecases.feedback import feedback, review


def add(service: Service, name: str, texts: Iterable[str], source: str) -> Json:
    """Queue any number of texts. Ids come from the texts, so adding one again adds nothing."""
    by_id, given = _checked(service, texts)
    ids, counts = iter(by_id), {"queued": 0, "labelled": 0, "wordless": 0, "dropped": 0}
    for piece in in_pieces(list(by_id.values()), min(service.config.max_batch, 1000)):
        new = _unlearned(service, name, list(islice(ids, len(piece))))
        counts["labelled"] += len(piece) - len(new)
        if new:
            reply = review.enqueue(service, name, [by_id[each] for each in new], new, source)
            counts["queued"] += reply["queued"]
            counts["wordless"] += len(reply["skipped"])
            counts["dropped"] += reply["dropped"]
    return {**counts, "repeated": given - len(by_id)}


def text_of(service: Service, name: str, item_id: str) -> str | None:
    """None unless the item is waiting."""
    with service.database.snapshot() as connection:
        item = review_items.by_ids(connection, models.get(connection, name).id, [item_id])
    return item[item_id].text if item else None


def label(service: Service, name: str, item_id: str, label_name: str) -> Json:
    """Replies as feedback does, plus `previous`: the label, if the text was learned already."""
    inputs.document_id(item_id, service.config)
    with service.database.snapshot() as connection:
        model = models.get(connection, name)
        learned = documents.by_ids(connection, model.id, [item_id]).get(item_id)
        previous = labels.read(connection, model.id).name_of(learned.label_id) if learned else None
    given = feedback.give(service, name, label_name, item_id, arrival="review")
    return {**given, "previous": previous}


def undo_label(service: Service, name: str, item_id: str, previous: str | None) -> None:
    """The text waits again, and its document is forgotten or gets its previous label back."""
    inputs.document_id(item_id, service.config)
    with editing(service, name) as edit:
        document = documents.by_ids(edit.connection, edit.model.id, [item_id]).get(item_id)
        if document is None:
            raise NotFoundError("That text has been deleted since, so there is nothing to undo.")
        if previous is None:
            edit.forget([document])
        else:
            restored = edit.label_book.admit(inputs.label(previous, service.config))
            edit.relabel([document], restored)
        edit.raise_version()
        predicted = document.predicted_label_id
        item = ReviewItem(item_id, document.source, now(), "review", predicted, document.text)
        review_items.delete(edit.connection, edit.model, [item_id])
        review_items.insert(edit.connection, edit.model, [item])


def _checked(service: Service, texts: Iterable[str]) -> tuple[dict[str, str], int]:
    """The distinct texts by id, and how many were given. Refuses before any is queued."""
    by_id: dict[str, str] = {}
    given, most = 0, service.config.max_review_items
    for given, text in enumerate(texts, 1):
        inputs.normalised(text, service.config, f"text {given}")
        by_id[feedback.id_of(text)] = text
        if len(by_id) > most:
            raise TooLargeError(f"The queue holds at most {most:,} texts. Add fewer at a time.")
    return by_id, given


def _unlearned(service: Service, name: str, ids: list[str]) -> list[str]:
    with service.database.snapshot() as connection:
        learned = documents.by_ids(connection, models.get(connection, name).id, ids)
    return [each for each in ids if each not in learned]
