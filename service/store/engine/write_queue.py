"""The threads of this process that are writing or waiting to, and the order in which they go.

The server starts another thread for each of them, so a locked database holds up no reader.
Those that wait long for a model or a tuning take a place here too, for the same reason.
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

PLACES = 128
BUSY = "The database is busy. Try again shortly."

# Set by the door. A write takes one more place for each MiB, since it waits in memory.
request_bytes: ContextVar[int] = ContextVar("request_bytes", default=0)

# Set by the server, which hands the thread's other duties on.
on_joining: Callable[[], None] = lambda: None  # noqa: E731

_joined_at: ContextVar[float | None] = ContextVar("joined_at", default=None)
_places_by_thread: dict[int, int] = {}
_counting = threading.Lock()


def length() -> int:
    return len(_places_by_thread)


@contextmanager
def place() -> Iterator[float]:
    """Join the queue, unless this thread is in it already. Yields the time when it joined."""
    if (joined_at := _joined_at.get()) is not None:
        yield joined_at
        return
    with _counting:
        if sum(_places_by_thread.values()) >= PLACES:
            raise UnavailableError("Too many requests are waiting. Try again shortly.")
        _places_by_thread[threading.get_ident()] = 1 + request_bytes.get() // MIB
    _joined_at.set(joined_at := time.monotonic())
    try:
        on_joining()
        yield joined_at
    finally:
        _joined_at.set(None)
        with _counting:
            del _places_by_thread[threading.get_ident()]


class Turns:
    """A semaphore that serves in order. Python's lets newcomers overtake, and starves the rest."""

    def __init__(self, at_once: int) -> None:
        self._at_once = at_once
        self._guard = threading.Lock()
        self._line: deque[threading.Event] = deque()

    @contextmanager
    def taken(self, timeout: float) -> Iterator[None]:
        called = threading.Event()
        try:
            with self._guard:
                self._line.append(called)
                self._call_the_first()
            if not called.wait(timeout):
                raise UnavailableError(BUSY)
            yield
        finally:
            with self._guard:
                self._line.remove(called)
                self._call_the_first()

    def _call_the_first(self) -> None:
        for called in islice(self._line, self._at_once):
            called.set()
