"""A real Label Studio on loopback. `make test-label-studio` installs it."""

import os
import secrets
import signal
import subprocess
from contextlib import suppress
from pathlib import Path

import pytest
import requests

from tests.support.client import HttpClient
from tests.support.postgres import free_port
from tests.support.server import clean_environment, wait_until

PROGRAM = Path(__file__).parents[2] / ".venv-label-studio/bin/label-studio"
SETTINGS = {
    "COLLECT_ANALYTICS": "false",
    "LATEST_VERSION_CHECK": "false",
    "SENTRY_DSN": "",
    "FRONTEND_SENTRY_DSN": "",
    # This throwaway instance has to call a backend on loopback.
    "ML_BLOCK_LOCAL_IP": "false",
    "SSRF_PROTECTION_ENABLED": "false",
}


class LabelStudio(HttpClient):
    def __init__(self, port, token):
        super().__init__(f"http://127.0.0.1:{port}")
        self._token = token

    def send(self, method, path, json=None, **options):
        return super().send(
            method, path, json, {"Authorization": f"Token {self._token}"}, **options
        )

    def is_up(self):
        with suppress(requests.ConnectionError):
            return self.send("GET", "/health").status == 200


@pytest.fixture(scope="session")
def studio(require, tmp_path_factory):
    require(PROGRAM.exists(), "Label Studio, which make test-label-studio installs")
    folder, port, token = tmp_path_factory.mktemp("studio"), free_port(), secrets.token_hex(20)
    command = [
        *(PROGRAM, "start", "--no-browser", "--internal-host", "127.0.0.1", "--port", str(port)),
        *("--username", "test@example.com", "--password", secrets.token_hex(12)),
        *("--user-token", token, "--enable-legacy-api-token"),
    ]
    log, client = folder / "log", LabelStudio(port, token)
    with log.open("wb") as output:
        process = subprocess.Popen(
            command,
            env=clean_environment(LABEL_STUDIO_BASE_DATA_DIR=folder, **SETTINGS),
            cwd=folder,
            stdout=output,
            stderr=output,
            start_new_session=True,
        )
    try:
        wait_until(lambda: process.poll() is not None or client.is_up(), seconds=600)
        assert process.poll() is None, log.read_text()
        yield client
    finally:
        with suppress(ProcessLookupError):
            os.killpg(process.pid, signal.SIGKILL)
        process.wait()
