"""bayesd installed outside the checkout, in the two ways that people do it."""

import subprocess
import sys
import venv
from pathlib import Path

import pytest

from tests.support.corpus import MESSAGES
from tests.support.server import Server, wait_until

pytestmark = pytest.mark.slow

CHECKOUT = Path(__file__).parents[2]


def built_wheel(folder):
    build = [sys.executable, "-m", "pip", "wheel", "--quiet", "--no-deps", "--wheel-dir", folder]
    subprocess.run([*build, CHECKOUT], check=True)
    return next(folder.glob("bayesd-*.whl"))


def git_url(folder):
    """What is committed, which may be less than the checkout holds."""
    return f"git+{CHECKOUT.as_uri()}"


@pytest.mark.parametrize("source", [built_wheel, git_url])
def test_it_migrates_classifies_and_documents_itself(source, sqlite_url, tmp_path):
    venv.create(tmp_path / "venv", with_pip=True)
    programs, pins = tmp_path / "venv/bin", CHECKOUT / "constraints.txt"
    install = [programs / "pip", "install", "--quiet", "--constraint", pins, source(tmp_path)]
    subprocess.run(install, check=True, cwd=tmp_path)

    server = Server(sqlite_url, tmp_path, command=(programs / "bayesd", "serve")).start(wait=False)
    try:
        wait_until(server.is_up, seconds=300)  # The first start compiles.
        server.learn(MESSAGES)
        assert server.classify("free money", method="multinomial")["probability"] == pytest.approx(
            0.9
        )
        assert b"swagger-ui" in server.send("GET", "/docs").content
        assert server.send("GET", "/docs/swagger-ui-bundle.js").status == 200
        assert "/classify" in server.get("/openapi.json")["paths"]
    finally:
        server.kill()
