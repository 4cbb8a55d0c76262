"""Housekeeping deletes what has expired, unasked, and nothing else."""

import pytest

from service.usecases.admin import housekeeping
from tests.support.server import sql, wait_until

MINUTE = 60_000_000  # Times are stored in microseconds.
DAY = 24 * 60 * MINUTE


@pytest.fixture(autouse=True)
def frequent_expiry(monkeypatch):
    monkeypatch.setattr(housekeeping, "_EXPIRY_SECONDS", 0.05)


def make_older(database_url, table, condition, by):
    sql(database_url, f"UPDATE {table} SET created_at = created_at - {by} WHERE {condition}")


def test_review_items_are_kept_for_thirty_days(api, database_url):
    api.post("/review", texts=["one", "two", "three"], ids=["expired", "old", "new"])

    make_older(database_url, "review_items", "id = 'old'", by=29 * DAY)
    make_older(database_url, "review_items", "id = 'expired'", by=31 * DAY)

    wait_until(lambda: api.get("/models/default")["review_items"] < 3)
    assert sql(database_url, "SELECT id FROM review_items ORDER BY id") == [("new",), ("old",)]
    assert api.get("/review")["waiting"] == 2


def test_the_change_feed_is_kept_for_an_hour(api, database_url):
    def versions():
        return [version for (version,) in sql(database_url, "SELECT version FROM changes")]

    for text in ("one", "two", "three"):
        api.post("/documents", text=text, label="number")

    make_older(database_url, "changes", "version = 2", by=50 * MINUTE)
    make_older(database_url, "changes", "version = 1", by=70 * MINUTE)

    wait_until(lambda: 1 not in versions())
    assert sorted(versions()) == [2, 3]
