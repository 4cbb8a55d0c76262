"""Bounding and ordering the threads that block: on a write, a busy mirror, a tuning or memory.

The server has more threads than may block, so a locked database holds up no reader.
"""

import threading
import time
from collections import deque
from collections.abc import Iterator
from contextlib import contextmanager
from contextvars import ContextVar
from itertools import islice

from service.errors import UnavailableError

MAX_BLOCKED = 128
BUSY = "The database is busy. Try again shortly."
OVERLOADED = "Too many requests are waiting. Try again shortly."

_blocked = threading.Semaphore(MAX_BLOCKED)
_blocked_since: ContextVar[float | None] = ContextVar("blocked_since", default=None)


@contextmanager
def blocking_section() -> Iterator[float]:
    """Count this thread as blocked, or raise if too many are. Reentrant. Yields the start time."""
    if (since := _blocked_since.get()) is not None:
        yield since
        return
    if not _blocked.acquire(blocking=False):
        raise UnavailableError(OVERLOADED)
    _blocked_since.set(since := time.monotonic())
    try:
        yield since
    finally:
        _blocked_since.set(None)
        _blocked.release()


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
