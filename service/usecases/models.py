"""Creating, reading, setting up and deleting models."""

from collections.abc import Mapping
from typing import Any

import sqlalchemy as sa

from service.store import labels, models, term_counts
from service.usecases import backlog, inputs, model_settings
from service.usecases.edit import Edit
from service.usecases.model_settings import DEFAULT_SETTINGS, EVALUATED_SETTINGS
from service.usecases.service import Json, Service


def read(service: Service, name: str) -> Json:
    backlog.settle(service, name)
    with service.database.snapshot() as connection:
        return _shown(connection, models.get(connection, name))


def page(
    service: Service, limit: int | None = None, cursor: str = "", only: str | None = None
) -> Json:
    backlog.settle(service, only)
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
    with service.database.transaction() as connection:
        created = models.create(connection, name, DEFAULT_SETTINGS)
        edit = Edit(service, connection, models.get(connection, name, lock=True))
        old = edit.model.settings
        new = edit.model.settings = model_settings.revised(
            old, given, edit.labels, service.settings
        )
        if new != old and not created:
            edit.raise_version()
            if any(new[setting] != old[setting] for setting in EVALUATED_SETTINGS):
                edit.tune_soon()
        edit.finish()
    return created


def delete(service: Service, name: str) -> None:
    """The default model always exists, so it is emptied instead, and keeps its settings."""
    with service.database.transaction() as connection:
        model = models.get(connection, name, lock=True)
        if name == models.DEFAULT:
            edit = Edit(service, connection, model)
            empty(edit)
            edit.finish()
        else:
            models.delete(connection, model.id)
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
        "vocabulary": term_counts.vocabulary(connection, model.id),
        "review_items": model.review_items,
        "settings": model.settings,
    }
