"""Learning files again, under other names, and when it goes wrong part-way."""

import pytest

from service.errors import UnavailableError
from service.usecases.files import importing
from tests.support.client import upload
from tests.support.corpus import topics

PAIRS = topics(12)
WITH_IDS = [(f"T-{index}", *pair) for index, pair in enumerate(PAIRS)]


def learn(api, rows, name="tickets.csv", query=""):
    """The counts, which a dry run must foretell."""
    header = "id,text,label" if len(rows[0]) == 3 else "text,label"
    replies = [
        api.succeed("POST", f"/documents/import?{dry}{query}", **upload(rows, name, header))
        for dry in ("dry_run=true&", "")
    ]
    foretold, counts = (
        [x[key] for key in ("created", "updated", "unchanged", "kept")] for x in replies
    )
    assert foretold == counts
    return counts


def documents(api):
    return api.get("/documents")["documents"]


@pytest.mark.parametrize("rows", [PAIRS, WITH_IDS], ids=["no ids", "ids"])
@pytest.mark.parametrize("name", ["tickets.csv", "tickets (1).csv"])
def test_a_file_learned_again_changes_only_the_rows_that_changed_in_it(api, rows, name):
    learn(api, rows)
    first, second, *_ = (each["id"] for each in documents(api))
    api.patch(f"/documents/{first}", label="corrected")
    api.post("/feedback", id=second, label="corrected")

    assert learn(api, rows, name) == [0, 0, 12, 2]
    assert learn(api, [rows[0], (*rows[1][:-1], "edited"), *rows[2:]], name) == [0, 1, 11, 1]
    assert [each["label"] for each in documents(api)[:2]] == ["corrected", "edited"]
    assert "taught" not in api.classify(PAIRS[1][0])


def test_an_old_file_does_not_revert_a_later_file_of_corrections(api):
    learn(api, WITH_IDS)
    learn(api, [(*WITH_IDS[0][:2], "corrected")], "corrections.csv")

    assert learn(api, WITH_IDS) == [0, 0, 12, 1]


def test_a_file_under_another_name_does_not_bring_back_a_redacted_text(api):
    learn(api, WITH_IDS)
    api.post("/documents", id="T-0", text="redacted", label="loans")

    assert learn(api, WITH_IDS, "tickets (1).csv") == [0, 0, 12, 1]


def test_the_order_of_a_texts_rows_does_not_matter_even_if_their_labels_differ(api):
    rows = [("ok fine", "a"), ("ok fine", "b")]
    learn(api, rows)
    api.patch(f"/documents/{documents(api)[0]['id']}", label="c")

    assert learn(api, rows[::-1]) == [0, 0, 2, 1]


@pytest.mark.parametrize("step", [1, -1])
def test_rows_pair_off_by_label_with_copies_that_came_another_way(api, step):
    rows = [("ok fine", "a"), ("ok fine", "b")]
    api.learn(rows[::step])

    assert learn(api, rows) == [0, 0, 2, 0]


def test_rows_with_ids_count_once_with_documents_that_were_sent_without(api):
    ids = [
        *api.learn(PAIRS[:1])["ids"],
        api.post("/feedback", text=PAIRS[1][0], label="loans")["id"],
    ]

    assert learn(api, WITH_IDS) == [10, 0, 2, 0]
    assert [each["id"] for each in documents(api)[:2]] == ids


def test_rows_that_the_model_holds_count_once_however_they_came(api):
    api.learn(PAIRS[:4] + PAIRS[:1])

    assert learn(api, PAIRS + PAIRS[:2]) == [9, 0, 5, 0]
    assert learn(api, PAIRS[::-1] + PAIRS[:2], "other.csv") == [0, 0, 14, 0]


def test_rows_count_once_when_their_file_gains_or_loses_its_ids(api):
    learn(api, PAIRS)

    assert learn(api, WITH_IDS, "with ids.csv") == [0, 0, 12, 0]
    assert [each["id"] for each in documents(api)] == [row[0] for row in WITH_IDS]
    assert learn(api, [*WITH_IDS, ("T-1", "one more", "cards")], "repeated.csv") == [1, 0, 12, 0]


def test_ids_that_belong_to_unrelated_texts_stop_it_unless_it_is_told_to_go_on(api):
    learn(api, WITH_IDS)
    before = documents(api)
    unrelated = [(row[0], *pair) for row, pair in zip(WITH_IDS, topics(12, seed=1), strict=True)]
    edited = [(row[0], f"Re: {row[1]} thanks", row[2]) for row in WITH_IDS]

    problem = api.refused(409, "POST", "/documents/import", **upload(unrelated, "other.csv"))

    assert (problem["code"], "--replace" in problem["detail"]) == ("ids_unrelated", True)
    assert documents(api) == before
    assert learn(api, unrelated, "other.csv", "replace=true") == [0, 12, 0, 0]
    assert api.delete("/documents", source="other.csv") == {"deleted": 0, "restored": 12}
    assert documents(api) == before
    assert learn(api, edited) == [0, 12, 0, 0]


def test_imports_are_listed_newest_first_until_their_source_is_deleted(api):
    learn(api, PAIRS[:2], "first.csv")
    learn(api, PAIRS[:3], "second.csv", "source=weekly")

    listed = api.get("/imports")["imports"]

    assert [(x["file"], x["source"], x["status"], x["created"]) for x in listed] == [
        ("second.csv", "weekly", "finished", 1),
        ("first.csv", "first.csv", "finished", 2),
    ]
    api.delete("/documents", source="weekly", until="2999-01-01T00:00:00Z")
    assert api.get("/imports")["imports"] == listed[1:]


