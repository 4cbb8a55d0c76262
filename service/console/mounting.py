"""Putting the console on a Flask application.

The blueprint never leaves `mount`, so the only way to add a page is to declare it with a role.
"""

from functools import partial

from flask import Blueprint, Flask, request
from werkzeug.exceptions import NotFound
from werkzeug.wrappers import Response

from service.console import messages, responses, sign_in
from service.console.routing import PREFIX
from service.console.views import PAGES
from service.errors import BayesdError, UnauthenticatedError
from service.usecases.core.service import Service
from service.web.replies import explain

_HEADINGS = {403: "Not allowed", 404: "Not found", 500: "Something went wrong", 503: "Try again"}


def mount(app: Flask, service: Service) -> None:
    console = Blueprint("console", __name__, "static", f"{PREFIX}/static")
    for page in PAGES:
        view = partial(page.respond, service)
        console.add_url_rule(
            page.path, page.endpoint, view, methods=[page.method], provide_automatic_options=False
        )
    console.add_url_rule(
        f"{PREFIX}/sign-in", "sign_in", partial(sign_in.respond, service), methods=["GET", "POST"]
    )
    app.register_blueprint(console)
    app.after_request(_protect)


def owns_request() -> bool:
    return request.path in ("/", PREFIX) or request.path.startswith(f"{PREFIX}/")


def error_page(error: Exception) -> Response:
    if isinstance(error, UnauthenticatedError):
        return sign_in.ask()
    status, detail, headers = explain(error)
    if isinstance(error, BayesdError):
        detail = messages.for_error(error)
    elif isinstance(error, NotFound):
        detail = "There is no page at this address."
    if responses.is_scripted():
        response = Response(detail, status, mimetype="text/plain")
    else:
        heading = _HEADINGS.get(status, "That did not work")
        response = responses.html("error.html", status, heading=heading, detail=detail)
    response.headers.extend(headers)
    return response


def _protect(response: Response) -> Response:
    if owns_request():
        responses.protect(response)
    return response
