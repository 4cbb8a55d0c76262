"""SQLite: write-ahead logging, a flush per commit, and writers that queue on a file lock."""

import fcntl
import os
import re
import sqlite3
import stat
import threading
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from pathlib import Path
from typing import Any

import sqlalchemy as sa

from service.config import MIB, Config
from service.errors import InvalidError, UnavailableError
from service.store.engine.database import BUSY, FULL, Database, Outage, seconds_until
from service.store.schema import term_counts

_MIN_VERSION = (3, 35)  # The first with RETURNING.
# Without fullfsync, a flush on macOS stops at the drive's cache. Other systems ignore it.
_PRAGMAS = f"""
    PRAGMA synchronous = FULL;
    PRAGMA fullfsync = ON;
    PRAGMA checkpoint_fullfsync = ON;
    PRAGMA foreign_keys = ON;
    PRAGMA secure_delete = ON;
    PRAGMA wal_autocheckpoint = 8000;
    PRAGMA journal_size_limit = {64 * MIB};
"""
_PRIVATE = 0o600
_MANY_ROWS = 50_000
_NAME_TAKEN = re.compile(r"(table|view|index) \S+ already exists|there is already an? .+")
_OUTAGES = {
    sqlite3.SQLITE_BUSY: BUSY,
    sqlite3.SQLITE_LOCKED: BUSY,
    sqlite3.SQLITE_PROTOCOL: BUSY,
    sqlite3.SQLITE_FULL: FULL,
}
_FILE_ERRORS = {
    sqlite3.SQLITE_IOERR: "The database's disk is full or failing, so nothing was changed.",
    sqlite3.SQLITE_READONLY: "The database file is read-only. Check its permissions.",
    sqlite3.SQLITE_CANTOPEN: (
        "The database file cannot be opened. Check DATABASE_URL and the file's permissions."
    ),
    sqlite3.SQLITE_NOTADB: "The database file is not an SQLite database. Check DATABASE_URL.",
    sqlite3.SQLITE_CORRUPT: "The database file is damaged. Restore a backup into a new one.",
}


