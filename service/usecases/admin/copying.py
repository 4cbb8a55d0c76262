"""Replacing a model with a copy of another, as when staging is promoted."""

from collections.abc import Callable

from service import store
from service.errors import InvalidError
from service.usecases.admin import backups
from service.usecases.core import Edit, ModelView, Service, inputs
from service.usecases.core.staging import staging
from service.usecases.quality import fit

# A statement can have only so many parameters. The queue forgets any other predictions.
_MAX_PREDICTIONS = 10_000


def copy(
    service: Service,
    model_name: str,
    original: str,
    require_base: Callable[[str], None] | None = None,
) -> bool:
    """The model keeps its keys and the texts that wait for a label. Says whether it is new.

    `require_base` raises an error unless the caller may read a base that is new to the model.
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
            if require_base and new.settings.base not in (None, *(x.settings.base for x in old)):
                require_base(new.settings.base or "")
            new.uid = old[0].uid if old else store.models.new_stamp()
            for replaced in old:
                label_ids = _same_predictions(
                    Edit(service, connection, new), ModelView(service, connection, replaced)
                )
                store.review_items.move(connection, replaced, new, label_ids)
            area.swap(connection, old, [new])
    return not old


def _same_predictions(new: Edit, old: ModelView) -> dict[int, int]:
    """The id that each prediction in the old queue has in the new model, if that has its labels."""
    of_base, ids = set(new.names_from_base), {}
    for old_id in store.review_items.predictions(old.connection, old.model.id, _MAX_PREDICTIONS):
        predicted = old.targets.prediction(old_id)
        if isinstance(predicted, str) and (name := new.spelt(predicted)) in of_base:
            new_id = new.id_of_prediction(name)
        else:
            new_id = new.targets.id_of_prediction(predicted)
        if new_id:
            ids[old_id] = new_id
    new.save_label_sets()
    return ids
