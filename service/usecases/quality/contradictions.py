"""Finding the documents whose one label the rest of the data contradicts."""

from collections.abc import Iterable, Iterator, Sequence
from itertools import compress
from operator import attrgetter
from typing import Any, NamedTuple

import numpy as np
import sqlalchemy as sa

from service import store
from service.bayes.compiled import Floats, Integers
from service.bayes.methods.meaning import Duplicates
from service.bayes.methods.tuned import Tuned
from service.bayes.text import Terms
from service.bayes.tuning.leave_one_out import held_out, predict
from service.mirrors import Mirror
from service.results import Target
from service.store import packing, schema
from service.store.documents import DocumentRow
from service.usecases.quality import sampling

# An approximate score of every document picks this many for the exact one, which is slower.
SHORTLIST = 700
# Among many long documents, a sample of each one's terms first picks this many for that.
_LONGLIST, _SAMPLED_TERMS = 5000, 128

_COLUMNS = "position", "fingerprint", "label_id", "terms"
type _Pages = Iterable[Sequence[Sequence[Any]]]


class Contradiction(NamedTuple):
    lead: float  # The log odds against what it is labelled with.
    document: DocumentRow
    target: Target
    suggested: Target
    probability: float


def find(connection: sa.Connection, mirror: Mirror) -> Iterator[Contradiction]:
    """The mirror must be a private one, with the vectors of its names if it scores meaning."""
    retired = np.where(mirror.is_retired, -np.inf, 0)
    meaning = mirror.meaning if mirror.is_encoded and mirror.rule.scores_meaning else None
    for row, example in sampling.examples_at(connection, mirror, _shortlist(connection, mirror)):
        label = mirror.in_use[example.column]
        if label.documents == example.duplicates[label.id]:
            continue  # A label's only document always looks wrong when it is left out.
        with held_out(mirror.counts, [example]) as terms:
            scores = mirror.new_tuned().score(terms)
        log_scores = scores.log_scores
        if meaning:
            vectors = sampling.vectors_of(mirror, [row.vector])
            duplicates = Duplicates.of([example.duplicates], mirror.tuned.columns)
            log_scores = meaning.combined(log_scores, vectors, duplicates)[:, : len(retired)]
        ranked = predict(log_scores + retired, mirror.label_values)
        best, probability = ranked.columns[0, 0], float(ranked.probabilities[0, 0])
        lead = log_scores[0, best] - log_scores[0, example.column]
        if lead > 0 and scores.known[0]:
            yield Contradiction(lead, row, label.name, mirror.names[best], probability)


def _shortlist(connection: sa.Connection, mirror: Mirror) -> list[int]:
    model_id, size = mirror.model.id, mirror.labels.documents
    duplicates = store.documents.duplicates(connection, model_id)
    confirmed = store.revisions.confirmed_labels(connection, model_id)

    def worst_of(pages: _Pages, limit: int, *, sampled: bool = False) -> list[int]:
        positions: list[int] = []
        leads: list[float] = []
        for rows in pages:
            page_positions, _, label_ids, packed = zip(*rows, strict=True)
            whole = packing.unpack_terms(packed)
            terms = _sample_of(whole) if sampled else whole
            copies = [duplicates.get(each, {}).get(label, 1) for _, each, label, _ in rows]
            found = _leads(mirror.tuned, terms, np.array(label_ids), np.array(copies))
            # Scores grow with the square root of a text's length.
            found *= np.sqrt((np.diff(whole.offsets) + 1) / (np.diff(terms.offsets) + 1))
            is_open = [confirmed.get(position) != label for position, _, label, _ in rows]
            positions += compress(page_positions, is_open)
            leads += compress(found.tolist(), is_open)
        return [positions[index] for index in np.argsort(leads, kind="stable")[::-1][:limit]]

    pages: _Pages = store.filters.scan(connection, schema.documents, model_id, _COLUMNS)
    mean_terms = sum(label.size for label in mirror.in_use) / size
    if size > 2 * _LONGLIST and mean_terms > 2 * _SAMPLED_TERMS:
        longlist = sorted(worst_of(pages, _LONGLIST, sampled=True))
        picked = store.documents.at_positions(connection, model_id, longlist)
        pages = (list(map(attrgetter(*_COLUMNS), rows)) for rows in picked)
    return worst_of(pages, SHORTLIST)


def _leads(tuned: Tuned, terms: Terms, label_ids: Integers, copies: Integers) -> Floats:
    """About how far the best other label would lead each text's own, were the text left out."""
    log_scores = tuned.score(terms).log_scores
    own = np.arange(len(terms)), tuned.columns[label_ids]
    own_scores = log_scores[own] - tuned.own_share(terms, label_ids, copies)
    log_scores[own] = -np.inf
    leads: Floats = log_scores.max(axis=1) - own_scores
    return leads


def _sample_of(terms: Terms) -> Terms:
    """About `_SAMPLED_TERMS` of each text's terms, and all of a short text's.

    They are chosen by the low bits of their keys, so texts share them and few are ever weighed.
    """
    sizes = np.diff(terms.offsets)
    limits = (_SAMPLED_TERMS << 16) // sizes.clip(min=1)
    kept = np.flatnonzero(terms.keys.astype(np.uint16) < np.repeat(limits, sizes))
    return Terms(kept.searchsorted(terms.offsets), terms.keys[kept], terms.occurrences[kept])
