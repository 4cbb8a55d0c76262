"""Documents whose label the rest of the data contradicts, until a person confirms it."""

from dataclasses import replace
from itertools import compress
from typing import Annotated

import numpy as np
import sqlalchemy as sa
from msgspec import Struct

from service import store
from service.bayes.methods.meaning import Duplicates
from service.bayes.tuning.leave_one_out import held_out, predict
from service.mirrors import Mirror
from service.results import Version, WithExtras, doc
from service.store import history, packing, schema
from service.store.history import History, Revision
from service.usecases.core import Service, editing, encoding, inputs
from service.usecases.quality import fit, sampling
from service.usecases.train import documents, planning, revising

MAX_SUSPECTS = 500
# An approximate score of every document picks this many for the exact one, which is slower.
_SHORTLIST = 700


class Suspect(WithExtras):
    id: str
    text: str
    label: str
    suggested: str
    probability: Annotated[float, doc("Of the suggested label.")]


class Confirmation(Struct):
    id: str
    label: str
    confirmed: bool
    version: Version


def worst(service: Service, model_name: str) -> list[Suspect]:
    """Worst first: by how far the suggested label leads their own when they are left out."""
    fit.reserve_memory(service, model_name)
    suspects = []
    with service.mirrors.private_copy(model_name) as (connection, mirror):
        if len(mirror.in_use) < 2 or not mirror.answerable or mirror.model.settings.base:
            return []
        retired = np.where(mirror.is_retired, -np.inf, 0)
        shortlist = _shortlist(connection, mirror)
        meaning = None
        if mirror.is_encoded and mirror.rule.scores_meaning:
            encoding.prepare(service, mirror)
            meaning = mirror.meaning
        for row, example in sampling.examples_at(connection, mirror, shortlist):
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


def confirm(
    service: Service,
    model_name: str,
    id: str,
    label: str,
    source: str | None = None,
    confirmed: bool = True,
) -> tuple[Confirmation, int | None]:
    """Record that a document's label is right, or take that back. It must have that label.

    Also returns the time of the revision, or None if none was added.
    """
    id, label = inputs.document_id(id, service.config), inputs.label(label, service.config)
    source = inputs.source(source)
    with editing(service, model_name) as edit:
        if (document := edit.documents([id]).get(id)) is None:
            raise documents.not_found(id)
        planning.require_label(edit, document, label)
        (stack,) = edit.histories([document]).values()
        earlier, written_at = history.confirmations(stack), None
        if not confirmed:
            stack = _without_confirmations(stack, earlier)
        elif not earlier or earlier[-1].label_id != document.label_id:
            written_at = planning.time_after(stack)
            stack = [*stack, history.confirmation(written_at, document.label_id, source)]
        revising.apply(edit, [revising.Revised(document, stack)])
        name = edit.labels.by_id[document.label_id].name
    return Confirmation(id, name, confirmed, edit.model.version), written_at


def _without_confirmations(stack: History, taken_back: list[Revision]) -> History:
    """One stays as a plain relabelling if what first gave its label has been undone or trimmed."""
    kept: History = []
    for revision in stack:
        if revision not in taken_back:
            kept.append(revision)
        elif revision.label_id != kept[-1].label_id:
            kept.append(replace(revision, arrival="direct"))
    return kept


def _shortlist(connection: sa.Connection, mirror: Mirror) -> list[int]:
    tuned, model_id = mirror.tuned, mirror.model.id
    duplicates = store.documents.duplicates(connection, model_id)
    confirmed = store.revisions.confirmed_labels(connection, model_id)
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
        is_open = [confirmed.get(row.position) != row.label_id for row in rows]
        positions += compress(page_positions, is_open)
        leads += compress((log_scores.max(axis=1) - own_scores).tolist(), is_open)
    return [positions[index] for index in np.argsort(leads, kind="stable")[::-1][:_SHORTLIST]]
