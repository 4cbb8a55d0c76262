"""PostgreSQL, directly or through a pooler in transaction mode: no state outlives a transaction."""

import itertools
import json
import logging
import re
import threading
from collections.abc import Iterator
from contextlib import contextmanager
from functools import cache
from typing import Any

import psycopg
import sqlalchemy as sa

from service.config import Config
from service.errors import InvalidError, UnavailableError
from service.store.engine.database import BUSY, FULL, Database, Outage, seconds_until

_log = logging.getLogger(__name__)

_MIGRATION_LOCK = int.from_bytes(b"bayesd")
# The release with this revision used any tables on the search path, whichever schema came first.
_FALL_THROUGH_REVISION = "0001"
_SCHEMAS_WITH_OUR_TABLES = """
    SELECT schemaname FROM pg_tables
    WHERE schemaname = ANY(current_schemas(false))
        AND tablename IN ('alembic_version', 'term_counts')
    GROUP BY schemaname HAVING count(*) = 2
    ORDER BY array_position(current_schemas(false), schemaname)
"""
_UNREACHABLE = "The database cannot be reached. Try again shortly."
_NEEDS_UTF8 = (
    "The database's encoding is {}, which cannot hold every text. Use one created with "
    "ENCODING 'UTF8'."
)
_OPTIONS = {option.keyword.decode() for option in psycopg.pq.Conninfo.get_defaults()}
_OUTAGES = {
    psycopg.errors.DiskFull: FULL,
    psycopg.errors.InsufficientPrivilege: (
        "The database user lacks a privilege. Grant it the use of bayesd's tables and sequences.",
        "database_unavailable",
    ),
    psycopg.errors.LockNotAvailable: BUSY,
    psycopg.errors.QueryCanceled: BUSY,
    psycopg.errors.DeadlockDetected: BUSY,
    psycopg.errors.SerializationFailure: BUSY,
    psycopg.errors.IdleInTransactionSessionTimeout: BUSY,
}
# A failed connection has no SQLSTATE, so its message is matched. It is never passed on, because it
# may quote part of a badly escaped password. The first pattern that matches wins.
_CONNECTION_ERRORS = {
    "does not support SSL": "The database does not offer TLS, which sslmode demands.",
    "root certificate file": "The sslrootcert file is missing or unreadable, and sslmode needs it.",
    "weak sslmode": "sslrootcert=system needs sslmode=verify-full.",
    "certificate verify failed": (
        "The database's TLS certificate failed verification. Check sslrootcert and the expiry date."
    ),
    "does not match host name": (
        "The database's TLS certificate is for another host name. Check DATABASE_URL."
    ),
    "private key file": (
        "The sslkey file is missing, unreadable, open to other users or not the key of sslcert."
    ),
    "certificate file": "The sslcert file cannot be read as a certificate.",
    "client certificate|certificate authentication|alert (unknown ca|.*certificate)": (
        "The database wants a client certificate that it trusts. Check sslcert and sslkey."
    ),
    "SSL error: .*(alert|protocol|version)|SSL negotiation": (
        "The TLS handshake with the database failed. Check the port and the ssl options."
    ),
    "channel binding": "The database does not offer what channel_binding demands.",
    "authentication failed": "The database refused the user or password. Check DATABASE_URL.",
    "no password supplied": "The database wants a password. Check DATABASE_URL.",
    "pg_hba.conf": "The database's pg_hba.conf does not admit this host, user and sslmode.",
    "SSL required": "The database demands TLS. Check sslmode.",
    "permission denied for database|not permitted to log in": (
        "The database user may not connect. Grant it LOGIN and CONNECT."
    ),
    "(configuration|startup|for) parameter|command-line argument": (
        "The database or its pooler refused a setting in DATABASE_URL's options."
    ),
    "MULE_INTERNAL": _NEEDS_UTF8.format("MULE_INTERNAL"),
    "does not exist": "The database or its user does not exist. Check DATABASE_URL.",
    "too many clients|connection slots": (
        "The database has no connection to spare. Try again shortly."
    ),
    **{
        f'(invalid|bad value for|connection option) "?{option}\\b': (
            f"DATABASE_URL has an invalid value for {option}."
        )
        for option in _OPTIONS
    },
}


