"""gunicorn's threaded worker, made quicker, and proof against slow clients and blocked writes."""

import selectors
import socket
import sys
import time
from collections import deque
from concurrent.futures import Future
from contextlib import suppress
from functools import partial
from typing import Any

from gunicorn.http import errors
from gunicorn.workers.gthread import STOP_KEEPALIVE_LINGER, TConn, ThreadWorker
from werkzeug import exceptions

from service.store.engine import database, write_queue
from service.web.client_socket import ClientSocket
from service.web.relay import Job, Relay, Step
from service.web.replies import problem
from service.web.request_log import RequestLog
from service.web.sharing import Share

# How soon a waiting request notices that the threads ahead of it have turned to writing.
_RECHECK_SECONDS = 0.01
_HEARTBEAT_SECONDS, _MOMENT_SECONDS = 0.1, 0.0001
# A request lets go of the GIL several times, and each time waits this long for a busy thread.
_SWITCH_SECONDS = 0.0003
_MAX_BYTES_SKIPPED = 64 * 1024
# In our own words, since gunicorn's quote the request.
_REFUSALS = {
    errors.LimitRequestLine: exceptions.RequestURITooLarge("The URL is too long. Shorten it."),
    errors.LimitRequestHeaders: exceptions.RequestHeaderFieldsTooLarge(
        "The headers are too many or too long. Send fewer or shorter ones."
    ),
    errors.ExpectationFailed: exceptions.ExpectationFailed("Expect can only be 100-continue."),
    errors.ParseException: exceptions.BadRequest(
        "The request is not valid HTTP/1.1. Check its first line and its headers."
    ),
}
# How gunicorn likes to hear that a connection stays open.
_KEEP_ALIVE: Future[bool] = Future()
_KEEP_ALIVE.set_result(True)


