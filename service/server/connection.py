"""The limits on a connection that uvicorn lacks: on the size of a head, and on slow clients."""

import asyncio
import re
import socket
from contextlib import suppress
from contextvars import copy_context
from http import HTTPStatus
from typing import Any, ClassVar, cast

from uvicorn.protocols.http.httptools_impl import HttpToolsProtocol, RequestResponseCycle
from uvicorn_worker import UvicornWorker
from werkzeug.exceptions import RequestHeaderFieldsTooLarge, RequestURITooLarge

from service.errors import MalformedError, TooSlowError
from service.web import request_log
from service.web.replies import problem

_MAX_LINE_BYTES, _MAX_HEAD_BYTES = 8190, 64 * 1024
_MIN_BYTES_PER_SECOND = 16 * 1024
_MAX_UNSENT_BYTES = 32 * 1024
# Some builds of Python for Linux, such as conda-forge's, lack the name. 25 is its number there.
_TCP_NOTSENT_LOWAT = getattr(socket, "TCP_NOTSENT_LOWAT", 25)
_TICK_SECONDS = 0.5
_UPGRADE_HEADER = re.compile(rb"\r\nupgrade:[^\r]*", re.IGNORECASE)


class _Transport:
    """Changes two things in how uvicorn uses a socket.

    It writes a reply's head and body apart, and sending them together saves a system call. And it
    closes while a request is still arriving, which resets the connection and loses the reply. So
    only the sending side is closed then, and the rest is discarded (a lingering close).
    """

    def __init__(self, transport: asyncio.Transport) -> None:
        self._transport, self._loop = transport, asyncio.get_running_loop()
        self._pieces: list[bytes] = []
        self.is_receiving = self.is_lingering = False

    def __getattr__(self, name: str) -> Any:
        return getattr(self._transport, name)

    def write(self, data: bytes) -> None:
        if not self._pieces:
            self._loop.call_soon(self._flush)
        self._pieces.append(data)

    def is_closing(self) -> bool:
        return self.is_lingering or self._transport.is_closing()

    def close(self) -> None:
        self._flush()
        if self.is_closing() or not self.is_receiving:
            return self._transport.close()
        self.is_lingering = True
        self._transport.resume_reading()
        return self._transport.write_eof() if self._transport.can_write_eof() else None

    def _flush(self) -> None:
        if self._pieces and not self.is_closing():
            self._transport.write(b"".join(self._pieces))
        self._pieces.clear()


