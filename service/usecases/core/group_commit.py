"""Group commit: writes that wait for the same model share one transaction and one fsync."""

import threading
from collections.abc import Callable
from dataclasses import dataclass
from typing import Any

from service.errors import BayesdError, UnavailableError
from service.store.engine import write_queue

# Makes all of the writes or none, and returns an outcome for each. It asks for the writes once it
# holds the model's lock, so that those that arrived while it waited are included.
type Commit[Write, Outcome] = Callable[[Callable[[], list[Write]]], list[Outcome]]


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

    def submit[Write, Outcome](
        self, model_name: str, write: Write, commit: Commit[Write, Outcome]
    ) -> Outcome:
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

    def _lead(self, model_name: str, commit: Commit[Any, Any]) -> None:
        tickets: list[_Ticket] = []

        def gather() -> list[Any]:
            with self._guard:
                tickets.extend(self._waiting[model_name])
                self._waiting[model_name].clear()
            return [ticket.write for ticket in tickets]

        gather()  # If the lock cannot be had, these fail together.
        try:
            outcomes = commit(gather)
        except BaseException as error:
            outcomes = [error] * len(tickets)
            is_invalid = isinstance(error, BayesdError) and not isinstance(error, UnavailableError)
            if is_invalid and len(tickets) > 1:
                outcomes = [_commit_alone(ticket.write, commit) for ticket in tickets]
        for ticket, outcome in zip(tickets, outcomes, strict=True):
            ticket.outcome = outcome
            ticket.ready.release()
        with self._guard:
            if self._waiting[model_name]:
                self._waiting[model_name][0].ready.release()
            else:
                del self._waiting[model_name]


def _commit_alone(write: Any, commit: Commit[Any, Any]) -> Any:
    """After a group has been refused, so that only the invalid write fails."""
    try:
        return commit(lambda: [write])[0]
    except BaseException as error:
        return error
