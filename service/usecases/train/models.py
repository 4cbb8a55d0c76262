"""Creating, reading, setting up and deleting models."""

from collections.abc import Callable, Mapping
from typing import Annotated, Any

from msgspec import Struct
from msgspec.structs import replace

from service import store
from service.bayes.text.content import TEXT
from service.config import Config
from service.errors import InvalidError
from service.model_settings import ModelSettings
from service.results import NextCursor, Version, doc
from service.store.models import ModelRow
from service.usecases.core import DEFAULT_MODEL, ModelView, Service, bases, editing, inputs, reading
from service.usecases.core.staging import staging
from service.usecases.train import reencoding


class Model(Struct):
    name: str
    version: Version
    documents: int
    labels: Annotated[int, doc("With those that it has from a base.")]
    vocabulary: Annotated[int, doc("Distinct words.")]
    review_items: Annotated[int, doc("Texts waiting for a label.")]
    unencoded: Annotated[int, doc("Documents that its encoder has yet to read.")]
    settings: ModelSettings


class ModelsPage(Struct):
    models: list[Model]
    next: NextCursor


def read(service: Service, model_name: str) -> Model:
    with reading(service, model_name) as view:
        return _to_model(view)


def page(
    service: Service,
    limit: int | None = None,
    cursor: str = "",
    only: str | None = None,
    prefix: str = "",
    base: str | None = None,
) -> ModelsPage:
    """`only` is what the caller's key is limited to."""
    prefix, base = inputs.model_prefix(prefix), base and inputs.model_name(base, "base")
    with service.database.snapshot() as connection:
        rows = store.models.page(connection, cursor, limit and limit + 1, only, prefix, base)
        listed = [_to_model(ModelView(service, connection, row)) for row in rows[:limit]]
    return ModelsPage(listed, listed[-1].name if len(rows) > len(listed) else None)


def names(service: Service, only: str | None = None, *, possible_bases: bool = False) -> list[str]:
    with service.database.snapshot() as connection:
        return store.models.names(connection, only, possible_bases=possible_bases)


def put(
    service: Service,
    model_name: str,
    changes: Mapping[str, Any],
    require_base: Callable[[str], None] | None = None,
) -> bool:
    """Create the model if need be, change the settings given, and say whether it is new.

    `require_base` raises an error unless the caller may read a base that is new to the model.
    """
    inputs.model_name(model_name)
    encoder = _checked_encoder(changes, service.config)
    tag = service.encoders.get(encoder).tag if encoder else None
    with editing(service, model_name, create=True) as edit:
        old = edit.model.settings
        if require_base and changes.get("base") not in (None, old.base):
            require_base(changes["base"])
        edit.model.settings = changed_settings(edit, changes)
        if edit.model.settings.multi_label != old.multi_label and not edit.is_new:
            edit.change_kind()
        if (edit.model.settings.base, edit.model.settings.rule) != (old.base, old.rule):
            bases.check_links(edit.connection, [edit.model])
        if edit.is_new and edit.model.settings.base is not None:
            # Put off the first tuning until there is enough to fit, as tenants may be many.
            edit.model.tune_at = edit.model.settings.rule.min_documents
        if "encoder" in changes:
            edit.use_encoder(tag)
    return edit.is_new


def delete(service: Service, model_name: str) -> None:
    """The default model always exists, so it is emptied instead, and keeps its settings."""
    with staging(service) as area, area.transaction(model_name) as connection:
        old = store.models.get(connection, model_name, lock=True)
        bases.require_unused(connection, old)
        if model_name == DEFAULT_MODEL:
            empty = ModelRow(0, model_name, old.settings, last_position=old.last_position)
            empty.encoder_tag = old.encoder_tag
            store.models.insert_hidden(connection, empty, area.id)
            area.swap(connection, [old], [empty])
        else:
            area.swap(connection, [old], [])
            # The name may later go to someone else's model.
            store.keys.revoke_limited_to(connection, model_name)
    service.mirrors.drop(model_name)
    if model_name == DEFAULT_MODEL and old.settings.answers_by_names:
        with editing(service, model_name) as edit:
            edit.add_unseen_labels()


def changed_settings(view: ModelView, changes: Mapping[str, Any]) -> ModelSettings:
    """The model's settings with these changes. Raises an error if they do not suit its labels."""
    settings, config = replace(view.model.settings, **changes), view.config
    settings = replace(settings, **inputs.probabilities_by_label(changes, config))
    if (allowed := changes.get("allowed_labels")) is not None:
        checked = (inputs.label(name, config, "allowed_labels") for name in allowed)
        distinct = {settings.rule.label_key(name): name for name in checked}
        settings = replace(settings, allowed_labels=list(distinct.values()))
    _checked_encoder(changes, config)
    if settings.multi_label != view.model.settings.multi_label and view.labels.documents:
        reason = "Can be changed only while the model is empty."
        error = InvalidError.of("multi_label", reason, "model_not_empty")
        error.advice = "Make a new model with the setting, and let it learn this one's export."
        raise error
    settings.check()
    bases.check_settings(settings)
    if settings.base is not None and settings.base != view.model.settings.base:
        base = bases.require_usable(view.connection, settings.base, view.model.name)
        if "format" not in changes and settings.format == TEXT:
            settings = replace(settings, format=base.settings.format)
    in_use = [label.name for label in view.labels.in_use()]
    settings.rule.check_labels(in_use, settings.allowed_labels or ())
    return settings


def _checked_encoder(changes: Mapping[str, Any], config: Config) -> str | None:
    name: str | None = changes.get("encoder")
    if name is not None and name not in (offered := config.encoder_places()):
        raise InvalidError.of("encoder", f"Must be one of: {', '.join(offered)}.")
    return name


def _to_model(view: ModelView) -> Model:
    model = view.model
    return Model(
        name=model.name,
        version=model.version,
        documents=view.labels.documents,
        labels=len(view.labels.in_use()) + len(view.base_labels),
        vocabulary=store.term_counts.vocabulary(view.connection, model),
        review_items=model.review_items,
        unencoded=reencoding.left(view),
        settings=model.settings,
    )
