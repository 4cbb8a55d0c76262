"""The database restarts, goes back in time or runs out of room, under workers that keep running."""

import random
import shutil
import sqlite3
import subprocess
import tempfile
from contextlib import ExitStack, closing, contextmanager
from pathlib import Path

import pytest

from service.config import MIB
from tests.faults.load import Load
from tests.support import postgres
from tests.support.corpus import MESSAGES
from tests.support.server import Server, assert_counts_agree, sql, wait_until

pytestmark = pytest.mark.slow

DATABASES = ["sqlite", "postgresql"]


@pytest.fixture
def stack():
    with ExitStack() as started:
        yield started


@pytest.fixture
def own_cluster(require, stack):
    """Starts a PostgreSQL that this test may do anything to."""

    def start(**options):
        require(postgres.find_binaries(), "PostgreSQL's binaries")
        return stack.enter_context(postgres.Cluster(**options))

    return start


@pytest.fixture
def serve_at(stack, tmp_path):
    def start(url, **settings):
        server = Server(url, tmp_path, **settings)
        stack.callback(server.kill)
        server.start()
        wait_until(lambda: len(server.workers()) == 2)
        return server

    return start


@pytest.fixture
def small_disk(require, stack):
    folder = stack.enter_context(tempfile.TemporaryDirectory(prefix="bayesd-disk-"))
    mount = ["mount", "-t", "tmpfs", "-o", "size=100m", "tmpfs", folder]
    require(subprocess.run(mount, capture_output=True).returncode == 0, "leave to mount a tmpfs")
    stack.callback(subprocess.run, ["umount", "--lazy", folder], check=True)
    return Path(folder)


@pytest.mark.parametrize("how", ["fast", "immediate"])
def test_postgresql_restarts_under_load(own_cluster, serve_at, how):
    cluster = own_cluster(durable=True)
    server = serve_at(cluster.url)
    workers = server.workers()
    with Load([server]) as load:
        for _ in range(3):
            load.wait_for_writes(50)
            cluster.stop(how)
            server.refused(503, "GET", "/readyz")
            assert server.send("POST", "/classify", {"text": "a"}).headers["Retry-After"]
            assert server.get("/healthz") == {"status": "ok"}
            cluster.start()
        load.wait_for_writes(50)
    assert server.get("/readyz") == {"status": "ok"}
    assert server.workers() == workers
    assert load.statuses[503]
    assert not load.statuses["no reply"]
    assert "error" not in {entry["level"] for entry in server.log_entries}
    load.assert_promises_kept(cluster.url)


def copy_sqlite(source, target):
    with closing(sqlite3.connect(source)) as reading, closing(sqlite3.connect(target)) as writing:
        reading.backup(writing)


def copy_cluster(cluster, source, target):
    cluster.stop()
    shutil.rmtree(cluster.folder / target, ignore_errors=True)
    subprocess.run(["cp", "-a", source, target], cwd=cluster.folder, check=True)
    cluster.start()


@pytest.mark.parametrize("database", DATABASES)
def test_workers_follow_a_database_that_is_put_back(database, own_cluster, serve_at, tmp_path):
    cluster = own_cluster() if database == "postgresql" else None
    url = cluster.url if cluster else f"sqlite:///{tmp_path}/data"
    server = serve_at(url, housekeeping_seconds=0)

    def copy(source, target):
        if cluster:
            copy_cluster(cluster, source, target)
        else:
            copy_sqlite(tmp_path / source, tmp_path / target)

    def answers():
        replies = [server.classify("zebra") for _ in range(20)]
        return {(reply["label"], reply["version"]) for reply in replies}

    server.learn(MESSAGES)
    copy("data", "earlier")
    server.learn([("zebra", "spam")])
    assert answers() == {("spam", 2)}

    copy("earlier", "data")
    wait_until(lambda: server.send("GET", "/readyz").status == 200)
    wait_until(
        lambda: server.send("POST", "/documents", {"text": "zebra", "label": "ham"}).status == 201
    )
    assert answers() == {("ham", 2)}  # The same number, for another state.

    copy("earlier", "data")
    assert answers() == {(None, 1)}
    assert_counts_agree(url)


@contextmanager
def nearly_full(disk):
    filler = disk / "filler"
    filler.write_bytes(bytes(shutil.disk_usage(disk).free - 2 * MIB))
    yield
    filler.unlink()


def learn_until_refused(server):
    """How many documents were acknowledged, and the reply that ended it."""
    chance = random.Random(0)
    for batches in range(200):
        documents = [
            {"text": chance.randbytes(500).hex(" ", 4), "label": "noise"} for _ in range(10)
        ]
        reply = server.send("POST", "/documents/batch", {"documents": documents})
        if reply.status != 200:
            return batches * len(documents), reply
    pytest.fail("The disk never filled.")


@pytest.mark.parametrize("database", DATABASES)
def test_a_full_disk_is_named_and_corrupts_nothing(database, small_disk, own_cluster, serve_at):
    cluster = own_cluster(parent=small_disk) if database == "postgresql" else None
    url = cluster.url if cluster else f"sqlite:///{small_disk}/bayesd.db"
    server = serve_at(url)
    server.learn(MESSAGES)
    with nearly_full(small_disk):
        learned, refusal = learn_until_refused(server)
        assert refusal.status == 503
        assert "disk is full" in refusal.json["detail"]
        assert server.classify("money", method="multinomial", priors="uniform")["label"] == "spam"
    assert server.get("/models/default")["documents"] == len(MESSAGES) + learned
    assert server.learn(MESSAGES)["created"] == len(MESSAGES)
    assert_counts_agree(url)
    if not cluster:
        assert sql(url, "PRAGMA integrity_check") == [("ok",)]
