"""Refusing forms that another site made the browser send. Needs no key and no stored state."""

import hashlib
import hmac
import secrets

from flask import g, request

from service.console import cookies
from service.errors import ForbiddenError

_REFUSAL = "This form is out of date, or came from another site. Reload the page and try again."


def token() -> str:
    """For the `csrf` field of every form. It is tied to this browser and its session."""
    if "csrf_seed" not in g:
        g.csrf_seed = cookies.read(cookies.CSRF)
        if not g.csrf_seed:
            g.csrf_seed = secrets.token_urlsafe(32)
            cookies.write(cookies.CSRF, g.csrf_seed)
    return _token_of(g.csrf_seed)


def require_token(given: str) -> None:
    seed = cookies.read(cookies.CSRF)
    if not (seed and hmac.compare_digest(given.encode(), _token_of(seed).encode())):
        raise ForbiddenError(_REFUSAL, "form_expired")


def require_same_origin() -> None:
    """The token is not enough, since a page on another port or subdomain can set our cookies."""
    site, origin = request.headers.get("Sec-Fetch-Site"), request.headers.get("Origin")
    if site is not None:
        is_ours = site == "same-origin"
    else:  # Browsers leave that header out over plain HTTP.
        hosts = (request.headers.get("Host"), request.headers.get("X-Forwarded-Host"))
        is_ours = origin is None or origin.partition("://")[2] in filter(None, hosts)
    if not is_ours:
        raise ForbiddenError(_REFUSAL, "form_expired")


def _token_of(seed: str) -> str:
    return hmac.new(
        seed.encode(), cookies.read(cookies.SESSION).encode(), hashlib.sha256
    ).hexdigest()
