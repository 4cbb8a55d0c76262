"""Listing, renaming and merging labels."""

from service.errors import ConflictError
from service.store import documents, labels, models
from service.store.filters import Filter
from service.store.labels import Label, fold
from service.usecases.core import inputs, label_book
from service.usecases.core.edit import Edit, editing
from service.usecases.core.model_settings import with_label_renamed
from service.usecases.core.service import Json, Service


def in_use(service: Service, name: str) -> list[Json]:
    with service.database.snapshot() as connection:
        known = labels.read(connection, models.get(connection, name).id)
    return [_shown(label) for label in known.in_use()]


def rename(service: Service, name: str, label: str, rename_to: str, merge: bool = False) -> Json:
    """The old name still reaches the label, so that late feedback does not bring it back."""
    old_name = inputs.label(label, service.config)
    rename_to = inputs.label(rename_to, service.config, "rename_to")
    with editing(service, name) as edit:
        renamed = label_book.require(edit.labels, edit.model, old_name)
        old_name, new_name = renamed.name, edit.label_book.spelling(rename_to, "rename_to")
        holder = label_book.find(edit.labels, edit.model, new_name)
        if holder is None or holder is renamed:
            _call(edit, renamed, new_name)
        elif not (holder.documents and label_book.is_called(holder, edit.model, new_name)):
            _take_name(edit, renamed, new_name, holder)
        elif merge:
            _merge(edit, renamed, holder)
            renamed = holder
        else:
            raise ConflictError(
                f'The label {holder.name!r} exists. To merge the two, send "merge": true.'
            )
        if renamed.name != old_name:
            edit.model.settings = with_label_renamed(edit.model.settings, old_name, renamed.name)
            edit.raise_version()
            edit.tune_soon()
    return {**_shown(renamed), "version": edit.model.version}


def _call(edit: Edit, label: Label, name: str) -> None:
    label.former_names, label.name = _other_names([label], but=name), name
    labels.save(edit.connection, edit.model.id, [label])


def _take_name(edit: Edit, label: Label, name: str, holder: Label) -> None:
    """The name is an emptied label's, or was once another label's."""
    if fold(holder.name) == fold(name):
        _absorb(edit, holder, label)
    else:
        holder.former_names = [old for old in holder.former_names or () if fold(old) != fold(name)]
        labels.save(edit.connection, edit.model.id, [holder])
    _call(edit, label, name)


def _merge(edit: Edit, merged: Label, heir: Label) -> None:
    for found in documents.scan(edit.connection, edit.model.id, Filter(label_id=merged.id)):
        edit.relabel(found, heir)
    edit.write_counts()
    _absorb(edit, merged, heir)


def _absorb(edit: Edit, emptied: Label, heir: Label) -> None:
    heir.former_names = _other_names([heir, emptied], but=heir.name)
    labels.absorb(edit.connection, edit.model.id, emptied, heir)
    labels.save(edit.connection, edit.model.id, [heir])


def _other_names(some: list[Label], but: str) -> list[str]:
    names = [name for label in some for name in (label.name, *(label.former_names or ()))]
    return [name for name in names if fold(name) != fold(but)]


def _shown(label: Label) -> Json:
    return {"label": label.name, "documents": label.documents, "words": label.words}
