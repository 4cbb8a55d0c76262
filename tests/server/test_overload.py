"""Many writers at once, on a database that is healthy or whose write lock is held elsewhere."""

import fcntl
import json
import secrets
import select
from collections import Counter
from concurrent.futures import ThreadPoolExecutor
from contextlib import ExitStack
from pathlib import Path

import pytest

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

        def send(server, count, padding=0):
            connections = [stack.enter_context(wire.connect(server)) for _ in range(count)]
            for connection, (path, body) in zip(connections, mixed_writes(count), strict=True):
                connection.sendall(
                    wire.request(server, path, json.dumps(body).encode().ljust(padding))
                )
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

    with locked_by_another_program(database_url):
        large = send_writes(server, 5, padding=MAX_BLOCKED // 4 << 20)
        wait_until(lambda: answered(large))
    assert statuses(large)[503] == 1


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
