import os

# Before Numba is imported, here and in the servers that tests start.
os.environ.setdefault("NUMBA_BOUNDSCHECK", "1")

from contextlib import ExitStack

import pytest
from hypothesis import HealthCheck, settings

from service.app import create_app
from service.config import Config
from service.usecases.train import learning
from tests.support import postgres
from tests.support.backlog import has_backlog
from tests.support.client import AppClient
from tests.support.corpus import MESSAGES
from tests.support.server import Server

settings.register_profile(
    "seeded",
    derandomize=True,
    database=None,
    deadline=None,
    suppress_health_check=list(HealthCheck),
)
settings.load_profile("seeded")

# With housekeeping off, writes never use the backlog as they do in production. With this pause they
# do, and yet nothing settles or tunes a model behind a test's back.
_HOUSEKEEPING_SECONDS = 3600


@pytest.fixture(scope="session")
def require():
    """Skips a test that lacks a program, except in CI, where that is a failure."""

    def check(found, what):
        if not found:
            (pytest.fail if os.environ.get("CI") else pytest.skip)(f"Needs {what}.")
        return found

    return check


@pytest.fixture(scope="session")
def postgres_server(require):
    if url := os.environ.get("TEST_DATABASE_URL"):
        yield url
        return
    require(postgres.find_binaries(), "PostgreSQL's binaries, or TEST_DATABASE_URL")
    with postgres.Cluster() as cluster:
        yield cluster.url


@pytest.fixture
def sqlite_url(tmp_path):
    return f"sqlite:///{tmp_path}/bayesd.db"


@pytest.fixture
def postgresql_url(postgres_server):
    with postgres.fresh_database(postgres_server) as url:
        yield url


@pytest.fixture(params=["sqlite", "postgresql"])
def database_url(request):
    """A test that uses this, or any fixture below, runs once on each database."""
    return request.getfixturevalue(f"{request.param}_url")


@pytest.fixture
def write_path(request, monkeypatch):
    """Under `on_both_write_paths`, "backlog" treats every model as a large one."""
    path = getattr(request, "param", "direct")
    if path == "backlog":
        monkeypatch.setattr(learning, "MIN_DOCUMENTS_TO_DEFER", 0)
    return path


@pytest.fixture
def client_type():
    return AppClient


@pytest.fixture
def make_api(database_url, write_path, client_type):
    """Makes applications in this process. Each is a worker of its own on the same database."""
    with ExitStack() as stack:

        def make(**given):
            defaults = {"database_url": database_url, "housekeeping_seconds": _HOUSEKEEPING_SECONDS}
            app = create_app(Config(**{**defaults, **given}))
            stack.callback(app.service.close)
            return client_type(app, given.get("api_key"))

        yield make


@pytest.fixture
def api(make_api):
    return make_api()


@pytest.fixture
def taught(api, database_url, write_path):
    """The API, after learning six messages. On the backlog path, four of them wait there."""
    if write_path == "backlog":
        api.learn(MESSAGES[:2])
        for text, label in MESSAGES[2:]:
            api.post("/documents", text=text, label=label)
        assert has_backlog(database_url)
    else:
        api.learn(MESSAGES)
    return api


@pytest.fixture
def serve(database_url, tmp_path):
    """Starts real servers, of two workers each, on the same database."""
    with ExitStack() as stack:

        def start(wait=True, **given):
            server = Server(given.pop("database_url", database_url), tmp_path, **given)
            stack.callback(lambda: server.kill())
            return server.start(wait)

        yield start
