"""Looking into the counts: a word's, or the words that best distinguish a label."""

from typing import Annotated

import numpy as np
from msgspec import Struct

from service import store
from service.bayes.compiled import Records
from service.bayes.counts.counts import ALL_LABELS
from service.bayes.counts.hash_table import HashTable
from service.bayes.counts.top_words import top_entries
from service.bayes.text import Content, terms_of
from service.bayes.text.terms import FIELD_SEPARATOR, WORD_KEYS, is_word
from service.errors import InvalidError
from service.results import doc
from service.usecases.core import ModelView, Service, budget, inputs, reading

_BYTES_PER_WORD_COUNTED = 24


class WordCounts(Struct):
    label: str
    documents: int
    occurrences: int


class TellingWord(Struct):
    term: str
    documents: int
    occurrences: int
    log_odds: Annotated[float, doc("How much likelier it is here.")]


def counts_of_word(service: Service, model_name: str, word: str) -> tuple[str, list[WordCounts]]:
    """The word as it is normalised, and its counts for each label that has it.

    A word of a field comes after its name, as in `plan:gold`.
    """
    inputs.check_content(Content(word), service.config, "word")
    field, _, in_field = word.rpartition(FIELD_SEPARATOR)
    is_in_field = field.strip() and in_field
    terms = terms_of([Content("", fields={field: in_field}) if is_in_field else Content(word)])
    words = np.flatnonzero(is_word(terms.keys))
    if terms.occurrences[words].sum() != 1:
        raise InvalidError.of("word", "Must be exactly one word.")
    key = int(terms.keys[words[0]])
    with reading(service, model_name) as view:
        entries = _read(view, range(key, key + 1)).tolist()
    counts = [
        WordCounts(view.labels.by_id[label].name, *rest)
        for _, label, *rest in entries
        if label != ALL_LABELS
    ]
    return terms.spelling(words[0]), sorted(counts, key=lambda each: (-each.documents, each.label))


def by_label(
    service: Service, model_name: str, limit: int, label: str | None = None
) -> dict[str, list[TellingWord]]:
    """The top words of one label, or of every label, by its name."""
    with reading(service, model_name) as view:
        words_counted = sum(each.words for each in view.labels.counted.values())
    budget.reserve(_BYTES_PER_WORD_COUNTED * words_counted)
    with reading(service, model_name) as view:
        in_use, counted = view.labels.in_use(), view.labels.counted
        wanted = in_use if label is None else [view.labels.require(label)]
        entries = _read(view, WORD_KEYS, estimated_rows=words_counted)
        documents = np.zeros(view.model.last_label_id + 1, np.int64)
        documents[list(counted)] = [each.documents for each in counted.values()]
        best, log_odds = top_entries(entries, documents, [each.id for each in wanted], limit)
        spellings = store.term_counts.spellings(view.connection, view.model, best["key"])

    words: dict[int, list[TellingWord]] = {each.id: [] for each in wanted}
    for (key, label_id, seen_in, times), odds in zip(best.tolist(), log_odds.tolist(), strict=True):
        words[label_id].append(TellingWord(spellings[key], seen_in, times, odds))
    return {each.name: words[each.id] for each in wanted}


def _read(view: ModelView, keys: range, estimated_rows: int = 0) -> Records:
    pieces = store.term_counts.read(view.connection, view.model, keys, estimated_rows)
    return HashTable.sum_of(pieces).entries()
