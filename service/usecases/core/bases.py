"""The rules that tie a model to its base, and the labels that the two have together."""

from collections.abc import Mapping, Sequence
from functools import cached_property
from typing import Self

import sqlalchemy as sa

from service import store
from service.decision.rules import fold_label
from service.errors import ConflictError, InvalidError, NotFoundError
from service.model_settings import ModelSettings
from service.results import counted
from service.store.labels import LabelIndex, LabelRow
from service.store.models import ModelRow
from service.usecases.core import inputs

BY_THE_BASES_METHOD = "A model on a base answers by the base's method."


class JointLabels:
    """A model's labels and its base's, as columns. The base's come first.

    They are matched by name. Either side may have renamed one, so former names count, and the
    model's own name for a label wins. Labels of the base that it has merged share a column.
    """

    def __init__(
        self,
        own: LabelIndex,
        base: LabelIndex,
        allowed: Sequence[str] | None,
        unseen: Sequence[LabelRow],
    ) -> None:
        """`allowed` is the base's setting, and `unseen` the labels that it answers by name."""
        self._own, self._base = own, base
        can_answer = len(base.in_use()) + len(unseen) > 1
        self.base_names = [x.name for x in (*base.answerable(allowed), *unseen) if can_answer]
        self.columns: dict[str, int] = {}
        self.of_base = [self._column_for(self._own_name(name)) for name in self.base_names]
        self.known = len(self.columns)
        for label in own.in_use():
            self._column_for(label.name)
        self.names = list(self.columns)

    @classmethod
    def read(cls, connection: sa.Connection, own: LabelIndex, base: ModelRow) -> Self:
        labels, settings = store.labels.read(connection, base), base.settings
        unseen = [] if settings.is_textbook else labels.unseen(settings)
        return cls(own, labels, settings.allowed_labels, unseen)

    def column_of(self, name: str) -> int | None:
        if (label := self._own.find(name)) and label.name in self.columns:
            return self.columns[label.name]
        label = self._base.find(name)
        return self._by_key.get(fold_label(label.name if label else name))

    def spelt(self, name: str) -> str:
        """As the model answers that label. A name that neither has is left as it is."""
        column = self.column_of(name)
        return name if column is None else self.names[column]

    def by_column(self, by_name: Mapping[str, float]) -> dict[int, float]:
        found = ((self.column_of(name), value) for name, value in by_name.items())
        return {column: value for column, value in found if column is not None}

    def retired(self, allowed: Sequence[str]) -> set[int]:
        return set(range(len(self.names))) - set(map(self.column_of, allowed))

    @cached_property
    def _by_key(self) -> dict[str, int]:
        return dict(zip(map(fold_label, self.base_names), self.of_base, strict=True))

    def _column_for(self, name: str) -> int:
        return self.columns.setdefault(name, len(self.columns))

    def _own_name(self, name: str) -> str:
        label = self._own.find(name)
        if label and (label.documents or not self._own.is_current_name(label, name)):
            return label.name
        theirs = self._base.find(name)
        # The name of a label that was merged into it would describe only a part of it.
        parts = (theirs and theirs.merged_names) or ()
        for former in (theirs and theirs.former_names) or ():
            label = None if former in parts else self._own.find(former)
            if label and label.documents and self._base.find(former) is theirs:
                return label.name
        return name


def check_settings(settings: ModelSettings) -> None:
    """Refuse those that do not combine with a base."""
    if settings.base is None:
        return
    if settings.ordinal:
        raise InvalidError.of("ordinal", "A model on a base cannot have marks for labels.")
    if settings.encoder is not None:
        reason = "A model on a base uses the base's encoder, and cannot have its own."
        raise InvalidError.of("encoder", reason)
    if settings.is_textbook:
        raise InvalidError.of("method", BY_THE_BASES_METHOD)
    if settings.min_coverage is not None:
        reason = "A model on a base abstains where the base does. Set it on the base instead."
        raise InvalidError.of("min_coverage", reason)


def check_links(connection: sa.Connection, changed: Sequence[ModelRow]) -> None:
    """For locked models that are about to be committed, and so may become or leave a base.

    Their bases are locked too. Whatever deletes or disqualifies a base holds that lock while it
    looks for the models on it, so one of the two always sees the other.
    """
    tenants = {model.settings.base: model.name for model in changed if model.settings.base}
    for base, tenant in sorted(tenants.items()):
        require_usable(connection, base, tenant, lock=True)
    flaws = {model.name: flaw for model in changed if (flaw := _why_no_base(model))}
    for name, count in store.models.count_by_base(connection, list(flaws)).items():
        raise _in_use(name, count, f"become a model that {flaws[name]}")


def require_usable(
    connection: sa.Connection, name: str, tenant: str, *, lock: bool = False
) -> ModelRow:
    if inputs.model_name(name, "base") == tenant:
        raise InvalidError.of("base", "A model cannot be its own base.")
    try:
        base = store.models.get(connection, name, lock=lock)
    except NotFoundError:
        reason = f"There is no model {name!r} for {tenant!r} to start from."
        raise InvalidError.of("base", reason) from None
    if flaw := _why_no_base(base):
        raise InvalidError.of("base", f"The model {name!r} cannot be a base, as it {flaw}.")
    return base


def require_unused(connection: sa.Connection, locked: ModelRow) -> None:
    for name, count in store.models.count_by_base(connection, [locked.name]).items():
        raise _in_use(name, count, "be deleted")


def _why_no_base(model: ModelRow) -> str | None:
    if model.settings.base is not None:
        return "has a base of its own"
    if model.settings.multi_label:
        return "is multi-label"
    return "has marks for labels" if model.settings.ordinal else None


def _in_use(name: str, count: int, action: str) -> ConflictError:
    """It names none of the models, since the caller's key may not reach them."""
    reason = f"The model {name!r} is the base of {counted(count, 'model')}, so it cannot {action}."
    advice = f"To list them, use GET /models?base={name} or bayesd models --base {name}."
    return ConflictError(reason, "base_in_use", advice=advice)
