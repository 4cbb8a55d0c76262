"""Taking things back: by source, import and time, and what history is kept."""

import pytest
import sqlalchemy as sa

from service import clock
from service.errors import UnavailableError
from service.store import history, schema
from service.usecases.admin import housekeeping
from service.usecases.train import revising, undoing
from tests.support.backlog import on_both_write_paths
from tests.support.client import upload

pytestmark = on_both_write_paths


def held(api, model="default"):
    documents = api.get(f"/models/{model}/documents", limit=1000)["documents"]
    return {each["id"]: (each["text"], each["label"]) for each in documents}


def tally(reply):
    return reply["removed"], reply["restored"], reply["kept"]


def revisions(api):
    with api.service.database.snapshot() as connection:
        return connection.execute(sa.select(schema.revisions)).all()


@pytest.fixture
def seeded(api):
    for name in "abc":
        api.post("/documents", id=name, text=f"text {name}", label="ham", source="seed")
    return api


def test_deleting_a_source_puts_back_what_it_only_relabelled_or_replaced(seeded):
    before = seeded.get("/documents")
    seeded.post("/feedback", id="a", label="spam", source="bad-day")
    seeded.post("/feedback", text="text b", label="spam", source="bad-day")
    seeded.post("/documents", id="c", text="other words", label="spam", source="bad-day")
    seeded.post("/documents", id="d", text="new words", label="spam", source="bad-day")

    foretold = seeded.delete("/documents", source="bad-day", dry_run=True)

    assert (
        seeded.delete("/documents", source="bad-day") == foretold == {"deleted": 1, "restored": 3}
    )
    assert seeded.get("/documents") == before
    assert "taught" not in seeded.classify("text a")
    assert revisions(seeded) == []


def test_deleting_a_source_erases_its_texts_whoever_has_touched_them_since(seeded):
    seeded.post("/feedback", id="a", text="text a", label="spam", source="moderator")
    seeded.post("/documents", id="b", text="an edit that names no source", label="ham")
    seeded.post("/documents", id="c", text="someone else's", label="ham", source="other")
    seeded.classify("remembered", remember=True, id="d", source="seed")
    seeded.post("/feedback", id="d", label="ham", source="moderator")

    assert seeded.delete("/documents", source="seed") == {"deleted": 3, "kept": 1}
    assert held(seeded) == {"c": ("someone else's", "ham")}
    assert revisions(seeded) == []


def test_other_deletions_take_the_history_with_them(seeded):
    for name in "abc":
        seeded.post("/documents", id=name, text=f"now {name}", label=name, source="edit")
    seeded.delete("/documents/a")
    seeded.delete("/documents", label="b")

    assert seeded.delete("/documents", contains="TEXT C") == {"deleted": 0, "kept": 1}
    assert seeded.get("/documents/c")["source"] == "edit"
    assert tally(seeded.post("/undo", source="edit")) == (1, 0, 0)
    assert held(seeded) == {}


def test_an_undo_keeps_what_someone_else_has_changed_since(seeded):
    rows = [(name, f"text {name}", "wrong") for name in "abcd"]
    imported = seeded.succeed("POST", "/documents/import", **upload(rows))
    seeded.patch("/documents/a", label="spam")

    reply = seeded.post("/undo", **{"import": imported["import"]})

    assert tally(reply) == (1, 2, 1)
    assert [label for _, label in held(seeded).values()] == ["spam", "ham", "ham"]
    assert seeded.get("/imports")["imports"][0]["status"] == "undone"
    assert tally(seeded.post("/undo", **{"import": imported["import"]})) == (0, 0, 0)


def test_undoing_a_bad_file_keeps_the_texts_that_a_later_file_sent_too(api):
    for name in ("wrong", "right"):
        api.succeed("POST", "/documents/import", **upload([("a", "text a", name)], name))

    assert tally(api.post("/undo", source="wrong")) == (0, 0, 1)
    assert held(api) == {"a": ("text a", "right")}
    assert revisions(api) == []


