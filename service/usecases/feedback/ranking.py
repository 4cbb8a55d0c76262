"""Ranking the review queue by uncertainty sampling: the most useful texts to label come first."""

from collections.abc import Iterator
from typing import Annotated

import numpy as np
from msgspec import UNSET, UnsetType

from service import store
from service.bayes.text import Content, in_batches, is_word, terms_of
from service.config import MIB
from service.decision.results import Score
from service.results import WithExtras, doc
from service.store.filters import Row
from service.store.models import ModelRow
from service.usecases.classify import classifying
from service.usecases.classify.scorer import DEFAULT_OPTIONS, Options
from service.usecases.core import Service, budget, reading
from service.usecases.feedback import review_queue

# Of a longer queue a random sample is ranked, and each new version of the model draws another.
MAX_RANKED = 10_000
_MAX_CHARACTERS_RANKED = 2 * MIB
_BYTES_PER_ITEM = 2000
# Texts whose sets of words have this Jaccard similarity are near-duplicates.
_MIN_SIMILARITY = 0.6
_MAX_RECENT_COMPARED = 50
# Encoding thousands of texts for each page of the queue would take seconds.
_BY_COUNTS = Options(top=3, use_lessons=False, use_encoder=False)


class ReviewItem(WithExtras):
    id: str
    text: str
    scores: list[Score]
    labels: Annotated[list[str], doc("In a multi-label model: its answer.")] | UnsetType = UNSET


def ranked(service: Service, model_name: str, limit: int) -> tuple[list[ReviewItem], int]:
    """The items that the model is least sure of, near-duplicates last, and the queue's length."""
    with reading(service, model_name) as view:
        waiting = view.model.review_items
    budget.reserve(min(waiting, MAX_RANKED) * _BYTES_PER_ITEM)
    with reading(service, model_name) as view:
        model = view.model
        rows = store.review_items.shuffled(view.connection, model.id, seed=model.stamp)
        pool = list(_within_budget(rows, review_queue.oldest_kept(service)))
    contents = [row.content for row in pool]
    hardest_first = np.argsort(_margins(service, model, contents), kind="stable").tolist()
    chosen = [pool[index] for index in _diverse(contents, hardest_first, limit)]
    results = classifying.classify_checked(
        service, model_name, [row.content for row in chosen], DEFAULT_OPTIONS, model.stamp
    ).results
    items = [
        ReviewItem(row.id, row.content.text, result.scores, result.labels, **row.content.extras)
        for row, result in zip(chosen, results, strict=True)
    ]
    return items, model.review_items


def _within_budget(rows: Iterator[Row], oldest: int) -> Iterator[Row]:
    characters = 0
    for count, row in enumerate(rows):
        if count == MAX_RANKED or characters > _MAX_CHARACTERS_RANKED:
            return
        if row.created_at >= oldest:
            characters += row.content.size
            yield row


def _margins(service: Service, model: ModelRow, contents: list[Content]) -> list[float]:
    found = classifying.classify_checked(service, model.name, contents, _BY_COUNTS)
    return [model.settings.rule.margin(each.scores) for each in found.results]


def _diverse(contents: list[Content], order: list[int], limit: int) -> list[int]:
    """The first `limit` in that order that have words, with near-duplicates moved to the end."""
    taken: list[int] = []
    their_words: list[set[int]] = []
    duplicates: list[int] = []
    for index, words in zip(order, _word_sets([contents[index] for index in order]), strict=True):
        if len(taken) == limit:
            break
        if any(_are_similar(words, other) for other in their_words[-_MAX_RECENT_COMPARED:]):
            duplicates.append(index)
        elif words:
            taken.append(index)
            their_words.append(words)
    return (taken + duplicates)[:limit]


def _word_sets(contents: list[Content]) -> Iterator[set[int]]:
    for terms in map(terms_of, in_batches(contents, max_count=100)):
        for keys in np.split(terms.keys, terms.offsets[1:-1]):
            yield set(keys[is_word(keys)].tolist())


def _are_similar(words: set[int], other: set[int]) -> bool:
    shared = len(words & other)
    return shared >= _MIN_SIMILARITY * (len(words) + len(other) - shared)
