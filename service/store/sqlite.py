"""SQLite: write-ahead logging, a flush per commit, and writers that queue on a file lock."""

import fcntl
import os
import sqlite3
import threading
import time
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path
from typing import Any

import sqlalchemy as sa

from service.errors import InvalidError, UnavailableError
from service.settings import MIB, Settings
from service.store.database import BUSY, FULL, Database

_PRAGMAS = f"""
    PRAGMA synchronous = FULL;
    PRAGMA foreign_keys = ON;
    PRAGMA secure_delete = ON;
    PRAGMA wal_autocheckpoint = 8000;
    PRAGMA journal_size_limit = {64 * MIB};
"""
_REASONS = {
    sqlite3.SQLITE_BUSY: BUSY,
    sqlite3.SQLITE_LOCKED: BUSY,
    sqlite3.SQLITE_PROTOCOL: BUSY,
    sqlite3.SQLITE_FULL: FULL,
    sqlite3.SQLITE_IOERR: "The database's disk is full or failing, so nothing was changed.",
    sqlite3.SQLITE_READONLY: "The database file is read-only. Check its permissions.",
    sqlite3.SQLITE_CANTOPEN: "The database file cannot be opened. Check DATABASE_URL.",
    sqlite3.SQLITE_NOTADB: "The database file is not an SQLite database. Check DATABASE_URL.",
    sqlite3.SQLITE_CORRUPT: "The database file is damaged. Restore a backup into a new one.",
}


class Sqlite(Database):
    driver_error = sqlite3.Error

    def __init__(self, settings: Settings, url: sa.URL) -> None:
        if not url.database or url.database == ":memory:":
            raise InvalidError("DATABASE_URL must name a file, as in sqlite:///bayesd.db.")
        # Resolved, so that every name for the file leads to the same lock.
        self.path = Path(url.database).resolve()
        self._one_writer = threading.Lock()
        super().__init__(settings, url.set(database=str(self.path)), creator=self._connect)

    @contextmanager
    def migrating(self) -> Iterator[sa.Connection]:
        with self._refusing_when_unavailable(), self._turn(), self.engine.connect() as connection:
            connection.detach()
            connection.exec_driver_sql("PRAGMA journal_mode = WAL")
            # Rebuilding a table with them on would delete its children.
            connection.exec_driver_sql("PRAGMA foreign_keys = OFF")
            connection.exec_driver_sql("BEGIN IMMEDIATE")
            yield connection
            if connection.exec_driver_sql("PRAGMA foreign_key_check").first():
                raise RuntimeError("The migration left rows without their parents.")
            connection.commit()

    def _connect(self) -> sqlite3.Connection:
        connection = sqlite3.connect(
            self.path,
            timeout=self.settings.lock_timeout_seconds,
            isolation_level=None,  # The driver would begin no transaction for a SELECT.
            check_same_thread=False,
        )
        try:
            connection.executescript(_PRAGMAS)
        except sqlite3.Error:
            connection.close()
            raise
        return connection

    def _begin_snapshot(self, connection: sa.Connection) -> None:
        connection.exec_driver_sql("BEGIN")

    @contextmanager
    def _writing(self) -> Iterator[sa.Connection]:
        with self._turn(), self.engine.connect() as connection:
            connection.exec_driver_sql("BEGIN IMMEDIATE")
            yield connection

    @contextmanager
    def _turn(self) -> Iterator[None]:
        """Wait to be the one writer. SQLite's own waiting polls, and starves the unlucky."""
        deadline = time.monotonic() + self.settings.lock_timeout_seconds
        if not self._one_writer.acquire(timeout=self.settings.lock_timeout_seconds):
            raise UnavailableError(BUSY)
        try:
            with _file_lock(f"{self.path}-lock", deadline):
                yield
        finally:
            self._one_writer.release()

    def _open_cursor(self) -> sqlite3.Cursor:
        return self._connect().cursor()

    def _fetch_row(self, cursor: Any, sql: str, parameters: dict[str, Any]) -> Any:
        return cursor.execute(sql, parameters).fetchone()

    def _why_unavailable(self, error: BaseException) -> str | None:
        return _REASONS.get(getattr(error, "sqlite_errorcode", 0) & 0xFF)


@contextmanager
def _file_lock(path: str, deadline: float) -> Iterator[None]:
    try:
        descriptor = os.open(path, os.O_RDONLY | os.O_CREAT, 0o666)
    except OSError as error:
        raise UnavailableError(
            f"The database's folder cannot be written to ({error.strerror}). Check DATABASE_URL."
        ) from error
    try:
        try:
            fcntl.flock(descriptor, fcntl.LOCK_EX | fcntl.LOCK_NB)
        except BlockingIOError:
            # flock has no time limit, so a thread waits in our place. If we give up, the lock it
            # wins goes as soon as it closes the last descriptor.
            waiter = threading.Thread(target=_await_lock, args=[os.dup(descriptor)], daemon=True)
            waiter.start()
            waiter.join(deadline - time.monotonic())
            if waiter.is_alive():
                raise UnavailableError(BUSY) from None
        yield
    finally:
        os.close(descriptor)


def _await_lock(descriptor: int) -> None:
    fcntl.flock(descriptor, fcntl.LOCK_EX)
    os.close(descriptor)
