"""Comparing a model's counts with its documents, and rebuilding them from the documents."""

import numpy as np
import sqlalchemy as sa

from service.bayes.counts.counts import EVERY_DOCUMENT, totals_of
from service.bayes.counts.hash_table import HashTable
from service.store import documents, labels, models, term_counts
from service.usecases.core.edit import editing
from service.usecases.core.service import Json, Service
from service.usecases.quality import tuning
from service.usecases.train.models import names

_EVERY_KEY = range(-(1 << 63), 1 << 63)


def check_models(service: Service, only: str | None = None, *, repair: bool = False) -> list[Json]:
    """A report per model. After a repair it tells what was wrong, and whether all is well now."""
    reports = []
    for name in [only] if only else names(service):
        report = {**check(service, name), "repaired": False}
        if repair and not report["ok"]:
            _repair(service, name)
            report["ok"] = report["repaired"] = check(service, name)["ok"]
            tuning.tune_if_due(service, name)
        reports.append(report)
    return reports


def check(service: Service, name: str) -> Json:
    with service.database.snapshot() as connection:
        model = models.get(connection, name)
        known = labels.read(connection, model.id)
        recount = _recount(connection, model)
        totals = np.array(totals_of(recount.entries())).T.tolist()
        most_rows = sum(size for _, _, size in totals)
        for waiting in documents.backlog(connection, model):
            recount.add(documents.counts_of(waiting, -1))
        empty_rows = 0
        for entries in term_counts.read(connection, model.id, most_rows, _EVERY_KEY):
            empty_rows += int(np.count_nonzero(entries["documents"] == 0))
            entries["documents"] *= -1
            entries["occurrences"] *= -1
            recount.add(entries)

    wrong_counts = empty_rows + int(np.count_nonzero(recount.entries()["key"] != EVERY_DOCUMENT))
    stated = {each.id: [each.documents, each.words, each.size] for each in known.by_id.values()}
    counted = dict(enumerate(totals))
    wrong_labels = sum(
        stated.get(label_id, [0, 0, 0]) != counted.get(label_id, [0, 0, 0])
        for label_id in stated | counted
    )
    return {
        "model": name,
        "documents": sum(count for count, _, _ in totals),
        "wrong_counts": wrong_counts,
        "wrong_labels": wrong_labels,
        "ok": not (wrong_counts or wrong_labels),
    }


def _repair(service: Service, name: str) -> None:
    with editing(service, name) as edit:
        term_counts.clear(edit.connection, edit.model.id)
        for label in edit.labels.by_id.values():
            label.documents = label.words = label.size = 0
        labels.save(edit.connection, edit.model.id, list(edit.labels.by_id.values()))
        edit.start_over()
        for found in documents.scan(edit.connection, edit.model.id):
            for document in found:
                if document.label_id not in edit.labels.by_id:
                    edit.labels.add(
                        labels.Label(document.label_id, f"lost label {document.label_id}")
                    )
            edit.count(found)


def _recount(connection: sa.Connection, model: models.Model) -> HashTable:
    table = HashTable()
    for found in documents.scan(connection, model.id):
        table.add(documents.counts_of(found))
    return table
