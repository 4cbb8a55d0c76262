"""Learning documents: tokenise first, then lock the model and write once."""

from collections import Counter
from collections.abc import Callable, Iterable, Mapping, Sequence
from functools import partial
from typing import Annotated

from msgspec import Struct
from msgspec.structs import replace

from service import store
from service.bayes.text import Spellings
from service.errors import InvalidError
from service.model_settings import ModelSettings
from service.results import Version, doc
from service.store.review_items import ReviewItemRow
from service.usecases.core import Edit, Service, editing, inputs, reading
from service.usecases.train.drafts import Draft, check, place_mails, prepare, tokenise
from service.usecases.train.planning import Learned, Plan

# In a model with this many documents, a single new document's counts go to the backlog.
MIN_DOCUMENTS_TO_DEFER = 1000


class StatusCounts(Struct):
    created: int
    updated: int
    unchanged: int


class Skipped(Struct):
    index: int
    reason: str


IdsInOrder = Annotated[list[str | None], doc("In the order sent, with null for those skipped.")]


class LearnedBatch(StatusCounts):
    skipped: list[Skipped]
    ids: IdsInOrder
    version: Version


def learn(
    service: Service, model_name: str, draft: Draft, settings: ModelSettings | None = None
) -> Learned:
    """`settings` are the model's, if the caller has just read them. That saves a query."""
    _check_single(service, draft)
    commit = partial(_commit_group, service, model_name)
    spellings = prepare(service, model_name, [draft], settings)
    return service.group_commit.submit(model_name, (draft, spellings), commit)


def dry_run(service: Service, model_name: str, drafts: Sequence[Draft]) -> list[Learned]:
    """What learning them would answer, or refuse. Nothing is written, so the version stays."""
    for draft in drafts:
        _check_single(service, draft)
    tokenise(drafts)
    with reading(service, model_name) as view:
        place_mails(view, drafts)
        ids = [draft.id for draft in drafts if draft.id]
        plan = Plan(view, drafts, store.review_items.by_ids(view.connection, view.model.id, ids))
    return [replace(each, version=view.model.version) for each in plan.learned]


def learn_batch(service: Service, model_name: str, drafts: Sequence[Draft]) -> LearnedBatch:
    """Learn all of the documents or none. Texts with no words are skipped."""
    inputs.check_contents([each.content for each in drafts], service.config, "documents.{}.text")
    for index, draft in enumerate(drafts):
        draft.field_prefix = f"documents.{index}."
        check(draft, service.config)
    inputs.require_unique((draft.id for draft in drafts), "documents.{}.id")

    kept = {index: draft for index, draft in enumerate(drafts) if draft.content.has_words}
    learned, version = learn_checked(service, model_name, list(kept.values()))
    ids = {index: each.id for index, each in zip(kept, learned, strict=True)}
    return LearnedBatch(*count_statuses(learned), *skipped_and_ids(ids, len(drafts)), version)


def learn_checked(
    service: Service, model_name: str, drafts: Sequence[Draft]
) -> tuple[list[Learned], int]:
    """Learn drafts that have been checked and have words. Also returns the model's new version."""
    spellings = prepare(service, model_name, drafts)
    with editing(service, model_name) as edit:
        learned = write(edit, drafts, spellings)
    return learned, edit.model.version


def write(
    edit: Edit, drafts: Sequence[Draft], spellings: Spellings, *, defer: bool = False
) -> list[Learned]:
    """Store tokenised drafts whose ids differ. Each result's version is as if it came alone."""
    plan = Plan(edit, drafts, _take_from_review_queue(edit, drafts))
    edit.add(plan.added, spellings, replacing=plan.replaced, defer=defer)
    edit.save_histories(plan.histories, are_new=not plan.replaced)
    return plan.learned


def count_statuses(learned: Iterable[Learned]) -> tuple[int, int, int]:
    """The fields of `StatusCounts`."""
    counts = Counter(each.status for each in learned)
    return counts["created"], counts["updated"], counts["unchanged"]


def skipped_and_ids(ids: Mapping[int, str], texts: int) -> tuple[list[Skipped], list[str | None]]:
    """`ids` is by index in a batch. The texts that it lacks were skipped for having no words."""
    skipped = [Skipped(index, inputs.NO_WORDS) for index in range(texts) if index not in ids]
    return skipped, [ids.get(index) for index in range(texts)]


def _check_single(service: Service, draft: Draft) -> None:
    """Unlike in a batch, a text with no words is refused."""
    check(draft, service.config)
    inputs.check_content(draft.content, service.config)
    if not draft.content.has_words:
        raise InvalidError.of("text", inputs.NO_WORDS, "no_words")


def _commit_group(
    service: Service, model_name: str, gather: Callable[[], list[tuple[Draft, Spellings]]]
) -> list[Learned]:
    """Several callers' documents in one transaction, each with a version of its own."""
    with editing(service, model_name) as edit:
        drafts, spellings = [], Spellings()
        for draft, its_spellings in gather():
            drafts.append(draft)
            spellings.update(its_spellings)
        place_mails(edit, drafts)
        # No caller sees this error: it makes the group commit retry the writes one by one.
        inputs.require_unique((draft.id for draft in drafts), "id")
        learned = write(edit, drafts, spellings, defer=_should_defer(service, edit, len(drafts)))
        edit.version_step = 0
        for each in learned:
            edit.version_step += each.version - edit.model.version
            each.version = edit.model.version + edit.version_step
    return learned


def _should_defer(service: Service, edit: Edit, writes: int) -> bool:
    """Use the backlog for a large or busy model, provided that housekeeping will settle it."""
    is_busy = writes > 1 or edit.model.backlog_after is not None
    return service.has_housekeeping and (is_busy or edit.labels.documents >= MIN_DOCUMENTS_TO_DEFER)


def _take_from_review_queue(edit: Edit, drafts: Sequence[Draft]) -> dict[str, ReviewItemRow]:
    ids = [draft.id for draft in drafts if draft.id]
    if not (ids and edit.model.review_items):
        return {}
    items = store.review_items.by_ids(edit.connection, edit.model.id, ids)
    store.review_items.delete(edit.connection, edit.model, list(items))
    return items
