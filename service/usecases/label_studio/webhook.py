"""Keeping a model's documents in step with Label Studio's annotations."""

import logging
from collections.abc import Collection, Sequence
from dataclasses import dataclass
from itertools import chain

from msgspec import Struct

from service import clock, store
from service.bayes.text import Content
from service.errors import InvalidError
from service.formats import annotation_id
from service.store.documents import DocumentRow
from service.store.tombstones import Tombstone
from service.usecases.core import Edit, Json, Service, editing, inputs
from service.usecases.label_studio import places
from service.usecases.label_studio.control import Control, find_control
from service.usecases.label_studio.places import Place
from service.usecases.label_studio.predict import contents_of
from service.usecases.train import forgetting, learning
from service.usecases.train.drafts import Draft, check, prepare

_SOURCE_PREFIX = "label-studio:"
_ANY = "*"
_SEVERAL_LABELS = (
    "The annotation does not have exactly one label. To learn several, connect a model that has "
    'the setting "multi_label": true.'
)

_log = logging.getLogger(__name__)


class SkippedAnnotation(Struct):
    id: str
    reason: str


class LabelStudioOutcome(learning.StatusCounts):
    deleted: int
    skipped: list[SkippedAnnotation]


NOTHING_DONE = LabelStudioOutcome(0, 0, 0, 0, [])


@dataclass(slots=True)
class _Annotation:
    place: Place
    draft: Draft
    created_at: int | None
    # By Label Studio's clock. It is stored as the document's time, to detect out-of-order events.
    edited_at: int | None
    # Why it cannot be learned. Any document from an earlier version of it is then deleted.
    problem: str | None


def learn(
    service: Service,
    model_name: str,
    action: str,
    project: Json,
    tasks: Sequence[Json],
    given: Sequence[Json],
) -> LabelStudioOutcome:
    """Create, update or delete each annotation's document, all in one transaction."""
    config, control = service.config, find_control(project["label_config"], model_name)
    read = zip(tasks, contents_of(service, model_name, control, tasks), strict=True)
    contents = {task["id"]: content for task, content in read}
    in_bulk = action == "ANNOTATIONS_CREATED"
    multi_label = service.settings_of(model_name).multi_label
    annotations = [
        _parse(each, project["id"], control, contents.get(each["task"]), in_bulk, multi_label)
        for each in {each["id"]: each for each in given}.values()
    ]
    if any(each.problem == _SEVERAL_LABELS for each in annotations):
        # Label Studio shows the reply to nobody.
        _log.warning("The model %s skipped what Label Studio sent. %s", model_name, _SEVERAL_LABELS)
    drafts = [annotation.draft for annotation in annotations]
    inputs.check_contents([draft.content for draft in drafts], config, "task.{}")
    spellings = prepare(service, model_name, drafts)
    with editing(service, model_name) as edit:
        current = _current(edit, annotations, may_have_moved=action == "ANNOTATION_UPDATED")
        for annotation in current:
            annotation.problem = annotation.problem or _draft_problem(edit, annotation.draft)
        valid = [annotation for annotation in current if not annotation.problem]
        learned = learning.write(edit, [annotation.draft for annotation in valid], spellings)
        skipped = [
            SkippedAnnotation(each.place.id, each.problem) for each in current if each.problem
        ]
        deleted, _ = forgetting.forget_ids(edit, [each.id for each in skipped])
        cancellations = {
            _annotation_tombstone(each.place.project, each.place.annotation): each.edited_at
            for each in current
            if each.problem and each.edited_at is not None
        }
        store.tombstones.save(edit.connection, edit.model.id, cancellations)
    outcome = LabelStudioOutcome(*learning.count_statuses(learned), deleted, skipped)
    outcome.unchanged += len(annotations) - len(current)
    return outcome


def forget_annotations(
    service: Service, model_name: str, project: int | None, ids: Collection[int]
) -> LabelStudioOutcome:
    """The event does not name their tasks, so the project's document ids are searched."""
    with editing(service, model_name) as edit:
        deletions = dict.fromkeys(_annotation_tombstone(project, id_) for id_ in ids)
        store.tombstones.save(edit.connection, edit.model.id, deletions)
        found = places.find(edit, project, annotations=ids)
        deleted, _ = forgetting.forget_ids(edit, [place.id for place in found])
    return LabelStudioOutcome(0, 0, 0, deleted, [])


def forget_tasks(
    service: Service,
    model_name: str,
    project: int | None,
    ids: Collection[int],
    annotations_left: int | None,
) -> LabelStudioOutcome:
    """A task's annotations are deleted with it, or moved to its duplicate. Neither has an event."""
    with editing(service, model_name) as edit:
        deletions = dict.fromkeys(_task_tombstone(project, id_) for id_ in ids)
        store.tombstones.save(edit.connection, edit.model.id, deletions)
        found = places.find(edit, project, tasks=ids)
        moved: set[Place] = set()
        # Removing duplicates always names the project.
        if found and project:
            remaining = [place for place in places.find(edit, project) if place.task not in ids]
            # If the other tasks account for all of the project's annotations, none was moved.
            if len(remaining) != annotations_left:
                moved = places.move(edit, places.in_duplicate_tasks(edit, found, remaining))
        deleted, _ = forgetting.forget_ids(edit, [each.id for each in found if each not in moved])
    return LabelStudioOutcome(0, len(moved), 0, deleted, [])


