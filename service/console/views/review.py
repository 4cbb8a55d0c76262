"""Review: add texts to the queue, and label them one at a time.

The undo history travels in the form's `trail` field as JSON, so the server keeps no state.
"""

from contextlib import suppress
from itertools import zip_longest
from typing import Annotated

import msgspec
from werkzeug.wrappers import Response

from service import clock
from service.console import auth, forms, new_texts, relabelling, wording
from service.console.pages import PER_MODEL, SOURCE, PageRequest, Routes
from service.console.rendering import cut
from service.console.views import files
from service.errors import ConflictError, InvalidError, MalformedError, NotFoundError
from service.formats import InputFile
from service.results import Target
from service.usecases.classify import classifying
from service.usecases.classify.scorer import Options
from service.usecases.core import Json, contents, inputs
from service.usecases.feedback import adding, dealing, feedback, review_queue
from service.usecases.train import documents, labels
from service.usecases.train.planning import Learned

routes = Routes(f"{PER_MODEL}/review")
routes.add_template("/add", "review_add.html", role="learn")

_MAX_UNDO_STEPS = 200
_NUMBER_KEYS = "1234567890"
_SHORTLIST_LENGTH = 6  # How many labels get a button when there are more labels than keys.
_SHORTLIST_TO_TICK = 8  # How many get a box to tick. Two keys are left for labels that are typed.
_OPTIONS = Options(top=len(_NUMBER_KEYS))


class _Step(msgspec.Struct, forbid_unknown_fields=True):
    id: str
    label: Target | None = None  # None for a skip.
    # The time of the revision to take back. None if the text had that label already.
    written_at: Annotated[int, msgspec.Meta(ge=0, le=2**63 - 1)] | None = None
    overruled: Target | None = None  # The other reviewer's label, which this one replaced.


@routes("GET", role="learn")
def show(page: PageRequest) -> Response:
    return _render(page, "review.html", [])


@routes("POST /label", role="learn")
def label(page: PageRequest) -> Response:
    def write(if_label: Target) -> tuple[Learned, int | None]:
        return feedback.label_item(
            page.service, page.model_name, page.id, page.chosen_target, _or_none(if_label), SOURCE
        )

    trail = _trail(page)
    try:
        result = relabelling.unless_changed(page, write)
    except NotFoundError as error:
        if error.code != "review_item_not_found":
            raise
        note = "That text is no longer waiting, so your label was not saved."
        return _render(page, "review_card.html", trail, note=note, interrupts=True)
    if isinstance(result, relabelling.Clash):
        document = documents.read(page.service, page.model_name, page.id)
        steps = msgspec.to_builtins(trail)
        return page.render(
            "review_clash.html",
            document=document,
            theirs=result.target,
            trail=steps,
            shown_at=clock.now(),
        )
    given, written_at = result
    theirs = _or_none(page.target("if_label"))
    overruled = theirs if given.status == "updated" else None
    if written_at is None and (written_at := relabelling.written_by_first_try(page)):
        overruled = theirs
    step = _Step(given.id, given.target, written_at, overruled)
    return _render(page, "review_card.html", [*trail, step])


@routes("POST /keep", role="learn")
def keep(page: PageRequest) -> Response:
    """Leave the other reviewer's label as it is, and go on."""
    return _render(page, "review_card.html", _trail(page), note="Kept the other label.")


@routes("POST /skip", role="learn")
def skip(page: PageRequest) -> Response:
    return _render(page, "review_card.html", [*_trail(page), _Step(page.id)])


@routes("POST /remove", role="learn")
def remove(page: PageRequest) -> Response:
    trail = _trail(page)
    with suppress(NotFoundError):  # Another reviewer has labelled or removed it.
        review_queue.dismiss(page.service, page.model_name, page.id)
    return _render(page, "review_card.html", trail)


@routes("POST /undo", role="learn")
def undo(page: PageRequest) -> Response:
    trail = _trail(page)
    if not trail:
        return _render(page, "review_card.html", trail)
    step = trail.pop()
    item_id = inputs.document_id(step.id, page.service.config)
    note = "" if step.label is None else _take_back(page, item_id, step)
    if not (note or review_queue.content_of(page.service, page.model_name, item_id)):
        note = "That text is no longer waiting: someone has labelled or removed it."
    return _render(page, "review_card.html", trail, step, note, interrupts=bool(note))


@routes("POST /add/pasted", role="learn")
def add_pasted(page: PageRequest) -> Response:
    lines = [line.strip() for line in page.field("texts").split("\n") if line.strip()]
    texts = [adding.Text(each, SOURCE) for each in contents.received_batch(lines, page.format)]
    if not texts:
        raise InvalidError("Paste at least one text.")
    counts = adding.add(page.service, page.model_name, texts)
    return page.go_to("review_show", new_texts.summary(counts))


