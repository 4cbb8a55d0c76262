"""The console's replies: HTML, a move to another page, and the headers that they all carry."""

from typing import Any

from flask import request
from werkzeug.utils import redirect
from werkzeug.wrappers import Response

from service.console import cookies, csrf
from service.console.templating import cut, templates

_POLICY = (
    "default-src 'none'; script-src 'self'; style-src 'self'; img-src 'self'; "
    "connect-src 'self'; form-action 'self'; base-uri 'none'; frame-ancestors 'none'"
)
_NOTICE_SECONDS, _MAX_NOTICE_LENGTH = 60, 240


def html(template: str, status: int = 200, **values: Any) -> Response:
    page = templates.get_template(template).render(
        csrf_token=csrf.token, take_notice=_take_notice, **values
    )
    return Response(page, status, mimetype="text/html")


def go_to(url: str, notice: str = "") -> Response:
    """The page there shows the notice once."""
    if notice:
        cookies.write(cookies.NOTICE, cut(notice, _MAX_NOTICE_LENGTH), _NOTICE_SECONDS)
    # A script's fetch would follow a redirect itself, and leave the browser where it was.
    return Response(status=204, headers={"X-Go-To": url}) if is_scripted() else redirect(url, 303)


def is_scripted() -> bool:
    """Our script sent this request, and will put the reply into the page that is open."""
    return "X-Console-Script" in request.headers


def protect(response: Response) -> None:
    response.headers["Content-Security-Policy"] = _POLICY
    response.headers["Referrer-Policy"] = "same-origin"
    if request.endpoint != "console.static":
        response.headers["Cache-Control"] = "no-store"


def _take_notice() -> str:
    if notice := cookies.read(cookies.NOTICE):
        cookies.clear(cookies.NOTICE)
    return notice
