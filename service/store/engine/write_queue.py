"""Counting and ordering the threads that may block: on a write, a busy mirror or a tuning.

The server starts another thread for each of them, so a locked database holds up no reader.
"""

import threading
import time
from collections import deque
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from contextvars import ContextVar
from itertools import islice

from service.config import MIB
from service.errors import UnavailableError

MAX_BLOCKED = 128
BUSY = "The database is busy. Try again shortly."

# Set as a body is read. A blocked request counts once more for each MiB that it holds in memory.
request_bytes: ContextVar[int] = ContextVar("request_bytes", default=0)

# Set by the server, to have another thread accept requests while this one blocks.
on_joining: Callable[[], None] = lambda: None  # noqa: E731

_joined_at: ContextVar[float | None] = ContextVar("joined_at", default=None)
_weights_by_thread: dict[int, int] = {}
_counting = threading.Lock()


def length() -> int:
    return len(_weights_by_thread)


@contextmanager
def blocking_section() -> Iterator[float]:
    """Count this thread as blocked, or raise if too many are. Reentrant. Yields the start time."""
    if (joined_at := _joined_at.get()) is not None:
        yield joined_at
        return
    with _counting:
        if sum(_weights_by_thread.values()) >= MAX_BLOCKED:
            raise UnavailableError("Too many requests are waiting. Try again shortly.")
        _weights_by_thread[threading.get_ident()] = 1 + request_bytes.get() // MIB
    _joined_at.set(joined_at := time.monotonic())
    try:
        on_joining()
        yield joined_at
    finally:
        _joined_at.set(None)
        with _counting:
            del _weights_by_thread[threading.get_ident()]


class FifoSemaphore:
    """A fair semaphore. Python's lets new threads overtake waiting ones, which then starve."""

    def __init__(self, at_once: int) -> None:
        self._at_once = at_once
        self._guard = threading.Lock()
        self._queue: deque[threading.Event] = deque()

    @contextmanager
    def acquired(self, timeout: float) -> Iterator[None]:
        is_admitted = threading.Event()
        try:
            with self._guard:
                self._queue.append(is_admitted)
                self._admit_first()
            if not is_admitted.wait(timeout):
                raise UnavailableError(BUSY)
            yield
        finally:
            with self._guard:
                self._queue.remove(is_admitted)
                self._admit_first()

    def _admit_first(self) -> None:
        for is_admitted in islice(self._queue, self._at_once):
            is_admitted.set()
