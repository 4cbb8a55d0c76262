"""Between the id that a document or a prediction stores, and the label or labels that it means."""

from collections.abc import Callable, Collection, Iterable
from functools import cached_property

from service.config import Config
from service.errors import InvalidError
from service.results import Target
from service.store.label_sets import LabelSets
from service.store.labels import LabelIndex
from service.store.models import ModelRow
from service.usecases.core.label_resolver import LabelResolver


class Targets:
    """For a model whose documents have one label each. The id is that label's."""

    def __init__(
        self, labels: LabelIndex, model: ModelRow, config: Config, spelt: Callable[[str], str]
    ) -> None:
        """`spelt` gives the spelling of a label that the model has from its base."""
        self._labels, self._model, self._config, self._spelt = labels, model, config, spelt

    @cached_property
    def resolver(self) -> LabelResolver:
        return LabelResolver(self._labels, self._model, self._config, self._spelt)

    def __getitem__(self, target_id: int) -> Target:
        return self._labels.by_id[target_id].name

    def prediction(self, target_id: int | None) -> Target | None:
        name = self._labels.name_of(target_id)
        return name and self._spelt(name)

    def find(self, target: Target | None, field: str = "label") -> int | None:
        return None if target is None else self._labels.id_of(self._one(target, field))

    def get_or_create(self, target: Target, field: str = "label", held: int | None = None) -> int:
        """For a document that is about to be learned, and may hold another. Only memory changes."""
        return self.resolver.get_or_create(self._one(target, field), field).id

    def as_learned(self, target: Target, field: str = "label") -> Target:
        """As the model will spell it. Like `get_or_create`, but it needs no connection."""
        return self.resolver.get_or_create(self._one(target, field), field).name

    def id_of_prediction(self, predicted: Target | None) -> int | None:
        return self._labels.id_of(predicted) if isinstance(predicted, str) else None

    def having(self, label_id: int) -> Collection[int]:
        return [label_id]

    def label_ids(self, target_ids: Iterable[int]) -> set[int]:
        return set(target_ids)

    def after_merge(self, old_id: int, new_id: int | None) -> dict[int, int]:
        """What the ids that change become, when a label is merged into another or into none."""
        if new_id is None:
            reason = "This model's documents cannot be without their one label."
            advice = "Merge it with PATCH /labels, or forget them with DELETE /documents?label=."
            raise InvalidError(reason, "one_label_only", advice=advice)
        return {old_id: new_id}

    def _one(self, target: Target, field: str) -> str:
        if isinstance(target, str):
            return target
        reason = "This model gives each text one label."
        error = InvalidError.of(f"{field}s", reason, "one_label_only")
        name = field.rpartition(".")[2]
        error.advice = f'Send `{name}`, or use a model that has the setting "multi_label": true.'
        raise error


class SetTargets(Targets):
    """For a multi-label model. The id is that of a set of labels."""

    def __init__(
        self, labels: LabelIndex, model: ModelRow, config: Config, sets: LabelSets
    ) -> None:
        super().__init__(labels, model, config, spelt=str)
        self._sets = sets

    def __getitem__(self, target_id: int) -> list[str]:
        return sorted(filter(None, map(self._labels.name_of, self._sets[target_id])))

    def prediction(self, target_id: int | None) -> Target | None:
        return None if target_id is None else self[target_id]

    def find(self, target: Target | None, field: str = "label") -> int | None:
        if target is None:
            return None
        label_ids = list(map(self._labels.id_of, self._several(target, field)))
        return None if None in label_ids else self._sets.find(filter(None, label_ids))

    def get_or_create(self, target: Target, field: str = "label", held: int | None = None) -> int:
        """A document may keep a label that it holds, even if that is no longer allowed."""

        def id_of(name: str) -> int:
            if held and (label_id := self._labels.id_of(name)) and label_id in self._sets[held]:
                return label_id
            return self.resolver.get_or_create(name, f"{field}s").id

        return self._sets.get_or_create(list(map(id_of, self._several(target, field))))

    def as_learned(self, target: Target, field: str = "label") -> list[str]:
        names, resolve = self._several(target, field), self.resolver.get_or_create
        return sorted({resolve(name, f"{field}s").name for name in names})

    def id_of_prediction(self, predicted: Target | None) -> int | None:
        if not isinstance(predicted, list):
            return None
        label_ids = list(map(self._labels.id_of, predicted))
        return None if None in label_ids else self._sets.get_or_create(filter(None, label_ids))

    def having(self, label_id: int) -> Collection[int]:
        return self._sets.having(label_id).keys()

    def label_ids(self, target_ids: Iterable[int]) -> set[int]:
        return {label_id for each in target_ids for label_id in self._sets[each]}

    def after_merge(self, old_id: int, new_id: int | None) -> dict[int, int]:
        return {
            set_id: self._sets.get_or_create(filter(None, {*members, new_id} - {old_id}))
            for set_id, members in self._sets.having(old_id).items()
        }

    def _several(self, target: Target, field: str) -> list[str]:
        if isinstance(target, list):
            return target
        # Taking it as a list of one would silently remove the text's other labels.
        error = InvalidError.of(field, "This model is multi-label.", "labels_needed")
        error.advice = f"Send `{field.rpartition('.')[2]}s`: a list of all the labels that apply."
        raise error
