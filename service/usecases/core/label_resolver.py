"""Which label a name means, and whether a model may have it."""

from collections.abc import Callable

from service.config import Config
from service.errors import InvalidError
from service.store.labels import LabelIndex, LabelRow
from service.store.models import ModelRow


class LabelResolver:
    """Finds labels for documents that are about to be learned. It changes only memory."""

    def __init__(
        self, labels: LabelIndex, model: ModelRow, config: Config, spelt: Callable[[str], str]
    ) -> None:
        """`spelt` gives the spelling of a label that the model has from its base."""
        self._spelt = spelt
        self._labels, self._model, self._rule = labels, model, model.settings.rule
        self._max_labels = config.max_labels
        self._in_use = {label.id for label in labels.by_id.values() if label.documents}
        self._resolved: dict[str, LabelRow] = {}
        allowed = model.settings.allowed_labels
        self._allowed = (
            None if allowed is None else labels.keys_allowed_by([*allowed, *map(spelt, allowed)])
        )

    def get_or_create(self, name: str, field: str = "label") -> LabelRow:
        if name not in self._resolved:
            self._resolved[name] = self._resolve(name, field)
        return self._resolved[name]

    def _resolve(self, name: str, field: str) -> LabelRow:
        label = self._labels.find(name)
        if not (label and label.id in self._in_use):
            label = self._labels.find(name := self._spelt(name))
        if label and self._keeps_its_name(label, name):
            name = label.name
        if self._allowed is not None and self._rule.label_key(name) not in self._allowed:
            reason = f"{name!r} is not among the model's allowed_labels."
            raise InvalidError.of(field, reason, "label_not_allowed", label=name)
        if label and label.id in self._in_use:
            return label
        if len(self._in_use) >= self._max_labels:
            reason = f"A model can have at most {self._max_labels:,} labels."
            raise InvalidError.of(field, reason, "too_many_labels")
        name = self._rule.new_label_name(name, field)
        label = label or self._labels.add_new(self._model, name)
        label.name = name
        self._labels.add(label)
        self._in_use.add(label.id)
        return label

    def _keeps_its_name(self, label: LabelRow, given: str) -> bool:
        """True if it is answered, or if `given` is a former name and its present one is valid."""
        if label.id in self._in_use or self._model.settings.answers_by_names:
            return True
        return not self._labels.is_current_name(label, given) and self._rule.accepts(label.name)
