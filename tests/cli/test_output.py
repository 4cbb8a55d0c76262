import os
import pty
import subprocess

import pytest

from tests.support.corpus import MESSAGES
from tests.support.server import BAYESD, clean_environment


@pytest.fixture
def database_url(sqlite_url):
    return sqlite_url


@pytest.fixture
def learned(bayesd, csv_file):
    path = csv_file(MESSAGES)
    bayesd("learn", path)
    return path


@pytest.mark.parametrize("name", ["bayesd.db", "bayesd.db-wal", "link"])
def test_the_database_is_never_overwritten(bayesd, learned, tmp_path, name):
    (tmp_path / "link").symlink_to(tmp_path / "bayesd.db")

    for command in ["export"], ["classify", "--file", learned]:
        assert "holds the database" in bayesd.refusal(*command, "--output", tmp_path / name)

    assert len(bayesd.documents()) == len(MESSAGES)


def test_the_input_is_never_overwritten(bayesd, learned):
    before = learned.read_bytes()

    assert "would overwrite" in bayesd.refusal("classify", "--file", learned, "--output", learned)
    assert learned.read_bytes() == before


@pytest.mark.parametrize("name", ["out.xlsx", "out.csv.gz"])
def test_a_name_that_promises_another_format_is_refused(bayesd, learned, tmp_path, name):
    for command in ["export"], ["classify", "--file", learned]:
        assert "cannot be called" in bayesd.refusal(*command, "--output", tmp_path / name)

    assert not (tmp_path / name).exists()


def test_no_progress_bar_is_drawn_over_the_rows(learned, database_url):
    screen, terminal = pty.openpty()
    environment = clean_environment(DATABASE_URL=database_url, TERM="xterm")
    command = [BAYESD, "classify", "--file", learned]

    subprocess.run(command, env=environment, stdout=terminal, stderr=terminal, check=True)
    shown = b""
    while b"6 classified" not in shown:
        shown += os.read(screen, 4096)
    os.close(terminal)
    os.close(screen)

    assert b"Reading" in shown
    assert b"Classifying" not in shown
