"""The three ways to reach the database, whichever it is: a snapshot, a transaction, a glance."""

import math
import os
import threading
import time
import weakref
from abc import ABC, abstractmethod
from collections import deque
from collections.abc import Iterator
from contextlib import AbstractContextManager, contextmanager
from contextvars import ContextVar
from typing import Any, ClassVar

import sqlalchemy as sa

from service.config import Config
from service.errors import UnavailableError
from service.store.engine import write_queue

BUSY = write_queue.BUSY
FULL = "The database's disk is full, so nothing was changed. Free some space and try again."
AWAY = "The database cannot be reached. Try again shortly."

# A write whose time went on waiting in line still gets a fair try at the lock.
_MIN_WAIT_SECONDS = 0.05
_MAX_GLANCES_KEPT = 256

# Set by the server: a time by which the request being served had begun to arrive.
request_arrived_at: ContextVar[float] = ContextVar("request_arrived_at", default=math.inf)

_DATABASES: "weakref.WeakSet[Database]" = weakref.WeakSet()
os.register_at_fork(before=lambda: list(map(Database.close, _DATABASES)))


def seconds_until(deadline: float) -> float:
    return max(deadline - time.monotonic(), _MIN_WAIT_SECONDS)


class Database(ABC):
    """Opens no connection until it is used, and carries none across a fork."""

    driver_error: ClassVar[type[Exception]]

    def __init__(
        self, config: Config, url: sa.URL, writers_at_once: int, **engine_options: Any
    ) -> None:
        self.config = config
        self._turns = write_queue.Turns(writers_at_once)
        self._turns_by_model = weakref.WeakValueDictionary[str | None, write_queue.Turns]()
        self._making_turns = threading.Lock()
        self.engine = sa.create_engine(
            url,
            hide_parameters=True,
            pool_use_lifo=True,
            pool_size=min(config.threads, 4),
            max_overflow=config.threads,
            pool_timeout=config.lock_timeout_seconds,
            **engine_options,
        )
        self._idle_cursors: deque[Any] = deque()
        self._glances: dict[tuple[Any, ...], tuple[float, Any]] = {}
        _DATABASES.add(self)

    @contextmanager
    def snapshot(self) -> Iterator[sa.Connection]:
        """Reads that all see the same commit."""
        with self._refusing_when_unavailable(), self.engine.connect() as connection:
            self._begin_snapshot(connection)
            yield connection

    @contextmanager
    def transaction(self, model: str | None = None) -> Iterator[sa.Connection]:
        """Writes that are on disk when the block ends, or undone if it raises.

        Name the model that it will lock, so that waiting for it holds up no other.
        """
        with (
            self._turn(model) as deadline,
            self._refusing_when_unavailable(),
            self._writing(deadline) as connection,
        ):
            yield connection
            connection.commit()

    def glance(self, sql: str, parameters: dict[str, Any]) -> Any:
        """One row, straight from the driver: every request pays for this call.

        Requests that wait together share an answer. One that was asked for after a request had
        arrived holds every write acknowledged before it, so nobody can tell.
        """
        question = (sql, *parameters.values())
        asked_at, row = self._glances.get(question, (-math.inf, None))
        if asked_at <= request_arrived_at.get():
            asked_at, row = time.monotonic(), self._glance_afresh(sql, parameters)
            if len(self._glances) >= _MAX_GLANCES_KEPT:
                self._glances.clear()
            self._glances[question] = asked_at, row
        return row

    def close(self) -> None:
        stale, self._idle_cursors = self._idle_cursors, deque()
        for cursor in list(stale):
            cursor.connection.close()
        self.engine.dispose()

    def is_set_up(self, connection: sa.Connection) -> bool:
        """False if `migrating` has something to put right, whatever the schema."""
        return True

    @abstractmethod
    def migrating(self) -> AbstractContextManager[sa.Connection]:
        """A transaction that no other migration overlaps."""

    def _glance_afresh(self, sql: str, parameters: dict[str, Any]) -> Any:
        try:
            cursor = self._idle_cursors.pop()
        except IndexError:
            with self._refusing_when_unavailable():
                return self._glance(self._open_cursor(), sql, parameters)
        try:
            return self._glance(cursor, sql, parameters)
        except self.driver_error:
            # The server may have restarted since, and then no kept connection is any good.
            self.close()
            return self._glance_afresh(sql, parameters)

    def _glance(self, cursor: Any, sql: str, parameters: dict[str, Any]) -> Any:
        try:
            row = self._fetch_row(cursor, sql, parameters)
        except BaseException:
            cursor.connection.close()
            raise
        self._idle_cursors.append(cursor)
        return row

    @contextmanager
    def _turn(self, model: str | None = None) -> Iterator[float]:
        """Wait behind this process's other writers. Yields the one deadline for all waiting."""
        with write_queue.place() as joined_at:
            deadline = joined_at + self.config.lock_timeout_seconds
            with self._making_turns:
                at_model = self._turns_by_model.setdefault(model, write_queue.Turns(1))
            with (
                at_model.taken(seconds_until(deadline)),
                self._turns.taken(seconds_until(deadline)),
            ):
                yield deadline

    @contextmanager
    def _refusing_when_unavailable(self) -> Iterator[None]:
        try:
            yield
        except sa.exc.TimeoutError as error:
            raise UnavailableError(BUSY) from error
        except (sa.exc.DBAPIError, self.driver_error) as error:
            cause = error.orig if isinstance(error, sa.exc.DBAPIError) else error
            if cause is None or (reason := self._why_unavailable(cause)) is None:
                raise
            raise UnavailableError(reason) from cause

    @abstractmethod
    def _begin_snapshot(self, connection: sa.Connection) -> None: ...

    @abstractmethod
    def _writing(self, deadline: float) -> AbstractContextManager[sa.Connection]: ...

    @abstractmethod
    def _open_cursor(self) -> Any: ...

    @abstractmethod
    def _fetch_row(self, cursor: Any, sql: str, parameters: dict[str, Any]) -> Any:
        """Run SQL whose placeholders are `:name`, each used once and in the parameters' order."""

    @abstractmethod
    def _why_unavailable(self, error: BaseException) -> str | None:
        """What to tell the caller, or None if the error is a fault of ours."""
