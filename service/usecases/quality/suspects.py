"""Documents whose label the rest of the data contradicts, until a person confirms it."""

from dataclasses import replace
from typing import Annotated

from msgspec import Struct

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
from service.store import history
from service.store.history import History, Revision
from service.usecases.core import Service, editing, encoding, inputs
from service.usecases.quality import contradictions, fit
from service.usecases.quality.multi_label import contradictions as multi_label_contradictions
from service.usecases.train import documents, planning, revising

MAX_SUSPECTS = 500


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
    with service.mirrors.private_copy(model_name) as (connection, mirror):
        settings = mirror.model.settings
        if not mirror.can_answer or not mirror.answerable or settings.base:
            return []
        if mirror.is_encoded and mirror.rule.scores_meaning:
            encoding.prepare(service, mirror)
        find = multi_label_contradictions.find if settings.multi_label else contradictions.find
        found = sorted(find(connection, mirror), key=lambda x: (-x.lead, x.document.position))
    return [
        Suspect(
            row.id, row.content.text, *label_fields(target), suggested, chance, **row.content.extras
        )
        for _, row, target, suggested, chance in found[:MAX_SUSPECTS]
    ]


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
