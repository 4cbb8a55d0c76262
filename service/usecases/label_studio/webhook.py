"""Keeping a model's documents in step with Label Studio's annotations."""

from collections.abc import Collection, Sequence
from dataclasses import dataclass
from fnmatch import fnmatchcase

from msgspec import Struct

from service import clock, store
from service.bayes.text import Content
from service.errors import InvalidError
from service.formats import annotation_id
from service.usecases.core import Edit, Json, Service, editing, inputs
from service.usecases.label_studio.control import Control, find_control
from service.usecases.label_studio.predict import task_content
from service.usecases.train import forgetting, learning
from service.usecases.train.drafts import Draft, check, tokenise

_SOURCE_PREFIX = "label-studio:"
_WILDCARD = "%"
# Indices into a document's id, `label-studio:PROJECT:TASK:ANNOTATION`, split at its colons.
_TASK_PART, _ANNOTATION_PART = -2, -1


class SkippedAnnotation(Struct):
    id: str
    reason: str


class LabelStudioOutcome(learning.StatusCounts):
    deleted: int
    skipped: list[SkippedAnnotation]


NOTHING_DONE = LabelStudioOutcome(0, 0, 0, 0, [])


@dataclass(slots=True)
class _Annotation:
    id: str
    draft: Draft
    # By Label Studio's clock. It is stored as the document's time, to detect out-of-order events.
    edited_at: int | None
    # Why it cannot be learned. Any document from an earlier version of it is then deleted.
    problem: str | None


def learn(
    service: Service,
    model_name: str,
    project: Json,
    tasks: Sequence[Json],
    given: Sequence[Json],
    *,
    in_bulk: bool,
) -> LabelStudioOutcome:
    """Create, update or delete each annotation's document, all in one transaction."""
    config, control = service.config, find_control(project["label_config"], model_name)
    contents = {task["id"]: task_content(control, task["data"], config) for task in tasks}
    annotations = [
        _parse(each, project["id"], control, contents.get(each["task"], Content("")), in_bulk)
        for each in {each["id"]: each for each in given}.values()
    ]
    drafts = [annotation.draft for annotation in annotations]
    inputs.check_contents([draft.content for draft in drafts], config, "task.{}")
    spellings = tokenise(drafts, config.max_batch_terms)
    with editing(service, model_name) as edit:
        current = _without_stale(edit, annotations)
        for annotation in current:
            annotation.problem = annotation.problem or _draft_problem(edit, annotation.draft)
        valid = [annotation for annotation in current if not annotation.problem]
        learned = learning.write(edit, [annotation.draft for annotation in valid], spellings)
        skipped = [SkippedAnnotation(each.id, each.problem) for each in current if each.problem]
        deleted, _ = forgetting.forget_ids(edit, [each.id for each in skipped])
    outcome = LabelStudioOutcome(*learning.count_statuses(learned), deleted, skipped)
    outcome.unchanged += len(annotations) - len(current)
    return outcome


def forget_annotations(
    service: Service, model_name: str, project: int | None, ids: Collection[int]
) -> LabelStudioOutcome:
    """The event does not name their tasks, so the project's document ids are searched."""
    pattern = annotation_id(project or _WILDCARD, _WILDCARD, _one_or_wildcard(ids))
    return _forget(service, model_name, pattern, ids, _ANNOTATION_PART)


def forget_tasks(
    service: Service, model_name: str, project: int | None, ids: Collection[int]
) -> LabelStudioOutcome:
    """Deleting a task deletes its annotations, with no event of their own."""
    pattern = annotation_id(project or _WILDCARD, _one_or_wildcard(ids), _WILDCARD)
    return _forget(service, model_name, pattern, ids, _TASK_PART)


def _parse(
    given: Json, project: int, control: Control, content: Content, in_bulk: bool
) -> _Annotation:
    # Predictions that are turned into annotations wholesale arrive in bulk, with a parent. One that
    # a person accepted has a parent too, but arrives alone.
    is_unchecked = in_bulk and given["parent_prediction"] is not None
    source = f"{_SOURCE_PREFIX}{project}" + (":predictions" if is_unchecked else "")
    id_ = annotation_id(project, given["task"], given["id"])
    edited_at, problem = clock.from_datetime(given["updated_at"]), None
    # A person's edit must outlive the prediction that it began as.
    draft = Draft(
        content, control.label_of(given), id_, source, created_at=edited_at, owns_text=True
    )
    if given["was_cancelled"]:
        problem = "The annotation was cancelled."
    elif not draft.label:
        problem = "The annotation does not have exactly one label."
    elif not content.has_words:
        problem = "The task's text is missing, too long, or has no words."
    return _Annotation(id_, draft, edited_at, problem)


def _without_stale(edit: Edit, annotations: Sequence[_Annotation]) -> list[_Annotation]:
    # An imported document's time is by our clock, so it cannot be compared.
    times = {
        document.id: document.created_at
        for document in edit.documents([each.id for each in annotations]).values()
        if (document.source or "").startswith(_SOURCE_PREFIX)
    }
    return [
        each
        for each in annotations
        if each.edited_at is None or each.edited_at >= times.get(each.id, each.edited_at)
    ]


def _draft_problem(edit: Edit, draft: Draft) -> str | None:
    try:
        check(draft, edit.config)
        edit.resolver.get_or_create(draft.label)
    except InvalidError as error:
        return error.detail
    return None


def _one_or_wildcard(ids: Collection[int]) -> int | str:
    """The usual event names one id, and then the database can do the filtering."""
    return next(iter(ids)) if len(ids) == 1 else _WILDCARD


def _forget(
    service: Service, model_name: str, pattern: str, ids: Collection[int], part: int
) -> LabelStudioOutcome:
    """SQLite's LIKE ignores case, so each id that it finds is matched again as a glob."""
    wanted, glob = set(map(str, ids)), pattern.replace(_WILDCARD, "*")
    with editing(service, model_name) as edit:
        found = [
            id_
            for id_ in store.documents.ids_like(edit.connection, edit.model.id, pattern)
            if id_.split(":")[part] in wanted and fnmatchcase(id_, glob)
        ]
        deleted, _ = forgetting.forget_ids(edit, found)
    return LabelStudioOutcome(0, 0, 0, deleted, [])
