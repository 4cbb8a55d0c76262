"""Reading one model in one transaction."""

from collections.abc import Iterator, Sequence
from contextlib import contextmanager

import sqlalchemy as sa

from service import store
from service.results import Target
from service.store.documents import DocumentRow
from service.store.history import History
from service.store.labels import LabelRow
from service.store.models import ModelRow
from service.usecases.core.bases import JointLabels
from service.usecases.core.service import Service
from service.usecases.core.targets import SetTargets, Targets


@contextmanager
def reading(service: Service, model_name: str) -> Iterator[ModelView]:
    """A model as of one moment. It takes no lock."""
    with service.database.snapshot() as connection:
        yield ModelView(service, connection, store.models.get(connection, model_name))


class ModelView:
    """A model as one transaction sees it."""

    def __init__(self, service: Service, connection: sa.Connection, model: ModelRow) -> None:
        self.connection, self.model, self.config = connection, model, service.config
        self.labels = store.labels.read(connection, model)
        base = model.settings.base
        self.base = store.models.get(connection, base) if base else None
        self.joint_labels = self.base and JointLabels.read(connection, self.labels, self.base)
        self.label_sets = store.label_sets.of(connection, model)
        spelt = self.joint_labels.spelt if self.joint_labels else str
        self.targets = (
            SetTargets(self.labels, model, self.config, self.label_sets)
            if self.label_sets is not None
            else Targets(self.labels, model, self.config, spelt)
        )

    @property
    def unseen_labels(self) -> list[LabelRow]:
        return self.labels.unseen(self.model.settings)

    @property
    def names_from_base(self) -> list[str]:
        """The labels that the base answers, as this model calls them."""
        return self.joint_labels.names[: self.joint_labels.known] if self.joint_labels else []

    @property
    def base_labels(self) -> list[str]:
        """The labels that the model has from its base, and has no documents of."""
        names = self.names_from_base
        return names and sorted(set(names) - {x.name for x in self.labels.in_use()})

    def spelt(self, name: str) -> str:
        """A label of the base is spelt as the model answers it."""
        return self.joint_labels.spelt(name) if self.joint_labels else name

    def present_name(self, name: str) -> str:
        """What that label is called now, after any rename or merge here or in the base."""
        return self.spelt(label.name if (label := self.labels.find(name)) else name)

    def id_of_prediction(self, predicted: Target | None) -> int | None:
        return self.targets.id_of_prediction(predicted)

    def documents(self, ids: Sequence[str]) -> dict[str, DocumentRow]:
        return store.documents.by_ids(self.connection, self.model.id, ids)

    def histories(self, documents: Sequence[DocumentRow]) -> dict[int, History]:
        """By position."""
        return store.revisions.read(self.connection, self.model.id, documents)