class Worker(ThreadWorker):  # type: ignore[misc]
    alive: bool

    def run(self) -> None:
        """The main thread only keeps watch. Connections belong to whoever holds the baton."""
        self._client_timeout = self.wsgi.service.config.client_timeout_seconds
        self._threads = self.cfg.threads
        self._ready: deque[tuple[TConn, float]] = deque()
        self._serving = 0
        self._polled_at = 0.0
        self._share = Share(self.age)
        self.cfg.set("sendfile", False)  # It would bypass the socket's time limit.
        sys.setswitchinterval(_SWITCH_SECONDS)
        steps = self.method_queue
        self.poller.register(steps.fileno(), selectors.EVENT_READ, steps.run_callbacks)
        relay = Relay(self._next_job, steps.defer)
        write_queue.on_joining = relay.pass_on
        relay.pass_on()

        while self.alive and self.is_parent_alive():
            self.notify()
            self._share.heartbeat()
            relay.watch(_HEARTBEAT_SECONDS)
        self.alive = False
        steps.defer(self._stop_listening)
        deadline = time.monotonic() + self.cfg.graceful_timeout
        while self.nr_conns and time.monotonic() < deadline:
            self.notify()
            relay.watch(_HEARTBEAT_SECONDS)

    def accept(self, listener: socket.socket) -> None:
        """A new connection waits among the idle ones, and takes no thread until it speaks."""
        if self._share.should_leave_it():
            time.sleep(0 if self._ready else _MOMENT_SECONDS)
            return
        try:
            accepted, address = listener.accept()
        except (BlockingIOError, ConnectionAbortedError):
            return
        client = ClientSocket(accepted, self._client_timeout)
        conn = TConn(self.cfg, client, address, listener.getsockname())
        conn.data_ready = True
        conn.set_timeout()
        self.nr_conns += 1
        self.keepalived_conns.append(conn)
        self._on_input(conn, self.on_client_socket_readable)

    def enqueue_req(self, conn: TConn) -> None:
        self._ready.append((conn, time.monotonic()))

    def handle_request(self, req: Any, conn: TConn) -> bool:
        if _much_is_unread(req):
            # Asked as the reply starts. A refusal that leaves the body unread must announce this.
            asked_to_close = req.should_close()
            req.should_close = lambda: asked_to_close or _much_is_unread(req)
        conn.sock.hold_back_head()
        try:
            return bool(super().handle_request(req, conn))
        finally:
            conn.sock.release_head()

    def handle_error(self, req: Any, client: ClientSocket, addr: Any, exc: BaseException) -> None:
        known = (refusal for kind, refusal in _REFUSALS.items() if isinstance(exc, kind))
        error = next(known, exc)
        head: list[str] = []

        def start_response(status: str, headers: list[tuple[str, str]], _: Any = None) -> Any:
            head.extend([f"HTTP/1.1 {status}", "Connection: close", *map(": ".join, headers)])

        refuse = RequestLog(lambda environ, start: problem(error)(environ, start))
        body = b"".join(refuse({"REQUEST_METHOD": getattr(req, "method", "")}, start_response))
        with suppress(OSError):
            client.sendall("\r\n".join([*head, "", ""]).encode() + body)

    def _keepalive_after(self, conn: TConn, keepalive: bool) -> bool:
        """Skip what little is left of the body. The socket sees to the time limit."""
        try:
            return keepalive and conn.parser.finish_body()
        except Exception:  # The reply has gone, so there is nobody to tell.
            return False

    def _next_job(self) -> Job:
        if time.monotonic() > self._polled_at + _RECHECK_SECONDS:
            self._poll(0)  # Or a client that pipelines its requests would shut the others out.
        # Threads that wait in line do not count, so that a locked database holds up no reader.
        while not (self._ready and self._serving < self._threads + write_queue.length()):
            self._poll(_RECHECK_SECONDS if self._ready else 1.0)
        self._serving += 1
        return partial(self._serve, *self._ready.popleft())

    def _poll(self, seconds: float) -> None:
        try:
            self.set_accept_enabled(self.alive and self.nr_conns < self.worker_connections)
            self.murder_keepalived()
            self.murder_pending()
            self._share.post(self.nr_conns)
            self.wait_for_and_dispatch_events(seconds)
        except Exception:  # Such as having no descriptor left for a new connection.
            self.log.exception("Waiting for requests failed")
            time.sleep(_HEARTBEAT_SECONDS)
        self._polled_at = time.monotonic()

    def _stop_listening(self) -> None:
        self.set_accept_enabled(False)
        self._cap_keepalive(time.monotonic() + STOP_KEEPALIVE_LINGER)

    def _serve(self, conn: TConn, arrived_at: float) -> Step:
        conn.sock.expect_request(time.monotonic() - arrived_at)
        database.request_arrived_at.set(arrived_at)
        keep_alive = False
        try:
            keep_alive = self.handle(conn)
        except BaseException:  # Such as running out of memory while reporting an error.
            self.log.exception("A connection failed")
        return partial(self._finish, conn, keep_alive)

    def _finish(self, conn: TConn, keep_alive: bool) -> None:
        self._serving -= 1
        if keep_alive:
            self.finish_request(conn, _KEEP_ALIVE)
        else:
            self._linger(conn)

    def _linger(self, conn: TConn) -> None:
        """Closing with input unread would reset the connection, and lose the client its reply."""
        with suppress(OSError):
            conn.sock.shutdown(socket.SHUT_WR)
        if conn.sock.discard_input():
            conn.timeout = time.monotonic() + self._client_timeout
            self.pending_conns.append(conn)  # gunicorn closes these when their time is up.
            self._on_input(conn, self._discard_input)
        else:
            self._close(conn)

    def _discard_input(self, conn: TConn, client: ClientSocket) -> None:
        if not client.discard_input():
            self.poller.unregister(client)
            self.pending_conns.remove(conn)
            self._close(conn)

    def _on_input(self, conn: TConn, callback: Any) -> None:
        self.poller.register(conn.sock, selectors.EVENT_READ, partial(callback, conn))

    def _close(self, conn: TConn) -> None:
        self.nr_conns -= 1
        conn.close()


def _much_is_unread(request: Any) -> bool:
    reader = request.body.reader
    if hasattr(reader, "length"):
        return bool(reader.length > _MAX_BYTES_SKIPPED)
    return getattr(reader, "parser", None) is not None  # Chunked, and not yet at its end.
