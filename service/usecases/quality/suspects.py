"""Documents whose label the rest of the data contradicts."""

from typing import Annotated

import numpy as np
import sqlalchemy as sa

from service import store
from service.bayes.tuning.leave_one_out import held_out, predict
from service.mirrors import Mirror
from service.results import WithExtras, doc
from service.store import packing, schema
from service.usecases.core import Service
from service.usecases.quality import fit, sampling

MAX_SUSPECTS = 500
# An approximate score of every document picks this many for the exact one, which is slower.
_SHORTLIST = 700


class Suspect(WithExtras):
    id: str
    text: str
    label: str
    suggested: str
    probability: Annotated[float, doc("Of the suggested label.")]


def worst(service: Service, model_name: str) -> list[Suspect]:
    """Worst first: by how far the suggested label leads their own when they are left out."""
    fit.reserve_memory(service, model_name)
    suspects = []
    with service.mirrors.private_copy(model_name) as (connection, mirror):
        if len(mirror.in_use) < 2 or not mirror.answerable:
            return []
        retired = np.where(mirror.is_retired, -np.inf, 0)
        shortlist = _shortlist(connection, mirror)
        for row, example in sampling.examples_at(connection, mirror, shortlist):
            label = mirror.in_use[example.column]
            if label.documents == example.duplicates[label.id]:
                continue  # A label's only document always looks wrong when it is left out.
            with held_out(mirror.counts, [example]) as terms:
                scores = mirror.new_tuned().score(terms)
            ranked = predict(scores.log_scores + retired, mirror.label_values)
            best, probability = ranked.columns[0, 0], float(ranked.probabilities[0, 0])
            lead = scores.log_scores[0, best] - scores.log_scores[0, example.column]
            if lead > 0 and scores.known[0]:
                suggested = mirror.names[best]
                suspect = Suspect(
                    row.id,
                    row.content.text,
                    label.name,
                    suggested,
                    probability,
                    **row.content.extras,
                )
                suspects.append((-lead, row.position, suspect))
    return [suspect for _, _, suspect in sorted(suspects)[:MAX_SUSPECTS]]


def _shortlist(connection: sa.Connection, mirror: Mirror) -> list[int]:
    tuned, model_id = mirror.tuned, mirror.model.id
    duplicates = store.documents.duplicates(connection, model_id)
    positions: list[int] = []
    leads: list[float] = []
    columns = ["fingerprint", "label_id", "terms"]
    for rows in store.filters.scan(connection, schema.documents, model_id, columns):
        page_positions, _, page_labels, packed = zip(*rows, strict=True)
        terms, label_ids = packing.unpack_terms(packed), np.array(page_labels)
        copies = np.array([duplicates.get(each, {}).get(label, 1) for _, each, label, _ in rows])
        log_scores = tuned.score(terms).log_scores
        own = np.arange(len(rows)), tuned.columns[label_ids]
        own_scores = log_scores[own] - tuned.own_share(terms, label_ids, copies)
        log_scores[own] = -np.inf
        positions += page_positions
        leads += (log_scores.max(axis=1) - own_scores).tolist()
    return [positions[index] for index in np.argsort(leads, kind="stable")[::-1][:_SHORTLIST]]
