"""Writes to one model that are waiting at the same time share a transaction and its flush."""

import threading
from collections.abc import Callable
from dataclasses import dataclass
from typing import Any, TypeVar

from service.errors import BayesdError, UnavailableError
from service.store.engine import write_queue

Write = TypeVar("Write")
Result = TypeVar("Result")


@dataclass(slots=True)
class _Ticket:
    write: Any
    # Released when the outcome is known, or it is this ticket's turn to lead.
    called: threading.Lock
    outcome: Any = None


class Convoy:
    """The first thread to arrive writes. Those that arrive meanwhile go together, led by one."""

    def __init__(self) -> None:
        self._guard = threading.Lock()
        self._waiting: dict[str, list[_Ticket]] = {}

    def send(
        self, model: str, write: Write, commit: Callable[[list[Write]], list[Result]]
    ) -> Result:
        """`commit` makes all of the writes or none, and returns a result for each."""
        ticket = _Ticket(write, threading.Lock())
        ticket.called.acquire()
        with write_queue.place():
            with self._guard:
                someone_is_writing = model in self._waiting
                self._waiting.setdefault(model, []).append(ticket)
            if someone_is_writing:
                ticket.called.acquire()
            if ticket.outcome is None:
                self._lead(model, commit)
        if isinstance(ticket.outcome, BaseException):
            raise ticket.outcome
        result: Result = ticket.outcome
        return result

    def _lead(self, model: str, commit: Callable[[list[Any]], list[Any]]) -> None:
        with self._guard:
            tickets, self._waiting[model] = self._waiting[model], []
        outcomes = _outcomes([ticket.write for ticket in tickets], commit)
        for ticket, outcome in zip(tickets, outcomes, strict=True):
            ticket.outcome = outcome
            ticket.called.release()
        with self._guard:
            if self._waiting[model]:
                self._waiting[model][0].called.release()
            else:
                del self._waiting[model]


def _outcomes(writes: list[Any], commit: Callable[[list[Any]], list[Any]]) -> list[Any]:
    try:
        return commit(writes)
    except BaseException as error:
        refused = isinstance(error, BayesdError) and not isinstance(error, UnavailableError)
        if len(writes) == 1 or not refused:
            return [error] * len(writes)
    # One write's fault must not cost the others theirs.
    return [_outcomes([write], commit)[0] for write in writes]
