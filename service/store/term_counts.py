"""A model's counts: the `term_counts` table, plus the backlog that has yet to be added to it.

One document rewrites as many pages of a large table as it has terms, and a thousand together
rewrite hardly more. So a document may be committed with its counts only in its own row, and the
table catches up in bulk. The functions that read here include those counts, so callers need not
know whether there is a backlog.
"""

from collections.abc import Iterator, Sequence
from itertools import pairwise

import numpy as np
import sqlalchemy as sa

from service.bayes.compiled import Integers, Records
from service.bayes.counts.counts import documents_in
from service.bayes.counts.hash_table import ENTRY, HashTable
from service.bayes.counts.vectors import VECTOR_KEYS, counter_key
from service.bayes.text import Spellings, in_batches, terms_of
from service.bayes.text.terms import TERM_KEYS, WORD_KEYS, is_word
from service.store import documents, label_sets
from service.store.documents import DocumentRow
from service.store.engine import bulk
from service.store.label_sets import SetsById
from service.store.models import ModelRow
from service.store.schema import term_counts

_COLUMNS = {
    "key": term_counts.c.term,
    "label": term_counts.c.label_id,
    "documents": term_counts.c.document_count,
    "occurrences": term_counts.c.occurrence_count,
}
_ROWS_PER_READ = 200_000
_ALL_KEYS = range(TERM_KEYS.start, VECTOR_KEYS.stop)

_OF_MODEL = term_counts.c.model_id == sa.bindparam("model_id")
_IN_RANGE = term_counts.c.term.between(sa.bindparam("first"), sa.bindparam("last"))
_AMONG_KEYS = _OF_MODEL & bulk.among(term_counts.c.term, "keys")
_ADD = (
    "ON CONFLICT (model_id, term, label_id) DO UPDATE SET "
    "document_count = term_counts.document_count + excluded.document_count, "
    "occurrence_count = term_counts.occurrence_count + excluded.occurrence_count"
)
_DELETE_ZEROS = term_counts.delete().where(_AMONG_KEYS, term_counts.c.document_count <= 0)
_SPELLINGS = sa.select(*term_counts.c["term", "spelling"]).where(_AMONG_KEYS).distinct()
_COUNT_STORED = sa.select(sa.func.count(term_counts.c.term.distinct())).where(_AMONG_KEYS)
# A column as one string is several times quicker to fetch than a tuple per row.
_AS_STRINGS = sa.select(
    *(sa.func.aggregate_strings(sa.cast(column, sa.Text), ",") for column in _COLUMNS.values())
).where(_OF_MODEL, _IN_RANGE)


class PendingCounts:
    """Counts on their way into the table, summed in memory so that each row is written once."""

    def __init__(self, sets: SetsById | None) -> None:
        self._sets = sets
        self._table: HashTable | None = None
        self.spellings = Spellings()

    @property
    def nbytes(self) -> int:
        return 0 if self._table is None else self._table.nbytes + self.spellings.nbytes

    def add(self, some: Sequence[DocumentRow], copies: int = 1) -> None:
        """Negative copies subtract."""
        for entries in documents.counts_of(some, self._sets, copies):
            self._table = self._table or HashTable(len(entries))
            self._table.add(entries)

    def write(self, connection: sa.Connection, model: ModelRow) -> Records:
        """Add the counts to the table, return them, and start empty again."""
        entries, spelled = self.take()
        add(connection, model, entries, spelled)
        return entries

    def take(self) -> tuple[Records, dict[int, str]]:
        """The counts, sorted by key, and the spellings of their words. Starts empty again."""
        entries, self._table = (self._table or HashTable()).entries(), None
        spelled, self.spellings = self.spellings.by_key(), Spellings()
        return entries, spelled