def _parse(
    given: Json,
    project: int,
    control: Control,
    content: Content | None,
    in_bulk: bool,
    multi_label: bool,
) -> _Annotation:
    # Predictions that are turned into annotations wholesale arrive in bulk, with a parent. One that
    # a person accepted has a parent too, but arrives alone.
    is_unchecked = in_bulk and given["parent_prediction"] is not None
    source = f"{_SOURCE_PREFIX}{project}" + (":predictions" if is_unchecked else "")
    place = Place(project, given["task"], given["id"])
    edited_at, problem = clock.from_datetime(given["updated_at"]), None
    labels = control.labels_of(given)
    # A person's edit must outlive the prediction that it began as.
    draft = Draft(
        content or Content(""),
        (labels or []) if multi_label else "".join(labels or ()),
        place.id,
        source,
        created_at=edited_at,
        owns_text=True,
    )
    if given["was_cancelled"]:
        problem = "The annotation was cancelled."
    elif not multi_label and len(labels or ()) != 1:
        problem = _SEVERAL_LABELS if labels else "The annotation does not have exactly one label."
    elif labels is None or (is_unchecked and not labels):  # The model may have abstained.
        problem = "The annotation has no label."
    elif content is None:
        problem = f"The task has no text at {control.listed_fields}."
    elif not content.has_words:
        problem = "The task's text is too long, or has no words."
    return _Annotation(place, draft, clock.from_datetime(given["created_at"]), edited_at, problem)


def _current(
    edit: Edit, annotations: Sequence[_Annotation], *, may_have_moved: bool
) -> list[_Annotation]:
    """Those that no later event has overtaken, with any document of theirs put at their place."""
    held = _held(edit, [each.place for each in annotations], may_have_moved)
    documents = edit.documents([place.id for place in held.values()])
    names = [name for each in annotations for name in chain(*_tombstones_over(each.place))]
    tombstones = store.tombstones.by_names(edit.connection, edit.model.id, names)
    current, moves = [], {}
    for each in annotations:
        its_own, of_task = _tombstones_over(each.place)
        old = held.get(each.place)
        if any(_is_ended_by(each, tombstones.get(name)) for name in its_own):
            continue
        if old and _is_before(each, _edited_at(documents[old.id])):
            continue
        if any(_is_ended_by(each, tombstones.get(name)) for name in of_task):
            if old is None:
                continue
            # The annotation has outlived the task that this late event names.
            each.place, each.draft.id = old, old.id
        elif old and old != each.place:
            moves[old] = each.place
        current.append(each)
    places.move(edit, moves)
    return current


def _held(edit: Edit, named: Sequence[Place], may_have_moved: bool) -> dict[Place, Place]:
    """Where the model holds the annotations that an event puts at these places, if it does."""
    documents = edit.documents([place.id for place in named])
    held = {place: place for place in named if place.id in documents}
    # This searches all of the project's ids, so the usual events do without it.
    if may_have_moved and (missing := {x.annotation: x for x in named if x not in held}):
        for place in places.find(edit, named[0].project, annotations=missing):
            held[missing[place.annotation]] = place
    return held


def _is_ended_by(annotation: _Annotation, tombstone: Tombstone | None) -> bool:
    if tombstone is None:
        return False
    if tombstone.edited_at is not None:
        return _is_before(annotation, tombstone.edited_at)
    # On SQLite, Label Studio gives the ids of what was deleted to the next tasks that it imports.
    # The event of a deletion has no time, so this has to compare its clock with ours.
    return annotation.created_at is None or annotation.created_at < tombstone.created_at


def _is_before(annotation: _Annotation, time: int | None) -> bool:
    return annotation.edited_at is not None and time is not None and annotation.edited_at < time


def _edited_at(document: DocumentRow) -> int | None:
    """An imported document's time is by our clock, so it cannot be compared."""
    return document.created_at if (document.source or "").startswith(_SOURCE_PREFIX) else None


def _tombstones_over(place: Place) -> tuple[list[str], list[str]]:
    """The annotation's own, and its task's. A deletion may not have named the project."""
    projects = place.project, None
    return (
        [_annotation_tombstone(project, place.annotation) for project in projects],
        [_task_tombstone(project, place.task) for project in projects],
    )


def _annotation_tombstone(project: int | None, annotation: int) -> str:
    return annotation_id(project or _ANY, _ANY, annotation)


def _task_tombstone(project: int | None, task: int) -> str:
    return annotation_id(project or _ANY, task, _ANY)


def _draft_problem(edit: Edit, draft: Draft) -> str | None:
    try:
        check(draft, edit.config)
        edit.targets.get_or_create(draft.label)
    except InvalidError as error:
        return error.detail
    return None
