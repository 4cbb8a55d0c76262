"""Drawing the documents that a model is tuned and evaluated on."""

from collections import Counter
from collections.abc import Callable, Iterable, Iterator, Mapping, Sequence
from functools import partial
from typing import NamedTuple

import numpy as np
import sqlalchemy as sa

from service import store
from service.bayes.counts.vectors import Vectors, dequantise
from service.bayes.methods.base import MIN_DOCUMENTS_PER_LABEL
from service.bayes.text import Terms
from service.bayes.tuning.leave_one_out import MAX_CANDIDATES, Example
from service.config import MIB
from service.mirrors import Mirror
from service.store import packing
from service.store.documents import DocumentRow
from service.store.labels import LabelRow

# These bound the memory of a tuning. A cell is one document's evidence for one label.
MAX_DOCUMENTS, _MAX_CELLS, MAX_BYTES = 10_000, 800_000, 32 * MIB
# A rare label is sampled beyond its share: up to this many, and a quarter of an even share.
MAX_TOPPED_UP_TO, TOP_UP_SHARE = 200, 4


class Sampled(NamedTuple):
    example: Example
    arrival: str
    confirmed: bool | None  # Whether its label is the predicted one, if there was a prediction.
    vector: bytes | None


def draw(connection: sa.Connection, mirror: Mirror) -> list[Sampled]:
    """Samples of the feedback, of the rest and of rare labels, in order of fingerprint."""
    labels = [each for each in mirror.answerable if each.documents >= MIN_DOCUMENTS_PER_LABEL]
    if len(labels) < 2:
        return []
    size = min(MAX_DOCUMENTS, _MAX_CELLS // min(len(mirror.in_use), MAX_CANDIDATES))
    ids, read = [label.id for label in labels], partial(_sampled_at, connection, mirror)
    drawn = draw_evenly(connection, mirror, ids, size, read)
    drawn |= _top_up(connection, mirror, labels, drawn)
    return [drawn[fingerprint] for fingerprint in sorted(drawn)]


def draw_evenly[T](
    connection: sa.Connection,
    mirror: Mirror,
    label_ids: list[int] | None,
    size: int,
    read: Callable[[Sequence[int]], Iterable[tuple[DocumentRow, T]]],
) -> dict[int, T]:
    """Up to `size` of the feedback and as many of the rest, by fingerprint."""
    drawn: dict[int, T] = {}
    for kind in (False, True):
        places = store.documents.sample(connection, mirror.model.id, label_ids, size, feedback=kind)
        drawn = by_fingerprint(read(places), MAX_BYTES) | drawn
    return drawn


def by_fingerprint[T](examples: Iterable[tuple[DocumentRow, T]], max_bytes: int) -> dict[int, T]:
    """The first with each fingerprint, until their documents' terms exceed `max_bytes`."""
    found: dict[int, T] = {}
    for document, example in examples:
        found.setdefault(document.fingerprint, example)
        if (max_bytes := max_bytes - len(document.terms)) < 0:
            break
    return found


def documents_at(
    connection: sa.Connection, mirror: Mirror, positions: Sequence[int]
) -> Iterator[tuple[DocumentRow, Terms, Mapping[int, int]]]:
    """Each with its terms and, by `label_id`, the number of documents that have the same."""
    for found in store.documents.at_positions(connection, mirror.model.id, positions):
        fingerprints = [document.fingerprint for document in found]
        duplicates = store.documents.duplicates(connection, mirror.model.id, fingerprints)
        for each in found:
            yield each, packing.unpack_terms([each.terms]), duplicates[each.fingerprint]


def examples_at(
    connection: sa.Connection, mirror: Mirror, positions: Sequence[int]
) -> Iterator[tuple[DocumentRow, Example]]:
    columns = {label.id: column for column, label in enumerate(mirror.in_use)}
    for document, terms, duplicates in documents_at(connection, mirror, positions):
        yield document, Example(terms, columns[document.label_id], duplicates)


def vectors_of(mirror: Mirror, packed: Sequence[bytes | None]) -> Vectors:
    """Zero for a document that the model's encoder has yet to read."""
    assert mirror.name_vectors is not None
    vectors = np.zeros((len(packed), mirror.name_vectors.shape[1]), np.float32)
    tag = mirror.model.encoder_tag
    if found := {at: x for at, x in enumerate(packed) if x and packing.tag_of(x) == tag}:
        vectors[list(found)] = dequantise(packing.unpack_vectors(list(found.values())))
    return vectors


def _sampled_at(
    connection: sa.Connection, mirror: Mirror, positions: Sequence[int]
) -> Iterator[tuple[DocumentRow, Sampled]]:
    for row, example in examples_at(connection, mirror, positions):
        yield row, Sampled(example, row.arrival, row.confirms_prediction, row.vector)


def _top_up(
    connection: sa.Connection, mirror: Mirror, labels: list[LabelRow], drawn: dict[int, Sampled]
) -> dict[int, Sampled]:
    """More documents of the labels that the sample nearly missed, weighted down to their share."""
    wanted = min(MAX_TOPPED_UP_TO, len(drawn) // (TOP_UP_SHARE * len(labels)))
    before = Counter(mirror.in_use[each.example.column].id for each in drawn.values())
    rare = [label.id for label in labels if before[label.id] < min(wanted, label.documents)]
    positions = store.documents.sample_of_each(connection, mirror.model.id, rare, wanted)
    found = by_fingerprint(_sampled_at(connection, mirror, positions), MAX_BYTES // TOP_UP_SHARE)
    grown = {each.example.column for key, each in found.items() if key not in drawn}
    of_grown = {key: each for key, each in (found | drawn).items() if each.example.column in grown}
    sizes = Counter(each.example.column for each in of_grown.values())
    share_drawn = len(drawn) / sum(label.documents for label in labels)

    def weighted(example: Example) -> Example:
        expected = share_drawn * mirror.in_use[example.column].documents
        return example._replace(weight=min(expected / sizes[example.column], 1))

    return {key: each._replace(example=weighted(each.example)) for key, each in of_grown.items()}
