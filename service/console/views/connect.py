"""Connect: this model's address, and code that calls it."""

from flask import request
from werkzeug.wrappers import Response

from service.console import auth, snippets
from service.console.pages import PER_MODEL, PageRequest, Routes

routes = Routes(f"{PER_MODEL}/connect")

_TEXT = "Put your text here"


@routes("GET", role="classify")
def show(page: PageRequest) -> Response:
    origin = _origin()
    url = f"{origin}{request.script_root}/models/{page.model_name}"
    # No example can be true of every model, so the feedback is a dry run, which teaches nothing.
    label = _example_label(page)
    target: snippets.Body = {"labels": [label]} if page.is_multi_label else {"label": label}
    feedback: snippets.Body = {"text": _TEXT, **target, "dry_run": True}
    return page.render(
        "connect.html",
        origin=origin,
        url=url,
        variable=snippets.KEY_VARIABLE,
        classify=snippets.calling(f"{url}/classify", {"text": _TEXT}, page.caller.has_key),
        feedback=snippets.calling(f"{url}/feedback", feedback, page.caller.has_key),
    )


def _origin() -> str:
    """As far as a proxy tells it. snippets.js puts in the browser's own, which is always right."""
    host = request.headers.get("X-Forwarded-Host", "").partition(",")[0].strip() or request.host
    return f"{'https' if auth.is_https() else 'http'}://{host}"


def _example_label(page: PageRequest) -> str:
    """One that the model accepts."""
    if page.label_choices:
        return page.label_choices[0]
    return "1" if page.model.settings.rule.is_ordered else "its right label"
