"""Sharing new connections between workers. Otherwise one often takes a client's whole pool."""

import mmap
import time

_SLOTS = 256
_STALE_SECONDS = 1.0
_MAX_WAIT_SECONDS = 0.005

# Made as gunicorn's master imports the worker, so every worker inherits the same memory.
_BOARD = memoryview(mmap.mmap(-1, 2 * _SLOTS * 8)).cast("d")
_CONNECTIONS, _POSTED_AT = _BOARD[:_SLOTS], _BOARD[_SLOTS:]


class Share:
    def __init__(self, worker_number: int) -> None:
        self._slot = worker_number % _SLOTS
        self._live = [self._slot]
        self._holding_back_since = self._fewest_then = 0.0

    def post(self, connections: int) -> None:
        _CONNECTIONS[self._slot] = connections

    def heartbeat(self) -> None:
        now = _POSTED_AT[self._slot] = time.monotonic()
        self._live = [slot for slot, at in enumerate(_POSTED_AT) if at > now - _STALE_SECONDS]

    def should_leave_it(self) -> bool:
        """Whether another worker has fewer connections, and has not yet had its chance."""
        now, fewest = time.monotonic(), min(_CONNECTIONS[slot] for slot in self._live)
        if _CONNECTIONS[self._slot] <= fewest + 1:
            return False
        waited = now - self._holding_back_since
        if fewest != self._fewest_then or waited > 2 * _MAX_WAIT_SECONDS:
            self._holding_back_since, self._fewest_then, waited = now, fewest, 0
        return waited < _MAX_WAIT_SECONDS