class Sqlite(Database):
    driver_error = sqlite3.Error

    def __init__(self, config: Config, url: sa.URL) -> None:
        if sqlite3.sqlite_version_info < _MIN_VERSION:
            raise UnavailableError(
                "bayesd needs SQLite 3.35 or later, and this Python has "
                f"{sqlite3.sqlite_version}. Use a Python with a newer one, or PostgreSQL.",
                "database_unavailable",
            )
        if not url.database or url.database == ":memory:":
            raise InvalidError("DATABASE_URL must name a file, as in sqlite:///bayesd.db.")
        if url.query or url.host or url.username or url.port:
            raise InvalidError("For SQLite, DATABASE_URL takes a file and no host or options.")
        # Resolved, so that every name for the file leads to the same lock.
        self.path = Path(url.database).resolve()
        self._file_lock = _FileLock(self.path)
        url = url.set(database=str(self.path))
        super().__init__(config, url, writers_at_once=1, creator=self._connect)

    @property
    def can_fetch_at_once(self) -> bool:
        """No writer blocks a reader in WAL mode, but opening a connection can wait for a lock."""
        return bool(self._idle_cursors)

    def is_set_up(self, connection: sa.Connection) -> bool:
        """Also restricts the files, but not another program's that were named by mistake."""
        if not sa.inspect(connection).has_table(term_counts.name):
            return False
        self._restrict_files()
        # A copy made with VACUUM INTO has the schema, but not the write-ahead log.
        return bool(connection.exec_driver_sql("PRAGMA journal_mode").scalar() == "wal")

    @contextmanager
    def migrating(self) -> Iterator[sa.Connection]:
        with (
            self._queued() as deadline,
            self._file_lock.held(deadline),
            self._translating_errors(),
            self.engine.connect() as connection,
        ):
            connection.detach()
            connection.exec_driver_sql("PRAGMA journal_mode = WAL")
            # With foreign keys on, rebuilding a table would cascade and delete its child rows.
            connection.exec_driver_sql("PRAGMA foreign_keys = OFF")
            connection.exec_driver_sql("BEGIN IMMEDIATE")
            yield connection
            if connection.exec_driver_sql("PRAGMA foreign_key_check").first():
                raise RuntimeError("The migration left rows without their parents.")
            connection.commit()
            self._restrict_files()

    def _restrict_files(self) -> None:
        for suffix in ("", "-wal", "-shm"):
            _shut_out_others(Path(f"{self.path}{suffix}"))
        with suppress(UnavailableError):  # A user who only reads needs no lock.
            os.close(self._file_lock.open())

    def _connect(self) -> sqlite3.Connection:
        _create_private(self.path)
        connection = sqlite3.connect(
            self.path,
            timeout=self.config.lock_timeout_seconds,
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
    def _writing(self, deadline: float) -> Iterator[sa.Connection]:
        with self._file_lock.held(deadline), self.engine.connect() as connection:
            # Another program may be writing, which knows nothing of our lock.
            _wait_at_most(connection, seconds_until(deadline))
            try:
                connection.exec_driver_sql("BEGIN IMMEDIATE")
            finally:
                _wait_at_most(connection, self.config.lock_timeout_seconds)
            driver: Any = connection.connection.driver_connection
            rows_before = driver.total_changes
            yield connection
            if driver.total_changes - rows_before > _MANY_ROWS:
                connection.invalidate()  # Frees the values that its cached statements still hold.

    def _open_cursor(self) -> sqlite3.Cursor:
        return self._connect().cursor()

    def _fetch_row(self, cursor: Any, sql: str, parameters: dict[str, Any]) -> Any:
        return cursor.execute(sql, parameters).fetchone()

    def _outage(self, error: BaseException) -> Outage | None:
        code = getattr(error, "sqlite_errorcode", 0) & 0xFF
        if code in _FILE_ERRORS:
            return _FILE_ERRORS[code], "database_unavailable"
        if _NAME_TAKEN.fullmatch(str(error)):  # It has no error code of its own.
            reason = f"A name that bayesd needs is taken: {error}. Give bayesd a file of its own."
            return reason, "database_unavailable"
        return _OUTAGES.get(code)


def _wait_at_most(connection: sa.Connection, seconds: float) -> None:
    driver: Any = connection.connection.driver_connection
    driver.execute(f"PRAGMA busy_timeout = {seconds * 1000:.0f}").close()


def _create_private(path: Path) -> None:
    """SQLite would let everyone read it. It gives -wal and -shm the same mode and owner."""
    # O_EXCL never opens an existing file: closing that would drop this process's SQLite locks.
    with suppress(OSError):  # SQLite reports a file that it cannot open.
        descriptor = os.open(path, os.O_WRONLY | os.O_CREAT | os.O_EXCL, _PRIVATE)
        try:
            if os.geteuid() == 0:  # The server probably runs as the folder's owner.
                folder = path.parent.stat()
                os.fchown(descriptor, folder.st_uid, folder.st_gid)
        finally:
            os.close(descriptor)


def _shut_out_others(path: Path) -> None:
    """The group keeps its access. So do others if they may write, which is never a default."""
    with suppress(OSError):  # Only the file's owner and root may change its mode.
        mode = path.lstat().st_mode
        if stat.S_ISREG(mode) and mode & stat.S_IROTH and not mode & stat.S_IWOTH:
            path.chmod(stat.S_IMODE(mode) & ~stat.S_IRWXO)


def _copy_access(source: os.stat_result, descriptor: int) -> None:
    """Give an open file the owner, group and mode of `source`, as far as this user may."""
    now = os.fstat(descriptor)
    if (now.st_uid, now.st_gid) != (source.st_uid, source.st_gid):
        try:
            os.fchown(descriptor, source.st_uid if os.geteuid() == 0 else -1, source.st_gid)
        except PermissionError:
            if source.st_mode & stat.S_IWGRP:
                return  # That group's writers may depend on the present mode.
    if now.st_mode != source.st_mode:
        os.fchmod(descriptor, stat.S_IMODE(source.st_mode))


class _FileLock:
    """Lets one process write at a time. SQLite's busy_timeout polls, which starves some writers."""

    def __init__(self, database: Path) -> None:
        self._database = database
        self._path = Path(f"{database}-lock")
        self._waiter: threading.Thread | None = None

    @contextmanager
    def held(self, deadline: float) -> Iterator[None]:
        """Not thread-safe: the caller has already queued behind this process's other writers."""
        self._join_waiter(deadline)  # Left by a write that timed out. There is never a second.
        descriptor = self.open()
        try:
            self._lock(descriptor, deadline)
            yield
        finally:
            os.close(descriptor)

    def open(self) -> int:
        """Whoever may open the database may open its lock, even if root made the lock."""
        try:
            descriptor = os.open(self._path, os.O_RDONLY | os.O_CREAT, _PRIVATE)
        except OSError as error:
            raise UnavailableError(
                f"The database's lock file cannot be opened or made ({error.strerror}). "
                "Check DATABASE_URL, and the permissions of the file and its folder.",
                "database_unavailable",
            ) from error
        with suppress(OSError):
            # Through a link, root would give away some other file.
            if os.path.samestat(self._path.lstat(), os.fstat(descriptor)):
                _copy_access(self._database.stat(), descriptor)
        return descriptor

    def _lock(self, descriptor: int, deadline: float) -> None:
        try:
            fcntl.flock(descriptor, fcntl.LOCK_EX | fcntl.LOCK_NB)
        except BlockingIOError:
            # flock has no timeout, so a thread waits for it. If we time out, the lock that the
            # thread later gets is released as it closes the last descriptor.
            waiter = threading.Thread(target=_await_lock, args=[os.dup(descriptor)], daemon=True)
            waiter.start()
            self._waiter = waiter
            self._join_waiter(deadline)

    def _join_waiter(self, deadline: float) -> None:
        if self._waiter is not None:
            self._waiter.join(seconds_until(deadline))
            if self._waiter.is_alive():
                raise UnavailableError(*BUSY)
            self._waiter = None


def _await_lock(descriptor: int) -> None:
    fcntl.flock(descriptor, fcntl.LOCK_EX)
    os.close(descriptor)
