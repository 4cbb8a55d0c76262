"""Finding the multi-label documents that lack a likely label, or have an unlikely one."""

from collections.abc import Iterator
from itertools import chain, compress

import numpy as np
import sqlalchemy as sa
from more_itertools import chunked

from service import store
from service.bayes.compiled import Floats
from service.bayes.one_vs_rest.base import sigmoid
from service.bayes.one_vs_rest.tuned import LeftOut, TunedOneVsRest
from service.bayes.tuning.metrics import Booleans
from service.mirrors import Mirror
from service.store import packing, schema
from service.store.label_sets import LabelSets
from service.usecases.quality.contradictions import SHORTLIST, Contradiction
from service.usecases.quality.multi_label import sampling
from service.usecases.quality.sampling import vectors_of


def find(connection: sa.Connection, mirror: Mirror) -> Iterator[Contradiction]:
    """The lead and the probability are those of a document's worst mistake."""
    method = TunedOneVsRest(mirror.counts, mirror.label_ids, mirror.fit)
    sets = LabelSets(connection, mirror.model)
    meaning = mirror.meaning if mirror.is_encoded else None
    positions = _shortlist(connection, mirror, method, sets)[:SHORTLIST]
    examples = sampling.examples_at(connection, mirror, sets, positions)
    for chunk in chunked(examples, sampling.chunk_size(mirror)):
        rows, some = zip(*chunk, strict=True)
        texts = sampling.as_left_out(mirror, some)
        log_odds, _, known = method.score_left_out(texts)
        if meaning:
            vectors = vectors_of(mirror, [row.vector for row in rows])
            log_odds = meaning.combined(log_odds, vectors, sampling.duplicates_of(mirror, some))
        truths = sampling.truths_of(mirror, [each.label_ids for each in some])
        leads = _leads(mirror, texts, log_odds, truths)
        # Between the cut and an even chance, either answer can be defended.
        cut = (meaning or method).cut
        is_wrong = (leads > 0) & (truths != (sigmoid(log_odds) >= cut))
        for at in np.flatnonzero(is_wrong.any(axis=1) & (known > 0)).tolist():
            lead = leads[at, is_wrong[at]].max()
            own, better = (
                compress(mirror.names, x) for x in (truths[at], truths[at] ^ is_wrong[at])
            )
            yield Contradiction(lead, rows[at], list(own), list(better), float(sigmoid(lead)))


def _leads(mirror: Mirror, texts: LeftOut, log_odds: Floats, truths: Booleans) -> Floats:
    """The log odds that each label is wrongly given or withheld."""
    # A label's only document always looks wrong when it is left out.
    is_all_there_is = texts.copies[:, mirror.label_ids] == mirror.method.documents
    leads = np.where(truths, -log_odds, log_odds)
    return np.where(is_all_there_is | mirror.is_retired, -np.inf, leads)


def _shortlist(
    connection: sa.Connection, mirror: Mirror, method: TunedOneVsRest, sets: LabelSets
) -> list[int]:
    """Worst first, by the counts alone."""
    model_id = mirror.model.id
    duplicates = store.documents.duplicates(connection, model_id)
    confirmed = store.revisions.confirmed_labels(connection, model_id)
    columns = ["fingerprint", "label_id", "terms"]
    every = chain.from_iterable(store.filters.scan(connection, schema.documents, model_id, columns))
    unconfirmed = (row for row in every if confirmed.get(row[0]) != row[2])
    positions: list[int] = []
    leads: list[float] = []
    for rows in chunked(unconfirmed, sampling.chunk_size(mirror)):
        some_positions, fingerprints, set_ids, packed = zip(*rows, strict=True)
        copies = [
            sampling.by_label({set_id: 1} | duplicates.get(fingerprint, {}), sets)
            for fingerprint, set_id in zip(fingerprints, set_ids, strict=True)
        ]
        texts = sampling.left_out(mirror, packing.unpack_terms(packed), copies)
        truths = sampling.truths_of(mirror, [sets[set_id] for set_id in set_ids])
        positions += some_positions
        leads += _leads(mirror, texts, method.score_left_out(texts)[0], truths).max(axis=1).tolist()
    return [positions[index] for index in np.argsort(leads, kind="stable")[::-1]]
