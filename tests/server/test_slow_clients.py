"""Clients that stall, drip, linger or never read, against a server that gives them one second."""

import json
import select
import time
from contextlib import ExitStack

import pytest

from service.config import MIB
from tests.server import wire
from tests.support.corpus import MESSAGES
from tests.support.server import Server, process_status, wait_until


@pytest.fixture(scope="module")
def server(tmp_path_factory):
    folder = tmp_path_factory.mktemp("slow-clients")
    url = f"sqlite:///{folder}/bayesd.db"
    started = Server(url, folder, workers=1, client_timeout_seconds=1, housekeeping_seconds=0)
    try:
        started.start().learn(MESSAGES)
        yield started
        assert {entry["level"] for entry in started.log_entries} == {"info"}
    finally:
        started.kill()


@pytest.fixture
def connect(server):
    with ExitStack() as stack:
        yield lambda: stack.enter_context(wire.connect(server))


def has_reply(connection, within=0):
    return bool(select.select([connection], [], [], within)[0])


def ask_for_a_long_reply(server, connection, model, mebibytes):
    server.put(f"/models/{model}")
    server.learn([("a" * MIB, "ham")] * mebibytes, model)
    connection.sendall(
        wire.head(server, f"/models/{model}/documents", "Connection: close", method="GET")
    )


def test_stalled_requests_are_given_up_on(server, connect):
    beginnings = [
        b"POST /documents HTTP/1.1\r\nHo",
        wire.head(server, "/documents", "Content-Length: 100") + b'{"text":',
        wire.head(server, "/documents", "Transfer-Encoding: chunked") + b"5\r\n{",
    ]
    stalled = [connect() for _ in beginnings]
    for connection, beginning in zip(stalled, beginnings, strict=True):
        connection.sendall(beginning)
    assert server.classify("money")["label"] == "spam"
    for connection in stalled:
        wire.assert_problem(wire.answer(connection), 408)
        assert connection.recv(1) == b""


@pytest.mark.parametrize("part", ["headers", "body"])
def test_dripping_does_not_keep_a_request_alive(server, connect, part):
    beginning = wire.head(server, "/documents", "Content-Length: 1000")
    connection = connect()
    connection.sendall(beginning if part == "body" else beginning[:-4])
    wait_until(lambda: connection.send(b" ") and has_reply(connection), seconds=30)
    wire.assert_problem(wire.answer(connection), 408)


def test_a_refused_body_that_never_comes_gets_no_second_reply(server, connect):
    connection = connect()
    connection.sendall(wire.head(server, "/nowhere", "Content-Length: 100"))
    with connection.makefile("rb") as replies:
        assert replies.read().count(b"HTTP/1.1 ") == 1


def test_a_steady_upload_may_take_longer_than_the_timeout(server, connect):
    data = wire.request(server, "/classify", b'{"text": "money"}'.ljust(32 * MIB))
    connection = connect()
    for start in range(0, len(data), MIB):
        connection.sendall(data[start : start + MIB])
        time.sleep(0.06)
    assert wire.answer(connection).json["label"] == "spam"


def test_a_client_that_never_reads_loses_its_reply(server, connect):
    connection = connect()
    ask_for_a_long_reply(server, connection, "long", mebibytes=16)
    assert has_reply(connection, within=60)
    assert server.classify("money")["label"] == "spam"
    time.sleep(3)
    with connection.makefile("rb") as reply:
        assert len(reply.read()) < 16 * MIB


def test_silent_and_lingering_clients_hold_up_nobody(server, connect):
    silent = [connect() for _ in range(100)]
    lingering = [connect() for _ in range(100)]
    body = json.dumps({"text": "money"}).encode()
    for connection in lingering:
        connection.sendall(wire.request(server, "/classify", body, "Connection: close"))
    assert server.classify("money")["label"] == "spam"
    silent[0].sendall(wire.request(server, "/classify", body))
    assert {wire.answer(connection).status for connection in [silent[0], *lingering]} == {200}


def test_slow_clients_take_no_thread(server, connect):
    (worker,) = server.workers()
    threads = process_status(worker, "Threads")
    stalled = [connect() for _ in range(200)]
    for connection in stalled:
        connection.sendall(wire.head(server, "/documents", "Content-Length: 100") + b"{")

    assert server.classify("money")["label"] == "spam"
    assert process_status(worker, "Threads") <= threads + 1
    assert {wire.answer(connection).status for connection in stalled} == {408}


def test_a_slow_reader_is_not_cut_off_while_the_kernel_holds_much_of_its_reply(server, connect):
    connection = connect()
    ask_for_a_long_reply(server, connection, "slow", mebibytes=8)
    with connection.makefile("rb") as reply:
        for _ in range(30):
            reply.read(64 * 1024)
            time.sleep(0.1)
        assert len(reply.read()) > 6 * MIB


def test_a_steady_reader_may_take_longer_than_the_timeout(server, connect):
    connection, received = connect(), 0
    ask_for_a_long_reply(server, connection, "steady", mebibytes=16)
    with connection.makefile("rb") as reply:
        while piece := reply.read(MIB):
            received += len(piece)
            time.sleep(0.15)
    assert received > 16 * MIB
