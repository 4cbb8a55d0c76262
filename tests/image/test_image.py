import json
import os
import re
from contextlib import ExitStack
from pathlib import Path

import psycopg
import pytest

from tests.image.container import Container
from tests.support import postgres
from tests.support.corpus import MESSAGES, topics

pytestmark = pytest.mark.slow

CONSTRAINTS = Path(__file__).parents[2] / "constraints.txt"


@pytest.fixture
def volume(image, tmp_path):
    """A new named volume takes its owner from the image."""
    folder, original = tmp_path / "volume", Path(image.root, "data").stat()
    folder.mkdir()
    os.chown(folder, original.st_uid, original.st_gid)
    return folder


@pytest.fixture
def start(image, tmp_path):
    with ExitStack() as stack:

        def start(volume="", socket="", **variables):
            variables = {"BAYESD_API_KEY": "secret", **variables}
            container = Container(image, tmp_path / "log", volume, socket, **variables)
            stack.callback(container.kill)
            return container

        yield start


def test_it_serves_without_root_or_a_writable_root_file_system(start, postgresql_url):
    container = start(DATABASE_URL=postgresql_url).await_health()

    container.learn(MESSAGES)

    assert container.classify("free money", method="multinomial")["probability"] == pytest.approx(
        0.9
    )
    assert container.send("GET", "/docs").status == 200
    assert Path(f"/proc/{container.process.pid}").stat().st_uid == 10001
    assert "Read-only file system" in container.run("touch", "/data/file").stderr


def test_the_english_encoder_is_built_in(start, volume):
    container = start(volume, HF_HUB_OFFLINE=1).await_health()

    container.put("/models/default", encoder="english", allowed_labels=["music", "weather"])

    assert container.classify("will it rain tomorrow")["label"] == "weather"
    assert all(json.loads(line) for line in container.log.splitlines())


def test_as_compose_sets_it_up_it_is_healthy_with_no_key_and_takes_one_made_inside(
    start, compose_services
):
    service = compose_services()["bayesd"]
    variables = {**service["environment"], "BAYESD_API_KEY": ""}
    del variables["BAYESD_PORT"]
    assert [volume["target"] for volume in service["volumes"]] == ["/run/postgresql"]
    with postgres.Cluster() as cluster:
        with psycopg.connect(cluster.url, autocommit=True) as connection:
            connection.execute("CREATE ROLE bayesd LOGIN PASSWORD 'unknown to the container'")
            connection.execute("CREATE DATABASE bayesd OWNER bayesd")
        cluster.folder.chmod(0o3775)  # As the postgres image leaves the folder of its socket.
        container = start(socket=cluster.folder, PGPORT=cluster.port, **variables).await_health()

        outside = {"X-Forwarded-For": "192.0.2.1"}
        assert container.send("GET", "/models", headers=outside).status in (401, 403)
        created = container.run("bayesd", "keys", "create", "--role", "admin", "--json")
        admin = container.with_key(json.loads(created.stdout)["key"])

        assert admin.send("GET", "/models", headers=outside).status == 200


def test_nothing_is_compiled_again(start, volume):
    container = start(volume, NUMBA_DEBUG_CACHE=1, PYTHONUNBUFFERED=1).await_health()
    container.learn(topics(150))
    container.post("/tune")
    container.classify("some text", explain=True)
    command = container.run("bayesd", "classify", "some text")

    for log in (container.log, command.stdout):
        assert "[cache] data loaded" in log
        assert not re.findall(r"\[cache\] data saved.*", log)


def test_commands_run_inside_it_and_its_volume_outlives_it(start, volume):
    first = start(volume).await_health()
    first.learn(MESSAGES)
    assert first.run("bayesd", "check").returncode == 0
    created = first.run("bayesd", "keys", "create", "--role", "classify", "--json")
    first.process.terminate()
    assert first.process.wait(90) == 0

    second = start(volume).await_health().with_key(json.loads(created.stdout)["key"])

    assert second.classify("free money")["label"] == "spam"


def test_its_health_follows_the_database(start):
    with postgres.Cluster() as cluster:
        container = start(DATABASE_URL=cluster.url).await_health()
        cluster.stop()
        checked = container.check_health()
    assert (checked.returncode, json.loads(checked.stderr)["status"]) == (1, 503)


def test_every_package_in_it_is_at_its_pinned_version(start, volume):
    container = start(volume).await_health()
    frozen = container.run("/opt/bayesd/bin/pip", "freeze", "--exclude", "bayesd").stdout.split()
    assert frozen
    assert set(frozen) <= set(CONSTRAINTS.read_text().split())
