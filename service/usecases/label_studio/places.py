"""Under which task a model holds each annotation. Label Studio can move one to another task."""

import re
from collections.abc import Collection, Mapping, Sequence
from dataclasses import replace
from typing import NamedTuple

from more_itertools import chunked

from service import store
from service.formats import annotation_id
from service.store.documents import DocumentRow
from service.usecases.core import Edit

_NUMBER = "([1-9][0-9]{0,17})"
_DOCUMENT_ID = re.compile(annotation_id(_NUMBER, _NUMBER, _NUMBER))
_WILDCARD = "%"
_DOCUMENTS_AT_ONCE = 1000


class Place(NamedTuple):
    """The parts of the id of an annotation's document."""

    project: int
    task: int
    annotation: int

    @property
    def id(self) -> str:
        return annotation_id(*self)


def find(
    edit: Edit,
    project: int | None,
    *,
    tasks: Collection[int] | None = None,
    annotations: Collection[int] | None = None,
) -> list[Place]:
    """The places that have a document. None stands for any."""
    pattern = annotation_id(project or _WILDCARD, _pattern(tasks), _pattern(annotations))
    ids = store.documents.ids_like(edit.connection, edit.model.id, pattern)
    return [
        place
        for place in filter(None, map(_place_of, ids))
        if (tasks is None or place.task in tasks)
        and (annotations is None or place.annotation in annotations)
    ]


def in_duplicate_tasks(
    edit: Edit, leaving: Sequence[Place], remaining: Sequence[Place]
) -> dict[Place, Place]:
    """For those that can have one, a new place in the first remaining task with the same text."""
    tasks, moves = {place.id: place.task for place in remaining}, {}
    for some in chunked(leaving, _DOCUMENTS_AT_ONCE):
        documents = edit.documents([place.id for place in some])
        first_tasks: dict[str, int] = {}
        for copy in _look_alikes(edit, documents.values()):
            if task := tasks.get(copy.id):
                first_tasks[copy.content.identity] = min(
                    task, first_tasks.get(copy.content.identity, task)
                )
        for place in some:
            if task := first_tasks.get(documents[place.id].content.identity):
                moves[place] = place._replace(task=task)
    return moves


def move(edit: Edit, moves: Mapping[Place, Place]) -> set[Place]:
    """Documents keep their histories. Returns those that moved: the others' places were taken."""
    moved: set[Place] = set()
    for some in chunked(moves.items(), _DOCUMENTS_AT_ONCE):
        documents = edit.documents([place.id for pair in some for place in pair])
        free = {new: old for old, new in some if new.id not in documents}
        edit.add(
            [replace(documents[old.id], id=new.id) for new, old in free.items()],
            replacing=[documents[old.id] for old in free.values()],
        )
        moved.update(free.values())
    return moved


def _look_alikes(edit: Edit, documents: Collection[DocumentRow]) -> list[DocumentRow]:
    every_copy = {document.fingerprint: edit.labels.documents for document in documents}
    last = edit.model.last_position
    return store.documents.with_fingerprints(edit.connection, edit.model.id, every_copy, last)


def _pattern(ids: Collection[int] | None) -> int | str:
    """The usual event names one id, and then the database can do the filtering."""
    return next(iter(ids)) if ids and len(ids) == 1 else _WILDCARD


def _place_of(document_id: str) -> Place | None:
    """None for an id that only resembles ours, as SQLite's LIKE finds by ignoring case."""
    match = _DOCUMENT_ID.fullmatch(document_id)
    return Place(*map(int, match.groups())) if match else None
