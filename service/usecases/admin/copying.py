"""Replacing a model with a copy of another, as when staging is promoted."""

from collections.abc import Callable

from service import store
from service.errors import InvalidError
from service.store.models import ModelRow
from service.usecases.admin import backups
from service.usecases.core import Edit, Service, inputs
from service.usecases.core.staging import staging
from service.usecases.quality import fit


def copy(
    service: Service,
    model_name: str,
    original: str,
    require_model: Callable[[str], None] | None = None,
) -> bool:
    """The model keeps its keys and the texts that wait for a label. Says whether it is new.

    `require_model` raises an error unless the caller may read a base that is new to the model.
    """
    if inputs.model_name(original, "from") == inputs.model_name(model_name):
        raise InvalidError.of("from", "Must be another model.")
    fit.reserve_memory(service, original)
    with staging(service) as area:
        with service.database.snapshot() as connection:
            entries = backups.entries_of(connection, store.models.get(connection, original))
            _, saved = next(entries)
            new = backups.to_model({**saved, "name": model_name})
            area.run(
                backups.build(area, new, saved, (x for x in entries if x[0] != "review_items"))
            )
        with area.transaction(model_name) as connection:
            exists = store.models.exists(connection, model_name)
            old = [store.models.get(connection, model_name, lock=True)] if exists else []
            if require_model and new.settings.base not in (None, *(x.settings.base for x in old)):
                require_model(new.settings.base or "")
            new.uid = old[0].uid if old else store.models.new_stamp()
            for replaced in old:
                label_ids = _same_labels(Edit(service, connection, new), replaced)
                store.review_items.move(connection, replaced, new, label_ids)
            area.swap(connection, old, [new])
    return not old


def _same_labels(new: Edit, replaced: ModelRow) -> dict[int, int]:
    """The id that each label of the replaced model has in the new one, if that has the label."""
    of_base, ids = set(new.names_from_base), {}
    for label in store.labels.read(new.connection, replaced).by_id.values():
        name = new.spelt(label.name)
        if new_id := new.id_of_prediction(name) if name in of_base else new.labels.id_of(name):
            ids[label.id] = new_id
    return ids