class LimitedConnection(HttpToolsProtocol):
    """A client may stall for the configured timeout, and earns a second back for each 16 KiB."""

    def connection_made(self, transport: asyncio.Transport) -> None:  # type: ignore[override]
        self._socket = _Transport(transport)
        super().connection_made(cast(asyncio.Transport, self._socket))
        # Otherwise the kernel takes megabytes of a reply, and a slow reader seems to have stalled.
        with suppress(OSError):  # It may be a Unix socket.
            option = socket.IPPROTO_TCP, _TCP_NOTSENT_LOWAT, _MAX_UNSENT_BYTES
            transport.get_extra_info("socket").setsockopt(*option)
        self._timeout = self.app.service.config.client_timeout_seconds
        self._allowance, self._idle_seconds = self._timeout, 0.0
        self._last_received: RequestResponseCycle | None = None
        # Bytes since the last tick, and since the parser last finished a request or gave some body.
        self._new_bytes = self._head_bytes = 0
        self._error: Exception | None = None
        self._timer = self.loop.call_later(_TICK_SECONDS, self._tick)

    def connection_lost(self, exc: Exception | None) -> None:
        self._timer.cancel()
        super().connection_lost(exc)

    def data_received(self, data: bytes | memoryview) -> None:
        data = bytes(data)
        self._new_bytes += len(data)
        if self._error or self._socket.is_lingering:
            return
        if not self._socket.is_receiving and b"pgrade:" in data:
            # The parser drops the body of a request that offers HTTP/2, as Java's client does.
            head, blank_line, body = data.partition(b"\r\n\r\n")
            data = _UPGRADE_HEADER.sub(b"", head) + blank_line + body
        self._head_bytes += len(data)
        super().data_received(data)
        if (
            self._socket.is_receiving
            and self._head_bytes > _MAX_HEAD_BYTES
            and (error := self._too_long())
        ):
            self._refuse(error)

    def eof_received(self) -> bool:  # type: ignore[override]
        """A client that has closed only its sending side still gets its reply."""
        was_receiving, self._socket.is_receiving = self._socket.is_receiving, False
        if was_receiving:
            self._refuse(MalformedError("The request broke off. Send it again."))
        else:
            self.shutdown()
        return self.scheme == "http"  # TLS has no half-closed state.

    def resume_writing(self) -> None:
        self._allowance = self._timeout
        super().resume_writing()

    def on_message_begin(self) -> None:
        self._socket.is_receiving = True
        super().on_message_begin()

    def on_headers_complete(self) -> None:
        if self._head_bytes > _MAX_LINE_BYTES and (error := self._too_long(is_complete=True)):
            self._error = error
            raise error  # uvicorn then calls `send_400_response`.
        super().on_headers_complete()

    def on_body(self, body: bytes) -> None:
        self._head_bytes = 0
        super().on_body(body)

    def on_message_complete(self) -> None:
        self._socket.is_receiving, self._head_bytes, self._allowance = False, 0, self._timeout
        self._last_received = self.cycle
        super().on_message_complete()

    def send_400_response(self, msg: str) -> None:
        reason = "The request is not valid HTTP/1.1. Check its first line, headers and chunks."
        self._refuse(self._error or MalformedError(reason))

    def _too_long(self, is_complete: bool = False) -> Exception | None:
        if len(self.url) > _MAX_LINE_BYTES:
            return RequestURITooLarge("The URL is too long. Shorten it.")
        sizes = [len(name) + len(value) for name, value in self.headers]
        if (
            not is_complete
            or max(sizes, default=0) > _MAX_LINE_BYTES
            or sum(sizes) > _MAX_HEAD_BYTES
        ):
            return RequestHeaderFieldsTooLarge("The headers are too long. Send shorter ones.")
        return None

    def _tick(self) -> None:
        self._timer = self.loop.call_later(_TICK_SECONDS, self._tick)
        earned, self._new_bytes = self._new_bytes / _MIN_BYTES_PER_SECOND, 0
        is_serving = self.cycle is not None and not self.cycle.response_complete
        awaits_us = self.flow.read_paused or (is_serving and self.cycle.waiting_for_100_continue)
        if self.transport.get_write_buffer_size():
            self._allowance -= _TICK_SECONDS
            if self._allowance < 0:
                self.transport.abort()
        elif self._socket.is_lingering or (self._socket.is_receiving and not awaits_us):
            self._allowance = min(self._allowance + earned, self._timeout) - _TICK_SECONDS
            if self._allowance < 0:
                self._refuse(TooSlowError("The request arrived too slowly. Send it again."))
        # uvicorn times an idle connection only from the end of a reply.
        self._idle_seconds = 0 if earned or is_serving else self._idle_seconds + _TICK_SECONDS
        if self._idle_seconds > self.timeout_keep_alive:
            self.transport.close()

    def _refuse(self, error: Exception) -> None:
        """Close the connection, with a problem unless this request has been answered."""
        self._error = error
        if self._last_received and not self._last_received.response_complete:
            # The client would take a problem for the reply to that request, which may succeed.
            self._last_received.keep_alive = False
            return
        is_answered = self.cycle and self.cycle.scope is self.scope and self.cycle.response_started
        if not (is_answered or self.transport.is_closing()):
            environ: dict[str, Any] = {"REQUEST_METHOD": ""}
            copy_context().run(request_log.begin, environ)  # Its id must not stay in the loop.
            body, status, headers = problem(error)
            headers += [*request_log.finish(environ, status), ("Connection", "close")]
            lines = [f"HTTP/1.1 {status} {HTTPStatus(status).phrase}", *map(": ".join, headers)]
            self.transport.write("\r\n".join([*lines, "", ""]).encode() + body)
        self.transport.close()


class Worker(UvicornWorker):  # type: ignore[misc]
    """uvicorn's worker as it is, configured in the way that it documents."""

    CONFIG_KWARGS: ClassVar[dict[str, Any]] = {
        "http": LimitedConnection,
        "ws": "none",
        "lifespan": "on",
        "access_log": False,
        "server_header": False,
        # Whether a caller is local is judged by the real peer, never by what a proxy claims.
        "proxy_headers": False,
    }