class Postgres(Database):
    driver_error = psycopg.Error

    def __init__(self, config: Config, url: sa.URL) -> None:
        _require_known_options(url, config.database_url)
        # Without these a server that vanishes would hold a request for a quarter of an hour.
        timeouts = {
            "connect_timeout": "5",
            "keepalives_idle": "5",
            "keepalives_interval": "2",
            "tcp_user_timeout": "15000",
        }
        url = url.set(
            drivername="postgresql+psycopg",
            query={
                "application_name": "bayesd",
                **timeouts,
                **url.query,
                "client_encoding": "utf8",
            },
        )
        # Few enough that blocked writers leave connections in the pool for readers.
        writers = min(config.threads, 4)
        try:
            for host in (url.host or "").split(","):
                if not host.startswith("/"):
                    host.encode("idna")  # The resolver would raise this at every connection.
            super().__init__(config, url, writers, connect_args={"prepare_threshold": None})
        except sa.exc.ArgumentError, UnicodeError:
            # Their messages quote the URL.
            raise InvalidError("DATABASE_URL has an invalid host or port.") from None
        self._time_limits = (
            f"SET LOCAL lock_timeout = '{config.lock_timeout_seconds}s';"
            f"SET LOCAL statement_timeout = '{config.statement_timeout_seconds}s';"
            "SET LOCAL jit = off;"
        )
        self._raw_connections = threading.Semaphore(config.threads)

    def fetch_one_raw(self, sql: str, parameters: dict[str, Any]) -> Any:
        # These connections are outside the pool, and the server accepts only so many.
        if not self._raw_connections.acquire(timeout=self.config.lock_timeout_seconds):
            raise UnavailableError(*BUSY)
        try:
            return super().fetch_one_raw(sql, parameters)
        finally:
            self._raw_connections.release()

    def is_set_up(self, connection: sa.Connection) -> bool:
        _require_unicode(connection)
        installed = _installed_schemas(connection)
        return _home_schema(connection, installed) in installed

    @contextmanager
    def migrating(self) -> Iterator[sa.Connection]:
        with self._translating_errors(), self.engine.connect() as connection:
            _begin(connection, "SET TRANSACTION ISOLATION LEVEL READ COMMITTED")
            connection.execute(sa.select(sa.func.pg_advisory_xact_lock(_MIGRATION_LOCK)))
            with _explaining_refusals(_enter_home_schema(connection)):
                yield connection
            connection.commit()

    def _begin_snapshot(self, connection: sa.Connection) -> None:
        _begin(
            connection,
            "SET TRANSACTION ISOLATION LEVEL REPEATABLE READ, READ ONLY;" + self._time_limits,
        )

    @contextmanager
    def _writing(self, deadline: float) -> Iterator[sa.Connection]:
        with self.engine.connect() as connection:
            # The idle timeout releases a model's lock if the replica that holds it freezes.
            _begin(
                connection,
                f"SET TRANSACTION ISOLATION LEVEL READ COMMITTED; {self._time_limits}"
                f"SET LOCAL lock_timeout = '{seconds_until(deadline) * 1000:.0f}ms';"
                "SET LOCAL idle_in_transaction_session_timeout = "
                f"'{self.config.statement_timeout_seconds}s'",
            )
            yield connection

    def _open_cursor(self) -> Any:
        arguments, options = self.engine.dialect.create_connect_args(self.engine.url)
        connection = psycopg.connect(*arguments, **options, autocommit=True, prepare_threshold=None)
        cursor = psycopg.RawCursor(connection)
        # A pooler announces a fake process id. Only a direct connection keeps session settings.
        if cursor.execute("SELECT pg_backend_pid()").fetchone() == (connection.info.backend_pid,):
            cursor.execute(self._time_limits.replace("LOCAL", "SESSION"))
            connection.prepare_threshold = 0
        return cursor

    def _fetch_row(self, cursor: Any, sql: str, parameters: dict[str, Any]) -> Any:
        return cursor.execute(_numbered(sql), tuple(parameters.values())).fetchone()

    def _outage(self, error: BaseException) -> Outage | None:
        if isinstance(error, psycopg.errors.ReadOnlySqlTransaction):
            return "The database is read-only for now. Try again shortly.", "database_unavailable"
        outage = next((each for kind, each in _OUTAGES.items() if isinstance(error, kind)), None)
        if outage is None and (reason := _connection_failure(error)):
            return reason, "database_unavailable"
        return outage


def _connection_failure(error: BaseException) -> str | None:
    reasons = (
        reason for pattern, reason in _CONNECTION_ERRORS.items() if re.search(pattern, str(error))
    )
    if isinstance(error, psycopg.OperationalError | psycopg.InterfaceError):
        return next(reasons, _UNREACHABLE)
    # psycopg checks some options itself, and its errors have no SQLSTATE.
    if isinstance(error, psycopg.ProgrammingError) and error.sqlstate is None:
        return next(reasons, None)
    return None


