"""What can be checked of the Docker files with no engine."""

import re
import stat
import subprocess
from pathlib import Path

import pytest

from tests.support.server import clean_environment

pytestmark = pytest.mark.slow

CHECKOUT = Path(__file__).parents[2]
HADOLINT = CHECKOUT / ".venv-hadolint/bin/hadolint"


def run(folder, *command, **variables):
    environment = clean_environment(**variables)
    return subprocess.run(command, cwd=folder, env=environment, capture_output=True, text=True)


def secrets_in(folder):
    return dict(line.split("=") for line in (folder / ".env").read_text().split())


@pytest.fixture
def make_up(folder):
    """Runs `make up` with a `docker` that only says what it was asked."""
    docker = folder / "bin/docker"
    docker.parent.mkdir()
    docker.write_text('#!/bin/sh\necho "docker was asked: $*"\n')
    docker.chmod(0o755)
    path = f"{docker.parent}:{clean_environment()['PATH']}"
    return lambda **exported: run(folder, "make", "up", PATH=path, **exported).stdout


def test_hadolint_finds_nothing(require):
    require(HADOLINT.exists(), "hadolint, which make test-image installs")
    linted = run(CHECKOUT, HADOLINT, "Dockerfile")
    assert (linted.returncode, linted.stdout) == (0, "")


def test_make_up_writes_a_private_key_and_says_how_to_get_in(folder, make_up):
    said, key = make_up(), secrets_in(folder)["BAYESD_API_KEY"]

    assert stat.S_IMODE((folder / ".env").stat().st_mode) == 0o600
    assert re.fullmatch("bayesd_[0-9a-f]{64}", key)
    assert key in said
    assert "http://127.0.0.1:8000" in said
    assert "docker was asked: compose up --build" in said


def test_make_up_keeps_the_settings_that_exist(folder, make_up):
    (folder / ".env").write_text("BAYESD_API_KEY=mine\nPUBLISH_PORT=9000\n")
    assert "key is BAYESD_API_KEY in .env" in (said := make_up())
    assert "http://127.0.0.1:9000" in said
    assert secrets_in(folder) == {"BAYESD_API_KEY": "mine", "PUBLISH_PORT": "9000"}


@pytest.mark.parametrize("settings", ["", "BAYESD_API_KEY=\n", 'BAYESD_API_KEY=""\r\n'])
def test_make_up_says_how_to_make_a_key_if_the_settings_hold_none(folder, make_up, settings):
    (folder / ".env").write_text(settings)
    assert "docker compose exec bayesd bayesd keys create" in (said := make_up())
    assert "key is" not in said


def test_the_printed_key_is_the_one_in_use_whatever_the_shell_exports(make_up, compose_services):
    said = make_up(BAYESD_API_KEY="exported")
    services = compose_services(BAYESD_API_KEY="exported")

    for name in ("bayesd", "replica"):
        assert f"key is {services[name]['environment']['BAYESD_API_KEY']}\n" in said
    assert "BAYESD_API_KEY in your shell is not used" in said


@pytest.mark.parametrize("exported", [{}, {"PUBLISH_PORT": "9001"}, {"PUBLISH_PORT": ""}])
@pytest.mark.parametrize("line", ["PUBLISH_PORT=9000", 'export PUBLISH_PORT="9000" # mine\r'])
def test_the_printed_port_is_the_one_in_use(folder, make_up, compose_services, line, exported):
    (folder / ".env").write_text(f"{line}\n")
    (port,) = compose_services(**exported)["bayesd"]["ports"]
    assert f"http://127.0.0.1:{port['published']}\n" in make_up(**exported)


def test_a_fresh_clone_has_no_key_and_names_the_command_that_makes_one(compose_services):
    environment = compose_services()["bayesd"]["environment"]

    assert "BAYESD_API_KEY" not in environment
    assert environment["BAYESD_COMMAND"] == "docker compose exec bayesd bayesd"


def test_only_confined_services_are_published_and_only_on_loopback(compose_services):
    services = compose_services()
    published = {name: each["ports"] for name, each in services.items() if "ports" in each}

    assert set(published) == {"bayesd", "proxy"}
    assert {port["host_ip"] for ports in published.values() for port in ports} == {"127.0.0.1"}
    assert all(services[name]["read_only"] for name in ("bayesd", "replica", "proxy"))


def test_the_database_gets_a_password_that_nobody_knows(compose_services):
    environment = compose_services(POSTGRES_PASSWORD="postgres")["postgres"]["environment"]
    source = Path(environment["POSTGRES_PASSWORD_FILE"])

    assert set(environment) == {"POSTGRES_USER", "POSTGRES_PASSWORD_FILE"}
    assert source.read_text() != source.read_text()


def test_only_bayesd_shares_the_socket_of_the_database(compose_services):
    sharing = {
        name
        for name, service in compose_services().items()
        if any(volume["source"] == "socket" for volume in service["volumes"])
    }
    assert sharing == {"postgres", "bayesd", "replica"}


def test_an_installation_of_the_first_release_keeps_its_key_and_data(folder, compose_services):
    (folder / ".env").write_text("BAYESD_API_KEY=mine\nPOSTGRES_PASSWORD=old\nBAYESD_WORKERS=3\n")
    services = compose_services()
    environment, database = services["bayesd"]["environment"], services["postgres"]

    assert (environment["BAYESD_API_KEY"], environment["BAYESD_WORKERS"]) == ("mine", "3")
    assert (database["image"], database["environment"]["POSTGRES_USER"]) == (
        "postgres:18",
        "bayesd",
    )
    volumes = {volume["source"]: volume["target"] for volume in database["volumes"]}
    assert volumes["postgres"] == "/var/lib/postgresql"
    # The image refuses to start if it is given both a password and a file.
    assert "POSTGRES_PASSWORD" not in database["environment"]
