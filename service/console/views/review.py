"""Review: label the waiting texts one at a time.

What was labelled and skipped travels in the form as a trail of steps, so the server keeps nothing.
"""

from contextlib import suppress

import orjson
from marshmallow import fields
from werkzeug.wrappers import Response

from service.api.fields import RequestSchema, Text
from service.console.routing import PER_MODEL, Pages
from service.console.visit import Visit
from service.errors import MalformedError, NotFoundError
from service.usecases.classify import classifying
from service.usecases.classify.scoring import Options
from service.usecases.core import inputs
from service.usecases.core.service import Json
from service.usecases.feedback import review, reviewing

pages = Pages(f"{PER_MODEL}/review")

_MAX_STEPS = 200
_NUMBER_KEYS, _OFFERED_OF_MANY = "1234567890", 6
_OPTIONS = Options(top=len(_NUMBER_KEYS))


class _Step(RequestSchema):
    id = Text(required=True)
    label = Text(load_default=None)  # None for a skip.
    previous = Text(load_default=None)


class _Trail(RequestSchema):
    steps = fields.List(fields.Nested(_Step))


@pages("GET", role="learn")
def show(visit: Visit) -> Response:
    return _render(visit, "review.html", [])


@pages("POST /label", role="learn")
def label(visit: Visit) -> Response:
    trail = _trail(visit)
    given = reviewing.label(visit.service, visit.name, visit.id, visit.chosen_label)
    step = {name: given[name] for name in ("id", "label", "previous")}
    return _render(visit, "review_card.html", [*trail, step])


@pages("POST /skip", role="learn")
def skip(visit: Visit) -> Response:
    return _render(visit, "review_card.html", [*_trail(visit), {"id": visit.id, "label": None}])


@pages("POST /remove", role="learn")
def remove(visit: Visit) -> Response:
    trail = _trail(visit)
    with suppress(NotFoundError):  # Someone else got there first.
        review.dismiss(visit.service, visit.name, visit.id)
    return _render(visit, "review_card.html", trail)


@pages("POST /undo", role="learn")
def undo(visit: Visit) -> Response:
    trail = _trail(visit)
    if not trail:
        return _render(visit, "review_card.html", trail)
    step = trail.pop()
    item_id = inputs.document_id(step["id"], visit.service.config)
    if step["label"] is not None:
        with suppress(NotFoundError):  # It has been deleted since, and must not block the trail.
            reviewing.undo_label(visit.service, visit.name, item_id, step["previous"])
    return _render(visit, "review_card.html", trail, item_id)


def _trail(visit: Visit) -> list[Json]:
    try:
        steps = orjson.loads(visit.field("trail") or "[]")
    except orjson.JSONDecodeError:
        steps = None
    if not isinstance(steps, list):
        raise MalformedError("The form could not be read. Reload the page.")
    trail: list[Json] = _Trail().checked({"steps": steps[-_MAX_STEPS:]})["steps"]
    return trail


def _render(visit: Visit, template: str, trail: list[Json], item_id: str | None = None) -> Response:
    skipped = {step["id"] for step in trail if step["label"] is None}
    item = _item(visit, item_id) or _item(visit, _next_id(visit, skipped))
    choices = _choices(visit, item["scores"]) if item else []
    return visit.render(template, item=item, choices=choices, trail=trail, skipped=len(skipped))


def _next_id(visit: Visit, skipped: set[str]) -> str | None:
    items = review.ranked(visit.service, visit.name, len(skipped) + 1)["items"]
    return next((item["id"] for item in items if item["id"] not in skipped), None)


def _item(visit: Visit, item_id: str | None) -> Json | None:
    """With the model's answer, if it is still waiting."""
    text = reviewing.text_of(visit.service, visit.name, item_id) if item_id else None
    if text is None:
        return None
    answer = classifying.classify(visit.service, visit.name, text, _OPTIONS)
    return {"id": item_id, "text": text, **answer}


def _choices(visit: Visit, scores: list[Json]) -> list[Json]:
    """The labels to offer, each with its key: the likeliest first, but a mark under its digit."""
    chances = {score["label"]: score["probability"] for score in scores}
    names = list(dict.fromkeys([*chances, *visit.label_choices]))
    if len(names) > len(_NUMBER_KEYS):
        names = names[:_OFFERED_OF_MANY]
    keys = list(_NUMBER_KEYS)
    if set(names) <= set(keys):
        names = keys = sorted(names)
    return [
        {"key": key, "label": name, "probability": chances.get(name)}
        for key, name in zip(keys, names, strict=False)
    ]
