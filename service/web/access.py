"""Who may call: the holder of a key or, while no key exists, someone at this machine."""

import ipaddress
from collections.abc import Callable
from functools import lru_cache
from urllib.parse import urlsplit
from wsgiref.types import WSGIEnvironment

from service.errors import ForbiddenError
from service.store.models import not_found
from service.usecases.admin.keys import Caller
from service.usecases.core import budget, inputs

_FORWARDING_HEADERS = frozenset(
    f"HTTP_{name}"
    for name in (
        "FORWARDED",
        "VIA",
        "X_FORWARDED_FOR",
        "X_FORWARDED_HOST",
        "X_FORWARDED_PORT",
        "X_FORWARDED_PROTO",
        "X_FORWARDED_SERVER",
        "X_REAL_IP",
    )
)


def bearer_key(environ: WSGIEnvironment) -> str | None:
    scheme, _, key = environ.get("HTTP_AUTHORIZATION", "").partition(" ")
    return key.strip() if scheme.lower() == "bearer" else None


def authorise(
    environ: WSGIEnvironment,
    identify: Callable[[str | None], tuple[Caller, int | None]],
    role: str,
    model_name: str | None,
    must_exist: bool = True,
) -> tuple[Caller, int | None]:
    """Require this role on the model. Returns the caller and the model's stamp, from one query.

    `identify` finds both for a model's name, by the request's key or its session.
    """
    could_exist = model_name is not None and inputs.is_model_name(model_name)
    caller, stamp = identify(model_name if could_exist else None)
    require(environ, caller, role, model_name, stamp, must_exist)
    if role == "classify":
        budget.mark_as_classifying()
    return caller, stamp


def require(
    environ: WSGIEnvironment,
    caller: Caller,
    role: str,
    model_name: str | None,
    stamp: int | None,
    must_exist: bool = True,
) -> None:
    """Require this role on the model, of a caller who has been identified."""
    if not caller.has_key and not is_local(environ):
        raise ForbiddenError(
            "The service is locked: no API key exists yet, so only direct requests from its own "
            f"machine to localhost are served. {caller.advice}",
            "local_only",
        )
    caller.require(role)
    if model_name is not None:
        caller.require_model(model_name)
        if stamp is None and must_exist:
            raise not_found(model_name)


def is_local(environ: WSGIEnvironment) -> bool:
    """False for requests through a proxy, from another site's page, or by DNS rebinding."""
    host = environ.get("HTTP_HOST", "")
    return (
        is_loopback(environ.get("REMOTE_ADDR", ""))
        and _is_loopback_host(host)
        and _FORWARDING_HEADERS.isdisjoint(environ)
        and environ.get("HTTP_ORIGIN") in (None, f"http://{host}", f"https://{host}")
    )


@lru_cache(maxsize=64)
def is_loopback(address: str) -> bool:
    try:
        return ipaddress.ip_address(address.removeprefix("::ffff:")).is_loopback
    except ValueError:
        return address == "localhost"


@lru_cache(maxsize=64)
def _is_loopback_host(host: str) -> bool:
    try:
        return is_loopback(urlsplit(f"//{host}").hostname or "")
    except ValueError:
        return False
