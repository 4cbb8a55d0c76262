"""JSON replies, and problem details (RFC 9457) for every error."""

import logging
from http import HTTPStatus
from typing import Annotated, Any, NamedTuple

import msgspec
from werkzeug.exceptions import HTTPException, MethodNotAllowed, NotFound

from service.errors import BayesdError, ErrorCode, UnauthenticatedError, UnavailableError
from service.results import doc

PROBLEM_TYPE = "application/problem+json"

_encode = msgspec.json.Encoder().encode
_log = logging.getLogger(__name__)
_HEADERS_BY_ERROR = {
    UnauthenticatedError: [("WWW-Authenticate", "Bearer")],
    UnavailableError: [("Retry-After", "2")],
}
_MAX_DETAIL_LENGTH = 2000


class Reply(NamedTuple):
    """A finished response, in the form that a Flask view may return."""

    body: bytes
    status: int
    headers: list[tuple[str, str]]


class Problem(msgspec.Struct):
    type: str
    title: str
    status: int
    code: Annotated[str, doc("Stable, for programs to act on. Later releases may add codes.")]
    detail: Annotated[str, doc("What was wrong, and what to do.")]
    errors: Annotated[dict[str, list[str]], doc("By field.")] | msgspec.UnsetType = msgspec.UNSET
    import_: Annotated[str, doc("An import that stopped part-way.")] | msgspec.UnsetType = (
        msgspec.field(name="import", default=msgspec.UNSET)
    )


def json_reply(value: Any, status: int = 200, media_type: str = "application/json") -> Reply:
    body = _encode(value) + b"\n"
    return Reply(body, status, [("Content-Type", media_type), ("Content-Length", str(len(body)))])


def problem(error: BaseException) -> Reply:
    status, code, detail, headers = describe(error)
    fields = error.fields if isinstance(error, BayesdError) else None
    title = HTTPStatus(status).phrase
    body = Problem("about:blank", title, status, code, detail, fields or msgspec.UNSET)
    if isinstance(error, BayesdError) and "import" in error.values:
        body.import_ = str(error.values["import"])
    reply = json_reply(body, status, PROBLEM_TYPE)
    reply.headers.extend(headers)
    return reply


def describe(error: BaseException) -> tuple[int, ErrorCode, str, list[tuple[str, str]]]:
    """An error's status, code, detail and headers. Logs what the operator should know of."""
    if isinstance(error, UnavailableError):
        _log.warning("A request was turned away: %s", error.detail, exc_info=error.__cause__)
    if isinstance(error, BayesdError):
        detail = error.detail[:_MAX_DETAIL_LENGTH].encode(errors="replace").decode()
        return error.status, error.code, detail, _HEADERS_BY_ERROR.get(type(error), [])
    if isinstance(error, MethodNotAllowed):
        allowed = ", ".join(sorted(error.valid_methods or ()))
        return 405, "method_not_allowed", f"This path takes only {allowed}.", [("Allow", allowed)]
    if isinstance(error, NotFound):
        return 404, "route_not_found", "There is no such route. /docs lists them.", []
    if isinstance(error, HTTPException) and error.code:
        code: ErrorCode = "too_large" if error.code in (413, 414, 431) else "malformed_request"
        return error.code, code, error.description or error.name, []
    _log.error("A request failed", exc_info=error)
    detail = "Something went wrong in bayesd. Its log has the cause, under X-Request-Id."
    return 500, "internal_error", detail, []
