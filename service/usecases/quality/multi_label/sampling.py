"""Drawing and reading the documents that a multi-label model is tuned and judged on."""

from collections import Counter
from collections.abc import Iterator, Mapping, Sequence
from functools import partial
from typing import NamedTuple

import numpy as np
import sqlalchemy as sa
from more_itertools import sliced

from service import store
from service.bayes.counts.counts import ALL_LABELS
from service.bayes.methods.meaning import Duplicates
from service.bayes.one_vs_rest.tuned import LeftOut
from service.bayes.text import Terms
from service.bayes.tuning.metrics import Booleans
from service.mirrors import Mirror
from service.store.documents import DocumentRow
from service.store.label_sets import LabelSets, Members
from service.usecases.quality.sampling import (
    MAX_BYTES,
    MAX_DOCUMENTS,
    MAX_TOPPED_UP_TO,
    TOP_UP_SHARE,
    by_fingerprint,
    documents_at,
    draw_evenly,
)

# Beyond this many labels, a text keeps its own, its likeliest, and a sample of the rest.
MAX_CANDIDATES = 64
# Pairs of a text and a label: in a whole sample, and scored at once.
_MAX_PAIRS, _PAIRS_AT_ONCE = 400_000, 50_000


class Example(NamedTuple):
    terms: Terms
    label_ids: Members
    duplicates: Mapping[int, int]  # By label id, the documents with these terms, itself included.
    arrival: str
    confirmed: bool | None  # Whether it has the predicted labels, if there was a prediction.
    vector: bytes | None
    is_top_up: bool = False  # Drawn only as a case of its rare labels.


def draw(connection: sa.Connection, mirror: Mirror) -> list[Example]:
    """Samples of the feedback, of the rest and of rare labels, in order of fingerprint."""
    sets = LabelSets(connection, mirror.model)
    size = min(MAX_DOCUMENTS, _MAX_PAIRS // min(len(mirror.in_use) or 1, MAX_CANDIDATES))
    read = partial(examples_at, connection, mirror, sets)
    drawn = draw_evenly(connection, mirror, None, size, read)
    of_rare = read(_of_rare_labels(connection, mirror, sets, drawn))
    for key, each in by_fingerprint(of_rare, MAX_BYTES // TOP_UP_SHARE).items():
        drawn[key] = each._replace(is_top_up=True)
    return [drawn[fingerprint] for fingerprint in sorted(drawn)]


def examples_at(
    connection: sa.Connection, mirror: Mirror, sets: LabelSets, positions: Sequence[int]
) -> Iterator[tuple[DocumentRow, Example]]:
    for row, terms, duplicates in documents_at(connection, mirror, positions):
        labels = sets[row.label_id], by_label(duplicates, sets)
        yield row, Example(terms, *labels, row.arrival, row.confirms_prediction, row.vector)


def by_label(by_set: Mapping[int, int], sets: LabelSets) -> dict[int, int]:
    """Numbers of documents by label id, given those by set id."""
    found: dict[int, int] = {}
    for set_id, copies in by_set.items():
        for label_id in (ALL_LABELS, *sets[set_id]):
            found[label_id] = found.get(label_id, 0) + copies
    return found


def chunk_size(mirror: Mirror) -> int:
    """So many texts may be scored for every label at once."""
    return 1 + _PAIRS_AT_ONCE // len(mirror.counts.totals.documents)


def in_chunks(mirror: Mirror, examples: Sequence[Example]) -> Iterator[Sequence[Example]]:
    return sliced(examples, chunk_size(mirror))


def left_out(mirror: Mirror, terms: Terms, duplicates: Sequence[Mapping[int, int]]) -> LeftOut:
    copies = np.zeros((len(terms), len(mirror.counts.totals.documents)), np.int32)
    texts, label_ids, numbers = Duplicates.of(duplicates, np.arange(copies.shape[1]))
    copies[texts, label_ids] = numbers
    return LeftOut(terms, copies)


def as_left_out(mirror: Mirror, examples: Sequence[Example]) -> LeftOut:
    terms = Terms.joined([each.terms for each in examples])
    return left_out(mirror, terms, [each.duplicates for each in examples])


def duplicates_of(mirror: Mirror, examples: Sequence[Example]) -> Duplicates:
    found = Duplicates.of([each.duplicates for each in examples], mirror.method.columns)
    return Duplicates(*(each[found.columns < len(mirror.names)] for each in found))


def truths_of(mirror: Mirror, label_ids: Sequence[Members]) -> Booleans:
    """By text and column."""
    truths = np.zeros((len(label_ids), len(mirror.names)), np.bool_)
    texts = np.repeat(np.arange(len(label_ids)), list(map(len, label_ids)))
    truths[texts, mirror.method.columns[[each for ids in label_ids for each in ids]]] = True
    return truths


def _of_rare_labels(
    connection: sa.Connection, mirror: Mirror, sets: LabelSets, drawn: Mapping[int, Example]
) -> list[int]:
    """The positions of more documents of the labels that the sample nearly missed."""
    wanted = min(MAX_TOPPED_UP_TO, len(drawn) // (TOP_UP_SHARE * len(mirror.in_use) or 1))
    sizes = Counter(label_id for each in drawn.values() for label_id in each.label_ids)
    lacking = Counter({x.id: min(wanted, x.documents) for x in mirror.answerable}) - sizes
    if not lacking:
        return []
    set_ids = [key for key, ids in sets.all().items() if not lacking.keys().isdisjoint(ids)]
    positions = {}
    for fingerprint, set_id, position in store.documents.shuffled(
        connection, mirror.model.id, set_ids
    ):
        if fingerprint not in drawn and any(lacking[each] > 0 for each in sets[set_id]):
            positions[fingerprint] = position
            lacking.subtract(sets[set_id])
    return list(positions.values())
