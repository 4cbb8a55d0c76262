"""Many writers at once, on a database that is healthy or whose write lock is held elsewhere."""

import fcntl
import json
import secrets
import select
from collections import Counter
from concurrent.futures import ThreadPoolExecutor
from contextlib import ExitStack
from pathlib import Path

import psycopg
import pytest

from service.config import MIB
from service.store.engine.write_queue import MAX_BLOCKED
from tests.server import wire
from tests.support.corpus import MESSAGES
from tests.support.server import locked_by_another_program, wait_until


def mixed_writes(count):
    """(path, body) pairs of every kind, each of which keeps one new text."""
    for index in range(count):
        document = {"text": secrets.token_hex(8), "label": "ham"}
        yield [
            ("/documents", document),
            ("/documents/batch", {"documents": [document]}),
            ("/feedback", document),
            ("/classify", {"text": document["text"], "remember": True}),
        ][index % 4]


@pytest.fixture
def send_writes():
    """Sends writes of every kind without waiting for their replies, and returns the connections."""
    with ExitStack() as stack:

        def send(server, count):
            connections = [stack.enter_context(wire.connect(server)) for _ in range(count)]
            for connection, (path, body) in zip(connections, mixed_writes(count), strict=True):
                connection.sendall(wire.request(server, path, json.dumps(body).encode()))
            return connections

        yield send


def answered(connections):
    return select.select(connections, [], [], 0)[0]


def statuses(connections):
    return Counter(wire.answer(connection).status for connection in connections)


def things_kept(server):
    model = server.get("/models/default")
    return model["documents"] + model["review_items"]


def test_a_burst_of_writers_all_succeed(live):
    with ThreadPoolExecutor(64) as pool:
        replies = list(pool.map(lambda write: live.send("POST", *write), mixed_writes(192)))
    assert {reply.status for reply in replies} == {200, 201}
    assert things_kept(live) == len(MESSAGES) + len(replies)


def test_blocked_writes_give_up_together_and_change_nothing(serve, database_url, send_writes):
    server = serve(workers=1, threads=1, lock_timeout_seconds=1, housekeeping_seconds=0)
    with locked_by_another_program(database_url):
        writes = send_writes(server, 100)
        wait_until(lambda: len(answered(writes)) == 100, seconds=20)  # In turn they would take 100.
    for reply in map(wire.answer, writes):
        wire.assert_problem(reply, 503)
        assert int(reply.headers["Retry-After"]) > 0
    assert things_kept(server) == 0
    assert server.learn(MESSAGES)["created"] == len(MESSAGES)


def test_blocked_writes_hold_up_no_reader_and_only_so_many_wait(serve, database_url, send_writes):
    server = serve(workers=1, lock_timeout_seconds=300, housekeeping_seconds=0)
    server.learn(MESSAGES)
    with locked_by_another_program(database_url):
        writes = send_writes(server, MAX_BLOCKED + 10)
        wait_until(lambda: len(answered(writes)) == 10)
        assert server.classify("money")["label"] == "spam"
        assert server.get("/healthz") == server.get("/readyz") == {"status": "ok"}
        assert len(answered(writes)) == 10
    assert statuses(writes)[503] == 10
    assert things_kept(server) == len(MESSAGES) + MAX_BLOCKED


@pytest.mark.parametrize("database_url", ["sqlite"], indirect=True)
def test_refused_writes_leave_nothing_waiting_for_the_file_lock(serve, database_url, send_writes):
    server = serve(workers=1, lock_timeout_seconds=1, housekeeping_seconds=0)
    (worker,) = server.workers()
    lock_file = Path(database_url.removeprefix("sqlite:///") + "-lock")
    with lock_file.open() as lock:
        fcntl.flock(lock, fcntl.LOCK_EX)
        for _ in range(2):
            assert statuses(send_writes(server, 20)) == {503: 20}
        descriptors = Path(f"/proc/{worker}/fd").iterdir()
        assert [each.resolve() for each in descriptors].count(lock_file) == 1
    assert server.learn(MESSAGES)["created"] == len(MESSAGES)


def test_large_writes_that_are_blocked_hold_up_no_batch(serve, database_url):
    server = serve(workers=1, lock_timeout_seconds=300, housekeeping_seconds=0)
    server.learn(MESSAGES)
    body = json.dumps({"text": "large", "label": "ham"}).encode().ljust(30 * MIB)
    with ExitStack() as stack:
        writes = [stack.enter_context(wire.connect(server)) for _ in range(12)]
        with locked_by_another_program(database_url):
            for connection in writes:
                connection.sendall(wire.request(server, "/documents", body))
            results = server.post("/classify/batch", texts=["money " * 100] * 1000)["results"]
            assert len(results) == 1000
        assert statuses(writes) == {201: 8, 503: 4}


@pytest.mark.parametrize("database_url", ["postgresql"], indirect=True)
def test_a_loading_mirror_holds_up_no_other_model(serve, database_url):
    server = serve(workers=1, lock_timeout_seconds=300, housekeeping_seconds=0)
    for name in ("default", "loading"):
        server.put(f"/models/{name}")
        server.learn(MESSAGES, name)
    server.classify("money")
    request = wire.request(server, "/models/loading/classify", b'{"text": "money"}')
    with ExitStack() as stack:
        waiting = [stack.enter_context(wire.connect(server)) for _ in range(2 * MAX_BLOCKED)]
        with psycopg.connect(database_url) as other_program:
            other_program.execute("LOCK TABLE term_counts")
            for connection in waiting:
                connection.sendall(request)

            assert server.classify("money")["label"] == "spam"
            assert server.classify("money", remember=True)["label"] == "spam"
            assert not answered(waiting)
        assert statuses(waiting) == {200: len(waiting)}


@pytest.mark.parametrize("database_url", ["postgresql"], indirect=True)
def test_a_stalled_database_does_not_stall_the_health_check(serve, database_url):
    server = serve(workers=1, lock_timeout_seconds=300, housekeeping_seconds=0)
    server.learn(MESSAGES)
    requests = [
        wire.request(server, "/classify", b'{"text": "money"}'),
        wire.head(server, "/readyz", method="GET"),
    ]
    with ExitStack() as stack:
        waiting = [stack.enter_context(wire.connect(server)) for _ in range(4 * MAX_BLOCKED)]
        with psycopg.connect(database_url) as other_program:
            other_program.execute("LOCK TABLE models, alembic_version")
            for index, connection in enumerate(waiting):
                connection.sendall(requests[index % 2])

            assert server.get("/healthz") == {"status": "ok"}
            assert not answered(waiting)
        assert statuses(waiting) == {200: len(waiting)}
