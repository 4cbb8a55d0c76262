"""Keeping a model's documents in step with Label Studio's annotations."""

from collections.abc import Callable, Collection, Sequence
from dataclasses import dataclass
from fnmatch import fnmatchcase

from service.bayes.text.characters import has_words
from service.bayes.text.spellings import Spellings
from service.errors import InvalidError
from service.formats import annotation_id
from service.store import annotations, documents
from service.usecases.core import inputs
from service.usecases.core.edit import Edit, editing
from service.usecases.core.service import Json, Service
from service.usecases.label_studio.control import Control, find_control
from service.usecases.label_studio.predict import usable_text
from service.usecases.train import learning
from service.usecases.train.documents import forget_ids
from service.usecases.train.learning import Draft

NOTHING_DONE: Json = {**dict.fromkeys(learning.STATUSES, 0), "deleted": 0, "skipped": []}

_OUR_SOURCES = "label-studio:"
_ANY = "%"


@dataclass(slots=True)
class _Annotation:
    id: str
    draft: Draft
    # By Label Studio's clock. It becomes the document's time, which tells a late event from a new.
    edited_at: int | None
    # Why it teaches nothing. What it taught before is then forgotten.
    fault: str | None


def learn(
    service: Service,
    model: str,
    project: Json,
    tasks: Sequence[Json],
    given: Sequence[Json],
    *,
    in_bulk: bool,
) -> Json:
    """Make each annotation's document say what it now says, all in one transaction."""
    control = find_control(project["label_config"], model)
    texts = {task["id"]: usable_text(control, task["data"], service.config) for task in tasks}
    latest = {each["id"]: each for each in given}.values()
    read = [
        _read(each, project["id"], control, texts.get(each["task"], ""), in_bulk) for each in latest
    ]
    spellings = _tokenise(service, read)
    with editing(service, model) as edit:
        current = _without_stale(edit, read)
        for annotation in current:
            annotation.fault = annotation.fault or _label_fault(service, edit, annotation.draft)
        done = _write(edit, current, spellings)
    return {**done, "unchanged": done["unchanged"] + len(read) - len(current)}


def forget_annotations(
    service: Service, model: str, project: int | None, ids: Collection[int]
) -> Json:
    """The event does not name their tasks, so they are looked for among the project's ids."""
    pattern = annotation_id(project or _ANY, _ANY, _only(ids))
    return _forget(service, model, pattern, ids, lambda parts: parts[-1])


def forget_tasks(service: Service, model: str, project: int | None, ids: Collection[int]) -> Json:
    """Deleting a task deletes its annotations, with no event of their own."""
    pattern = annotation_id(project or _ANY, _only(ids), _ANY)
    return _forget(service, model, pattern, ids, lambda parts: parts[-2])


def _read(given: Json, project: int, control: Control, text: str, in_bulk: bool) -> _Annotation:
    # An annotator's accepted prediction has a parent too, but never arrives in bulk.
    is_our_guess = in_bulk and given["parent_prediction"] is not None
    source = f"{_OUR_SOURCES}{project}" + (":predictions" if is_our_guess else "")
    id_ = annotation_id(project, given["task"], given["id"])
    draft = Draft(text, control.label_of(given), id_, source)
    fault = None
    if given["was_cancelled"]:
        fault = "The annotation was cancelled."
    elif not draft.label:
        fault = "The annotation does not have exactly one label."
    return _Annotation(id_, draft, inputs.microseconds(given["updated_at"]), fault)


def _tokenise(service: Service, read: Sequence[_Annotation]) -> Spellings:
    drafts = [annotation.draft for annotation in read]
    texts = inputs.all_normalised([draft.text for draft in drafts], service.config, "task.{}")
    for annotation, text in zip(read, texts, strict=True):
        if not (annotation.fault or has_words(text)):
            annotation.fault = "The task's text is missing, too long, or has no words."
    return learning.tokenise(drafts, texts, service.config.max_batch_terms)


def _without_stale(edit: Edit, read: Sequence[_Annotation]) -> list[_Annotation]:
    stored = documents.by_ids(edit.connection, edit.model.id, [each.id for each in read])
    # An imported document's time is by our clock, so it cannot be compared.
    times = {
        document.id: document.created_at
        for document in stored.values()
        if (document.source or "").startswith(_OUR_SOURCES)
    }
    return [
        each
        for each in read
        if each.edited_at is None or each.edited_at >= times.get(each.id, each.edited_at)
    ]


def _label_fault(service: Service, edit: Edit, draft: Draft) -> str | None:
    try:
        learning.check(draft, service.config)
        edit.label_book.admit(draft.label)
    except InvalidError as error:
        return error.detail
    return None


def _write(edit: Edit, current: Sequence[_Annotation], spellings: Spellings) -> Json:
    sound = [annotation for annotation in current if not annotation.fault]
    outcomes = learning.write(edit, [annotation.draft for annotation in sound], spellings)
    if any(outcome.status != "unchanged" for outcome in outcomes):
        edit.raise_version()
    times = {each.id: each.edited_at for each in sound if each.edited_at is not None}
    annotations.set_times(edit.connection, edit.model.id, times)
    skipped = [{"id": each.id, "reason": each.fault} for each in current if each.fault]
    deleted, _ = forget_ids(edit, [each["id"] for each in skipped])
    return {**learning.count_statuses(outcomes), "deleted": deleted, "skipped": skipped}


def _only(ids: Collection[int]) -> int | str:
    """The usual event names one id, which the database can look for by itself."""
    return next(iter(ids)) if len(ids) == 1 else _ANY


def _forget(
    service: Service,
    model: str,
    pattern: str,
    ids: Collection[int],
    part_of: Callable[[list[str]], str],
) -> Json:
    wanted, exact_pattern = set(map(str, ids)), pattern.replace(_ANY, "*")
    with editing(service, model) as edit:
        found = [
            id_
            for id_ in annotations.ids_like(edit.connection, edit.model.id, pattern)
            if part_of(id_.split(":")) in wanted and fnmatchcase(id_, exact_pattern)
        ]
        deleted, _ = forget_ids(edit, found)
    return {**NOTHING_DONE, "deleted": deleted}
