"""The ASGI application: the event loop talks to clients, and threads run Flask."""

import asyncio
import io
import os
import sys
from collections.abc import Awaitable, Callable, Iterator, MutableMapping
from concurrent.futures import ThreadPoolExecutor
from contextlib import ExitStack, closing, contextmanager, suppress
from functools import lru_cache
from tempfile import SpooledTemporaryFile
from typing import IO, Any, NamedTuple
from urllib.parse import unquote_to_bytes
from wsgiref.types import WSGIEnvironment

from werkzeug.test import run_wsgi_app
from werkzeug.wsgi import ClosingIterator

from service import app
from service.config import MIB
from service.errors import UnavailableError
from service.server.fast_path import FastPath
from service.store.engine.write_queue import MAX_BLOCKED, OVERLOADED
from service.usecases.quality import traffic
from service.web import bodies, request_log
from service.web.replies import Reply, problem

type Message = MutableMapping[str, Any]
type Receive = Callable[[], Awaitable[Message]]
type Send = Callable[[Message], Awaitable[None]]

# A body up to this size is read before the caller is known. Replies are sent in pieces of it.
_SMALL_BYTES = 64 * 1024
_MAX_REQUESTS_IN_PROGRESS = 1000
# Of large bodies, which wait in temporary files.
_MAX_WAITING_BYTES = 256 * MIB
# The loop releases the GIL several times a request, and each time may wait this long for it.
_GIL_SWITCH_SECONDS = 0.0003


class _DisconnectedError(Exception):
    """The client left before it had sent its whole body."""


class _FileReply(NamedTuple):
    body: IO[bytes]
    status: int
    headers: list[tuple[str, str]]


