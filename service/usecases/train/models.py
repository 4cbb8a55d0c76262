"""Creating, reading, setting up and deleting models."""

from collections.abc import Mapping
from typing import Any

import numpy as np
import sqlalchemy as sa

from service.bayes.text.terms import is_word
from service.store import documents, keys, labels, models, term_counts
from service.usecases.core import inputs, model_settings
from service.usecases.core.edit import Edit
from service.usecases.core.model_settings import DEFAULT_SETTINGS, EVALUATED_SETTINGS
from service.usecases.core.service import Json, Service


def read(service: Service, name: str) -> Json:
    with service.database.snapshot() as connection:
        return _shown(connection, models.get(connection, name))


def page(
    service: Service, limit: int | None = None, cursor: str = "", only: str | None = None
) -> Json:
    with service.database.snapshot() as connection:
        found = models.page(connection, cursor, limit and limit + 1, only)
        shown = [_shown(connection, model) for model in found[:limit]]
    return {"models": shown, "next": shown[-1]["name"] if len(found) > len(shown) else None}


def names(service: Service) -> list[str]:
    with service.database.snapshot() as connection:
        return [model.name for model in models.page(connection)]


def put(service: Service, name: str, given: Mapping[str, Any]) -> bool:
    """Create the model if need be, set the settings given, and say whether it is new."""
    inputs.model_name(name)
    with service.database.transaction(name) as connection:
        created = models.create(connection, name, DEFAULT_SETTINGS)
        edit = Edit(service, connection, models.get(connection, name, lock=True))
        old = edit.model.settings
        new = edit.model.settings = model_settings.revised(old, given, edit.labels, service.config)
        if new != old and not created:
            edit.raise_version()
            if any(new[setting] != old[setting] for setting in EVALUATED_SETTINGS):
                edit.tune_soon()
        edit.finish()
    return created


def delete(service: Service, name: str) -> None:
    """The default model always exists, so it is emptied instead, and keeps its settings."""
    with service.database.transaction(name) as connection:
        model = models.get(connection, name, lock=True)
        if name == models.DEFAULT:
            edit = Edit(service, connection, model)
            empty(edit)
            edit.finish()
        else:
            models.delete(connection, model.id)
            keys.revoke_limited_to(connection, name)  # The name may go to someone else's model.
    service.mirrors.drop(name)


def empty(edit: Edit) -> None:
    models.empty(edit.connection, edit.model.id)
    edit.model.last_label_id = edit.model.review_items = 0
    edit.start_over()


def _shown(connection: sa.Connection, model: models.Model) -> Json:
    in_use = labels.read(connection, model.id).in_use()
    return {
        "name": model.name,
        "version": model.version,
        "documents": sum(label.documents for label in in_use),
        "labels": len(in_use),
        "vocabulary": _vocabulary(connection, model),
        "review_items": model.review_items,
        "settings": model.settings,
    }


def _vocabulary(connection: sa.Connection, model: models.Model) -> int:
    vocabulary = term_counts.vocabulary(connection, model.id)
    if waiting := [
        documents.counts_of(some)["key"] for some in documents.backlog(connection, model)
    ]:
        terms = np.unique(np.concatenate(waiting))
        words = terms[is_word(terms)]
        vocabulary += len(words) - len(term_counts.spellings(connection, model.id, words))
    return vocabulary
