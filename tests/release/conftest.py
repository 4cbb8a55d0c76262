"""A test that uses `upgraded` runs on each release's two databases, and its backup in both."""

import json
import lzma
import re
from pathlib import Path

import psycopg
import pytest
import sqlalchemy as sa
from click.testing import CliRunner

from service.cli import main
from tests.release.reading import DATA

_A_CENTURY_IN_DAYS = 36_500


@pytest.fixture(params=sorted(path.name for path in DATA.iterdir() if path.is_dir()))
def release(request):
    return DATA / request.param


@pytest.fixture(params=["database", "backup"])
def origin(request):
    return request.param


@pytest.fixture
def bayesd(database_url):
    """Runs a command in this process, and returns what it reports."""

    def run(*arguments):
        result = CliRunner().invoke(
            main, [*arguments, "--json"], env={"DATABASE_URL": database_url}, catch_exceptions=False
        )
        assert result.exit_code == 0, result.output
        return json.loads(result.stdout)

    return run


@pytest.fixture
def recorded(release, origin, database_url):
    """What the release itself answered. Its backup was taken from SQLite."""
    backend = "sqlite" if origin == "backup" else sa.make_url(database_url).get_backend_name()
    return json.loads(_unpacked(release / f"{backend}.json.xz"))


@pytest.fixture
def upgraded(release, origin, database_url, recorded, bayesd, make_api):
    """The present application, started on the release's data. Starting it runs the migrations."""
    url = sa.make_url(database_url)
    if origin == "backup":
        bayesd("restore", str(release / "bayesd.backup"))
    elif url.get_backend_name() == "sqlite":
        Path(url.database).write_bytes(_unpacked(release / "sqlite.db.xz"))
    else:
        _load_dump(database_url, _unpacked(release / "postgresql.sql.xz"))
    # The review items keep their real dates, and would otherwise have expired by now.
    return make_api(review_days=_A_CENTURY_IN_DAYS).with_key(recorded["secrets"]["admin"])


def _unpacked(path):
    return lzma.decompress(path.read_bytes())


def _load_dump(database_url, dump):
    # These two commands are psql's own, and the server would refuse them.
    statements = re.sub(rb"(?m)^\\(un)?restrict \w+$", b"", dump)
    with psycopg.connect(database_url, client_encoding="utf8") as connection:
        connection.execute(statements)
