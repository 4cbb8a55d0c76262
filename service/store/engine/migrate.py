"""Choosing the database by its URL, and bringing its schema up to date."""

from functools import cache
from pathlib import Path
from typing import TYPE_CHECKING

import sqlalchemy as sa

from service.config import Config
from service.errors import ConflictError, InvalidError, UnavailableError
from service.store.engine.database import Database
from service.store.schema import term_counts

if TYPE_CHECKING:
    import alembic.config

# The newest migration. Named here so that an up-to-date database opens without loading Alembic.
REVISION = "0010"


def open_database(config: Config) -> Database:
    try:
        url = sa.make_url(config.database_url)
    except sa.exc.ArgumentError, ValueError:
        url = sa.URL.create("unreadable")
    # Imported on demand: PostgreSQL's driver takes a while to load.
    if url.get_backend_name() == "sqlite":
        from service.store.engine.sqlite import Sqlite

        return Sqlite(config, url)
    if url.get_backend_name() in ("postgres", "postgresql"):
        from service.store.engine.postgres import Postgres

        return Postgres(config, url)
    raise InvalidError(
        "DATABASE_URL must look like sqlite:///bayesd.db or postgresql://user:password@host/name."
    )


def migrate(database: Database) -> bool:
    """Bring the schema up to date, and say whether there was anything to do."""
    with database.snapshot() as connection:
        if database.is_set_up(connection) and _revision(connection) == REVISION:
            return False

    from alembic import command
    from alembic.script import ScriptDirectory

    config = alembic_config()
    known = {script.revision for script in ScriptDirectory.from_config(config).walk_revisions()}
    with database.migrating() as connection:
        revision = _revision(connection)
        if revision is not None and not (revision in known and _has_our_tables(connection)):
            raise ConflictError(
                f"The database is from a newer release of bayesd (schema {revision}), or another "
                "program's. Upgrade bayesd, or check DATABASE_URL.",
                "schema_too_new",
            )
        config.attributes["connection"] = connection
        command.upgrade(config, "head")
    return revision != REVISION


def require_current_schema(database: Database) -> None:
    with database.snapshot() as connection:
        if _revision(connection) != REVISION:
            raise UnavailableError(
                "The database's schema is not this release's. Run bayesd migrate.",
                "schema_outdated",
            )


def alembic_config() -> alembic.config.Config:
    import alembic.config

    config = alembic.config.Config()
    config.set_main_option("script_location", str(_migrations_folder()).replace("%", "%%"))
    return config


@cache
def _migrations_folder() -> Path:
    """Inside the package in a wheel, beside it in a checkout."""
    package = Path(__file__).parents[2]
    packaged = package / "migrations"
    return packaged if packaged.is_dir() else package.parent / "migrations"


def _has_our_tables(connection: sa.Connection) -> bool:
    """Other programs use Alembic too, and may number their revisions as we do."""
    return sa.inspect(connection).has_table(term_counts.name)


def _revision(connection: sa.Connection) -> str | None:
    if not sa.inspect(connection).has_table("alembic_version"):
        return None
    return connection.exec_driver_sql("SELECT version_num FROM alembic_version").scalar()
