"""Starting, being ready and stopping."""

import re
import resource
import subprocess
import sys
from contextlib import suppress
from pathlib import Path
from urllib.parse import urljoin

import psycopg
import pytest
import requests
import sqlalchemy as sa

from service.config import Config
from service.errors import UnavailableError
from service.usecases.core.service import Service
from tests.server import wire
from tests.support.corpus import MESSAGES
from tests.support.postgres import free_port
from tests.support.server import BAYESD, clean_environment, sql, wait_until

GUNICORN = Path(sys.executable).with_name("gunicorn")
WSGI = "service.app:create_app()"
ASGI = ["-k", "service.server.connection.Worker", "service.server.asgi:create_app()"]


def test_three_replicas_start_at_once_on_an_empty_database(serve):
    replicas = [serve(wait=False, workers=1) for _ in range(3)]
    for replica in replicas:
        wait_until(replica.is_up)
    replicas[0].learn(MESSAGES)
    assert [replica.classify("money")["label"] for replica in replicas] == ["spam"] * 3
    assert [model["name"] for model in replicas[2].get("/models")["models"]] == ["default"]


def is_refused(server):
    try:
        wire.connect(server).close()
    except ConnectionError:
        return True


def test_sigterm_lets_a_running_request_finish(serve, database_url, tmp_path):
    server = serve(workers=1)
    body = b'{"text": "the last word", "label": "ham"}'
    beginning = wire.head(
        server, "/documents", f"Content-Length: {len(body)}", "Expect: 100-continue"
    )
    with wire.connect(server) as idle, wire.connect(server) as running:
        running.sendall(beginning)
        assert b"100 Continue" in running.recv(100)
        server.process.terminate()
        assert idle.recv(1) == b""  # By now the worker is stopping.
        wait_until(lambda: is_refused(server))
        running.sendall(body)
        assert wire.answer(running).status == 201
    assert server.process.wait(30) == 0
    assert sql(database_url, "SELECT text FROM documents") == [("the last word",)]
    assert not list(tmp_path.glob("bayesd-metrics-*"))
    assert {entry["level"] for entry in server.log_entries} == {"info"}


def test_readiness_follows_the_schema(live):
    ((revision,),) = sql(live.database_url, "SELECT version_num FROM alembic_version")
    sql(live.database_url, "UPDATE alembic_version SET version_num = 'other'")
    try:
        assert "bayesd migrate" in live.refused(503, "GET", "/readyz")["detail"]
        assert live.get("/healthz") == {"status": "ok"}
    finally:
        sql(live.database_url, f"UPDATE alembic_version SET version_num = '{revision}'")
    assert live.get("/readyz") == {"status": "ok"}


@pytest.mark.parametrize("database_url", ["postgresql"], indirect=True)
def test_readiness_follows_the_connection(serve, database_url, postgres_server):
    url = sa.make_url(database_url)
    url = url.set(password=url.password or "hunter2-hunter2")
    server = serve(database_url=url.render_as_string(hide_password=False), workers=1)
    server.learn(MESSAGES)
    with psycopg.connect(postgres_server, autocommit=True) as admin:
        admin.execute(f"ALTER DATABASE {url.database} ALLOW_CONNECTIONS false")
        admin.execute(
            "SELECT pg_terminate_backend(pid, 9000) FROM pg_stat_activity WHERE datname = %s",
            [url.database],
        )
        server.refused(503, "GET", "/readyz")
        server.refused(503, "POST", "/classify", {"text": "money"})
        assert server.get("/healthz") == {"status": "ok"}
        admin.execute(f"ALTER DATABASE {url.database} ALLOW_CONNECTIONS true")
    assert server.get("/readyz") == {"status": "ok"}
    assert server.classify("money")["label"] == "spam"
    assert any("cannot be reached" in entry["message"] for entry in server.log_entries)
    assert "hunter2" not in server.log


@pytest.mark.parametrize("database_url", ["sqlite"], indirect=True)
def test_a_failed_connection_at_the_start_names_no_password(serve):
    server = serve(wait=False, database_url=f"postgresql://me:hunter2@127.0.0.1:{free_port()}/db")
    assert server.process.wait(90) != 0
    assert "cannot be reached" in server.log
    assert "hunter2" not in server.log


def test_a_missing_database_is_named_as_the_cause(postgres_server):
    url = sa.make_url(postgres_server).set(database="missing").render_as_string(hide_password=False)
    with pytest.raises(UnavailableError, match="does not exist"):
        Service(Config(database_url=url)).migrate()


