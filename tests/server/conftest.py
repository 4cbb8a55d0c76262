from contextlib import ExitStack

import pytest

from tests.support import postgres
from tests.support.corpus import MESSAGES
from tests.support.server import Server


@pytest.fixture(scope="session", params=["sqlite", "postgresql"])
def shared_server(request, tmp_path_factory):
    """With the default limits. It does not tune, so its version changes only by a test's writes."""
    folder = tmp_path_factory.mktemp("shared")
    with ExitStack() as stack:
        url = f"sqlite:///{folder}/bayesd.db"
        if request.param == "postgresql":
            cluster_url = request.getfixturevalue("postgres_server")
            url = stack.enter_context(postgres.fresh_database(cluster_url))
        server = Server(url, folder, api_key="the-operators-key", housekeeping_seconds=0)
        stack.callback(server.kill)
        yield server.start()


@pytest.fixture
def live(shared_server):
    """A running server that knows six messages and nothing else."""
    shared_server.delete("/models/default")
    shared_server.learn(MESSAGES)
    return shared_server


@pytest.fixture
def untouched(live):
    """The same, which the test must leave as it found it."""
    before = live.get("/models/default")
    yield live
    assert live.get("/models/default") == before
