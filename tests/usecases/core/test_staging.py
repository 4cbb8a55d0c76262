"""Restoring and deleting go in short transactions, and nobody sees a model half done."""

import io
import shutil
from concurrent.futures import ThreadPoolExecutor
from contextlib import contextmanager
from itertools import cycle, pairwise
from types import SimpleNamespace

import pytest

from service.errors import ConflictError, UnavailableError
from service.store import pieces, schema
from service.usecases.admin import backups, housekeeping, verify
from service.usecases.core import staging
from service.usecases.train import models
from tests.support.corpus import MESSAGES, topics
from tests.support.server import sql, wait_until

SAVED, LATER = 60, 60 + len(MESSAGES)
TABLES = [table.name for table in schema.metadata.sorted_tables if "model_id" in table.c]


@pytest.fixture(autouse=True)
def small_pieces(monkeypatch):
    monkeypatch.setattr(pieces, "MAX_BYTES", 60_000)


@pytest.fixture
def saved(api, tmp_path):
    """A backup of two models, which have both learned more since."""
    for name in ("mail", "tickets"):
        api.put(f"/models/{name}")
        api.learn(topics(SAVED), name)
    api.post("/models/mail/review", texts=["waiting"])
    with (tmp_path / "saved.backup").open("wb") as file:
        backups.back_up(api.service, file)
    for name in ("mail", "tickets"):
        api.learn(MESSAGES, name)
    api.put("/models/other")
    return tmp_path / "saved.backup"


@pytest.fixture
def worker(make_api):
    """Makes a service that calls `between` after each of its commits."""

    def make(between):
        service = make_api().service
        transaction = service.database.transaction

        @contextmanager
        def watched(*arguments):
            with transaction(*arguments) as connection:
                yield connection
            between()

        service.database.transaction = watched
        return service

    return make


def sizes(api):
    return {model["name"]: model["documents"] for model in api.get("/models")["models"]}


def rows(database_url, table, where="true"):
    return sql(database_url, f"SELECT count(*) FROM {table} WHERE {where}")[0][0]


def assert_tidy(api, database_url):
    hidden = "model_id NOT IN (SELECT id FROM models WHERE staging_id IS NULL)"
    assert not any(rows(database_url, table, hidden) for table in TABLES)
    assert (rows(database_url, "models"), rows(database_url, "stagings")) == (len(sizes(api)), 0)
    assert all(result.ok for result in verify.check_models(api.service, None, repair=False))


def run_out_leases(database_url):
    sql(database_url, "UPDATE stagings SET expires_at = 0")


def test_during_a_restore_others_write_and_see_all_the_old_or_all_the_new(
    api, database_url, saved, worker
):
    seen, versions, stored = [], [], []

    def look():
        api.post("/models/other/documents", text="vote", label="news")
        now = sizes(api)
        assert now.keys() == {"default", "mail", "other", "tickets"}
        answer = api.classify("free money", "mail")
        seen.append((now["mail"], now["tickets"], answer["label"] == "spam"))
        versions.append(answer["version"])
        stored.append(rows(database_url, "documents"))

    backups.restore(worker(look), saved, replace=True)

    assert seen == sorted(seen, reverse=True)
    assert set(seen) == {(LATER, LATER, True), (SAVED, SAVED, False)}
    assert versions == sorted(versions) != versions[::-1]
    assert max(abs(a - b) for a, b in pairwise(stored)) < SAVED
    assert_tidy(api, database_url)


@pytest.mark.parametrize("name", ["mail", "default"])
def test_a_deleted_model_is_gone_at_once_and_its_rows_in_pieces(
    api, database_url, saved, worker, name
):
    api.learn(topics(SAVED))
    before, seen = sizes(api)[name], []

    def look():
        seen.append((sizes(api).get(name, 0), rows(database_url, "documents")))

    models.delete(worker(look), name)

    assert {size for size, _ in seen} == {before, 0}
    assert len({stored for size, stored in seen if not size}) > 2
    assert_tidy(api, database_url)


