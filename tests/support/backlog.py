"""A large or busy model commits a single document first, and adds it to `term_counts` later."""

import pytest

from tests.support.server import sql

# The backlog case is on SQLite alone, to keep the suite quick. `test_backlog.py` has PostgreSQL.
on_both_write_paths = pytest.mark.parametrize(
    ("database_url", "write_path"),
    [("sqlite", "direct"), ("postgresql", "direct"), ("sqlite", "backlog")],
    indirect=True,
)


def has_backlog(database_url):
    return bool(sql(database_url, "SELECT name FROM models WHERE backlog_after IS NOT NULL"))
