"""Looking into the counts: a word's, or the words that tell a label from the others."""

import numpy as np

from service.bayes.compiled import Records
from service.bayes.counts.hash_table import ENTRY
from service.bayes.counts.top_words import telling_words
from service.bayes.text.terms import WORD_KEYS, extract, is_word
from service.errors import InvalidError
from service.store import labels, models, term_counts
from service.usecases.core import backlog, inputs, label_book
from service.usecases.core.service import Json, Service


def counts_of_word(service: Service, name: str, word: str) -> Json:
    terms = extract([inputs.normalised(word, service.config, "word")])
    words = np.flatnonzero(is_word(terms.keys))
    if terms.occurrences[words].sum() != 1:
        raise InvalidError.of("word", "Must be exactly one word.")
    key = int(terms.keys[words[0]])
    backlog.settle(service, name)
    with service.database.snapshot() as connection:
        model = models.get(connection, name)
        known = labels.read(connection, model.id)
        entries = _joined(list(term_counts.read(connection, model.id, 0, range(key, key + 1))))
    counts = [
        {"label": known.name_of(label_id), "documents": documents, "occurrences": occurrences}
        for _, label_id, documents, occurrences in entries.tolist()
    ]
    counts.sort(key=lambda count: (-count["documents"], count["label"]))
    return {"word": terms.spelling(words[0]), "labels": counts}


def telling(
    service: Service, name: str, limit: int, label: str | None = None
) -> dict[str, list[Json]]:
    """The most telling words of one label, or of every label, by its name."""
    backlog.settle(service, name)
    with service.database.snapshot() as connection:
        model = models.get(connection, name)
        known = labels.read(connection, model.id)
        in_use = known.in_use()
        wanted = in_use if label is None else [label_book.require(known, model, label)]
        most_rows = sum(each.words for each in in_use)
        entries = _joined(list(term_counts.read(connection, model.id, most_rows, WORD_KEYS)))
        documents = np.zeros(model.last_label_id + 1, np.int64)
        documents[[each.id for each in in_use]] = [each.documents for each in in_use]
        best, log_odds = telling_words(entries, documents, [each.id for each in wanted], limit)
        spellings = term_counts.spellings(connection, model.id, best["key"])

    words: dict[str, list[Json]] = {each.name: [] for each in wanted}
    for (key, label_id, seen_in, occurrences), odds in zip(
        best.tolist(), log_odds.tolist(), strict=True
    ):
        words[known.by_id[label_id].name].append(
            {
                "term": spellings[key],
                "documents": seen_in,
                "occurrences": occurrences,
                "log_odds": odds,
            }
        )
    return words


def _joined(pieces: list[Records]) -> Records:
    return np.concatenate([np.empty(0, ENTRY), *pieces])
