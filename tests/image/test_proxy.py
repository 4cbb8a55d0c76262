"""deploy/nginx.conf under this machine's nginx, in front of two real replicas."""

import json
import shutil
import socket
import subprocess
from contextlib import suppress
from pathlib import Path

import pytest
import requests

from service.config import MIB, Config
from tests.support.client import HttpClient
from tests.support.corpus import MESSAGES
from tests.support.postgres import free_port
from tests.support.server import wait_until

pytestmark = pytest.mark.slow

CONFIGURATION = (Path(__file__).parents[2] / "deploy/nginx.conf").read_text()


def on_loopback(port, replicas, folder):
    """Only addresses and paths change: there is no Docker DNS here."""
    servers = " ".join(f"server 127.0.0.1:{replica.port};" for replica in replicas)
    configuration = CONFIGURATION
    for old, new in {
        "/tmp/": f"{folder}/",
        "resolver 127.0.0.11 valid=5s ipv6=off;": "",
        "server backends:8000 resolve;": servers,
        "listen 8080;": f"listen 127.0.0.1:{port};",
    }.items():
        assert old in configuration
        configuration = configuration.replace(old, new)
    return configuration


class Proxy(HttpClient):
    def __init__(self, port, log):
        super().__init__(f"http://127.0.0.1:{port}", "secret")
        self.port, self.log = port, log

    def is_up(self):
        with suppress(requests.ConnectionError):
            return self.send("GET", "/readyz").status == 200


@pytest.fixture
def database_url(postgresql_url):
    return postgresql_url


@pytest.fixture
def replicas(serve):
    started = [serve(wait=False, api_key="secret", workers=1) for _ in range(2)]
    wait_until(lambda: all(replica.is_up() for replica in started))
    return started


@pytest.fixture
def proxy(require, replicas, tmp_path):
    nginx = require(shutil.which("nginx") or shutil.which("/usr/sbin/nginx"), "nginx")
    proxy, file = Proxy(free_port(), tmp_path / "proxy.log"), tmp_path / "nginx.conf"
    file.write_text(on_loopback(proxy.port, replicas, tmp_path))
    # As one process it stays the user who owns the test's folder.
    command = [nginx, "-e", "stderr", "-c", file, "-g", "daemon off; master_process off;"]
    with proxy.log.open("ab") as log, subprocess.Popen(command, stdout=log, stderr=log) as process:
        try:
            wait_until(lambda: process.poll() is not None or proxy.is_up())
            assert process.poll() is None, proxy.log.read_text()
            yield proxy
        finally:
            process.kill()


def test_its_limits_are_ours():
    ours = Config()
    assert f"client_max_body_size {ours.max_body_bytes // MIB}m;" in CONFIGURATION
    for timeout in ("client_header_timeout", "client_body_timeout", "send_timeout"):
        assert f"{timeout} {ours.client_timeout_seconds}s;" in CONFIGURATION


def test_requests_spread_over_the_replicas_and_see_every_write(proxy, replicas):
    proxy.learn(MESSAGES)
    for number in range(10):
        written = proxy.post("/documents", text=f"word{number}", label="spam")
        assert proxy.classify(f"word{number}")["version"] >= written["version"]
        assert proxy.classify(f"word{number}")["label"] == "spam"

    assert all('"/documents"' in replica.log for replica in replicas)


def test_an_id_with_slashes_passes_and_is_not_logged(proxy):
    proxy.post("/documents", id="private//a b", text="hello", label="ham")

    assert proxy.get("/documents/private%2F%2Fa%20b")["id"] == "private//a b"

    log = wait_until(lambda: (text := proxy.log.read_text()).count("\n") >= 3 and text)
    assert {json.loads(line)["message"] for line in log.splitlines()} == {"request"}
    assert "private" not in log


def test_the_largest_body_passes_and_one_byte_more_is_a_problem_reply(proxy):
    body = b'{"text": "hello"}'.ljust(Config().max_body_bytes)
    headers = {"Content-Type": "application/json"}

    assert proxy.succeed("POST", "/classify", data=body, headers=headers)["abstained"]
    problem = proxy.refused(413, "POST", "/classify", data=body + b" ", headers=headers)

    assert "proxy" in problem["detail"]


def begin_request(connection, path, length, body):
    head = (
        f"POST {path} HTTP/1.1\r\nHost: bayesd\r\nAuthorization: Bearer secret\r\n"
        f"Content-Type: application/json\r\nContent-Length: {length}\r\n\r\n"
    )
    connection.sendall(head.encode() + body)


def test_a_write_is_made_though_its_sender_hangs_up(proxy, replicas):
    body = b'{"text": "hello", "label": "ham"}'
    for door in (proxy, replicas[0]):
        with socket.create_connection(("127.0.0.1", door.port)) as impatient:
            begin_request(impatient, "/documents", len(body), body)

    assert wait_until(lambda: proxy.get("/models/default")["documents"] == 2)


def test_a_replica_sees_nothing_of_an_upload_until_it_is_whole(proxy, replicas):
    with socket.create_connection(("127.0.0.1", proxy.port), timeout=90) as stalled:
        begin_request(stalled, "/classify", 100, b"{")
        assert stalled.recv(1000) == b""  # The proxy gives up on it.

    assert not any('"/classify"' in replica.log for replica in replicas)


def test_it_serves_while_any_replica_does_and_then_says_to_retry(proxy, replicas):
    proxy.learn(MESSAGES)
    replicas[0].stop()
    assert [proxy.classify("free money")["label"] for _ in range(4)] == ["spam"] * 4

    replicas[1].stop()

    proxy.refused(503, "POST", "/classify", {"text": "free money"})
    assert proxy.send("GET", "/readyz").headers["Retry-After"] == "2"