@routes("POST /add/preview", role="learn", takes_file=True)
def preview_file(page: PageRequest) -> Response:
    def sample(file: InputFile) -> Json:
        counts = adding.count(page.service, page.model_name, new_texts.of_file(page, file))
        notes = new_texts.forecast(counts)
        return {**files.first_rows(file), "queued": counts.queued, "notes": notes}

    return files.preview(page, "review_add_preview.html", sample)


@routes("POST /add/file", role="learn", takes_file=True)
def add_file(page: PageRequest) -> Response:
    file = files.read(page)
    counts = adding.add(page.service, page.model_name, new_texts.of_file(page, file))
    return page.go_to("review_show", new_texts.summary(counts, file.report.skipped_rows))


def _take_back(page: PageRequest, item_id: str, step: _Step) -> str:
    """Returns why the text does not come back, if so. An error would block the earlier steps."""
    if step.written_at is None:
        return "That text had the same label before you gave it, so it keeps it."
    try:
        # If an overruled text waited again, the next reviewer would replace its label unwarned.
        requeue = step.overruled is None
        taken = feedback.take_back(
            page.service, page.model_name, item_id, step.written_at, requeue=requeue
        )
    except NotFoundError:
        if review_queue.content_of(page.service, page.model_name, item_id):
            return ""  # An earlier try has undone it, and its reply was lost.
        return "That text has been deleted since, so there was nothing to undo."
    except ConflictError as error:
        theirs = wording.named(relabelling.clash_of(error).target, cut)
        return f"Someone else has labelled that text {theirs} since, so it was left as it is."
    if taken is not None:
        step.label = taken  # A label may have been renamed, merged or deleted since the step.
    if step.overruled is None:
        return ""
    noun = "labels" if page.is_multi_label else "label"
    return f"That text has the other {noun}, {wording.named(step.overruled, cut)}, again."


def _or_none(target: Target) -> Target | None:
    """An empty list is not a blank: it says that no label applies."""
    return None if target == "" else target


def _trail(page: PageRequest) -> list[_Step]:
    try:
        return msgspec.json.decode(page.field("trail") or "[]", type=list[_Step])[-_MAX_UNDO_STEPS:]
    except msgspec.DecodeError:
        raise MalformedError(forms.UNREADABLE) from None


def _render(
    page: PageRequest,
    template: str,
    trail: list[_Step],
    undone: _Step | None = None,
    note: str = "",
    *,
    interrupts: bool = False,
) -> Response:
    """`interrupts` says that this is not the card that keys typed ahead were meant for."""
    skipped = {step.id for step in trail if step.label is None}
    reviewer = auth.csrf_token()  # It is the same in all of a browser's tabs, and in no other.
    if undone and (item := _item(page, undone.id)):
        dealing.lease_first(page.service, page.model_name, reviewer, [undone.id])
        if isinstance(undone.label, list):
            item["ticked"] = undone.label  # So that one wrong tick takes one key to mend.
    else:
        item = _item(page, dealing.deal(page.service, page.model_name, reviewer, skipped))
    return page.render(
        template,
        item=item,
        choices=_choices(page, item) if item else [],
        trail=msgspec.to_builtins(trail),
        skipped=len(skipped),
        note=note,
        interrupts=interrupts,
        shown_at=clock.now(),
    )


def _item(page: PageRequest, item_id: str | None) -> Json | None:
    """The text with the model's answer, or None if it is no longer in the queue."""
    content = review_queue.content_of(page.service, page.model_name, item_id) if item_id else None
    if content is None:
        return None
    answer = classifying.classify(page.service, page.model_name, content, _OPTIONS)
    ticked = answer.labels or []
    return {**msgspec.structs.asdict(answer), "id": item_id, "content": content, "ticked": ticked}


def _choices(page: PageRequest, item: Json) -> list[Json]:
    """Labels with their shortcut keys. If all are digits, each is its own key.

    Where there are keys for all, a label has the same one for every text.
    """
    probabilities = {score.label: score.probability for score in item["scores"]}
    names, settings = page.label_choices, page.model.settings
    if len(names) > len(_NUMBER_KEYS):
        length = _SHORTLIST_TO_TICK if settings.multi_label else _SHORTLIST_LENGTH
        names = list(dict.fromkeys([*item["ticked"], *probabilities, *names]))[:length]
    elif not (settings.allowed_labels or settings.rule.is_ordered):
        names = labels.oldest_first(page.service, page.model_name)
    # An undo may have taken a label's only document, and a long answer runs out of keys.
    names = list(dict.fromkeys([*names, *item["ticked"]]))
    keys = list(_NUMBER_KEYS)
    if set(names) <= set(keys):
        names = keys = sorted(names)
    return [
        {"key": key, "label": name, "probability": probabilities.get(name)}
        for key, name in zip_longest(keys[: len(names)], names, fillvalue="")
    ]