def test_a_search_within_a_source_also_finds_its_replaced_texts(seeded):
    seeded.post("/documents", id="a", text="redacted", label="ham", source="editor")

    assert seeded.delete("/documents", source="seed", contains="text a") == {
        "deleted": 0,
        "kept": 1,
    }
    assert revisions(seeded) == []


def test_a_write_cannot_backdate_a_document_past_its_retention(seeded):
    seeded.put("/models/default", retention_days=30)
    seeded.post("/documents", id="a", text="text a", label="no", created_at="2020-01-01T00:00:00Z")

    housekeeping.expire_documents(seeded.service)

    assert "a" in held(seeded)


def test_since_goes_by_when_a_write_was_made_and_not_by_created_at(seeded):
    since = clock.to_rfc3339(clock.now())
    seeded.post("/documents", id="old", text="old", label="ham", created_at="2020-02-02T00:00:00Z")
    seeded.patch("/documents/a", label="spam")
    assert seeded.get("/documents/old")["created_at"] == "2020-02-02T00:00:00.000000Z"

    assert tally(seeded.post("/undo", since=since)) == (1, 1, 0)


def test_a_document_shows_its_history(seeded):
    seeded.post("/feedback", id="a", label="spam", source="app")
    seeded.post("/documents", id="a", text="edited", label="spam")

    found = seeded.get("/documents/a")["history"]

    assert [(x["label"], x["source"], x["feedback"], x.get("text")) for x in found] == [
        ("ham", "seed", False, "text a"),
        ("spam", "app", True, None),
        ("spam", None, False, "edited"),
    ]
    assert [x["written_at"] for x in found] == sorted(x["written_at"] for x in found)


@pytest.mark.parametrize(
    ("status", "body"),
    [
        (422, {}),
        (422, {"since": 5}),
        (422, {"source": " "}),
        (404, {"import": "x"}),
        (404, {"import": 7}),
    ],
)
def test_an_undo_must_name_something(seeded, status, body):
    seeded.refused(status, "POST", "/undo", body)


def test_a_learn_key_may_undo_only_its_own_import(make_api):
    admin = make_api(api_key="the-operators-key")
    mine, theirs = (admin.with_key(admin.post("/keys", role="learn")["key"]) for _ in range(2))
    imported = mine.succeed("POST", "/documents/import", **upload([("a", "win", "spam")]))
    this = {"import": imported["import"]}

    theirs.refused(403, "POST", "/undo", this)
    mine.refused(403, "POST", "/undo", {"source": "tickets.csv"})
    assert tally(mine.post("/undo", **this)) == (1, 0, 0)


def test_labels_that_an_undo_needs_outlast_merges_and_the_limit_on_emptied_ones(api):
    rows = [(f"t{index}", f"text {index}", f"label {index}") for index in range(130)]
    api.succeed("POST", "/documents/import?label_column=label", **upload(rows))
    api.post("/documents", id="other", text="other", label="label 0")
    before = held(api)
    api.succeed("POST", "/documents/import", **upload([(*x[:2], "no") for x in rows], "bad.csv"))
    api.patch("/labels", label="label 0", rename_to="no", merge=True)

    api.post("/undo", source="bad.csv")

    assert held(api) == before | {"t0": ("text 0", "no"), "other": ("other", "no")}


def test_an_ordinal_model_refuses_to_bring_back_a_label_that_is_no_number(seeded):
    for name in "abc":
        seeded.patch(f"/documents/{name}", label=1, source="marks")
    seeded.put("/models/default", ordinal=True)

    assert seeded.refused(422, "POST", "/undo", {"source": "marks"})["code"] == "label_not_numeric"
    assert {label for _, label in held(seeded).values()} == {"1"}


