"""The console's cookies, and its defence against cross-site request forgery (CSRF)."""

import hmac
import secrets

from flask import after_this_request, g, request
from werkzeug.wrappers import Response

from service.errors import ForbiddenError

SESSION_COOKIE, _CSRF_COOKIE = "bayesd_session", "bayesd_csrf"
_EXPIRED = "This form is out of date, or came from another site. Reload the page and try again."


def set_cookie(name: str, value: str, max_age: int | None = None) -> None:
    """Set it on this request's response, even an error page. A `max_age` of 0 deletes it."""
    secure, path = is_https(), request.script_root or "/"

    @after_this_request
    def add_to(response: Response) -> Response:
        response.set_cookie(
            name, value, max_age, path=path, secure=secure, httponly=True, samesite="Lax"
        )
        return response


def is_https() -> bool:
    forwarded = request.headers.get("X-Forwarded-Proto", "").partition(",")[0]
    return request.is_secure or forwarded.strip().lower() == "https"


def session() -> str:
    return request.cookies.get(SESSION_COOKIE, "")


def csrf_token() -> str:
    """A double-submit token: an HMAC of the session, keyed by a random seed kept in a cookie."""
    if "csrf_seed" not in g:
        g.csrf_seed = request.cookies.get(_CSRF_COOKIE)
        if not g.csrf_seed:
            g.csrf_seed = secrets.token_urlsafe(32)
            set_cookie(_CSRF_COOKIE, g.csrf_seed)
    return _token_of(g.csrf_seed)


def require_csrf_token(given: str) -> None:
    seed = request.cookies.get(_CSRF_COOKIE)
    if not (seed and hmac.compare_digest(given.encode(), _token_of(seed).encode())):
        raise ForbiddenError(_EXPIRED, "form_expired")


def require_same_origin() -> None:
    """The token is not enough, since a page on another port or subdomain can set our cookies."""
    site, origin = request.headers.get("Sec-Fetch-Site"), request.headers.get("Origin")
    if site is not None:
        is_ours = site == "same-origin"
    else:  # Browsers send no Sec-Fetch-Site over plain HTTP.
        hosts = (request.headers.get("Host"), request.headers.get("X-Forwarded-Host"))
        is_ours = origin is None or origin.partition("://")[2] in filter(None, hosts)
    if not is_ours:
        raise ForbiddenError(_EXPIRED, "form_expired")


def _token_of(seed: str) -> str:
    return hmac.new(seed.encode(), session().encode(), "sha256").hexdigest()
