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

routes = Routes(PREFIX)

_MAX_FORM_BYTES = 32_768
# `next` must be one of the console's pages, or signing in would be an open redirect.
_OWN_PAGE = re.compile(rf"{PREFIX}/[\w/-]*(\?[!-~]*)?", re.ASCII)


def respond(service: Service) -> Response:
    home = url_for("console.models_home")
    if not keys.any_exist(service):
        return go_to(home)
    if request.method != "POST":
        return render("sign_in.html", next=request.args.get("next", ""), failed=False)
    with forms.posted(_MAX_FORM_BYTES) as (form, _):
        next_path = form.get("next", "")
        try:
            session = sessions.start(service, form.get("key", "").strip())
        except UnauthenticatedError:
            return render("sign_in.html", 403, next=next_path, failed=True)
    auth.set_cookie(auth.SESSION_COOKIE, session, sessions.LIFETIME_SECONDS)
    return go_to(request.script_root + next_path if _OWN_PAGE.fullmatch(next_path) else home)


def prompt() -> Response:
    """The reply to someone who is not signed in."""
    if request.path == "/":
        return render("sign_in.html", next="", failed=False)
    is_page = request.method == "GET" and not is_fetch()
    next_path = request.full_path.removesuffix("?") if is_page else None
    return go_to(url_for("console.sign_in", next=next_path))


@routes("POST /sign-out", role="classify")
def sign_out(page: PageRequest) -> Response:
    auth.set_cookie(auth.SESSION_COOKIE, "", max_age=0)
    return page.go_to("models_home")
