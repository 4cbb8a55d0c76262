"""How many connections a worker opens to PostgreSQL, and those that the server has closed."""

from concurrent.futures import ThreadPoolExecutor
from contextlib import ExitStack

import pytest
import sqlalchemy as sa

from service.errors import UnavailableError
from tests.support import postgres
from tests.support.corpus import MESSAGES
from tests.support.server import sql, wait_until

OURS = "FROM pg_stat_activity WHERE datname = current_database() AND application_name = 'bayesd'"


@pytest.fixture
def database_url(postgresql_url):
    return postgresql_url


def terminate(url):
    sql(url, f"SELECT pg_terminate_backend(pid, 9000) {OURS}")


def assert_no_request_is_lost(api, close_connections):
    api.learn(MESSAGES)
    for request in (
        lambda: api.post("/documents", text="vote", label="news"),
        lambda: api.get("/documents"),
        lambda: api.classify("vote"),
        lambda: api.get("/readyz"),
    ):
        with ExitStack() as stack:  # Leaves several connections in the pool.
            for _ in range(3):
                stack.enter_context(api.service.database.snapshot())
        close_connections()
        request()
    assert api.get("/models/default")["documents"] == len(MESSAGES) + 1


def test_a_burst_of_slow_lookups_opens_few_connections(make_api, database_url):
    database = make_api(threads=3).service.database

    def look_up(_):
        return database.fetch_one_raw("SELECT pg_backend_pid(), pg_sleep(0.05)", {})[0]

    with ThreadPoolExecutor(30) as threads:
        assert len(set(threads.map(look_up, range(30)))) <= 3


def test_terminated_connections_cost_no_request(api, database_url):
    assert_no_request_is_lost(api, lambda: terminate(database_url))


def test_an_idle_timeout_costs_no_request(make_api, database_url):
    api = make_api(database_url=f"{database_url}?options=-cidle_session_timeout%3D300")

    assert_no_request_is_lost(
        api, lambda: wait_until(lambda: not sql(database_url, f"SELECT pid {OURS}"))
    )


def test_a_restart_costs_no_request(require, make_api):
    require(postgres.find_binaries(), "PostgreSQL's binaries")
    with postgres.Cluster() as cluster:
        api = make_api(database_url=cluster.url)
        assert_no_request_is_lost(api, lambda: (cluster.stop(), cluster.start()))


def test_a_snapshot_on_the_new_connection_is_still_a_snapshot(api, database_url):
    terminate(database_url)

    with api.service.database.snapshot() as connection:
        assert connection.scalar(sa.text("SHOW transaction_isolation")) == "repeatable read"


def test_a_transaction_that_has_begun_is_never_retried(api, database_url):
    def write():
        with api.service.database.transaction() as connection:
            connection.exec_driver_sql("UPDATE models SET edits = 7")
            terminate(database_url)

    with pytest.raises(UnavailableError):
        write()

    assert sql(database_url, "SELECT edits FROM models") == [(0,)]
