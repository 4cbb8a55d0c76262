"""Around every request: its id, a log line, metrics, and the headers that every reply carries."""

import os
import random
import re
import time
from collections.abc import Iterable
from contextlib import suppress
from functools import cache
from typing import Any
from wsgiref.types import StartResponse, WSGIApplication, WSGIEnvironment

from service import logs, prometheus
from service.store.engine import write_queue

# The environ key for the route's template, which is logged because the path may hold users' ids.
ROUTE = "bayesd.route"

_METHODS = frozenset(["GET", "HEAD", "POST", "PUT", "PATCH", "DELETE", "OPTIONS"])
_PLAIN_ID = re.compile(r"[\w-]{1,64}", re.ASCII)
_STANDARD_ERROR = 2


class RequestLog:
    def __init__(self, application: WSGIApplication) -> None:
        self._application = application

    def __call__(self, environ: WSGIEnvironment, start_response: StartResponse) -> Iterable[bytes]:
        started = time.perf_counter()
        request_id = environ.get("HTTP_X_REQUEST_ID")
        if not (request_id and _PLAIN_ID.fullmatch(request_id)):
            request_id = f"{random.getrandbits(64):016x}"
        logs.request_id.set(request_id)
        write_queue.request_bytes.set(0)

        def start(status: str, headers: list[tuple[str, str]], exc_info: Any = None) -> Any:
            _record(environ, request_id, status[:3], time.perf_counter() - started)
            ours = [("X-Request-Id", request_id), ("X-Content-Type-Options", "nosniff")]
            return start_response(status, headers + ours, exc_info)

        return self._application(environ, start)


def _record(environ: WSGIEnvironment, request_id: str, status: str, seconds: float) -> None:
    method = environ["REQUEST_METHOD"] if environ["REQUEST_METHOD"] in _METHODS else "other"
    route = environ.get(ROUTE, "unknown")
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
        status=int(status),
        milliseconds=round(seconds * 1000, 2),
    )
    with suppress(OSError):  # A full disk under the log must not fail a write that has committed.
        os.write(_STANDARD_ERROR, line)


@cache
def _series(method: str, route: str, status: str) -> tuple[Any, Any]:
    return prometheus.requests.labels(method, route, status), prometheus.request_seconds.labels(
        method, route
    )
