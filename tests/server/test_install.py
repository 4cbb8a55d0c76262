"""From a clone to an installation. tests/image goes on to serve from the wheel and the image."""

import http.client
import runpy
import shutil
import subprocess
import sys
import zipfile
from unittest.mock import Mock

import pytest

from tests.support.checkout import CHECKOUT, clone_with_crlf, git, source_files
from tests.support.server import clean_environment

# Stands in for any version of Python. Like the real `venv`, it keeps a Python that is there.
FAKE_PYTHON = """#!{real}
import os, shutil, sys
from pathlib import Path

sys.version = "{version}"
if sys.argv[1] == "-c":
    exec(sys.argv[2])
    sys.exit()
programs = Path(sys.argv[-1], "bin")
if "--clear" in sys.argv:
    shutil.rmtree(programs.parent, ignore_errors=True)
programs.mkdir(parents=True, exist_ok=True)
if not (programs / "python").is_symlink():
    (programs / "python").symlink_to(Path(__file__).resolve())
(programs / "pip").write_text("#!/bin/sh\\necho installing\\n")
(programs / "bayesd").write_text("#!/bin/sh\\necho serving on {version}\\n")
for name in ("pip", "bayesd"):
    os.chmod(programs / name, 0o755)
"""


def files_under(folder):
    found = (
        path.relative_to(CHECKOUT) for path in (CHECKOUT / folder).rglob("*") if path.is_file()
    )
    return {path.as_posix() for path in found if "__pycache__" not in path.parts}


def test_the_wheel_holds_the_migrations_and_every_file_of_the_package(tmp_path):
    build = [sys.executable, "-m", "pip", "wheel", "--quiet", "--no-deps", "--wheel-dir", tmp_path]
    subprocess.run([*build, CHECKOUT], check=True)

    with zipfile.ZipFile(*tmp_path.glob("bayesd-*.whl")) as wheel:
        held = {name for name in wheel.namelist() if ".dist-info/" not in name}

    assert held == files_under("service") | {
        f"service/{name}" for name in files_under("migrations")
    }
    assert "service/migrations/versions/0001_schema.py" in held


def test_a_clone_that_asks_for_crlf_gets_every_file_unchanged(require, tmp_path):
    require(shutil.which("git") and (CHECKOUT / ".git").exists(), "a git checkout")
    clone = clone_with_crlf(tmp_path)

    changed = [
        name
        for name in source_files()
        if (clone / name).read_bytes() != (CHECKOUT / name).read_bytes()
    ]

    assert changed == []
    assert git(clone, "status", "--porcelain") == ""


@pytest.mark.parametrize(
    ("value", "port"), [("9000", 9000), ("", 8000), ("tcp://192.0.2.1:80", 8000)]
)
def test_the_health_check_asks_the_port_that_the_server_takes(monkeypatch, value, port):
    connect = Mock(**{"return_value.getresponse.return_value.status": 200})
    monkeypatch.setattr(http.client, "HTTPConnection", connect)
    monkeypatch.setenv("BAYESD_PORT", value)

    with pytest.raises(SystemExit, match=r"^0$"):
        runpy.run_path(str(CHECKOUT / "deploy/bayesd-ready"))

    assert connect.call_args.args == ("127.0.0.1", port)


@pytest.fixture
def make(require, tmp_path):
    """Runs make where `python3` is too new, and older Pythons are there too."""
    require(shutil.which("make"), "make")
    for name in ("Makefile", ".python-version", "pyproject.toml", "constraints.txt"):
        shutil.copy(CHECKOUT / name, tmp_path)
    versions = {"python3": "3.15.0", "python3.14": "3.14.1", "other": "3.14.2", "old": "3.11.0"}
    for name, version in versions.items():
        (tmp_path / name).write_text(FAKE_PYTHON.format(real=sys.executable, version=version))
        (tmp_path / name).chmod(0o755)
    # Only the PATH, because the make that runs these tests passes its own variables down.
    environment = {"PATH": f"{tmp_path}:{clean_environment()['PATH']}"}
    return lambda *arguments: subprocess.run(
        ["make", *arguments], cwd=tmp_path, env=environment, capture_output=True, text=True
    )


@pytest.mark.parametrize("python", ["old", "python3", "absent"])
@pytest.mark.parametrize("target", ["run", "test", "lint", ".venv-hadolint/installed"])
def test_the_wrong_python_gets_one_line_and_nothing_is_made(make, tmp_path, target, python):
    made = make(target, f"PYTHON={python}")

    (line,) = (made.stdout + made.stderr).splitlines()
    assert made.returncode != 0
    assert "needs Python 3.14" in line
    assert "PYTHON=" in line
    assert not list(tmp_path.glob(".venv*"))


@pytest.mark.parametrize("python", ["old", "python3"])
def test_a_venv_of_the_wrong_python_is_replaced(make, tmp_path, python):
    subprocess.run([tmp_path / python, "-m", "venv", tmp_path / ".venv"], check=True)
    assert make("run").stdout.endswith("serving on 3.14.1\n")


def test_naming_another_python_replaces_the_venv_and_installs_again(make):
    make("run")
    assert "serving on 3.14.2" in (said := make("run", "PYTHON=other").stdout)
    assert "installing" in said
    assert "installing" not in make("run", "PYTHON=other").stdout


def test_a_good_venv_is_kept_unless_another_good_python_is_named(make):
    make("run", "PYTHON=other")

    assert make("run", "PYTHON=python3").returncode != 0
    assert make("--silent", "run").stdout == "serving on 3.14.2\n"