def gunicorn(*arguments):
    """The arguments of `serve` for running gunicorn directly."""
    port = free_port()
    options = ["--workers=2", f"--bind=127.0.0.1:{port}", "--no-control-socket"]
    return {"port": port, "command": [GUNICORN, *options, *arguments]}


@pytest.mark.parametrize(
    "arguments", [[WSGI], ["--preload", WSGI], ASGI], ids=["plain", "preload", "asgi"]
)
def test_gunicorn_can_be_run_directly(serve, arguments):
    server = serve(**gunicorn(*arguments))
    for number in range(6):
        version = server.post("/documents", text=f"word{number}", label=number)["version"]
        assert server.classify(f"word{number}")["version"] >= version
    assert server.classify("word3")["label"] == "3"
    assert b"bayesd_requests_total" in server.send("GET", "/metrics").content


@pytest.mark.parametrize("database_url", ["sqlite"], indirect=True)
def test_gunicorn_serves_tls_with_a_certificate(serve, tmp_path):
    certificate, key = tmp_path / "certificate.pem", tmp_path / "key.pem"
    subject = ["-subj", "/CN=localhost", "-addext", "subjectAltName=IP:127.0.0.1"]
    command = ["openssl", "req", "-x509", "-newkey", "rsa:2048", "-nodes", *subject]
    subprocess.run([*command, "-out", certificate, "-keyout", key], check=True, capture_output=True)
    server = serve(wait=False, **gunicorn("--certfile", certificate, "--keyfile", key, *ASGI))
    server.url = server.url.replace("http", "https")

    def classify():
        with suppress(requests.ConnectionError):
            return server.send("POST", "/classify", {"text": "money"}, verify=certificate)

    assert wait_until(classify).json["abstained"] == "untrained"


@pytest.mark.parametrize("database_url", ["sqlite"], indirect=True)
@pytest.mark.parametrize("is_wsgi", [False, True])
def test_the_docs_and_the_api_work_under_a_path_prefix(serve, monkeypatch, is_wsgi):
    monkeypatch.setenv("SCRIPT_NAME", "/tools/bayesd")
    server = serve(wait=False, **(gunicorn(WSGI) if is_wsgi else {}))
    server.url += "/tools/bayesd"
    wait_until(server.is_up)

    for path in ("/docs", "/docs/"):
        page = server.send("GET", path).content.decode()
        addresses = re.findall(r'(?:href=|src=|"url": )"(.*?)"', page)
        assert len(addresses) > 4
        for address in addresses:
            url = urljoin(f"{server.url}/docs", address)
            assert server.send("GET", url.removeprefix(server.url)).status == 200
    assert server.get("/openapi.json")["servers"] == [{"url": "/tools/bayesd"}]
    assert server.classify("money")["abstained"] == "untrained"


@pytest.mark.parametrize("database_url", ["sqlite"], indirect=True)
def test_the_log_gives_the_address(serve):
    server = serve(workers=1)
    assert f"Serving on {server.url}" in [entry["message"] for entry in server.log_entries]


@pytest.mark.parametrize("database_url", ["sqlite"], indirect=True)
def test_a_body_that_does_not_fit_on_the_disk_gets_a_503(serve):
    server = serve(workers=1)
    (worker,) = server.workers()
    resource.prlimit(worker, resource.RLIMIT_FSIZE, (2 << 20, 2 << 20))

    refusal = server.refused(503, "POST", "/classify", {"text": "a" * (2 << 20)})

    assert refusal["code"] == "disk_full"


@pytest.mark.parametrize("database_url", ["sqlite"], indirect=True)
def test_with_no_key_a_public_server_starts_locked_and_logs_how_to_unlock_it(serve, database_url):
    server = serve(host="0.0.0.0", workers=1)
    outside = {"Host": "bayesd.example"}
    assert server.refused(403, "GET", "/labels", headers=outside)["code"] == "local_only"

    (warning,) = [entry["message"] for entry in server.log_entries if entry["level"] == "warning"]
    program, *arguments = warning.rpartition(": ")[2].split()
    environment = clean_environment(DATABASE_URL=database_url)
    key = subprocess.check_output([BAYESD.with_name(program), *arguments], env=environment)

    assert (
        server.with_key(key.decode().strip()).send("GET", "/labels", headers=outside).status == 200
    )
