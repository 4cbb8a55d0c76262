"""Signing in with an API key: the one page that is open to all."""

import re

from flask import request
from werkzeug.wrappers import Response

from service.console import cookies, forms, responses
from service.console.routing import PREFIX
from service.console.templating import address
from service.errors import UnauthenticatedError
from service.usecases.admin import keys, sessions
from service.usecases.core.service import Service

_MAX_FORM_BYTES = 32_768
_OWN_PAGE = re.compile(rf"{PREFIX}/[\w/-]*(\?[!-~]*)?", re.ASCII)


def respond(service: Service) -> Response:
    if not keys.any_exist(service):
        return responses.go_to(address("home_show"))
    if request.method != "POST":
        return form(request.args.get("next", ""))
    with forms.posted(_MAX_FORM_BYTES) as (fields, _):
        wanted = fields.get("next", "")
        try:
            session = sessions.start(service, fields.get("key", "").strip())
        except UnauthenticatedError:
            return form(wanted, refused=True)
    cookies.write(cookies.SESSION, session, sessions.LIFETIME_SECONDS)
    is_ours = _OWN_PAGE.fullmatch(wanted)
    return responses.go_to(request.script_root + wanted if is_ours else address("home_show"))


def form(wanted: str = "", *, refused: bool = False) -> Response:
    return responses.html("sign_in.html", 403 if refused else 200, wanted=wanted, refused=refused)


def ask() -> Response:
    """The reply to someone who is not signed in."""
    if request.path == "/":
        return form()
    is_page = request.method == "GET" and not responses.is_scripted()
    wanted = request.full_path.removesuffix("?") if is_page else None
    return responses.go_to(address("sign_in", next=wanted))
