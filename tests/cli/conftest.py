import json
import os

import pytest
from click.testing import CliRunner

from service.cli import main
from tests.support.corpus import topics


class Bayesd:
    """Runs commands in this process, on one database."""

    def __init__(self, database_url):
        self._environment = dict.fromkeys(name for name in os.environ if name.startswith("BAYESD_"))
        self._environment["DATABASE_URL"] = database_url

    def on(self, database_url):
        return Bayesd(database_url)

    def run(self, *arguments, stdin=None):
        return CliRunner().invoke(
            main, list(map(str, arguments)), stdin, self._environment, catch_exceptions=False
        )

    def __call__(self, *arguments, stdin=None):
        result = self.run(*arguments, stdin=stdin)
        assert result.exit_code == 0, result.output
        return result.stdout

    def json(self, *arguments, stdin=None):
        return json.loads(self(*arguments, "--json", stdin=stdin))

    def refusal(self, *arguments):
        result = self.run(*arguments)
        assert result.exit_code == 1
        (line,) = result.stderr.splitlines()
        return line

    def documents(self, *arguments):
        return [json.loads(line) for line in self("export", *arguments).split("\n")[:-1]]


@pytest.fixture
def bayesd(database_url):
    return Bayesd(database_url)


@pytest.fixture
def csv_file(tmp_path):
    def write(pairs, name="tickets.csv"):
        (tmp_path / name).write_text(
            "text,label\n" + "".join(f"{text},{label}\n" for text, label in pairs)
        )
        return tmp_path / name

    return write


@pytest.fixture
def tickets(csv_file):
    return csv_file(topics(120, clarity=0.7))
