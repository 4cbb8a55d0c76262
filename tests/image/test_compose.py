"""What can be checked of the Docker files with no engine."""

import re
import shutil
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
def folder(tmp_path):
    """The deployment's files, away from the developer's own .env."""
    for name in ("Makefile", "compose.yaml", "Dockerfile"):
        shutil.copy(CHECKOUT / name, tmp_path)
    shutil.copytree(CHECKOUT / "deploy", tmp_path / "deploy")
    return tmp_path


@pytest.fixture
def make_up(folder):
    """Runs `make up` with a `docker` that only says what it was asked."""
    docker = folder / "bin/docker"
    docker.parent.mkdir()
    docker.write_text('#!/bin/sh\necho "docker was asked: $*"\n')
    docker.chmod(0o755)
    path = f"{docker.parent}:{clean_environment()['PATH']}"
    return lambda: run(folder, "make", "up", PATH=path).stdout


@pytest.fixture
def compose(require, folder):
    is_plugin = shutil.which("docker") and run(folder, "docker", "compose").returncode == 0
    require(is_plugin or shutil.which("docker-compose"), "docker-compose")
    program = ["docker", "compose"] if is_plugin else ["docker-compose"]
    return lambda *arguments: run(folder, *program, *arguments)


def test_hadolint_finds_nothing(require):
    require(HADOLINT.exists(), "hadolint, which make test-image installs")
    linted = run(CHECKOUT, HADOLINT, "Dockerfile")
    assert (linted.returncode, linted.stdout) == (0, "")


def test_make_up_writes_private_secrets_and_says_how_to_get_in(folder, make_up):
    said, secrets = make_up(), secrets_in(folder)

    assert stat.S_IMODE((folder / ".env").stat().st_mode) == 0o600
    assert re.fullmatch("bayesd_[0-9a-f]{64}", secrets["BAYESD_API_KEY"])
    assert re.fullmatch("[0-9a-f]{64}", secrets["POSTGRES_PASSWORD"])
    assert secrets["BAYESD_API_KEY"] in said
    assert secrets["POSTGRES_PASSWORD"] not in said
    assert "http://127.0.0.1:8000" in said
    assert "docker was asked: compose up --build" in said


def test_make_up_keeps_the_settings_that_exist(folder, make_up):
    (folder / ".env").write_text("BAYESD_API_KEY=mine\nPUBLISH_PORT=9000\n")
    assert "http://127.0.0.1:9000" in make_up()
    assert secrets_in(folder) == {"BAYESD_API_KEY": "mine", "PUBLISH_PORT": "9000"}


def test_compose_accepts_its_file_and_publishes_only_on_loopback(folder, make_up, compose):
    make_up()
    config = compose("--profile", "replicas", "config")

    assert config.returncode == 0, config.stderr
    assert f"bayesd:{secrets_in(folder)['POSTGRES_PASSWORD']}@postgres/" in config.stdout
    assert len(re.findall(r"host_ip: 127\.0\.0\.1|- 127\.0\.0\.1:", config.stdout)) == 2
    assert config.stdout.count("read_only: true") >= 3


def test_compose_refuses_to_start_without_secrets(folder, compose):
    (folder / ".env").touch()
    config = compose("config")
    assert config.returncode != 0
    assert "Run make up" in config.stderr
