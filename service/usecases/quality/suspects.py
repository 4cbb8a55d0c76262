"""Documents whose label the rest of the data contradicts, until a person confirms it."""

from collections.abc import Iterable, Sequence
from dataclasses import replace
from itertools import compress
from operator import attrgetter
from typing import Annotated, Any

import numpy as np
import sqlalchemy as sa
from msgspec import Struct

from service import store
from service.bayes.compiled import Floats, Integers
from service.bayes.methods.meaning import Duplicates
from service.bayes.methods.tuned import Tuned
from service.bayes.text import Terms
from service.bayes.tuning.leave_one_out import held_out, predict
from service.mirrors import Mirror
from service.results import (
    OneLabel,
    SeveralLabels,
    Target,
    Version,
    WithExtras,
    doc,
    label_fields,
    target_of,
)
from service.store import history, packing, schema
from service.store.history import History, Revision
from service.usecases.core import Service, editing, encoding, inputs
from service.usecases.quality import fit, sampling
from service.usecases.quality.multi_label.suspects import contradicted
from service.usecases.train import documents, planning, revising

MAX_SUSPECTS = 500
# An approximate score of every document picks this many for the exact one, which is slower.
_SHORTLIST = 700
# Among many long documents, a sample of each one's terms first picks this many for that.
_LONGLIST, _SAMPLED_TERMS = 5000, 128

_COLUMNS = "position", "fingerprint", "label_id", "terms"
_Pages = Iterable[Sequence[Sequence[Any]]]


class Suspect(WithExtras):
    id: str
    text: str
    label: OneLabel
    labels: SeveralLabels
    suggested: Target
    probability: Annotated[
        float, doc("Of the suggested label or, where there are several, of the likeliest change.")
    ]

    @property
    def target(self) -> Target:
        return target_of(self.label, self.labels)


class Confirmation(Struct):
    id: str
    label: OneLabel
    labels: SeveralLabels
    confirmed: bool
    version: Version


def worst(service: Service, model_name: str) -> list[Suspect]:
    """Worst first: by how far the suggested label leads their own when they are left out."""
    fit.reserve_memory(service, model_name)
    suspects = []
    with service.mirrors.private_copy(model_name) as (connection, mirror):
        if not mirror.can_answer or not mirror.answerable or mirror.model.settings.base:
            return []
        if mirror.model.settings.multi_label:
            if mirror.is_encoded:
                encoding.prepare(service, mirror)
            found = sorted(
                contradicted(connection, mirror, _SHORTLIST), key=lambda x: (-x[0], x[1].position)
            )
            return [
                Suspect(
                    row.id,
                    row.content.text,
                    *label_fields(own),
                    better,
                    chance,
                    **row.content.extras,
                )
                for _, row, own, better, chance in found[:MAX_SUSPECTS]
            ]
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
                    *label_fields(label.name),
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
    label: Target,
    source: str | None = None,
    confirmed: bool = True,
) -> tuple[Confirmation, int | None]:
    """Record that a document's label is right, or take that back. It must have that label.

    Also returns the time of the revision, or None if none was added.
    """
    id, label = inputs.document_id(id, service.config), inputs.target(label, service.config)
    source = inputs.source(source)
    with editing(service, model_name) as edit:
        if (document := edit.documents([id]).get(id)) is None:
            raise documents.not_found(id)
        planning.require_label(edit, document, label, "label")
        (stack,) = edit.histories([document]).values()
        earlier, written_at = history.confirmations(stack), None
        if not confirmed:
            stack = _without_confirmations(stack, earlier)
        elif not earlier or earlier[-1].label_id != document.label_id:
            written_at = planning.time_after(stack)
            stack = [*stack, history.confirmation(written_at, document.label_id, source)]
        revising.apply(edit, [revising.Revised(document, stack)])
        fields = label_fields(edit.targets[document.label_id])
    return Confirmation(id, *fields, confirmed, edit.model.version), written_at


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
    return worst_of(pages, _SHORTLIST)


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
