"""The review queue: texts waiting for a label, the most useful to label first."""

from collections.abc import Iterator, Sequence

import numpy as np

from service.bayes.methods.posterior import rank
from service.bayes.text.characters import has_words, normalise
from service.bayes.text.terms import extract, in_pieces, is_word
from service.config import MIB
from service.errors import NotFoundError
from service.store import models, review_items
from service.store.filters import Row
from service.usecases.classify import classifying
from service.usecases.classify.scoring import DEFAULT_OPTIONS, Options, Scoring
from service.usecases.core import inputs
from service.usecases.core.edit import editing
from service.usecases.core.service import Json, Service
from service.usecases.feedback import feedback
from service.usecases.train import learning

# A longer queue is ranked by a fair sample, and each new version of the model draws another.
MAX_RANKED = 10_000
_MAX_CHARACTERS_RANKED = 2 * MIB
# Texts with this share of their words in common are near-copies.
_ALIKE = 0.6
_MAX_RECENT_COMPARED = 50
_BEST_ONLY = Options(top=1)


def enqueue(
    service: Service,
    model: str,
    texts: Sequence[str],
    ids: Sequence[str] | None = None,
    source: str | None = None,
) -> Json:
    folded = inputs.all_normalised(texts, service.config, "texts.{}")
    given_ids = feedback.checked_ids(service, ids, len(texts))
    answers, _ = classifying.answer_normalised(service, model, folded, _BEST_ONLY, None)
    kept = [index for index, text in enumerate(folded) if has_words(text)]
    new_ids, dropped = feedback.remember(
        service,
        model,
        [texts[index] for index in kept],
        [answers[index]["label"] for index in kept],
        [given_ids[index] for index in kept],
        source=inputs.source(source),
        arrival="review",
    )
    by_index = dict(zip(kept, new_ids, strict=True))
    return {
        "queued": len(kept),
        **learning.ids_and_skipped(by_index, len(texts)),
        "dropped": dropped,
    }


def ranked(service: Service, name: str, limit: int, options: Options = DEFAULT_OPTIONS) -> Json:
    """The items that the model, as it is now, finds hardest to call, with near-copies put last."""
    with service.database.snapshot() as connection:
        model = models.get(connection, name)
        rows = review_items.by_lot(connection, model.id, first_lot=model.stamp)
        pool = list(_within_budget(rows, feedback.oldest_kept(service)))
    texts = [normalise(row.text) for row in pool]
    hardest_first = np.argsort(_margins(service, model, texts), kind="stable").tolist()
    chosen = _varied(texts, hardest_first, limit)
    answers, _ = classifying.answer_normalised(
        service, name, [texts[index] for index in chosen], options, model.stamp
    )
    items = [
        {"id": pool[index].id, "text": pool[index].text, "scores": answer["scores"]}
        for index, answer in zip(chosen, answers, strict=True)
    ]
    return {"items": items, "waiting": model.review_items}


def dismiss(service: Service, name: str, item_id: str) -> None:
    with editing(service, name) as edit:
        if not review_items.delete(edit.connection, edit.model, [item_id]):
            raise NotFoundError(f"No review item has the id {item_id!r}.")


def _within_budget(rows: Iterator[Row], oldest: int) -> Iterator[Row]:
    characters = 0
    for count, row in enumerate(rows):
        if count == MAX_RANKED or characters > _MAX_CHARACTERS_RANKED:
            return
        _, _, created_at, text = row
        if created_at >= oldest:
            characters += len(text)
            yield row


def _margins(service: Service, model: models.Model, texts: list[str]) -> list[float]:
    """By how much each text's best label leads its second."""
    with service.mirrors.using(model.name, model.stamp) as mirror:
        if len(mirror.names) < 2:
            return [0.0] * len(texts)
        scoring = Scoring.of(mirror, DEFAULT_OPTIONS)
        margins = []
        for piece in in_pieces(texts):
            _, scores = scoring.score(piece)
            _, best_two, _ = rank(scores.log_scores, 2, scoring.values)
            margins += (best_two[:, 0] - best_two[:, 1]).tolist()
        return margins


def _varied(texts: list[str], order: list[int], limit: int) -> list[int]:
    """The first so many in that order that have words, passing over copies of those just taken."""
    taken: list[int] = []
    their_words: list[set[int]] = []
    copies: list[int] = []
    for index, words in zip(order, _word_sets([texts[index] for index in order]), strict=True):
        if len(taken) == limit:
            break
        if any(_alike(words, other) for other in their_words[-_MAX_RECENT_COMPARED:]):
            copies.append(index)
        elif words:
            taken.append(index)
            their_words.append(words)
    return (taken + copies)[:limit]


def _word_sets(texts: list[str]) -> Iterator[set[int]]:
    for piece in in_pieces(texts, most_texts=100):
        terms = extract(piece)
        for keys in np.split(terms.keys, terms.offsets[1:-1]):
            yield set(keys[is_word(keys)].tolist())


def _alike(words: set[int], other: set[int]) -> bool:
    shared = len(words & other)
    return shared >= _ALIKE * (len(words) + len(other) - shared)
