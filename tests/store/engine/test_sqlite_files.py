"""Who may read the files of an SQLite database."""

import os
import sqlite3
import stat
from contextlib import closing

import pytest

from service.config import Config
from service.usecases.core.service import Service

SERVER_USER, TEAM = 10001, 10002
SUFFIXES = ["", "-wal", "-shm", "-lock"]


@pytest.fixture(autouse=True)
def usual_umask():
    before = os.umask(0o022)
    yield
    os.umask(before)


@pytest.fixture
def as_root():
    if os.geteuid() != 0:
        pytest.skip("Only root can give a file away.")


@pytest.fixture
def files(tmp_path):
    return [tmp_path / f"bayesd.db{suffix}" for suffix in SUFFIXES]


@pytest.fixture
def start(sqlite_url):
    return lambda: Service(Config(sqlite_url))


def modes(files):
    return {stat.S_IMODE(file.stat().st_mode) for file in files}


def owners(files):
    return {(file.stat().st_uid, file.stat().st_gid) for file in files}


def test_new_files_are_private_to_their_owner(start, files):
    with start():
        assert modes(files) == {0o600}


@pytest.mark.parametrize(
    ("before", "after"), [(0o644, 0o640), (0o664, 0o660), (0o600, 0o600), (0o666, 0o666)], ids=oct
)
def test_others_stop_reading_existing_files_unless_they_may_write(start, files, before, after):
    with start():
        for file in files:
            file.chmod(before)
        with start():
            assert modes(files) == {after}


def test_an_empty_file_made_beforehand_decides_the_groups_access(start, files):
    files[0].touch()
    files[0].chmod(0o664)

    with start():
        assert modes(files) == {0o660}


def test_root_gives_new_files_to_the_folders_owner(as_root, start, files, tmp_path):
    os.chown(tmp_path, SERVER_USER, TEAM)

    with start():
        assert owners(files) == {(SERVER_USER, TEAM)}


@pytest.mark.parametrize("has_lock", [True, False])
def test_root_does_not_shut_the_server_out_of_its_lock(as_root, start, files, has_lock):
    with start():
        os.chown(files[0], SERVER_USER, TEAM)
    if not has_lock:
        files[-1].unlink()

    with start():
        assert owners(files) == {(SERVER_USER, TEAM)}


def test_a_link_in_place_of_the_lock_leaves_its_target_alone(start, files, tmp_path):
    target = tmp_path / "elsewhere"
    target.touch()
    files[-1].symlink_to(target)

    with start():
        assert modes([target]) == {0o644}


def test_a_file_named_by_mistake_keeps_its_permissions(refusal, tmp_path):
    text, other = tmp_path / "notes.txt", tmp_path / "other.db"
    text.write_text("Not a database. " * 20)
    with closing(sqlite3.connect(other)) as connection:
        connection.execute("CREATE TABLE models (name text)")

    for file in (text, other):
        refusal(f"sqlite:///{file}")

    assert modes([text, other]) == {0o644}
