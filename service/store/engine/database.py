"""What both databases offer: read-only snapshots, write transactions, and one raw query."""

import os
import threading
import time
import weakref
from abc import ABC, abstractmethod
from collections import deque
from collections.abc import Iterator
from contextlib import AbstractContextManager, contextmanager
from typing import Any, ClassVar

import sqlalchemy as sa

from service.config import Config
from service.errors import ErrorCode, UnavailableError
from service.store.engine import write_queue

# Why the database is unavailable, and the error code for that.
type Outage = tuple[str, ErrorCode]
BUSY: Outage = write_queue.BUSY, "busy"
FULL: Outage = (
    "The database's disk is full, so nothing was changed. Free some space and try again.",
    "disk_full",
)

# A write that used up its time in the queue still gets this long to take the lock.
_MIN_WAIT_SECONDS = 0.05

_DATABASES: weakref.WeakSet[Database] = weakref.WeakSet()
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
        self._writers = write_queue.FifoSemaphore(writers_at_once)
        self._writers_by_model = weakref.WeakValueDictionary[
            str | None, write_queue.FifoSemaphore
        ]()
        self._writers_guard = threading.Lock()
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
        _DATABASES.add(self)

    @contextmanager
    def snapshot(self) -> Iterator[sa.Connection]:
        """Reads that all see the same commit."""
        with self._translating_errors(), self.engine.connect() as connection:
            self._begin_snapshot(connection)
            yield connection

    @contextmanager
    def transaction(
        self, model: str | None = None, wait_seconds: float | None = None
    ) -> Iterator[sa.Connection]:
        """Writes that are on disk when the block ends, or undone if it raises.

        Name the model that it will lock, so that writes to other models do not queue behind it.
        """
        with (
            self._queued(model, wait_seconds) as deadline,
            self._translating_errors(),
            self._writing(deadline) as connection,
        ):
            yield connection
            connection.commit()

    @property
    def can_fetch_at_once(self) -> bool:
        """Whether `fetch_one_raw` would now wait for neither a lock nor the network."""
        return False

    def fetch_one_raw(self, sql: str, parameters: dict[str, Any]) -> Any:
        """One row, without SQLAlchemy's overhead, since every request makes this call."""
        try:
            return self._fetch_with(self._idle_cursors.pop(), sql, parameters)
        except IndexError:
            pass
        except self.driver_error:
            # The server may have restarted, which breaks every idle connection.
            self.close()
        with self._translating_errors():
            return self._fetch_with(self._open_cursor(), sql, parameters)

    def close(self) -> None:
        stale, self._idle_cursors = self._idle_cursors, deque()
        for cursor in list(stale):
            cursor.connection.close()
        self.engine.dispose()

    def is_set_up(self, connection: sa.Connection) -> bool:
        """Run the start-up checks. False if `migrating` must run even on a current schema."""
        return True

    @abstractmethod
    def migrating(self) -> AbstractContextManager[sa.Connection]:
        """A transaction that no other migration overlaps."""

    def _fetch_with(self, cursor: Any, sql: str, parameters: dict[str, Any]) -> Any:
        try:
            row = self._fetch_row(cursor, sql, parameters)
        except BaseException:
            cursor.connection.close()
            raise
        self._idle_cursors.append(cursor)
        return row

    @contextmanager
    def _queued(
        self, model: str | None = None, wait_seconds: float | None = None
    ) -> Iterator[float]:
        """Wait behind this process's other writers. Yields the deadline for getting the lock."""
        with write_queue.blocking_section() as joined_at:
            deadline = joined_at + (wait_seconds or self.config.lock_timeout_seconds)
            with self._writers_guard:
                at_model = self._writers_by_model.setdefault(model, write_queue.FifoSemaphore(1))
            with (
                at_model.acquired(seconds_until(deadline)),
                self._writers.acquired(seconds_until(deadline)),
            ):
                yield deadline

    @contextmanager
    def _translating_errors(self) -> Iterator[None]:
        try:
            yield
        except sa.exc.TimeoutError as error:
            raise UnavailableError(*BUSY) from error
        except (sa.exc.DBAPIError, self.driver_error) as error:
            cause = error.orig if isinstance(error, sa.exc.DBAPIError) else error
            if cause is None or (outage := self._outage(cause)) is None:
                raise
            raise UnavailableError(*outage) from cause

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
    def _outage(self, error: BaseException) -> Outage | None:
        """What to tell the caller, or None if the error is a bug in bayesd."""