def test_an_undo_that_is_stopped_part_way_says_so_and_can_be_finished(seeded, monkeypatch):
    monkeypatch.setattr(undoing, "_MAX_PIECE_DOCUMENTS", 2)
    apply = revising.apply

    def fail_on_the_last(edit, changes):
        if len(changes) == 1:
            raise UnavailableError("The disk is full, so nothing was changed.")
        apply(edit, changes)

    with monkeypatch.context() as patch:
        patch.setattr(revising, "apply", fail_on_the_last)
        detail = seeded.refused(503, "POST", "/undo", {"source": "seed"})["detail"]

    assert detail.startswith("The disk is full. It was undone for 2 documents.")
    assert tally(seeded.post("/undo", source="seed")) == (1, 0, 0)


@pytest.mark.parametrize(("method", "path"), [("PATCH", "/documents/a"), ("POST", "/feedback")])
def test_if_label_refuses_to_overwrite_someone_elses_label(seeded, method, path):
    named = {"id": "a"} if method == "POST" else {}
    seeded.succeed(method, path, {**named, "label": "spam", "if_label": "HAM"})

    problem = seeded.refused(409, method, path, {**named, "label": "news", "if_label": "ham"})

    assert (problem["code"], "'spam'" in problem["detail"]) == ("label_changed", True)
    assert [label["label"] for label in seeded.get("/labels")["labels"]] == ["ham", "spam"]


def test_if_label_null_means_that_nobody_has_labelled_it_yet(seeded):
    (item,) = seeded.post("/review", texts=["waiting"])["ids"]

    seeded.post("/feedback", id=item, label="spam", if_label=None)

    seeded.refused(409, "POST", "/feedback", {"id": item, "label": "ham", "if_label": None})


def test_history_is_bounded_and_the_document_is_not_changed_by_that(seeded):
    created_at = seeded.get("/documents/a")["created_at"]
    for index in range(history.MAX_REVISIONS + 5):
        seeded.post("/documents", id="a", text=f"version {index // 2}", label=index % 2)

    document = seeded.get("/documents/a")

    assert history.MAX_REVISIONS - 1 <= len(document["history"]) <= history.MAX_REVISIONS
    assert (document["source"], document["created_at"]) == ("seed", created_at)
    assert seeded.delete("/documents", source="seed") == {"deleted": 3}


def test_old_history_expires_but_not_what_still_matters(api, monkeypatch):
    api.post("/documents", id="a", text="first draft", label="ham")
    file = [("a", "second draft", "ham")]
    api.succeed("POST", "/documents/import", **upload(file))
    for label in ("spam", "news", "spam"):
        api.patch("/documents/a", label=label)
    before = api.get("/documents")
    housekeeping.expire_history(api.service)
    assert len(revisions(api)) == 5

    monkeypatch.setattr(housekeeping, "now", lambda: clock.now() + 91 * clock.DAY)
    housekeeping.expire_history(api.service)

    assert [x.get("text") for x in api.get("/documents/a")["history"]] == ["second draft", None]
    assert (api.get("/documents"), api.get("/imports")["imports"]) == (before, [])
    assert api.succeed("POST", "/documents/import", **upload(file))["kept"] == 1


def test_retention_forgets_old_documents_exactly(seeded, monkeypatch):
    monkeypatch.setattr("service.usecases.train.forgetting._MAX_EXPIRED_AT_ONCE", 2)
    before = seeded.classify("text a", method="multinomial")["scores"], seeded.get("/labels")
    long_ago = clock.to_rfc3339(clock.now() - 31 * clock.DAY)
    seeded.learn([(f"text {index}", "spam") for index in range(5)], created_at=long_ago)
    housekeeping.expire_documents(seeded.service)
    assert len(held(seeded)) == 8

    seeded.put("/models/default", retention_days=30)
    housekeeping.expire_documents(seeded.service)

    assert (
        seeded.classify("text a", method="multinomial")["scores"],
        seeded.get("/labels"),
    ) == before


@pytest.mark.parametrize("time", ["2999-01-01T00:00:00Z", "1900-01-01T00:00:00Z", "monday", 5])
def test_created_at_must_be_a_past_time(api, time):
    problem = api.refused(
        422, "POST", "/documents", {"text": "a", "label": "a", "created_at": time}
    )

    assert list(problem["errors"]) == ["created_at"]
