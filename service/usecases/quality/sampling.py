"""Choosing the documents that tuning learns its weights from, and holding them out fairly."""

from collections import defaultdict
from collections.abc import Iterator, Sequence
from dataclasses import dataclass

import sqlalchemy as sa

from service.bayes.tuning.leave_one_out import MAX_CANDIDATES, Example
from service.config import MIB
from service.mirrors import Mirror
from service.store import documents, packing, tunings
from service.store.documents import Document

MIN_PER_LABEL = 3
# These bound the memory of a tuning. A cell is one document's evidence for one label.
_MAX_DOCUMENTS, _MAX_CELLS, _MAX_BYTES = 10_000, 800_000, 32 * MIB


@dataclass(slots=True)
class Sampled:
    example: Example
    fingerprint: int
    arrival: str
    confirmed: bool | None  # Whether its label is the predicted one, if there was a prediction.


def least_documents(mirror: Mirror) -> tuple[int, int]:
    """How many distinct documents a fit needs, and how many of them in its sample."""
    return (20, 10) if mirror.model.settings["ordinal"] else (100, 50)


def draw(connection: sa.Connection, mirror: Mirror) -> list[Sampled]:
    """A sample of the feedback and one of the rest, in the order of their fingerprints."""
    label_ids = [label.id for label in mirror.in_use if label.documents >= MIN_PER_LABEL]
    most = min(_MAX_DOCUMENTS, _MAX_CELLS // min(len(mirror.in_use), MAX_CANDIDATES))
    drawn: dict[int, Sampled] = {}
    for feedback in (False, True):
        positions = tunings.sample(connection, mirror.model.id, label_ids, most, feedback=feedback)
        size = 0
        for document, example in examples_at(connection, mirror, positions):
            predicted = document.predicted_label_id
            confirmed = None if predicted is None else predicted == document.label_id
            sampled = Sampled(example, document.fingerprint, document.arrival, confirmed)
            drawn.setdefault(document.fingerprint, sampled)
            if (size := size + len(document.terms)) > _MAX_BYTES:
                break
    return [drawn[fingerprint] for fingerprint in sorted(drawn)]


def examples_at(
    connection: sa.Connection, mirror: Mirror, positions: Sequence[int]
) -> Iterator[tuple[Document, Example]]:
    columns = {label.id: column for column, label in enumerate(mirror.in_use)}
    for found in documents.at_positions(connection, mirror.model.id, positions):
        twins: dict[int, dict[int, int]] = defaultdict(dict)
        fingerprints = [document.fingerprint for document in found]
        for fingerprint, label_id, copies in tunings.twins(
            connection, mirror.model.id, fingerprints
        ):
            twins[fingerprint][label_id] = copies
        for document in found:
            terms = packing.unpack_terms([document.terms])
            yield document, Example(terms, columns[document.label_id], twins[document.fingerprint])
