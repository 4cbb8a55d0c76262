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
_ORIGIN = re.compile("^https?://[^/]*")
_NOT_DONE = "You were signed out, so your last action was not carried out."


def respond(service: Service) -> Response:
    next_path = request.args.get("next", "")
    needs_no_key = not keys.any_exist(service) and access.is_local(request.environ)
    # Several tabs can wait here, and signing in on one is enough for them all.
    if needs_no_key or (next_path and sessions.is_live(service, auth.session())):
        return _go_back(next_path)
    if request.method != "POST":
        return _form(service, next_path)
    with forms.posted(_MAX_FORM_BYTES) as (form, _):
        next_path = form.get("next", "")
        try:
            session = sessions.start(service, form.get("key", "").strip(), auth.session())
        except UnauthenticatedError:
            return _form(service, next_path, failed=True)
    auth.set_cookie(auth.SESSION_COOKIE, session, sessions.LIFETIME_SECONDS)
    return _go_back(next_path)


def prompt(service: Service) -> Response:
    """The reply to someone who is not signed in."""
    if request.path == "/":
        return _form(service, "")
    next_path = _open_page()
    if not (keys.any_exist(service) or is_fetch()):
        return _form(service, next_path)
    was_action = request.method == "POST" and request.endpoint != "console.sign_in_sign_out"
    return go_to(url_for("console.sign_in", next=next_path or None), _NOT_DONE * was_action)


@routes("POST /sign-out", role="classify")
def sign_out(page: PageRequest) -> Response:
    sessions.end(page.service, auth.session())
    auth.set_cookie(auth.SESSION_COOKIE, "", max_age=0)
    return page.go_to("models_home")


def _open_page() -> str:
    """The page that the person is on. A form or a dialog has its own path, which is no page."""
    if request.method == "GET" and not is_fetch():
        return request.full_path.removesuffix("?")
    return _ORIGIN.sub("", request.referrer or "").removeprefix(request.script_root)


def _go_back(next_path: str) -> Response:
    is_ours = _OWN_PAGE.fullmatch(next_path)
    return go_to(request.script_root + next_path if is_ours else url_for("console.models_home"))


def _form(service: Service, next_path: str, *, failed: bool = False) -> Response:
    locked, command = not keys.any_exist(service), keys.command_to_make_a_key(service.config)
    status = 403 if failed or locked else 200
    return render(
        "sign_in.html", status, next=next_path, failed=failed, locked=locked, command=command
    )
