"""Answering small classify requests on the event loop.

Flask's dispatch and the hand-over to a thread take several times as long as classifying a short
text. So the route's own view is called here, and whatever could wait is awaited on a thread.
"""

import asyncio
import re
from collections.abc import Callable, Hashable
from concurrent.futures import Executor
from contextvars import copy_context
from typing import Any, cast
from wsgiref.types import WSGIEnvironment

from service.api.resources import classify
from service.api.routing import Route
from service.errors import WouldBlock
from service.store.models import base_stamp
from service.usecases.admin import keys
from service.usecases.core import DEFAULT_MODEL, Service, inputs
from service.web import access, request_log
from service.web.replies import Reply, problem

_ROUTES = {route.path: route for route in classify.routes.all}
_PATH = re.compile(rf"(?:/models/({inputs.MODEL_NAME}))?({'|'.join(_ROUTES)})")
# Under a stream of writes, the mirror may be out of date again by the time it has caught up.
_MAX_TRIES = 3


class FastPath:
    def __init__(self, service: Service, threads: Executor) -> None:
        self._service, self._threads = service, threads
        self._running: dict[Hashable, asyncio.Future[Any]] = {}

    async def respond(self, environ: WSGIEnvironment) -> Reply | None:
        """None if the request has to go to Flask."""
        match = environ["REQUEST_METHOD"] == "POST" and _PATH.fullmatch(environ["PATH_INFO"])
        if not match or "HTTP_CONTENT_ENCODING" in environ:
            return None
        model_name, route = match[1], _ROUTES[match[2]]
        try:
            reply = await self._call(route, environ, model_name or DEFAULT_MODEL)
        except Exception as error:
            reply = problem(error)
        if reply is not None:
            environ[request_log.ROUTE] = route.paths()[bool(model_name)]
            reply.headers.extend(request_log.finish(environ, reply.status))
        return reply

    async def _call(self, route: Route, environ: WSGIEnvironment, model_name: str) -> Reply | None:
        service = self._service
        lookup = keys.identify, service, access.bearer_key(environ), model_name
        if service.database.can_fetch_at_once:
            caller, stamp = keys.identify(*lookup[1:])
        else:
            # A query that is already under way could miss a write that this request must see.
            if earlier := self._running.get(lookup):
                await asyncio.wait([earlier])
            caller, stamp = await self._shared(*lookup)
        access.require(environ, caller, "classify", model_name, stamp)
        for _ in range(_MAX_TRIES):
            try:
                reply = route.call(service, environ, caller, model_name, stamp, may_block=False)
                return cast(Reply, reply)
            except WouldBlock as blocked:
                environ["wsgi.input"].seek(0)
                if blocked.is_light:
                    call = route.call, service, environ, caller, model_name, stamp
                    return cast(Reply, await self._on_thread(*call))
                if not blocked.on_mirror:
                    break
                # The base's stamp is an argument too, so that only equal waits are shared.
                wanted = model_name, stamp, base_stamp(stamp)
                stamp = await self._shared(service.mirrors.catch_up, *wanted)
        return None

    def _on_thread(self, *call: Any) -> asyncio.Future[Any]:
        """In this request's context, so that what it logs has the request's id."""
        run: Callable[..., Any] = copy_context().run
        return asyncio.get_running_loop().run_in_executor(self._threads, run, *call)

    async def _shared(self, function: Callable[..., Any], *arguments: Hashable) -> Any:
        """Call it on a thread, or wait for the same call if one is under way (single flight)."""
        call = (function, *arguments)
        if call not in self._running:
            self._running[call] = self._on_thread(*call)
            self._running[call].add_done_callback(lambda _: self._running.pop(call))
        return await self._running[call]
