"""Review: add texts to the queue, and label them one at a time.

The undo history travels in the form's `trail` field as JSON, so the server keeps no state.
"""

from contextlib import suppress
from typing import Annotated

import msgspec
from werkzeug.wrappers import Response

from service.console import forms, relabelling
from service.console.pages import PER_MODEL, SOURCE, PageRequest, Routes
from service.console.rendering import cut
from service.console.views import files
from service.decision.results import Score
from service.errors import ConflictError, InvalidError, MalformedError, NotFoundError
from service.results import counted
from service.usecases.classify import classifying
from service.usecases.classify.scorer import Options
from service.usecases.core import Json, contents, inputs
from service.usecases.feedback import feedback, ranking, review_queue
from service.usecases.train import documents
from service.usecases.train.planning import Learned

routes = Routes(f"{PER_MODEL}/review")
routes.add_template("/add", "review_add.html", role="learn")

_MAX_UNDO_STEPS = 200
_NUMBER_KEYS = "1234567890"
_SHORTLIST_LENGTH = 6  # How many labels get a button when there are more labels than keys.
_OPTIONS = Options(top=len(_NUMBER_KEYS))
_NOTICE_BY_COUNT = {
    "queued": "Added {}.",
    "repeated": "Left out {} given twice.",
    "labelled": "Left out {} that you have labelled already.",
    "wordless": "Left out {} with no words.",
    "dropped": "The queue was full, so it lost its oldest {}.",
}


class _Step(msgspec.Struct, forbid_unknown_fields=True):
    id: str
    label: str | None = None  # None for a skip.
    # The time of the revision to take back. None if the text had that label already.
    written_at: Annotated[int, msgspec.Meta(ge=0, le=2**63 - 1)] | None = None
    overruled: str | None = None  # The other reviewer's label, which this one replaced.


@routes("GET", role="learn")
def show(page: PageRequest) -> Response:
    return _render(page, "review.html", [])


@routes("POST /label", role="learn")
def label(page: PageRequest) -> Response:
    def write(if_label: str) -> tuple[Learned, int | None]:
        return feedback.label_item(
            page.service, page.model_name, page.id, page.chosen_label, if_label or None
        )

    trail = _trail(page)
    result = relabelling.unless_changed(page, write)
    if isinstance(result, relabelling.Clash):
        document = documents.read(page.service, page.model_name, page.id)
        steps = msgspec.to_builtins(trail)
        return page.render("review_clash.html", document=document, theirs=result.label, trail=steps)
    given, written_at = result
    overruled = page.field("if_label") if given.status == "updated" else ""
    step = _Step(given.id, given.label, written_at, overruled or None)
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
    return _render(page, "review_card.html", trail, item_id, note)


@routes("POST /add/pasted", role="learn")
def add_pasted(page: PageRequest) -> Response:
    lines = [line.strip() for line in page.field("texts").split("\n") if line.strip()]
    texts = contents.received_batch(lines, page.format)
    if not texts:
        raise InvalidError("Paste at least one text.")
    return _added(page, review_queue.enqueue_new(page.service, page.model_name, texts, SOURCE))


@routes("POST /add/preview", role="learn", takes_file=True)
def preview_file(page: PageRequest) -> Response:
    return files.preview(page, "review_add_preview.html", files.first_rows)


@routes("POST /add/file", role="learn", takes_file=True)
def add_file(page: PageRequest) -> Response:
    file = files.read(page)
    texts = (record.content for record in file.records())
    return _added(page, review_queue.enqueue_new(page.service, page.model_name, texts, file.name))


def _take_back(page: PageRequest, item_id: str, step: _Step) -> str:
    """Returns why the text does not come back, if so. An error would block the earlier steps."""
    if step.written_at is None:
        return "That text had the same label before you gave it, so it keeps it."
    try:
        # If an overruled text waited again, the next reviewer would replace its label unwarned.
        requeue = step.overruled is None
        feedback.unlabel_item(
            page.service, page.model_name, item_id, step.written_at, requeue=requeue
        )
    except NotFoundError:
        return "That text has been deleted since, so there was nothing to undo."
    except ConflictError as error:
        if error.code != "label_changed":
            raise
        theirs = cut(str(error.values["label"]))
        return f"Someone else has labelled that text “{theirs}” since, so it was left as it is."
    if step.overruled is None:
        return ""
    return f"That text has the other label, “{cut(step.overruled)}”, again."


def _added(page: PageRequest, counts: review_queue.QueuedCounts) -> Response:
    sentences = [
        sentence.format(counted(getattr(counts, name), "text"))
        for name, sentence in _NOTICE_BY_COUNT.items()
        if getattr(counts, name) or name == "queued"
    ]
    return page.go_to("review_show", " ".join(sentences))


def _trail(page: PageRequest) -> list[_Step]:
    try:
        return msgspec.json.decode(page.field("trail") or "[]", type=list[_Step])[-_MAX_UNDO_STEPS:]
    except msgspec.DecodeError:
        raise MalformedError(forms.UNREADABLE) from None


def _render(
    page: PageRequest, template: str, trail: list[_Step], item_id: str | None = None, note: str = ""
) -> Response:
    skipped = {step.id for step in trail if step.label is None}
    item = _item(page, item_id) or _item(page, _next_id(page, skipped))
    choices = _choices(page, item["scores"]) if item else []
    steps = msgspec.to_builtins(trail)
    return page.render(
        template, item=item, choices=choices, trail=steps, skipped=len(skipped), note=note
    )


def _next_id(page: PageRequest, skipped: set[str]) -> str | None:
    items, _ = ranking.ranked(page.service, page.model_name, len(skipped) + 1)
    return next((item.id for item in items if item.id not in skipped), None)


def _item(page: PageRequest, item_id: str | None) -> Json | None:
    """The text with the model's answer, or None if it is no longer in the queue."""
    content = review_queue.content_of(page.service, page.model_name, item_id) if item_id else None
    if content is None:
        return None
    answer = classifying.classify(page.service, page.model_name, content, _OPTIONS)
    return {**msgspec.structs.asdict(answer), "id": item_id, "content": content}


def _choices(page: PageRequest, scores: list[Score]) -> list[Json]:
    """Labels with their shortcut keys, likeliest first. If all are digits, each is its own key."""
    probabilities = {score.label: score.probability for score in scores}
    names = list(dict.fromkeys([*probabilities, *page.label_choices]))
    if len(names) > len(_NUMBER_KEYS):
        names = names[:_SHORTLIST_LENGTH]
    keys = list(_NUMBER_KEYS)
    if set(names) <= set(keys):
        names = keys = sorted(names)
    return [
        {"key": key, "label": name, "probability": probabilities.get(name)}
        for key, name in zip(keys, names, strict=False)
    ]