def _require_known_options(url: sa.URL, written: str) -> None:
    if unknown := sorted(url.query.keys() - _OPTIONS):
        # The rest of a badly escaped password can look like an option.
        if re.search("@|password", written.partition("?")[2]):
            raise InvalidError(
                "DATABASE_URL has an unknown option, or a password that needs percent-encoding."
            )
        raise InvalidError(f"DATABASE_URL has an unknown option, {json.dumps(unknown[0])}.")


def _require_unicode(connection: sa.Connection) -> None:
    encoding = connection.exec_driver_sql("SHOW server_encoding").scalar()
    if encoding not in ("UTF8", "SQL_ASCII"):  # SQL_ASCII stores UTF-8 as it is given.
        raise _unusable(_NEEDS_UTF8.format(encoding))


@contextmanager
def _explaining_refusals(schema: str) -> Iterator[None]:
    """Name what stops a migration from making its tables."""
    try:
        yield
    except sa.exc.ProgrammingError as error:
        cause = error.orig
        if isinstance(cause, psycopg.errors.InsufficientPrivilege):
            raise _unusable(
                f'The database user may not create or change tables in the schema "{schema}". '
                "Grant it CREATE there, or run bayesd migrate as the owner."
            ) from cause
        if isinstance(cause, psycopg.errors.DuplicateTable | psycopg.errors.DuplicateObject):
            raise _unusable(
                f"A name that bayesd needs is taken: {cause.diag.message_primary}. "
                "Give bayesd a database or schema of its own."
            ) from cause
        raise


def _begin(connection: sa.Connection, settings: str) -> None:
    """Send a transaction's first statement, which changes no data and so is safe to repeat."""
    try:
        connection.exec_driver_sql(settings)
    except sa.exc.DBAPIError as error:
        if not error.connection_invalidated:
            raise
        # The server had closed it. SQLAlchemy has dropped the whole pool, and connects afresh.
        connection.rollback()
        connection.exec_driver_sql(settings)


def _installed_schemas(connection: sa.Connection) -> list[str]:
    return list(connection.exec_driver_sql(_SCHEMAS_WITH_OUR_TABLES).scalars())


def _search_path(connection: sa.Connection) -> list[str]:
    """The names as written. PostgreSQL's own list silently omits schemas that do not exist."""
    setting = connection.exec_driver_sql("SHOW search_path").scalar_one()
    entries = re.findall(r'"((?:[^"]|"")*)"|([^,\s]+)', setting)
    names = (quoted.replace('""', '"') or plain.lower() for quoted, plain in entries)
    return [name for name in names if name and not name.startswith("pg_")]


def _home_schema(connection: sa.Connection, installed: list[str]) -> str:
    """Where our tables belong: the first schema on the path, though "$user" is optional."""
    user, usable = connection.exec_driver_sql("SELECT current_user, current_schemas(false)").one()
    path = _search_path(connection)
    named = next((name for name in path if name != "$user"), None)
    # A user's schema that was created after our tables must not hide them.
    if path[:1] == ["$user"] and user in usable and (user in installed or named not in installed):
        return str(user)
    if named is None:
        raise _unusable("search_path names no schema that exists. Create one, or add public.")
    if named not in usable:
        raise _unusable(
            f'search_path starts with the schema "{named}", which does not exist or which this '
            "user may not use. Create it and grant USAGE, or take it out of search_path."
        )
    return named


def _enter_home_schema(connection: sa.Connection) -> str:
    """Hide the other schemas from this transaction, so that a migration cannot use their tables."""
    installed = _installed_schemas(connection)
    home = _home_schema(connection, installed)
    if installed and home not in installed:
        _require_not_ours(connection, installed[0], home)
        _log.warning('Making new tables in "%s", and not using those in "%s".', home, installed[0])
    connection.execute(
        sa.select(sa.func.set_config("search_path", sa.func.quote_ident(home), True))
    )
    return home


def _require_not_ours(connection: sa.Connection, other: str, home: str) -> None:
    """Tables that the first release left further down the path may be this installation's data."""
    versions = sa.table("alembic_version", sa.column("version_num"), schema=other)
    name = sa.func.quote_ident(other).concat(".alembic_version")
    if (
        connection.scalar(sa.select(sa.func.has_table_privilege(name, "SELECT")))
        and connection.scalar(sa.select(versions)) == _FALL_THROUGH_REVISION
    ):
        raise _unusable(
            f'search_path starts with "{home}", but an earlier release has its tables in '
            f'"{other}". Set search_path to "{other}" to keep them, or to "{home}" to start empty.'
        )


def _unusable(reason: str) -> UnavailableError:
    return UnavailableError(reason, "database_unavailable")


@cache
def _numbered(sql: str) -> str:
    numbers = itertools.count(1)
    return re.sub(r":\w+", lambda _: f"${next(numbers)}", sql)
