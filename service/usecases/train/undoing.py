"""Taking back what a source, an import or a stretch of time contributed."""

from collections.abc import Callable, Sequence
from datetime import datetime
from functools import partial
from typing import Annotated

from msgspec import Struct

from service import clock, store
from service.config import MIB
from service.errors import BayesdError, ForbiddenError, InvalidError, NotFoundError
from service.results import Timestamp, Version, counted, doc
from service.store import history
from service.store.filters import Writes
from service.store.history import History
from service.store.imports import ImportRow, Status
from service.usecases.core import Edit, ModelView, Service, editing, inputs, reading
from service.usecases.train import revising
from service.usecases.train.revising import Revised

# An undo commits this much at a time, so that other writers get their turn.
_MAX_PIECE_DOCUMENTS, _MAX_PIECE_CHARACTERS = 10_000, 2 * MIB


class Tally(Struct):
    removed: Annotated[int, doc("Documents whose text it had brought.")] = 0
    restored: Annotated[int, doc("Documents that got an earlier label or text back.")] = 0
    kept: Annotated[int, doc("Documents that someone else has changed since.")] = 0


class Undone(Tally, kw_only=True):
    version: Version


class RecentImport(Struct):
    id: str
    file: str
    source: str
    key: Annotated[str | None, doc("The id of the key that sent it.")]
    started_at: Timestamp
    status: Annotated[str, doc("`unfinished`, `finished`, `undoing` or `undone`.")]
    created: int
    updated: int
    unchanged: int


def recent_imports(service: Service, model_name: str) -> list[RecentImport]:
    """Newest first."""
    with reading(service, model_name) as view:
        rows = store.imports.newest(view.connection, view.model.id)
    return [
        RecentImport(
            str(row.id),
            row.file,
            row.source,
            row.key_id,
            clock.to_rfc3339(row.id),
            row.status,
            row.created,
            row.updated,
            row.unchanged,
        )
        for row in rows
    ]


def require_own_import(
    service: Service, model_name: str, import_id: str | None, key_id: str | None
) -> None:
    """For a caller who is not an admin."""
    if import_id is not None:
        with reading(service, model_name) as view:
            if key_id is not None and _import(view, import_id).key_id == key_id:
                return
    raise ForbiddenError("A key with the role learn may undo only its own imports.")


def undo(
    service: Service,
    model_name: str,
    source: str | None = None,
    since: datetime | None = None,
    import_id: str | None = None,
    *,
    until: datetime | None = None,
    dry_run: bool = False,
) -> Undone:
    """Take back the writes that match all that is given. A large undo commits piece by piece."""
    if source is None and since is None and import_id is None:
        raise InvalidError("Say what to undo: a source, an import, or since when.")
    whole = (
        [] if dry_run or since or until else _whole_imports(service, model_name, source, import_id)
    )
    # One that is still running sees this before it learns any more.
    _set_status(service, model_name, whole, "undoing")
    with reading(service, model_name) as view:
        number = None if import_id is None else _import(view, import_id).id
        writes = Writes(inputs.source(source), number, *map(clock.from_datetime, (since, until)))
        positions = positions_written_by(view, writes)

    undone, model_id = partial(history.without, is_undone=writes.include), view.model.id
    result = Undone(version=view.model.version)
    while positions:
        done = result.removed + result.restored + result.kept
        try:
            with (reading if dry_run else editing)(service, model_name) as view:
                if view.model.id != model_id:
                    break  # It was replaced meanwhile, and these positions mean nothing there.
                positions = _undo_piece(view, positions, undone, result)
                if isinstance(view, Edit) and (result.removed or result.restored):
                    view.tune_soon()
        except BayesdError as error:
            if done and not dry_run:
                error.values["undone"] = done
                error.after_part(
                    f"It was undone for {counted(done, 'document')}. Send it again for the rest."
                )
            raise
        result.version = view.model.version
    _set_status(service, model_name, whole, "undone")
    return result


def positions_written_by(view: ModelView, writes: Writes) -> list[int]:
    """The documents that those writes may have touched, oldest first."""
    connection, model_id = view.connection, view.model.id
    changed = store.revisions.positions_written_by(connection, model_id, writes)
    return sorted({*store.documents.positions_written_by(connection, model_id, writes), *changed})


def take_back(
    view: ModelView, found: Sequence[Revised], undone: Callable[[History], History], tally: Tally
) -> list[Revised]:
    """Give the documents the histories that `undone` makes. A mere view only counts them."""
    changes = []
    for document, before in found:
        if len(after := undone(before)) == len(before):
            continue
        changes.append(Revised(document, after))
        if not after:
            tally.removed += 1
        elif after[-1].written_at == before[-1].written_at:
            tally.kept += 1
        else:
            tally.restored += 1
    if isinstance(view, Edit):
        revising.apply(view, changes)
    return changes


def _undo_piece(
    view: ModelView, positions: list[int], undone: Callable[[History], History], tally: Tally
) -> list[int]:
    """Returns the positions that are left."""
    piece, characters = positions[:_MAX_PIECE_DOCUMENTS], 0
    for found in revising.histories_at(view, piece):
        take_back(view, found, undone, tally)
        characters += sum(each.document.content.size for each in found)
        if characters > _MAX_PIECE_CHARACTERS:
            last = max(each.document.position for each in found)
            return positions[piece.index(last) + 1 :]
    return positions[len(piece) :]


def _whole_imports(
    service: Service, model_name: str, source: str | None, import_id: str | None
) -> list[int]:
    """The import that is named, or the unfinished ones of the source that is."""
    with reading(service, model_name) as view:
        if import_id is not None:
            return [_import(view, import_id).id] if source is None else []
        rows = store.imports.newest(view.connection, view.model.id)
    return [
        row.id for row in rows if row.source == source and row.status in ("unfinished", "undoing")
    ]


def _set_status(service: Service, model_name: str, ids: Sequence[int], status: Status) -> None:
    if ids:
        with editing(service, model_name) as edit:
            store.imports.set_status(edit.connection, edit.model.id, ids, status)


def _import(view: ModelView, import_id: str) -> ImportRow:
    is_valid = import_id.isascii() and import_id.isdigit() and len(import_id) <= 18
    if is_valid and (row := store.imports.get(view.connection, view.model.id, int(import_id))):
        return row
    reason = f"The model has no recent import with the id {import_id!r}."
    advice = "GET /imports and bayesd imports list them."
    raise NotFoundError(reason, "import_not_found", advice=advice)
