"""Group commit: writes that wait for the same model share one transaction and one fsync."""

import threading
from collections.abc import Callable
from dataclasses import dataclass
from typing import Any, TypeVar

from service.errors import BayesdError, UnavailableError
from service.store.engine import write_queue

Write = TypeVar("Write")
Outcome = TypeVar("Outcome")


@dataclass(slots=True)
class _Ticket:
    write: Any
    # Released when the outcome is known, or when this ticket's thread is to lead the next group.
    ready: threading.Lock
    outcome: Any = None


class GroupCommit:
    """The first thread commits alone. Of those that arrive meanwhile, one commits for them all."""

    def __init__(self) -> None:
        self._guard = threading.Lock()
        self._waiting: dict[str, list[_Ticket]] = {}

    def submit(
        self, model_name: str, write: Write, commit: Callable[[list[Write]], list[Outcome]]
    ) -> Outcome:
        """`commit` makes all of the writes or none, and returns a result for each."""
        ticket = _Ticket(write, threading.Lock())
        ticket.ready.acquire()
        with write_queue.blocking_section():
            with self._guard:
                someone_is_writing = model_name in self._waiting
                self._waiting.setdefault(model_name, []).append(ticket)
            if someone_is_writing:
                ticket.ready.acquire()
            if ticket.outcome is None:
                self._lead(model_name, commit)
        if isinstance(ticket.outcome, BaseException):
            raise ticket.outcome
        result: Outcome = ticket.outcome
        return result

    def _lead(self, model_name: str, commit: Callable[[list[Any]], list[Any]]) -> None:
        with self._guard:
            tickets, self._waiting[model_name] = self._waiting[model_name], []
        outcomes = _outcomes([ticket.write for ticket in tickets], commit)
        for ticket, outcome in zip(tickets, outcomes, strict=True):
            ticket.outcome = outcome
            ticket.ready.release()
        with self._guard:
            if self._waiting[model_name]:
                self._waiting[model_name][0].ready.release()
            else:
                del self._waiting[model_name]


def _outcomes(writes: list[Any], commit: Callable[[list[Any]], list[Any]]) -> list[Any]:
    try:
        return commit(writes)
    except BaseException as error:
        is_callers_fault = isinstance(error, BayesdError) and not isinstance(
            error, UnavailableError
        )
        if len(writes) == 1 or not is_callers_fault:
            return [error] * len(writes)
    # Retry one by one, so that only the invalid write fails.
    return [_outcomes([write], commit)[0] for write in writes]