@pytest.mark.parametrize(("hidden", "size"), [("being built", LATER), ("replaced", SAVED)])
def test_housekeeping_deletes_what_a_killed_restore_left(
    api, database_url, saved, worker, monkeypatch, hidden, size
):
    def kill():
        if rows(database_url, "documents") > 2 * LATER and sizes(api)["mail"] == size:
            raise SystemExit

    with monkeypatch.context() as patch:
        patch.setattr(staging.Staging, "clear", lambda _: kill())  # The killed cannot tidy up.
        with pytest.raises(SystemExit):
            backups.restore(worker(kill), saved, replace=True)
    left = rows(database_url, "documents")
    housekeeping.delete_abandoned_models(api.service)
    assert rows(database_url, "documents") == left > 2 * size
    assert backups.back_up(api.service, io.BytesIO()).documents == 2 * size

    run_out_leases(database_url)
    housekeeping.delete_abandoned_models(api.service)

    assert sizes(api) == {"default": 0, "mail": size, "other": 0, "tickets": size}
    assert_tidy(api, database_url)


def test_a_restore_that_stalls_beyond_its_lease_changes_nothing(api, database_url, saved, worker):
    def stall():
        if rows(database_url, "documents") > 2 * LATER:
            run_out_leases(database_url)
            housekeeping.delete_abandoned_models(api.service)

    with pytest.raises(UnavailableError, match="stalled"):
        backups.restore(worker(stall), saved, replace=True)

    assert sizes(api)["mail"] == LATER
    assert_tidy(api, database_url)


def test_without_replace_a_text_learned_meanwhile_stops_the_restore(
    api, database_url, saved, worker
):
    api.delete("/models/mail")

    def learn():
        api.put("/models/mail")
        api.post("/models/mail/documents", id="new", text="vote", label="news")

    with pytest.raises(ConflictError, match="already holds"):
        backups.restore(worker(learn), saved, "mail")

    assert sizes(api)["mail"] == 1
    assert_tidy(api, database_url)


@pytest.mark.parametrize("free", [[10**9], [0], [10**9, 0], [10**9, OSError()]])
def test_counts_that_are_flushed_many_times_add_up(api, database_url, saved, monkeypatch, free):
    """They wait in a temporary file whenever that has room."""

    answers = cycle(free)

    def disk_usage(path):
        if isinstance(answer := next(answers), OSError):
            raise answer
        return SimpleNamespace(free=answer)

    monkeypatch.setattr(staging, "MAX_PENDING_BYTES", 0)
    monkeypatch.setattr(shutil, "disk_usage", disk_usage)

    backups.restore(api.service, saved, replace=True)

    assert_tidy(api, database_url)


def test_long_texts_among_short_ones_make_no_long_piece(api, database_url):
    api.learn([("short", "a")] * 70 + [("long " * 5000, "b")] * 10)
    ((model_id,),) = sql(database_url, "SELECT id FROM models")

    with api.service.database.snapshot() as connection:
        found = pieces.of_model(connection, model_id)

    assert max(piece.nbytes for piece in found) <= pieces.MAX_BYTES
    assert sum(piece.nbytes for piece in found) > 10 * 25_000


@pytest.mark.parametrize("database_url", ["postgresql"], indirect=True)
def test_a_write_that_waits_for_the_swap_goes_to_the_new_model(
    api, make_api, database_url, saved, monkeypatch
):
    writer, swap, writes = make_api(), staging.Staging.swap, []

    def swap_with_a_writer_waiting(*arguments):
        swap(*arguments)
        writes.append(pool.submit(writer.learn, [("vote", "news")], "mail"))
        wait_until(lambda: rows(database_url, "pg_locks", "NOT granted"))

    monkeypatch.setattr(staging.Staging, "swap", swap_with_a_writer_waiting)
    with ThreadPoolExecutor() as pool:
        backups.restore(api.service, saved, replace=True)

    assert writes[0].result()["created"] == 1
    assert sizes(api)["mail"] == SAVED + 1