@pytest.fixture
def at_the_second_batch(monkeypatch):
    monkeypatch.setattr(importing, "_MAX_BATCH_DOCUMENTS", 5)
    prepare = importing.prepare

    def arrange(action):
        batches = iter([lambda: None, action])

        def act_then_prepare(*arguments):
            next(batches, lambda: None)()
            return prepare(*arguments)

        monkeypatch.setattr(importing, "prepare", act_then_prepare)

    return arrange


def test_an_import_that_is_refused_part_way_is_undone(api, at_the_second_batch):
    api.post("/documents", id="T-0", text=PAIRS[0][0], label="loans")
    before = documents(api)
    at_the_second_batch(lambda: api.put("/models/default", allowed_labels=["loans"]))

    api.refused(422, "POST", "/documents/import", **upload(WITH_IDS))

    assert documents(api) == before


def test_an_import_that_loses_its_database_says_what_was_learned(api, at_the_second_batch):
    def fail():
        raise UnavailableError("The disk is full, so nothing was changed.", "disk_full")

    at_the_second_batch(fail)

    problem = api.refused(503, "POST", "/documents/import", **upload(WITH_IDS))

    assert problem["detail"].startswith("The disk is full. 5 rows of tickets.csv had been learned")
    (listed,) = api.get("/imports")["imports"]
    assert (listed["id"], listed["status"], listed["created"]) == (
        problem["import"],
        "unfinished",
        5,
    )
    assert api.post("/undo", **{"import": problem["import"]})["removed"] == 5


@pytest.mark.parametrize(("by", "field"), [("import", "id"), ("source", "source")])
def test_undoing_an_import_that_is_running_stops_it(api, at_the_second_batch, by, field):
    at_the_second_batch(lambda: api.post("/undo", **{by: api.get("/imports")["imports"][0][field]}))

    api.refused(404, "POST", "/documents/import", **upload(WITH_IDS))

    assert documents(api) == []


@pytest.mark.parametrize(
    ("time", "taken"),
    [
        ("2020-02-02T03:00:00+01:00", "2020-02-02T02:00:00"),
        ("2020-02-02 02:00", "2020-02-02T02:00:00"),
        ("02/03/2020", None),
        ("2999-01-01", None),
    ],
)
def test_a_file_may_say_when_its_documents_were_created(api, time, taken):
    file = upload([("win", "spam", time), ("noon", "ham", "")], header="text,label,Created At")

    notes = api.succeed("POST", "/documents/import", **file)["file"]["notes"]

    given, blank = (each["created_at"][:19] for each in documents(api))
    assert given == taken if taken else given > "2026"
    assert blank > "2026"
    assert bool(notes) == (taken is None)


MARKED = [(f"T-{index}", text, str(index % 3)) for index, (text, _) in enumerate(PAIRS)]
BAD_ROWS = {
    "long label": ({}, ("T-x", "some words", "x" * 201), "label", "longer than 200 characters"),
    "broken label": ({}, ("T-x", "some words", "a\tb"), "label", "control character"),
    "long id": ({}, ("x" * 2000, "some words", "1"), "id", "longer than"),
    "long text": ({}, ("T-x", "\ufdfa" * 40_000, "1"), "text", "longer than"),
    "no words": ({}, ("T-x", "...", "1"), "text", "no words"),
    "not allowed": ({"allowed_labels": list("012")}, ("T-x", "hi", "7"), "label", "allowed_labels"),
    "not a number": ({"ordinal": True}, ("T-x", "some words", "good"), "label", "not a number"),
}


@pytest.mark.parametrize("fault", BAD_ROWS)
def test_one_bad_row_is_skipped(api, fault):
    settings, bad, field, reason = BAD_ROWS[fault]
    api.put("/models/default", **settings)
    file = upload([MARKED[0], bad, *MARKED[1:]], header="id,text,label")

    (skipped,) = api.succeed("POST", "/documents/import", **file)["skipped"]

    assert (skipped["row"], skipped["reason"].split()[1]) == (3, field)
    assert reason in skipped["reason"]
    assert [(each["id"], each["text"], each["label"]) for each in documents(api)] == MARKED


@pytest.mark.parametrize("fault", BAD_ROWS)
def test_a_file_of_mostly_bad_rows_is_refused_with_the_column_and_the_next_step(api, fault):
    settings, (id_, *bad), field, _ = BAD_ROWS[fault]
    api.put("/models/default", **settings)
    file = upload([MARKED[0], (id_, *bad), (f"{id_}2", *bad)], header="UUID,Body,Topic")
    column = {"id": "UUID", "text": "Body", "label": "Topic"}[field]

    status = 413 if fault == "long text" else 422
    detail = api.refused(status, "POST", "/documents/import", **file)["detail"]

    for part in ("row 3", "2 of 3 rows", repr(column), f"--{field}-column"):
        assert part in detail
    assert documents(api) == []


def test_a_label_in_full_width_letters_or_with_odd_spaces_is_the_same_label(api):
    labels = ["new card", "ｎｅｗ　ｃａｒｄ", "new\xa0card", "new  card\u200b"]
    learn(api, [(f"words {index}", label) for index, label in enumerate(labels)])

    assert [each["label"] for each in documents(api)] == ["new card"] * 4
