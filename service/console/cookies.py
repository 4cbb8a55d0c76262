"""The console's cookies. No script can read them, and the API never looks at them."""

from flask import after_this_request, request
from werkzeug.wrappers import Response

SESSION, CSRF, NOTICE = "bayesd_session", "bayesd_csrf", "bayesd_notice"


def read(name: str) -> str:
    return request.cookies.get(name, "")


def write(name: str, value: str, seconds: int | None = None) -> None:
    """On the response to this request, whatever it turns out to be."""
    path, secure = request.script_root or "/", _is_https()

    @after_this_request
    def set_cookie(response: Response) -> Response:
        response.set_cookie(
            name, value, seconds, path=path, secure=secure, httponly=True, samesite="Lax"
        )
        return response


def clear(name: str) -> None:
    write(name, "", 0)


def _is_https() -> bool:
    forwarded = request.headers.get("X-Forwarded-Proto", "").partition(",")[0]
    return request.is_secure or forwarded.strip().lower() == "https"
