"""Listing, renaming and merging labels, and setting their thresholds."""

from typing import Annotated

from msgspec import Struct
from msgspec.structs import replace

from service.decision.rules import fold_label
from service.errors import ConflictError, InvalidError
from service.results import Version, doc
from service.store.labels import LabelRow
from service.usecases.core import Edit, ModelView, Service, editing, inputs, reading


class Label(Struct):
    label: str
    documents: int
    words: Annotated[int, doc("Total occurrences.")]


class Renamed(Label):
    version: Version


class Removed(Struct):
    label: str
    documents: Annotated[int, doc("Those that had it. They stay, with their other labels.")]
    version: Version


class Names(Struct):
    """The names by which a model's labels can be given."""

    in_use: list[str]
    allowed: list[str] | None
    former: dict[str, str]  # The present name that each former name leads to.


def names(service: Service, model_name: str) -> Names:
    with reading(service, model_name) as view:
        index, settings = view.labels, view.model.settings
        used = [each.name for each in index.in_use()] + view.base_labels
    former = {
        name: label.name
        for label in index.by_id.values()
        for name in label.former_names or ()
        if index.find(name) is label
    }
    ordered = [used[at] for at in settings.rule.display_order(used)]
    return Names(ordered, settings.allowed_labels, former)


def oldest_first(service: Service, model_name: str) -> list[str]:
    """The labels in use, in an order that a new label or a rename does not disturb."""
    with reading(service, model_name) as view:
        own = [each.name for _, each in sorted(view.labels.by_id.items()) if each.documents]
    return list(dict.fromkeys([*view.names_from_base, *own]))


def in_use(service: Service, model_name: str) -> list[Label]:
    """With those of a base. The figures are of the model's own documents."""
    with reading(service, model_name) as view:
        own = [Label(each.name, each.documents, each.words) for each in view.labels.in_use()]
        of_base = [Label(name, 0, 0) for name in view.base_labels]
    return sorted([*own, *of_base], key=lambda each: each.label)


def to_split_into(service: Service, model_name: str) -> list[str]:
    """The labels that show how a file's cells divide. Only a multi-label model has any."""
    is_multi_label = service.settings_of(model_name).multi_label
    return oldest_first(service, model_name) if is_multi_label else []


def unseen(service: Service, model_name: str) -> list[str]:
    with reading(service, model_name) as view:
        return [each.name for each in view.unseen_labels]


def rename(
    service: Service, model_name: str, label: str, rename_to: str, merge: bool = False
) -> Renamed:
    """The old name still reaches the label, so that late feedback does not bring it back."""
    label = inputs.label(label, service.config)
    rename_to = inputs.label(rename_to, service.config, "rename_to")
    with editing(service, model_name) as edit:
        if edit.spelt(label) in edit.base_labels:
            raise InvalidError.of(
                "label", "That label is the base's. Teach an example of it first."
            )
        settings, old = edit.model.settings, edit.labels.require(label, edit.unseen_labels)
        old_name, new_name = old.name, settings.rule.new_label_name(rename_to, "rename_to")
        if of_base := _reached_through_base(edit, new_name, old):
            if not merge:
                raise _exists(of_base)
            new_name = of_base
        renamed = old if new_name == old_name else _rename(edit, old, new_name, merge)
        if renamed.name != old_name:
            merged = renamed is not old or of_base is not None
            edit.model.settings = settings.with_label_renamed(old_name, renamed.name, merged=merged)
            edit.tune_soon()
    return Renamed(renamed.name, renamed.documents, renamed.words, edit.model.version)


def remove(service: Service, model_name: str, label: str) -> Removed:
    """Take a label off every document of a multi-label model, and out of their histories."""
    with editing(service, model_name) as edit:
        old = edit.labels.require(label := inputs.label(label, service.config))
        refuse_former_name(edit, label)
        documents, thresholds = old.documents, _thresholds_of_others(edit, old)
        edit.merge_label(old, None)
        edit.model.settings = replace(edit.model.settings, thresholds=thresholds)
        edit.tune_soon()
    return Removed(old.name, documents, edit.model.version)


def refuse_former_name(view: ModelView, name: str) -> None:
    """After a merge, forgetting by the old name would delete more than the caller means."""
    label = view.labels.find(name)
    if label and label.documents and not view.labels.is_current_name(label, name):
        reason = f"Is now {label.name!r}, after a rename or merge. If you mean all of it, name it."
        raise InvalidError.of("label", reason)


def read_threshold(service: Service, model_name: str, label: str) -> tuple[str, float | None]:
    """The label as the model spells it, and its threshold."""
    with reading(service, model_name) as view:
        found = view.labels.require(inputs.label(label, service.config))
    given = view.model.settings.thresholds.items()
    return found.name, next((to for name, to in given if view.labels.find(name) is found), None)


def set_threshold(service: Service, model_name: str, label: str, threshold: float | None) -> None:
    """Leaves the other labels' thresholds as they are."""
    with editing(service, model_name) as edit:
        found = edit.labels.require(inputs.label(label, service.config))
        others = _thresholds_of_others(edit, found)
        own = {} if threshold is None else {found.name: threshold}
        edit.model.settings = replace(edit.model.settings, thresholds=others | own)


def _thresholds_of_others(edit: Edit, label: LabelRow) -> dict[str, float]:
    given = edit.model.settings.thresholds.items()
    return {name: to for name, to in given if edit.labels.find(name) is not label}


def _reached_through_base(edit: Edit, name: str, renamed: LabelRow) -> str | None:
    """The other label that this name means, if only the base knows it by that name."""
    reached, find = edit.spelt(name), edit.labels.find
    is_the_bases = reached in edit.base_labels or find(reached) is not find(name)
    return reached if is_the_bases and reached != renamed.name else None


def _rename(edit: Edit, label: LabelRow, name: str, merge: bool) -> LabelRow:
    """Returns the label that has the name afterwards."""
    holder = edit.labels.find(name)
    if holder is None or holder is label:
        pass
    elif not edit.labels.is_current_name(holder, name):
        key = edit.model.settings.rule.label_key
        holder.former_names = [old for old in holder.former_names or () if key(old) != key(name)]
        edit.save_labels([holder])
    elif not (holder.documents or holder in edit.unseen_labels):
        _merge(edit, holder, label)
    elif merge:
        merged = _all_names([label], except_for=name)
        holder.merged_names = [*(holder.merged_names or ()), *merged]
        return _merge(edit, label, holder)
    else:
        raise _exists(holder.name)
    label.former_names, label.name = _all_names([label], except_for=name), name
    label.merged_names = [old for old in label.merged_names or () if old in label.former_names]
    edit.save_labels([label])
    return label


def _exists(name: str) -> ConflictError:
    advice = 'To merge the two, send "merge": true.'
    return ConflictError(f"The label {name!r} exists.", "label_exists", advice=advice)


def _merge(edit: Edit, old: LabelRow, target: LabelRow) -> LabelRow:
    edit.merge_label(old, target)
    target.former_names = _all_names([target, old], except_for=target.name)
    edit.save_labels([target])
    return target


def _all_names(labels: list[LabelRow], except_for: str) -> list[str]:
    names = [name for label in labels for name in (label.name, *(label.former_names or ()))]
    return [name for name in names if fold_label(name) != fold_label(except_for)]
