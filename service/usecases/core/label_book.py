"""Which label a name means, and whether a model may have it."""

from service.config import Config
from service.errors import InvalidError, NotFoundError
from service.store.labels import Label, Labels
from service.store.models import Model
from service.usecases.core.model_settings import as_number, compared


def find(labels: Labels, model: Model, name: str) -> Label | None:
    """The label, with documents or without, that has or had this name."""
    if model.settings["ordinal"] and (number := as_number(name.strip())):
        # One that was learned before the model became ordinal may spell its number otherwise.
        equal = (label for label in labels.by_id.values() if as_number(label.name) == number)
        label = max(equal, key=lambda label: label.documents, default=None)
        return label or labels.find(number) or labels.find(name)
    return labels.find(name)


def is_called(label: Label, model: Model, name: str) -> bool:
    """Whether this is its present name, and not a former one."""
    return compared(label.name, model.settings) == compared(name, model.settings)


def require(labels: Labels, model: Model, name: str) -> Label:
    label = find(labels, model, name)
    if label is None or not label.documents:
        raise NotFoundError(f"The model has no label {name!r}. GET /labels lists those it has.")
    return label


class LabelBook:
    """Admits labels for documents that are about to be learned. Changes only what is in memory."""

    def __init__(self, labels: Labels, model: Model, config: Config) -> None:
        self._labels = labels
        self._model = model
        self._most = config.max_labels
        self._in_use = {label.id for label in labels.by_id.values() if label.documents}
        self._admitted: dict[str, Label] = {}
        self._allowed = None
        if (allowed := model.settings["allowed_labels"]) is not None:
            renamed = (label.name for name in allowed if (label := labels.find(name)))
            self._allowed = {compared(name, model.settings) for name in (*allowed, *renamed)}

    def admit(self, name: str, field: str = "label") -> Label:
        if name not in self._admitted:
            self._admitted[name] = self._admit(name, field)
        return self._admitted[name]

    def spelling(self, name: str, field: str) -> str:
        """How a new label of that name is spelt: an ordinal model has one spelling per number."""
        if not self._model.settings["ordinal"]:
            return name
        if (number := as_number(name)) is None:
            raise InvalidError.of(
                field,
                f"The model is ordinal, and {name!r} is not a number.",
                "label_not_numeric",
                label=name,
            )
        return number

    def _admit(self, name: str, field: str) -> Label:
        label = find(self._labels, self._model, name)
        # A former name stands for the present one. An emptied label starts afresh in its spelling.
        if label and (label.id in self._in_use or not is_called(label, self._model, name)):
            name = label.name
        if self._allowed is not None and compared(name, self._model.settings) not in self._allowed:
            raise InvalidError.of(
                field,
                f"{name!r} is not among the model's allowed_labels.",
                "label_not_allowed",
                label=name,
            )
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
