"""JSON replies, and problem details (RFC 9457) for every error."""

import logging
from collections.abc import Iterable
from dataclasses import dataclass
from http import HTTPStatus
from typing import Any
from wsgiref.types import StartResponse, WSGIEnvironment

import orjson
from werkzeug.exceptions import HTTPException, MethodNotAllowed, NotFound

from service.errors import BayesdError, UnauthenticatedError, UnavailableError

PROBLEM_TYPE = "application/problem+json"

_log = logging.getLogger(__name__)
_STATUS_LINES = {status.value: f"{status.value} {status.phrase}" for status in HTTPStatus}
_HEADERS_BY_ERROR = {
    UnauthenticatedError: [("WWW-Authenticate", "Bearer")],
    UnavailableError: [("Retry-After", "2")],
}
_MAX_DETAIL_LENGTH = 2000


@dataclass(slots=True)
class Reply:
    """A finished response, as a WSGI application."""

    status: int
    body: bytes
    headers: list[tuple[str, str]]

    def __call__(self, environ: WSGIEnvironment, start_response: StartResponse) -> Iterable[bytes]:
        start_response(_STATUS_LINES[self.status], self.headers)
        return [] if environ["REQUEST_METHOD"] == "HEAD" else [self.body]


def json_reply(content: Any, status: int = 200, media_type: str = "application/json") -> Reply:
    body = orjson.dumps(content, option=orjson.OPT_APPEND_NEWLINE)
    return Reply(status, body, [("Content-Type", media_type), ("Content-Length", str(len(body)))])


def no_content() -> Reply:
    return Reply(204, b"", [])


def problem(error: BaseException) -> Reply:
    status, detail, headers = explain(error)
    content = {
        "type": "about:blank",
        "title": HTTPStatus(status).phrase,
        "status": status,
        "detail": detail,
    }
    if isinstance(error, BayesdError) and error.fields:
        content["errors"] = error.fields
    reply = json_reply(content, status, PROBLEM_TYPE)
    reply.headers += headers
    return reply


def explain(error: BaseException) -> tuple[int, str, list[tuple[str, str]]]:
    """An error's status, what the caller may be told, and its headers. Logs a fault of ours."""
    if isinstance(error, UnavailableError):
        _log.warning("A request was turned away: %s", error.detail)
    if isinstance(error, BayesdError):
        detail = error.detail[:_MAX_DETAIL_LENGTH].encode(errors="replace").decode()
        return error.status, detail, _HEADERS_BY_ERROR.get(type(error), [])
    if isinstance(error, MethodNotAllowed):
        allowed = ", ".join(sorted(error.valid_methods or ()))
        return 405, f"This path takes only {allowed}.", [("Allow", allowed)]
    if isinstance(error, NotFound):
        return 404, "There is no such route. /docs lists them.", []
    if isinstance(error, HTTPException) and error.code:
        return error.code, error.description or error.name, []
    _log.error("A request failed", exc_info=error)
    return 500, "Something went wrong in bayesd. Its log has the cause, under X-Request-Id.", []
