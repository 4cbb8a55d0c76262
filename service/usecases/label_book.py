"""Which label a name means, and whether a model may have it."""

from service.errors import InvalidError, NotFoundError
from service.settings import Settings
from service.store.labels import Label, Labels, fold
from service.store.models import Model
from service.usecases.model_settings import as_number


def find(labels: Labels, model: Model, name: str) -> Label | None:
    """The label, with documents or without, that has or had this name."""
    number = as_number(name.strip()) if model.settings["ordinal"] else None
    return labels.find(name) or (labels.find(number) if number else None)


def require(labels: Labels, model: Model, name: str) -> Label:
    label = find(labels, model, name)
    if label is None or not label.documents:
        raise NotFoundError(f"The model has no label {name!r}. GET /labels lists those it has.")
    return label


class LabelBook:
    """Admits labels for documents that are about to be learned. Changes only what is in memory."""

    def __init__(self, labels: Labels, model: Model, limits: Settings) -> None:
        self._labels = labels
        self._model = model
        self._most = limits.max_labels
        self._in_use = {label.id for label in labels.by_id.values() if label.documents}
        self._admitted: dict[str, Label] = {}
        allowed = model.settings["allowed_labels"]
        self._allowed = None if allowed is None else set(map(self._compared, allowed))

    def admit(self, name: str, field: str = "label") -> Label:
        if name not in self._admitted:
            self._admitted[name] = self._admit(name, field)
        return self._admitted[name]

    def spelling(self, name: str, field: str) -> str:
        """How a new label of that name is spelt: an ordinal model has one spelling per number."""
        if not self._model.settings["ordinal"]:
            return name
        if (number := as_number(name)) is None:
            raise InvalidError.of(field, f"The model is ordinal, and {name!r} is not a number.")
        return number

    def _admit(self, name: str, field: str) -> Label:
        label = find(self._labels, self._model, name)
        # A former name stands for the present one. An emptied label starts afresh in its spelling.
        if label and (label.id in self._in_use or fold(label.name) != fold(name)):
            name = label.name
        if self._allowed is not None and self._compared(name) not in self._allowed:
            raise InvalidError.of(field, f"{name!r} is not among the model's allowed_labels.")
        if label and label.id in self._in_use:
            return label
        if len(self._in_use) >= self._most:
            raise InvalidError.of(field, f"A model can have at most {self._most:,} labels.")
        if label is None:
            self._model.last_label_id += 1
            label = Label(self._model.last_label_id, name)
        label.name = self.spelling(name, field)
        self._labels.add(label)
        self._in_use.add(label.id)
        return label

    def _compared(self, name: str) -> str:
        return (self._model.settings["ordinal"] and as_number(name)) or fold(name)
