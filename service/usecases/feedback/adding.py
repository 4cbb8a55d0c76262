"""Adding any number of texts to the review queue, without those that the model has already."""

import hashlib
from collections.abc import Iterable, Iterator
from dataclasses import dataclass, field
from itertools import groupby
from operator import attrgetter
from typing import NamedTuple

from msgspec import Struct

from service import store
from service.bayes.text import Content, in_batches, terms_of
from service.bayes.text.characters import normalise
from service.errors import TooLargeError
from service.usecases.core import ModelView, Service, inputs, reading
from service.usecases.feedback import review_queue

_MAX_BATCH = 1000
# In a longer queue, reading every mail and page would take too long. See `_waiting`.
_MAX_QUEUE_READ_IN_FULL, _OPENING_WORDS = 2000, 12


class Text(NamedTuple):
    content: Content
    source: str
    id: str | None = None


class Counts(Struct):
    queued: int = 0
    new_ids: int = 0  # Of those queued, how many had an id that belongs to another text.
    repeated: int = 0
    learned: int = 0
    waiting: int = 0
    wordless: int = 0
    dropped: int = 0  # Older items that went, to keep the queue within its limit.


def count(service: Service, model_name: str, texts: Iterable[Text]) -> Counts:
    """What `add` would return, except for `dropped`."""
    return _plan(service, model_name, texts).counts


def add(service: Service, model_name: str, texts: Iterable[Text]) -> Counts:
    """Texts keep their ids. One with none, or with another text's, gets one made from its words."""
    plan, size = _plan(service, model_name, texts), min(service.config.max_batch, _MAX_BATCH)
    by_source = attrgetter("source")
    for source, group in groupby(sorted(plan.new.values(), key=by_source), by_source):
        for batch in _batches(list(group), size):
            contents, ids = [text.content for text in batch], [str(text.id) for text in batch]
            queued = review_queue.enqueue(service, model_name, contents, ids, source)
            plan.counts.dropped += queued.dropped
    return plan.counts


@dataclass
class _Plan:
    # By id, each text in the queue: its digest, or None if it is unlike all of the new ones.
    waiting: dict[str, bytes | None]
    new: dict[str, Text] = field(default_factory=dict)
    counts: Counts = field(default_factory=Counts)

    def __post_init__(self) -> None:
        self._waiting_digests = set(self.waiting.values())
        self._new_digests: set[bytes] = set()

    def consider(self, view: ModelView, batch: list[Text]) -> None:
        learned = _learned_digests(view, [text.content for text in batch])
        ids = [text.id for text in batch if text.id]
        documents = view.documents(ids + [review_queue.id_of(text.content) for text in batch])
        for text in batch:
            digest, own_id = _digest(text.content), text.id
            if own_id in documents or own_id in self.waiting or own_id in self.new:
                own_id = None
            item_id = own_id or review_queue.id_of(text.content)
            # With a free id of its own, a text is a separate item even if another has its words.
            if not text.content.has_words:
                self.counts.wordless += 1
            elif digest in learned or item_id in documents:
                self.counts.learned += 1
            elif not own_id and digest in self._waiting_digests:
                self.counts.waiting += 1
            elif not own_id and digest in self._new_digests:
                self.counts.repeated += 1
            else:
                self.new[item_id] = text._replace(id=item_id)
                self._new_digests.add(digest)
                self.counts.queued += 1
                self.counts.new_ids += own_id != text.id


def _plan(service: Service, model_name: str, texts: Iterable[Text]) -> _Plan:
    """Checks every text, so that a bad one is refused before any is queued."""
    checked, limit = [], service.config.max_review_items
    for number, text in enumerate(texts, 1):
        inputs.check_content(text.content, service.config, f"text {number}")
        inputs.source(text.source, f"text {number}, source")
        if text.id is not None:
            inputs.document_id(text.id, service.config, f"text {number}, id")
        checked.append(text)
        if number > limit:
            raise TooLargeError(f"The queue holds at most {limit:,} texts. Add fewer at a time.")
    with reading(service, model_name) as view:
        plan = _Plan(dict(_waiting(view, checked, review_queue.oldest_kept(service))))
        for batch in _batches(checked, _MAX_BATCH):
            plan.consider(view, batch)
    return plan


def _waiting(view: ModelView, new: list[Text], oldest: int) -> Iterator[tuple[str, bytes | None]]:
    """Of a long queue, only the items with a new text's id or opening words get a digest.

    That misses no plain text, but does miss a mail or a page whose markup starts differently.
    """
    is_short = view.model.review_items <= _MAX_QUEUE_READ_IN_FULL
    ids = {text.id for text in new}
    openings = {_opening(x) for text in new for x in (text.content.text, text.content.visible.text)}
    rows = store.review_items.shuffled(view.connection, view.model.id, seed=0)
    for _, item_id, created_at, content in rows:
        if created_at >= oldest:
            may_match = is_short or item_id in ids or _opening(content.text) in openings
            yield item_id, _digest(content) if may_match else None


def _opening(text: str) -> tuple[str, ...]:
    return tuple(normalise(text).split(maxsplit=_OPENING_WORDS)[:_OPENING_WORDS])


def _batches(texts: list[Text], max_count: int) -> Iterator[list[Text]]:
    start = 0
    for contents in in_batches([text.content for text in texts], max_count):
        yield texts[start : start + len(contents)]
        start += len(contents)


def _learned_digests(view: ModelView, contents: list[Content]) -> set[bytes]:
    wanted = dict.fromkeys(terms_of(contents).fingerprints().tolist(), 1)
    model = view.model
    found = store.documents.with_fingerprints(
        view.connection, model.id, wanted, model.last_position
    )
    return {_digest(document.content) for document in found}


def _digest(content: Content) -> bytes:
    """The same for a text and its fields in any case and spacing."""
    words = content.normalised.split(), sorted(content.normalised_fields.items())
    return hashlib.blake2b(ascii(words).encode(), digest_size=16).digest()
