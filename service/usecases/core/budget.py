"""One memory budget for a process's heavy work, such as large batches, reports and tuning."""

import threading
from collections.abc import Iterator
from contextlib import contextmanager
from contextvars import ContextVar
from dataclasses import dataclass

from service.config import MIB, Config
from service.errors import UnavailableError
from service.store.engine import write_queue

# Work that needs less never waits.
MIN_RESERVED_BYTES = 2 * MIB
# One job counts for at most this share, so that a huge one leaves room for moderate ones.
_MAX_SHARE = 0.75


@dataclass(eq=False, slots=True)
class _Job:
    budget: MemoryBudget
    reserved: int = 0
    is_classifying: bool = False


_current_job: ContextVar[_Job | None] = ContextVar("job", default=None)


def reserve(nbytes: int) -> None:
    """Wait until the current job may use about this much more. Hold no lock while calling it.

    Outside a job, as in a command, it does nothing.
    """
    if nbytes >= MIN_RESERVED_BYTES and (job := _current_job.get()):
        job.budget.grant(job, nbytes)


def mark_as_classifying() -> None:
    """Call before the current job reserves anything."""
    if job := _current_job.get():
        job.is_classifying = True


class MemoryBudget:
    """The oldest job may always go on, so jobs that wait while holding memory cannot deadlock.

    Classifications have an oldest of their own, so blocked writes and long reports hold up none.
    """

    def __init__(self, config: Config) -> None:
        self._limit, self._timeout = config.work_bytes, config.statement_timeout_seconds
        self._jobs: list[_Job] = []
        self._changed = threading.Condition()

    @contextmanager
    def job(self) -> Iterator[None]:
        """What is reserved inside the block is held until it ends."""
        token = _current_job.set(job := _Job(self))
        try:
            yield
        finally:
            _current_job.reset(token)
            if job in self._jobs:
                with self._changed:
                    self._jobs.remove(job)
                    self._changed.notify_all()

    def grant(self, job: _Job, nbytes: int) -> None:
        wanted = min(job.reserved + nbytes, int(self._limit * _MAX_SHARE))

        def has_room() -> bool:
            others = sum(each.reserved for each in self._jobs if each is not job)
            oldest = next(each for each in self._jobs if each.is_classifying == job.is_classifying)
            return oldest is job or others + wanted <= self._limit

        with self._changed:
            if job not in self._jobs:
                self._jobs.append(job)
            if not has_room():
                with write_queue.blocking_section():
                    if not self._changed.wait_for(has_room, self._timeout):
                        raise UnavailableError("The service is busy. Try again shortly.")
            job.reserved = wanted
