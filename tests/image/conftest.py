"""Builds the Dockerfile with buildah, on a base made with debootstrap. No registry is needed."""

import os
import shutil
import subprocess
import sys
from pathlib import Path

import pytest

from tests.image.container import Builder

CHECKOUT = Path(__file__).parents[2]
CERTIFICATES = "etc/ssl/certs/ca-certificates.crt"


@pytest.fixture(scope="session")
def image(require, tmp_path_factory):
    require(os.geteuid() == 0, "root, to make a base image")
    for program in ("buildah", "debootstrap", "apt-get"):
        require(shutil.which(program), program)
    folder = tmp_path_factory.mktemp("image")
    try:
        builder = Builder(folder / "storage")
        builder.commit_folder(_debian_with_python(folder / "base"), "base")
        yield builder.build(CHECKOUT, BASE_IMAGE="localhost/base")
    finally:
        shutil.rmtree(folder)


def _debian_with_python(root):
    """It installs from wherever this machine does."""
    packages = "--include=python3,python3-venv,ca-certificates"
    command = ["debootstrap", "--variant=minbase", packages, "bookworm", root, _debian_mirror()]
    subprocess.run(command, check=True, stdout=subprocess.DEVNULL)
    shutil.rmtree(root / "var/cache/apt")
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
