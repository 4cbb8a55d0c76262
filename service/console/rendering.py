"""Making responses: templates with their filters, and redirects that carry a notice."""

from typing import Any

from flask import request, url_for
from jinja2 import Environment, PackageLoader, StrictUndefined
from markupsafe import Markup, escape
from werkzeug.utils import redirect
from werkzeug.wrappers import Response

from service.console import auth, targets
from service.console.showing import shown
from service.results import counted

_NOTICE_COOKIE, _NOTICE_SECONDS, _MAX_NOTICE_LENGTH = "bayesd_notice", 60, 240


def render(template: str, status: int = 200, **values: Any) -> Response:
    return Response(_templates.get_template(template).render(values), status, mimetype="text/html")


def go_to(url: str, notice: str = "") -> Response:
    """Redirect. The notice is a flash message, which the next page shows once."""
    if notice:
        auth.set_cookie(_NOTICE_COOKIE, cut(notice, _MAX_NOTICE_LENGTH), _NOTICE_SECONDS)
    # fetch() would follow a redirect itself, and leave the browser on the same page.
    return Response(status=204, headers={"X-Go-To": url}) if is_fetch() else redirect(url, 303)


def is_fetch() -> bool:
    """Whether requests.js sent this request, to put the reply into the page that is open."""
    return "X-Console-Script" in request.headers


def cut(text: str, max_length: int = 80) -> str:
    return text if len(text) <= max_length else text[: max_length - 1].rstrip() + "…"


def wrappable(text: str) -> Markup:
    """Lets a long label wrap at its underscores, and not inside a word."""
    return escape(text).replace("_", Markup("_<wbr>"))


def percent(share: float | None, decimals: int = 0) -> str:
    return "–" if share is None else f"{share:.{decimals}%}"


def chance(probability: float) -> str:
    """A percentage that is never rounded to 0% or 100%, which would claim certainty."""
    return ">99%" if probability > 0.99 else "<1%" if probability < 0.01 else percent(probability)


def moment(timestamp: str) -> str:
    """An RFC 3339 time in UTC, to the minute."""
    return f"{timestamp[:16].replace('T', ' ')} UTC"


def _take_notice() -> str:
    if notice := request.cookies.get(_NOTICE_COOKIE, ""):
        auth.set_cookie(_NOTICE_COOKIE, "", max_age=0)
    return notice


# Flask's own environment also renders Swagger UI, whose template fails under StrictUndefined.
_templates = Environment(
    loader=PackageLoader("service.console"),
    autoescape=True,
    undefined=StrictUndefined,
    trim_blocks=True,
    lstrip_blocks=True,
)
_templates.globals.update(url_for=url_for, csrf_token=auth.csrf_token, take_notice=_take_notice)
_templates.filters.update(
    cut=cut,
    wrappable=wrappable,
    counted=counted,
    percent=percent,
    chance=chance,
    moment=moment,
    number="{:,}".format,
    shown=shown,
    to_field=targets.to_field,
)
