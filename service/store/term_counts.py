"""The `term_counts` table."""

from collections.abc import Iterator, Mapping
from itertools import pairwise

import numpy as np
import sqlalchemy as sa

from service.bayes.compiled import Integers, Records
from service.bayes.counts.hash_table import ENTRY
from service.bayes.text.terms import TERM_KEYS, WORD_KEYS
from service.store.engine import bulk
from service.store.schema import term_counts

_COLUMNS = {
    "key": term_counts.c.term,
    "label": term_counts.c.label_id,
    "documents": term_counts.c.document_count,
    "occurrences": term_counts.c.occurrence_count,
}
_ROWS_PER_READ = 200_000

_OF_MODEL = term_counts.c.model_id == sa.bindparam("model_id")
_IN_RANGE = term_counts.c.term.between(sa.bindparam("first"), sa.bindparam("last"))
_AMONG_KEYS = bulk.among(term_counts.c.term, "keys")
_ADD = (
    "ON CONFLICT (model_id, term, label_id) DO UPDATE SET "
    "document_count = term_counts.document_count + excluded.document_count, "
    "occurrence_count = term_counts.occurrence_count + excluded.occurrence_count"
)
_DELETE_ZEROS = term_counts.delete().where(
    _OF_MODEL, _AMONG_KEYS, term_counts.c.document_count <= 0
)
_SPELLINGS = sa.select(term_counts.c.term, term_counts.c.spelling).where(_OF_MODEL, _AMONG_KEYS)
# A column as one string is several times quicker to fetch than a tuple per row.
_AS_STRINGS = sa.select(
    *(sa.func.aggregate_strings(sa.cast(column, sa.Text), ",") for column in _COLUMNS.values())
).where(_OF_MODEL, _IN_RANGE)


def add(
    connection: sa.Connection, model_id: int, entries: Records, known_spellings: Mapping[int, str]
) -> None:
    """Add entries that are sorted by key. Other words keep the spelling they have in the table."""
    keys = entries["key"]
    first_word, first_other = keys.searchsorted([WORD_KEYS.start, WORD_KEYS.stop])
    words, others = entries[first_word:first_other], entries[first_other:]

    word_keys = words["key"].tolist()
    spelled = list(map(known_spellings.get, word_keys))
    if None in spelled:
        stored = spellings(connection, model_id, words["key"])
        spelled = [
            spelling or stored.get(key) for key, spelling in zip(word_keys, spelled, strict=True)
        ]
    bulk.insert(connection, term_counts, model_id, {**_columns(words), "spelling": spelled}, _ADD)
    bulk.insert(connection, term_counts, model_id, _columns(others), _ADD)

    lowered = keys[entries["documents"] < 0]
    for start in range(0, len(lowered), _ROWS_PER_READ):
        piece = bulk.listed(lowered[start : start + _ROWS_PER_READ])
        connection.execute(_DELETE_ZEROS, {"model_id": model_id, "keys": piece})


def read(
    connection: sa.Connection, model_id: int, most_rows: int, keys: range = TERM_KEYS
) -> Iterator[Records]:
    """The rows in a range of keys, piece by piece. Keys are hashes, so the pieces come out even."""
    pieces = 1 + most_rows // _ROWS_PER_READ
    bounds = [
        keys.start + (keys.stop - keys.start) * piece // pieces for piece in range(pieces + 1)
    ]
    for start, stop in pairwise(bounds):
        parameters = {"model_id": model_id, "first": start, "last": stop - 1}
        strings = connection.execute(_AS_STRINGS, parameters).one()
        if strings[0] is not None:
            entries = np.empty(strings[0].count(",") + 1, ENTRY)
            for field, string in zip(_COLUMNS, strings, strict=True):
                entries[field] = np.fromstring(string, np.int64, sep=",")
            yield entries


def spellings(connection: sa.Connection, model_id: int, keys: Integers) -> dict[int, str]:
    rows = connection.execute(
        _SPELLINGS.distinct(), {"model_id": model_id, "keys": bulk.listed(keys)}
    )
    return {row.term: row.spelling for row in rows.all()}


def vocabulary(connection: sa.Connection, model_id: int) -> int:
    words = sa.select(term_counts.c.term).distinct().where(_OF_MODEL, _IN_RANGE).subquery()
    parameters = {"model_id": model_id, "first": WORD_KEYS.start, "last": WORD_KEYS.stop - 1}
    return connection.execute(
        sa.select(sa.func.count()).select_from(words), parameters
    ).scalar_one()


def clear(connection: sa.Connection, model_id: int) -> None:
    connection.execute(term_counts.delete().where(term_counts.c.model_id == model_id))


def _columns(entries: Records) -> dict[str, bulk.Values]:
    return {column.name: entries[field] for field, column in _COLUMNS.items()}
