"""Documents whose label the rest of the data contradicts."""

import numpy as np
import sqlalchemy as sa

from service.bayes.tuning.leave_one_out import held_out, predict
from service.mirrors import Mirror
from service.store import documents, filters, packing, schema
from service.usecases.core.service import Json, Service
from service.usecases.quality import sampling

MOST = 500
# A rough score of every document picks these for the exact one, which is slower.
_SHORTLIST = 700


def worst(service: Service, name: str) -> list[Json]:
    """Worst first: by how far the suggested label leads their own when they are left out."""
    suspects = []
    with service.mirrors.private_copy(name) as (connection, mirror):
        if len(mirror.in_use) < 2:
            return []
        no_values = np.zeros(len(mirror.names))
        for document, example in sampling.examples_at(
            connection, mirror, _shortlist(connection, mirror)
        ):
            label = mirror.in_use[example.column]
            if label.documents == example.twins[label.id]:
                continue  # With nothing else to go by, every label would look wrong.
            with held_out(mirror.counts, [example]) as terms:
                scores = mirror.weigh_afresh().score(terms)
            predicted = predict(scores.log_scores, np.array([example.column]), no_values)
            suggested = predicted.columns[0]
            lead = scores.log_scores[0, suggested] - scores.log_scores[0, example.column]
            if lead > 0 and scores.known[0]:
                suspect = {
                    "id": document.id,
                    "text": document.text,
                    "label": label.name,
                    "suggested": mirror.names[suggested],
                    "probability": float(predicted.probabilities[0]),
                }
                suspects.append((-lead, document.position, suspect))
    return [suspect for _, _, suspect in sorted(suspects)[:MOST]]


def _shortlist(connection: sa.Connection, mirror: Mirror) -> list[int]:
    tuned, model_id = mirror.tuned, mirror.model.id
    copies = documents.copies(connection, model_id)
    positions: list[int] = []
    leads: list[float] = []
    for rows in filters.scan(
        connection, schema.documents, model_id, ["fingerprint", "label_id", "terms"]
    ):
        page_positions, fingerprints, page_labels, packed = zip(*rows, strict=True)
        terms, label_ids = packing.unpack_terms(packed), np.array(page_labels)
        twins = np.array(
            [copies.get(pair, 1) for pair in zip(fingerprints, page_labels, strict=True)]
        )
        log_scores = tuned.score(terms).log_scores
        own = np.arange(len(rows)), tuned.columns[label_ids]
        own_scores = log_scores[own] - tuned.own_share(terms, label_ids, twins)
        log_scores[own] = -np.inf
        positions += page_positions
        leads += (log_scores.max(axis=1) - own_scores).tolist()
    return [positions[index] for index in np.argsort(leads, kind="stable")[::-1][:_SHORTLIST]]
