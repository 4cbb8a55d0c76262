"""Around every request: its id, a log line, metrics, and the headers that every reply carries."""

import os
import random
import re
import time
from contextlib import suppress
from functools import cache
from typing import Any
from wsgiref.types import WSGIEnvironment

from service import logs, prometheus

# The environ key for the route's template, which is logged because the path may hold users' ids.
ROUTE = "bayesd.route"

_BEGUN = "bayesd.begun"
_METHODS = frozenset(["GET", "HEAD", "POST", "PUT", "PATCH", "DELETE", "OPTIONS"])
_PLAIN_ID = re.compile(r"[\w-]{1,64}", re.ASCII)
_STANDARD_ERROR = 2


def begin(environ: WSGIEnvironment) -> None:
    """Call again in each thread that goes on with the request. It keeps its id and start time."""
    if _BEGUN not in environ:
        request_id = environ.get("HTTP_X_REQUEST_ID")
        if not (request_id and _PLAIN_ID.fullmatch(request_id)):
            request_id = f"{random.getrandbits(64):016x}"
        environ[_BEGUN] = request_id, time.perf_counter()
    logs.request_id.set(environ[_BEGUN][0])


def finish(environ: WSGIEnvironment, status: int) -> list[tuple[str, str]]:
    """Log and count the request, and return the headers to add to its reply."""
    request_id, started = environ[_BEGUN]
    method = environ["REQUEST_METHOD"] if environ["REQUEST_METHOD"] in _METHODS else "other"
    route, seconds = environ.get(ROUTE, "unknown"), time.perf_counter() - started
    counter, histogram = _series(method, route, status)
    counter.inc()
    histogram.observe(seconds)
    # Not through `logging`, whose records cost as much as classifying a short text.
    line = logs.line(
        "info",
        "request",
        request_id=request_id,
        method=method,
        route=route,
        status=status,
        milliseconds=round(seconds * 1000, 2),
    )
    with suppress(OSError):  # A full disk under the log must not fail a write that has committed.
        os.write(_STANDARD_ERROR, line)
    return [("X-Request-Id", request_id), ("X-Content-Type-Options", "nosniff")]


@cache
def _series(method: str, route: str, status: int) -> tuple[Any, Any]:
    counter = prometheus.requests.labels(method, route, status)
    return counter, prometheus.request_seconds.labels(method, route)
