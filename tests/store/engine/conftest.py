import pytest
from click.testing import CliRunner

from service.cli import main


@pytest.fixture
def refusal():
    """Runs a command that must fail, and returns the one line that it prints."""

    def run(database_url, command="models"):
        environment = {"DATABASE_URL": database_url}
        result = CliRunner().invoke(main, [command], env=environment, catch_exceptions=False)
        assert result.exit_code == 1
        (line,) = result.output.splitlines()
        return line

    return run
