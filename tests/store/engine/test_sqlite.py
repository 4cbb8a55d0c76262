"""What is and is not on the disk after a write to SQLite."""

import sqlite3

import pytest

_SYNCHRONOUS_FULL = 2


@pytest.fixture
def database_url(sqlite_url):
    return sqlite_url


def test_every_commit_is_flushed_to_disk(api):
    """Killing a process cannot show this: only a power cut loses what was not flushed."""
    with api.service.database.transaction() as connection:
        assert connection.exec_driver_sql("PRAGMA synchronous").scalar() >= _SYNCHRONOUS_FULL


@pytest.mark.parametrize("pragma", ["fullfsync", "checkpoint_fullfsync"])
def test_a_flush_reaches_past_the_drives_cache_on_macos(api, pragma):
    with api.service.database.transaction() as connection:
        assert connection.exec_driver_sql(f"PRAGMA {pragma}").scalar() == 1


def test_too_old_an_sqlite_is_refused_before_a_file_is_made(
    refusal, sqlite_url, tmp_path, monkeypatch
):
    monkeypatch.setattr(sqlite3, "sqlite_version_info", (3, 34, 1))
    monkeypatch.setattr(sqlite3, "sqlite_version", "3.34.1")

    assert "SQLite 3.35 or later, and this Python has 3.34.1" in refusal(sqlite_url)
    assert not list(tmp_path.iterdir())


def test_a_forgotten_text_cannot_be_read_from_the_file(taught, tmp_path):
    def on_disk():
        taught.service.database.close()  # The last connection to close empties the write-ahead log.
        return b"".join(file.read_bytes() for file in tmp_path.glob("bayesd.db*"))

    taught.post("/documents", text="confidential " * 2000, label="ham", id="private")
    assert b"confidential" in on_disk()

    taught.delete("/documents/private")

    assert b"confidential" not in on_disk()
