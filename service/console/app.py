"""Mounting the console on the Flask application: its routes, error pages and security headers."""

from functools import partial

from flask import Blueprint, Flask, request
from werkzeug.exceptions import NotFound
from werkzeug.wrappers import Response

from service.console import messages, rendering
from service.console.pages import PREFIX
from service.console.views import ROUTES, sign_in
from service.errors import BayesdError, UnauthenticatedError
from service.usecases.core import Service
from service.web.replies import describe

_CONTENT_SECURITY_POLICY = (
    "default-src 'none'; script-src 'self'; style-src 'self'; img-src 'self'; "
    "connect-src 'self'; form-action 'self'; base-uri 'none'; frame-ancestors 'none'"
)


def mount(app: Flask, service: Service) -> None:
    """The blueprint is local, so that no page can be added to it without naming a role."""
    console = Blueprint("console", __name__, "static", f"{PREFIX}/static")
    add = partial(console.add_url_rule, provide_automatic_options=False)
    for route in ROUTES:
        add(route.path, route.endpoint, partial(route.respond, service), methods=[route.method])
    add(f"{PREFIX}/sign-in", "sign_in", partial(sign_in.respond, service), methods=["GET", "POST"])
    console.register_error_handler(BayesdError, partial(_refusal, service))
    app.register_blueprint(console)
    # On the application, since a blueprint's hooks do not run for a path that has no route.
    app.after_request(_add_security_headers)


def owns_request() -> bool:
    return request.path in ("/", PREFIX) or request.path.startswith(f"{PREFIX}/")


def error_page(error: Exception) -> Response:
    status, _, detail, headers = describe(error)
    if isinstance(error, BayesdError):
        detail = messages.for_error(error)
    elif isinstance(error, NotFound):
        detail = "There is no page at this address."
    elif status == 500:
        detail = messages.FAULT
    if rendering.is_fetch():
        response = Response(detail, status, mimetype="text/plain")
    else:
        response = rendering.render("error.html", status, status_code=status, detail=detail)
    response.headers.extend(headers)
    return response


def _refusal(service: Service, error: BayesdError) -> Response:
    needs_key = isinstance(error, UnauthenticatedError) or error.code == "local_only"
    return sign_in.prompt(service) if needs_key else error_page(error)


def _add_security_headers(response: Response) -> Response:
    if owns_request():
        response.headers["Content-Security-Policy"] = _CONTENT_SECURITY_POLICY
        response.headers["Referrer-Policy"] = "same-origin"
        if request.endpoint != "console.static":
            response.headers["Cache-Control"] = "no-store"
    return response
