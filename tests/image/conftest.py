"""Builds the Dockerfile with buildah, on a base made with debootstrap. No registry is needed."""

import json
import os
import shutil
import subprocess
import sys
from pathlib import Path

import pytest

from tests.image.container import Builder
from tests.support.checkout import CHECKOUT, clone_with_crlf
from tests.support.server import clean_environment

CERTIFICATES = "etc/ssl/certs/ca-certificates.crt"
PYTHON_HOME = Path(sys.base_prefix).resolve()


@pytest.fixture
def folder(tmp_path):
    """The deployment's files, away from the developer's own .env."""
    for name in ("Makefile", ".python-version", "compose.yaml", "Dockerfile"):
        shutil.copy(CHECKOUT / name, tmp_path)
    shutil.copytree(CHECKOUT / "deploy", tmp_path / "deploy")
    return tmp_path


@pytest.fixture
def compose_services(require, folder):
    """The services as Compose reads them, in a shell that exports these variables."""
    program = ["docker", "compose"]
    if not shutil.which("docker") or subprocess.run(program, capture_output=True).returncode:
        program = [require(shutil.which("docker-compose"), "Docker Compose 2.24 or later")]

    def read(**exported):
        command = [*program, "--profile", "replicas", "config", "--format", "json"]
        environment = clean_environment(**exported)
        config = subprocess.run(command, cwd=folder, env=environment, capture_output=True)
        assert (config.returncode, config.stderr) == (0, b"")
        return json.loads(config.stdout)["services"]

    return read


@pytest.fixture(scope="session")
def image(require, tmp_path_factory):
    require(os.geteuid() == 0, "root, to make a base image")
    require(PYTHON_HOME.name not in ("usr", "local"), "a Python with a folder of its own")
    for program in ("buildah", "debootstrap", "apt-get"):
        require(shutil.which(program), program)
    folder = tmp_path_factory.mktemp("image")
    try:
        builder = Builder(folder / "storage")
        base = _debian_with_python(folder / "base")
        # A Python that brings its own OpenSSL does not look for the system's certificates.
        builder.commit_folder(base, "base", SSL_CERT_FILE=f"/{CERTIFICATES}")
        # Neither a clone's line endings nor its permissions may matter to the image.
        yield builder.build(clone_with_crlf(folder, umask=0o077), BASE_IMAGE="localhost/base")
    finally:
        shutil.rmtree(folder)


def _debian_with_python(root):
    """It has the Python that runs the tests, and installs from wherever this machine does."""
    packages = "--include=ca-certificates,libexpat1,libffi8,libreadline8,libsqlite3-0"
    command = ["debootstrap", "--variant=minbase", packages, "bookworm", root, _debian_mirror()]
    subprocess.run(command, check=True, stdout=subprocess.DEVNULL)
    shutil.rmtree(root / "var/cache/apt")
    shutil.copytree(PYTHON_HOME, root / PYTHON_HOME.relative_to("/"), symlinks=True)
    (root / "usr/local/bin/python3").symlink_to(Path(sys.executable).resolve())
    shutil.copy(f"/{CERTIFICATES}", root / CERTIFICATES)
    settings = ["[global]", f"cert = /{CERTIFICATES}"]
    if index := _python_index():
        settings.append(f"index-url = {index}")
    (root / "etc/pip.conf").write_text("\n".join(settings))
    return root


def _debian_mirror():
    command = ["apt-get", "indextargets", "--format", "$(REPO_URI)", "Label: Debian"]
    mirrors = subprocess.check_output(command, text=True).split()
    assert mirrors, "apt knows no Debian mirror. Run apt-get update."
    return mirrors[0]


def _python_index():
    command = [sys.executable, "-m", "pip", "config", "get", "global.index-url"]
    configured = subprocess.run(command, capture_output=True, text=True).stdout.strip()
    return os.environ.get("PIP_INDEX_URL") or configured
