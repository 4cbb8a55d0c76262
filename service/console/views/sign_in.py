"""Signing in with an API key, and out. The sign-in form is the one page that needs no role."""

import re

from flask import request, url_for
from werkzeug.wrappers import Response

from service.console import auth, forms
from service.console.pages import PREFIX, PageRequest, Routes
from service.console.rendering import go_to, is_fetch, render
from service.errors import UnauthenticatedError
from service.usecases.admin import keys, sessions
from service.usecases.core import Service
from service.web import access

routes = Routes(PREFIX)

_MAX_FORM_BYTES = 32_768
# `next` must be one of the console's pages, or signing in would be an open redirect.
_OWN_PAGE = re.compile(rf"{PREFIX}/[\w/-]*(\?[!-~]*)?", re.ASCII)


def respond(service: Service) -> Response:
    home = url_for("console.models_home")
    if not keys.any_exist(service) and access.is_local(request.environ):
        return go_to(home)
    if request.method != "POST":
        return _form(service, request.args.get("next", ""))
    with forms.posted(_MAX_FORM_BYTES) as (form, _):
        next_path = form.get("next", "")
        try:
            session = sessions.start(service, form.get("key", "").strip(), auth.session())
        except UnauthenticatedError:
            return _form(service, next_path, failed=True)
    auth.set_cookie(auth.SESSION_COOKIE, session, sessions.LIFETIME_SECONDS)
    return go_to(request.script_root + next_path if _OWN_PAGE.fullmatch(next_path) else home)


def prompt(service: Service) -> Response:
    """The reply to someone who is not signed in."""
    if request.path == "/":
        return _form(service, "")
    is_page = request.method == "GET" and not is_fetch()
    next_path = request.full_path.removesuffix("?") if is_page else None
    if not (keys.any_exist(service) or is_fetch()):
        return _form(service, next_path or "")
    return go_to(url_for("console.sign_in", next=next_path))


@routes("POST /sign-out", role="classify")
def sign_out(page: PageRequest) -> Response:
    sessions.end(page.service, auth.session())
    auth.set_cookie(auth.SESSION_COOKIE, "", max_age=0)
    return page.go_to("models_home")


def _form(service: Service, next_path: str, *, failed: bool = False) -> Response:
    locked, command = not keys.any_exist(service), keys.command_to_make_a_key(service.config)
    status = 403 if failed or locked else 200
    return render(
        "sign_in.html", status, next=next_path, failed=failed, locked=locked, command=command
    )
