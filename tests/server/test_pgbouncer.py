"""Two replicas behind a real PgBouncer in transaction mode."""

import os
import shutil
import subprocess
from concurrent.futures import ThreadPoolExecutor
from contextlib import suppress

import psycopg
import pytest
import sqlalchemy as sa

from tests.support.corpus import MESSAGES, topics
from tests.support.postgres import free_port
from tests.support.server import assert_counts_agree, wait_until

# Far fewer connections than the replicas open, taken in turn, so that they must share.
CONFIGURATION = """
[databases]
{url.database} = host={url.host} port={server_port} user={url.username} {password}
[pgbouncer]
listen_addr = 127.0.0.1
listen_port = {port}
unix_socket_dir =
auth_type = any
pool_mode = transaction
default_pool_size = 3
server_round_robin = 1
"""


def accepts(url):
    with suppress(psycopg.OperationalError), psycopg.connect(url):
        return True


@pytest.fixture
def database_url(require, postgresql_url, tmp_path):
    program = require(shutil.which("pgbouncer") or shutil.which("/usr/sbin/pgbouncer"), "PgBouncer")
    url, port = sa.make_url(postgresql_url), free_port()
    password = f"password={url.password}" if url.password else ""
    pooled = url.set(host="127.0.0.1", port=port).render_as_string(hide_password=False)
    # PgBouncer refuses to run as root, and reads its file before it gives that up.
    user = ["--user", "nobody"] if os.geteuid() == 0 else []
    file, server_port = tmp_path / "pgbouncer.ini", url.port or 5432
    file.write_text(
        CONFIGURATION.format(url=url, server_port=server_port, password=password, port=port)
    )
    with subprocess.Popen([program, *user, file]) as process:
        try:
            wait_until(lambda: process.poll() is not None or accepts(pooled))
            assert process.poll() is None
            yield pooled
        finally:
            process.kill()


@pytest.fixture
def replicas(serve):
    """They start at once on an empty database, so both try to migrate it."""
    started = [serve(wait=False) for _ in range(2)]
    wait_until(lambda: all(replica.is_up() for replica in started))
    return started


def test_each_replica_reads_the_others_writes_and_no_count_is_lost(replicas, database_url):
    replicas[0].learn(MESSAGES)
    assert replicas[1].classify("free money", method="multinomial")["probability"] == pytest.approx(
        0.9
    )

    def write_then_read(number):
        writer, reader = replicas[number % 2], replicas[1 - number % 2]
        written = writer.post("/documents", text=f"word{number} shared", label="spam")
        answer = reader.classify(f"word{number}")
        return answer["version"] >= written["version"] and answer["coverage"] == 1

    with ThreadPoolExecutor(8) as pool:
        assert all(pool.map(write_then_read, range(80)))

    assert replicas[1].get("/models/default")["documents"] == 86
    assert_counts_agree(database_url)


def test_tuning_reaches_both_replicas_and_leaves_nothing_in_a_session(replicas, database_url):
    documents = topics(150)
    replicas[0].learn(documents)

    for replica in replicas:
        wait_until(lambda replica=replica: replica.get("/evaluation")["accuracy"])
        assert replica.classify(documents[0][0], method="tuned")["calibrated"]
    assert replicas[1].post("/tune")["accuracy"] > 0.8

    leftovers = """
        SELECT name FROM pg_prepared_statements
        UNION ALL SELECT name FROM pg_settings
            WHERE source = 'session' AND (name LIKE '%_timeout' OR name = 'jit')
        UNION ALL SELECT mode FROM pg_locks WHERE locktype = 'advisory' AND pid = pg_backend_pid()
    """
    with psycopg.connect(database_url, autocommit=True, prepare_threshold=None) as connection:
        assert not any(connection.execute(leftovers).fetchall() for _ in range(9))