def read(
    connection: sa.Connection, model: ModelRow, keys: range = _ALL_KEYS, estimated_rows: int = 0
) -> Iterator[Records]:
    """The counts in a range of keys, in pieces that the caller adds up.

    `estimated_rows` limits nothing. It only decides how many queries the range is split into.
    """
    pieces = 1 + estimated_rows // _ROWS_PER_READ
    width = keys.stop - keys.start
    for start, stop in pairwise(keys.start + width * each // pieces for each in range(pieces + 1)):
        parameters = {"model_id": model.id, "first": start, "last": stop - 1}
        strings = connection.execute(_AS_STRINGS, parameters).one()
        if strings[0] is not None:
            entries = np.empty(strings[0].count(",") + 1, ENTRY)
            for field, string in zip(_COLUMNS, strings, strict=True):
                entries[field] = np.fromstring(string, np.int64, sep=",")
            yield entries
    for entries in _backlog_counts(connection, model):
        found = entries["key"]
        yield entries[(found >= max(keys.start, TERM_KEYS.start)) & (found < keys.stop)]


def spellings(connection: sa.Connection, model: ModelRow, keys: Integers) -> dict[int, str]:
    found = _stored_spellings(connection, model, keys)
    for waiting in _backlog(connection, model):
        found |= spellings_in(waiting).by_key()
    return found


def vocabulary(connection: sa.Connection, model: ModelRow) -> int:
    """The number of distinct words."""
    keys = [entries["key"] for entries in _backlog_counts(connection, model)]
    if not keys:
        return model.vocabulary
    terms = np.unique(np.concatenate(keys))
    words = terms[is_word(terms)]
    return model.vocabulary + len(words) - _count_stored(connection, model, words)


def count_encoded(connection: sa.Connection, model: ModelRow) -> int:
    """How many documents have a vector from the model's encoder."""
    key = counter_key(model.encoder_tag or 0)
    return sum(map(documents_in, read(connection, model, range(key, key + 1))))


def spellings_in(some: Sequence[DocumentRow]) -> Spellings:
    found = Spellings()
    for batch in in_batches([document.content for document in some]):
        found.note(terms_of(batch))
    return found


def settle_backlog(connection: sa.Connection, model: ModelRow) -> None:
    if model.backlog_after is not None:
        pending = PendingCounts(label_sets.of(connection, model))
        for waiting in _backlog(connection, model):
            pending.add(waiting)
            pending.spellings.update(spellings_in(waiting))
        pending.write(connection, model)
        model.backlog_after = None


def clear(connection: sa.Connection, model: ModelRow) -> None:
    connection.execute(term_counts.delete().where(_OF_MODEL), {"model_id": model.id})
    model.vocabulary, model.backlog_after = 0, None


def _backlog(connection: sa.Connection, model: ModelRow) -> Iterator[list[DocumentRow]]:
    if model.backlog_after is not None:
        yield from documents.scan(connection, model.id, after=model.backlog_after)


def _backlog_counts(connection: sa.Connection, model: ModelRow) -> Iterator[Records]:
    sets = label_sets.of(connection, model)
    for waiting in _backlog(connection, model):
        yield from documents.counts_of(waiting, sets)


def add(
    connection: sa.Connection, model: ModelRow, entries: Records, spelled: dict[int, str]
) -> None:
    """`entries` are sorted by key. A word that is not in `spelled` keeps its stored spelling."""
    words, others = np.split(entries, [entries["key"].searchsorted(WORD_KEYS.stop)])
    words = words[is_word(words["key"])]
    word_keys = np.unique(words["key"])
    if not all(map(spelled.__contains__, word_keys.tolist())):
        spelled = _stored_spellings(connection, model, word_keys) | spelled
    stored_before = _count_stored(connection, model, word_keys) if model.vocabulary else 0

    with_spellings = {**_columns(words), "spelling": list(map(spelled.get, words["key"].tolist()))}
    bulk.insert(connection, term_counts, model.id, with_spellings, _ADD)
    bulk.insert(connection, term_counts, model.id, _columns(others), _ADD)
    lowered = entries["key"][entries["documents"] < 0]
    for start in range(0, len(lowered), _ROWS_PER_READ):
        connection.execute(_DELETE_ZEROS, _among(model, lowered[start : start + _ROWS_PER_READ]))

    stored_after = _count_stored(connection, model, word_keys) if len(lowered) else len(word_keys)
    model.vocabulary += stored_after - stored_before


def _stored_spellings(connection: sa.Connection, model: ModelRow, keys: Integers) -> dict[int, str]:
    return {row.term: row.spelling for row in connection.execute(_SPELLINGS, _among(model, keys))}


def _count_stored(connection: sa.Connection, model: ModelRow, keys: Integers) -> int:
    return connection.execute(_COUNT_STORED, _among(model, keys)).scalar_one()


def _among(model: ModelRow, keys: Integers) -> dict[str, int | str]:
    return {"model_id": model.id, "keys": bulk.listed(keys)}


def _columns(entries: Records) -> dict[str, bulk.Values]:
    return {column.name: entries[field] for field, column in _COLUMNS.items()}