class Gateway:
    """No thread ever waits for a client, and the loop never waits for the database."""

    def __init__(self, flask: app.Bayesd) -> None:
        self.service, self._flask = flask.service, flask
        self._threads = ThreadPoolExecutor(self.service.config.threads + MAX_BLOCKED)
        self._fast_path = FastPath(self.service, self._threads)
        self._prefix = os.environ.get("SCRIPT_NAME", "").rstrip("/")
        self._max_body_bytes = max(self.service.config.max_body_bytes * 2, _MAX_WAITING_BYTES)
        self._in_progress = self._body_bytes = 0

    async def __call__(self, scope: Message, receive: Receive, send: Send) -> None:
        if scope["type"] == "lifespan":
            return await self._run_lifespan(receive, send)
        environ = self._environ(scope)
        try:
            reply = await self._respond(environ, receive)
        except _DisconnectedError:
            return None
        except Exception as error:
            reply = problem(error)
            reply.headers.extend(request_log.finish(environ, reply.status))
        if "HTTP_EXPECT" in environ and "wsgi.input" not in environ:
            # The body was never asked for, so it is unclear whether what comes next is part of it.
            reply.headers.append(("Connection", "close"))
        headers = [(name.encode(), value.encode("latin-1")) for name, value in reply.headers]
        await send({"type": "http.response.start", "status": reply.status, "headers": headers})
        if isinstance(reply, Reply):
            return await send({"type": "http.response.body", "body": reply.body})
        with reply.body as file:
            while piece := file.read(_SMALL_BYTES):
                await send({"type": "http.response.body", "body": piece, "more_body": True})
                await asyncio.sleep(0)  # A quick reader must not keep the loop to itself.
        return await send({"type": "http.response.body"})

    async def _respond(self, environ: WSGIEnvironment, receive: Receive) -> Reply | _FileReply:
        request_log.begin(environ)
        body, has_more = b"", True
        if int(environ.get("CONTENT_LENGTH", "").lstrip("0") or 0) <= _SMALL_BYTES:
            while has_more and len(body) <= _SMALL_BYTES:
                piece, has_more = await _next_piece(receive)
                body += piece
        if not has_more:
            environ["wsgi.input"], environ["CONTENT_LENGTH"] = io.BytesIO(body), str(len(body))
            if environ["PATH_INFO"] == "/healthz":  # It must answer when every thread is stuck.
                return self._call_flask(environ)
            return await self._dispatch(environ, may_be_fast=len(body) <= _SMALL_BYTES)
        try:
            # Flask runs once without the body, so that only an accepted request gets to send it.
            return await self._dispatch({**environ, "wsgi.input": bodies.NOT_RECEIVED})
        except bodies.BodyNeeded as needed:
            return await self._receive_and_dispatch(environ, receive, body, needed.limit)

    async def _receive_and_dispatch(
        self, environ: WSGIEnvironment, receive: Receive, piece: bytes, limit: int
    ) -> Reply | _FileReply:
        size, has_more = 0, True
        try:
            with _explaining_disk_errors(), SpooledTemporaryFile(MIB) as file:
                while True:
                    size, self._body_bytes = size + len(piece), self._body_bytes + len(piece)
                    if self._body_bytes > self._max_body_bytes:
                        raise UnavailableError(OVERLOADED)
                    file.write(piece)
                    if not has_more or size > limit:
                        break
                    piece, has_more = await _next_piece(receive)
                file.seek(0)
                environ["wsgi.input"], environ["CONTENT_LENGTH"] = file, str(size)
                return await self._dispatch(environ)
        finally:
            self._body_bytes -= size

    async def _dispatch(
        self, environ: WSGIEnvironment, may_be_fast: bool = False
    ) -> Reply | _FileReply:
        if self._in_progress >= _MAX_REQUESTS_IN_PROGRESS:
            raise UnavailableError(OVERLOADED)
        self._in_progress += 1
        try:
            if may_be_fast and (reply := await self._fast_path.respond(environ)):
                return reply
            loop = asyncio.get_running_loop()
            return await loop.run_in_executor(self._threads, self._call_flask, environ)
        finally:
            self._in_progress -= 1

    def _call_flask(self, environ: WSGIEnvironment) -> Reply | _FileReply:
        """A large reply waits in a file, so that a slow reader holds no memory."""
        pieces, status_line, headers = run_wsgi_app(self._flask, environ)
        status, size = int(status_line[:3]), headers.get("Content-Length", 0, int)
        with closing(ClosingIterator(pieces)):
            if size <= _SMALL_BYTES:
                return Reply(b"".join(pieces), status, list(headers))
            with _explaining_disk_errors(), ExitStack() as unless_sent:
                file = unless_sent.enter_context(SpooledTemporaryFile(MIB))
                for piece in pieces:
                    file.write(piece)
                file.seek(0)
                unless_sent.pop_all()
        return _FileReply(file, status, list(headers))

    def _environ(self, scope: Message) -> WSGIEnvironment:
        path = scope["raw_path"]
        path = (unquote_to_bytes(path) if b"%" in path else path).decode("latin-1")
        if f"{path}/".startswith(f"{self._prefix}/"):
            path = path.removeprefix(self._prefix)
        host, port = scope["server"] or ("localhost", 0)
        environ = {
            "REQUEST_METHOD": scope["method"],
            "SCRIPT_NAME": self._prefix,
            "PATH_INFO": path,
            "QUERY_STRING": scope["query_string"].decode("latin-1"),
            "SERVER_NAME": host,
            "SERVER_PORT": str(port),
            "REMOTE_ADDR": scope["client"][0] if scope["client"] else "",
            "wsgi.url_scheme": scope["scheme"],
        }
        for name, raw_value in scope["headers"]:
            if key := _environ_key(name):
                value = raw_value.decode("latin-1")
                environ[key] = f"{environ[key]},{value}" if key in environ else value
        return environ

    async def _run_lifespan(self, receive: Receive, send: Send) -> None:
        await receive()
        sys.setswitchinterval(_GIL_SWITCH_SECONDS)
        self._flask.start_housekeeping()
        await send({"type": "lifespan.startup.complete"})
        await receive()
        with suppress(UnavailableError):
            traffic.save(self.service)
        await send({"type": "lifespan.shutdown.complete"})


def create_app() -> Gateway:
    """For running gunicorn directly. `bayesd serve` does the same."""
    return Gateway(app.create_app())


async def _next_piece(receive: Receive) -> tuple[bytes, bool]:
    message = await receive()
    if message["type"] == "http.disconnect":
        raise _DisconnectedError
    return message["body"], message["more_body"]


@contextmanager
def _explaining_disk_errors() -> Iterator[None]:
    try:
        yield
    except OSError as error:
        reason = f"A temporary file cannot be written: {error.strerror}."
        raise UnavailableError(reason, "disk_full") from error


@lru_cache(maxsize=256)
def _environ_key(header: bytes) -> str | None:
    """None for a name with an underscore, which could pass for the same name with a hyphen."""
    key = header.decode("latin-1").upper().replace("-", "_")
    if b"_" in header:
        return None
    return key if key in ("CONTENT_TYPE", "CONTENT_LENGTH") else f"HTTP_{key}"
