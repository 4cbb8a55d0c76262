"""Comparing a model's counts with its documents, and rebuilding them from the documents."""

import numpy as np
from msgspec import Struct

from service import store
from service.bayes.counts.counts import ALL_LABELS, EVERY_DOCUMENT, totals_of
from service.bayes.counts.hash_table import HashTable
from service.bayes.text import is_word
from service.usecases.core import Service, editing, reading
from service.usecases.quality import tuning
from service.usecases.train import models

# Wider than the terms' keys, so that stray rows are found too.
_EVERY_KEY = range(-(1 << 63), 1 << 63)


class CheckResult(Struct):
    """After a repair, the `wrong_` fields are from before it, and `ok` is from after."""

    model: str
    documents: int
    wrong_counts: int
    wrong_labels: int
    ok: bool
    repaired: bool = False


def check_models(service: Service, only: str | None, *, repair: bool) -> list[CheckResult]:
    results = [check(service, name) for name in ([only] if only else models.names(service))]
    for result in results:
        if repair and not result.ok:
            with editing(service, result.model) as edit:
                edit.recount()
            result.ok = result.repaired = check(service, result.model).ok
            tuning.catch_up(service, result.model)
    return results


def check(service: Service, model_name: str) -> CheckResult:
    with reading(service, model_name) as view:
        connection, model = view.connection, view.model
        documents = store.documents.scan(connection, model.id)
        difference = HashTable.sum_of(
            piece
            for page in documents
            for piece in store.documents.counts_of(page, view.label_sets)
        )
        totals = np.array(totals_of(difference.entries())).T.tolist()
        vocabulary = np.count_nonzero(is_word(difference.slots["key"]))
        wrong_counts = int(vocabulary != store.term_counts.vocabulary(connection, model))
        estimated_rows = sum(size for _, _, size in totals)
        for entries in store.term_counts.read(connection, model, _EVERY_KEY, estimated_rows):
            wrong_counts += int(np.count_nonzero(entries["documents"] == 0))
            entries["documents"] *= -1
            entries["occurrences"] *= -1
            difference.add(entries)
    wrong_counts += int(np.count_nonzero(difference.entries()["key"] != EVERY_DOCUMENT))

    counted, nothing = dict(enumerate(totals)), [0, 0, 0]
    stated = {
        id_: [each.documents, each.words, each.size] for id_, each in view.labels.counted.items()
    }
    wrong_labels = sum(
        stated.get(id_, nothing) != counted.get(id_, nothing) for id_ in stated | counted
    )
    total = totals[ALL_LABELS][0] or sum(count for count, _, _ in totals)
    is_ok = not (wrong_counts or wrong_labels)
    return CheckResult(model_name, total, wrong_counts, wrong_labels, is_ok)
