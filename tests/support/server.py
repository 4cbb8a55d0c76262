"""`bayesd serve` as a real process on loopback."""

import json
import os
import signal
import sqlite3
import subprocess
import sys
import time
from contextlib import closing, contextmanager, suppress
from pathlib import Path

import psycopg
import requests
import sqlalchemy as sa

from tests.support.client import HttpClient
from tests.support.postgres import free_port

BAYESD = Path(sys.executable).with_name("bayesd")


def clean_environment(**variables):
    """The test's own settings, and none of the developer's."""
    inherited = {
        name: value
        for name, value in os.environ.items()
        if not name.startswith("BAYESD_") and name != "DATABASE_URL"
    }
    return {**inherited, **{name: str(value) for name, value in variables.items()}}


def wait_until(condition, seconds=90):
    deadline = time.monotonic() + seconds
    while not (result := condition()):
        assert time.monotonic() < deadline, "Gave up waiting."
        time.sleep(0.05)
    return result


def sql(database_url, statement):
    """The rows of a statement that is run and committed behind the servers' backs."""
    engine = sa.create_engine(database_url, poolclass=sa.NullPool)
    with engine.begin() as connection:
        result = connection.execute(sa.text(statement))
        return result.all() if result.returns_rows else None


@contextmanager
def locked_by_another_program(database_url, model="%"):
    """On PostgreSQL only the models that match are locked. SQLite has one lock for all."""
    if database_url.startswith("sqlite"):
        with closing(sqlite3.connect(database_url.removeprefix("sqlite:///"))) as connection:
            connection.execute("BEGIN IMMEDIATE")
            yield
    else:
        with psycopg.connect(database_url) as connection:
            connection.execute("SELECT FROM models WHERE name LIKE %s FOR UPDATE", [model])
            yield


def assert_counts_agree(database_url):
    environment = clean_environment(DATABASE_URL=database_url)
    checked = subprocess.run([BAYESD, "check"], env=environment, capture_output=True, text=True)
    assert checked.returncode == 0, checked.stdout + checked.stderr


def process_status(pid, name):
    """A figure that Linux keeps, such as `Threads`, or `VmRSS` in KiB."""
    lines = Path(f"/proc/{pid}/status").read_text().splitlines()
    return next(int(line.split()[1]) for line in lines if line.startswith(f"{name}:"))


class Server(HttpClient):
    """Settings are given in lower case without their prefix, as in `api_key="secret"`."""

    def __init__(self, database_url, folder, command=(BAYESD, "serve"), **settings):
        self.port = settings.pop("port", None) or free_port()
        super().__init__(f"http://127.0.0.1:{self.port}", settings.get("api_key"))
        settings = {"workers": 2, "port": self.port, **settings}
        variables = {f"BAYESD_{name.upper()}": value for name, value in settings.items()}
        self._environment = clean_environment(DATABASE_URL=database_url, TMPDIR=folder, **variables)
        self.database_url, self._command, self._folder = database_url, command, folder
        self._log = Path(folder, f"server-{self.port}.log")

    @property
    def log(self):
        return self._log.read_text()

    @property
    def log_entries(self):
        return [json.loads(line) for line in self.log.splitlines()]

    def start(self, wait=True):
        with self._log.open("ab") as log:
            self.process = subprocess.Popen(
                self._command,
                env=self._environment,
                cwd=self._folder,
                stdout=log,
                stderr=log,
                start_new_session=True,
            )
        if wait:
            wait_until(self.is_up)
        return self

    def is_up(self):
        assert self.process.poll() is None, self.log
        with suppress(requests.ConnectionError):
            return self.send("GET", "/healthz").status == 200

    def workers(self):
        listed = subprocess.run(["pgrep", "-P", str(self.process.pid)], capture_output=True)
        return [int(pid) for pid in listed.stdout.split()]

    def stop(self):
        self.process.terminate()
        return self.process.wait(90)

    def kill(self):
        with suppress(ProcessLookupError):
            os.killpg(self.process.pid, signal.SIGKILL)
        self.process.wait()
