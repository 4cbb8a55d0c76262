"""A socket that waits only so long for the client at its other end."""

import errno
import math
import select
import socket
import time
from typing import Any

from service.errors import TooSlowError
from service.store.engine import database

_MIN_BYTES_PER_SECOND = 16 * 1024
_MIN_PATIENCE_SECONDS = 0.5


class ClientSocket(socket.socket):
    """Waiting spends patience and bytes earn it back: a steady client has all the time it needs.

    It seems to block, but never does underneath, so a prompt client costs no extra system call.
    """

    def __init__(self, accepted: socket.socket, timeout_seconds: float) -> None:
        super().__init__(accepted.family, accepted.type, accepted.proto, accepted.detach())
        super().setblocking(False)
        self._patience = self._most_patience = timeout_seconds
        self._head: bytes | None = None

    def expect_request(self, seconds_queued: float) -> None:
        """Time in the queue counts, or a crowd of stalled clients would each take a full turn."""
        self._patience = max(self._most_patience - seconds_queued, _MIN_PATIENCE_SECONDS)

    def hold_back_head(self) -> None:
        """Send the reply's head with the start of its body, so the client wakes once, not twice."""
        self._head = b""

    def release_head(self) -> None:
        head, self._head = self._head, None
        if head:
            self.sendall(head)

    def setblocking(self, flag: bool) -> None:
        """gunicorn switches to and fro for each request, which this socket has no need of."""

    def recv(self, size: int, flags: int = 0) -> bytes:
        while True:
            try:
                data = super().recv(size, flags)
            except BlockingIOError:
                if not self._wait_for(select.POLLIN):
                    raise TooSlowError("The request arrived too slowly. Send it again.") from None
            else:
                self._earn(len(data))
                return data

    def sendall(self, data: Any, flags: int = 0) -> None:
        if self._head == b"":
            self._head = data
            return
        if self._head:
            data, self._head = self._head + data, None
        while data:
            try:
                sent = self.send(data, flags)
            except BlockingIOError:
                if not self._wait_for(select.POLLOUT):
                    raise BrokenPipeError(errno.EPIPE, "The client is not reading.") from None
            else:
                self._earn(sent)
                data = memoryview(data)[sent:] if sent < len(data) else b""

    def discard_input(self) -> bool:
        """Drop some of what has arrived, without waiting. False once the client has gone."""
        try:
            return bool(super().recv(1 << 18))
        except OSError as error:
            return isinstance(error, BlockingIOError)

    def _earn(self, moved_bytes: int) -> None:
        if self._patience < self._most_patience:
            earned = moved_bytes / _MIN_BYTES_PER_SECOND
            self._patience = min(self._patience + earned, self._most_patience)

    def _wait_for(self, event: int) -> bool:
        if self._patience <= 0:
            return False
        # What comes later may follow a write, so the request cannot go by when it first stirred.
        database.request_arrived_at.set(math.inf)
        started, poller = time.monotonic(), select.poll()
        poller.register(self, event)
        poller.poll(self._patience * 1000)
        self._patience -= time.monotonic() - started
        return True
