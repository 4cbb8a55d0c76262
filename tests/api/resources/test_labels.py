import pytest

from tests.support.backlog import on_both_write_paths
from tests.support.server import sql

pytestmark = on_both_write_paths


def names(api):
    return {label["label"]: label["documents"] for label in api.get("/labels")["labels"]}


def test_labels_are_listed_with_their_counts(taught):
    assert taught.get("/labels") == {
        "labels": [
            {"label": "ham", "documents": 3, "words": 10},
            {"label": "spam", "documents": 3, "words": 10},
        ],
        "next": None,
    }
    assert (
        taught.get("/labels", limit=1, cursor=taught.get("/labels", limit=1)["next"])["labels"][0][
            "label"
        ]
        == "spam"
    )


def test_spellings_of_one_label_show_as_the_first(api):
    spellings = [" Café", "CAFE\u0301 ", 1, 1.0, "1", True, "true", 2.5, "007", "NULL"]

    api.learn([("text", label) for label in spellings])

    assert names(api) == {"Café": 2, "1": 3, "true": 2, "2.5": 1, "007": 1, "NULL": 1}


def test_an_emptied_label_is_gone_and_may_come_back_in_another_spelling(taught):
    taught.delete("/documents", label="spam")
    assert names(taught) == {"ham": 3}
    assert taught.classify("free money")["abstained"] == "untrained"

    assert taught.post("/documents", text="win", label="Spam")["label"] == "Spam"
    assert names(taught) == {"ham": 3, "Spam": 1}


def test_the_old_name_still_reaches_a_renamed_label(taught):
    taught.patch("/labels", label="spam", rename_to="junk")
    taught.patch("/labels", label="junk", rename_to="Junk mail")

    assert taught.classify("free money")["label"] == "Junk mail"
    assert taught.post("/documents", text="win", label="SPAM")["label"] == "Junk mail"
    assert names(taught) == {"ham": 3, "Junk mail": 4}


def test_two_labels_can_swap_names(taught):
    for old, new in [("spam", "spare"), ("ham", "spam"), ("spare", "ham")]:
        taught.patch("/labels", label=old, rename_to=new)

    assert taught.classify("free money")["label"] == "ham"
    assert taught.post("/documents", text="noon", label="spam")["label"] == "spam"


def test_merging_must_be_asked_for(taught):
    taught.learn([("cheap prize", "ads")])
    taught.refused(409, "PATCH", "/labels", {"label": "ads", "rename_to": "spam"})
    taught.refused(404, "PATCH", "/labels", {"label": "eggs", "rename_to": "spam"})

    merged = taught.patch("/labels", label="ads", rename_to="spam", merge=True)

    assert (merged["label"], merged["documents"], merged["words"]) == ("spam", 4, 12)
    assert taught.post("/documents", text="sale", label="ads")["label"] == "spam"
    assert "cheap" in [word["term"] for word in taught.get("/terms", label="spam")["terms"]]


def test_a_former_name_neither_forgets_nor_merges_into_the_label_it_went_to(taught):
    taught.learn([("cheap", "ads")])
    taught.patch("/labels", label="ads", rename_to="spam", merge=True)

    assert "'spam'" in taught.refused(422, "DELETE", "/documents?label=ads")["detail"]
    taught.patch("/labels", label="ham", rename_to="ads", merge=True)

    assert names(taught) == {"ads": 3, "spam": 4}


def test_an_old_list_of_allowed_labels_still_admits_a_renamed_one(taught):
    taught.patch("/labels", label="spam", rename_to="junk")
    taught.put("/models/default", allowed_labels=["spam", "ham"])

    assert taught.learn([("win", "spam"), ("win", "junk")])["created"] == 2


def test_an_ordinal_model_has_one_label_for_each_number(api):
    api.learn([("x", "3.0"), ("x", "03"), ("x", "1")])
    assert "Merge" in api.refused(422, "PUT", "/models/default", {"ordinal": True})["detail"]
    api.delete("/documents", label="03")
    api.put("/models/default", ordinal=True, allowed_labels=["1.0", "3"])

    api.patch("/labels", label=1, rename_to=5)
    api.learn([("x", 3), ("x", "03"), ("x", 5)])

    assert names(api) == {"3.0": 3, "5": 2}


def test_settings_follow_a_renamed_label(taught):
    taught.put("/models/default", allowed_labels=["spam", "ham"], priors={"spam": 0.1})

    taught.patch("/labels", label="spam", rename_to="junk")

    settings = taught.get("/models/default")["settings"]
    assert (settings["allowed_labels"], settings["priors"]) == (["junk", "ham"], {"junk": 0.1})
    assert taught.post("/documents", text="win", label="spam")["label"] == "junk"


def test_the_number_of_labels_is_limited(make_api):
    api = make_api(max_labels=2)
    api.learn([("x", "a"), ("x", "b")])

    assert (
        "at most 2 labels"
        in api.refused(422, "POST", "/documents", {"text": "x", "label": "c"})["detail"]
    )
    api.delete("/documents", label="a")
    assert api.post("/documents", text="x", label="c")["status"] == "created"


def test_a_words_counts(taught):
    taught.learn([("money money", "ham")])

    assert taught.get("/terms", word="MONEY") == {
        "word": "money",
        "labels": [
            {"label": "spam", "documents": 2, "occurrences": 2},
            {"label": "ham", "documents": 1, "occurrences": 2},
        ],
        "next": None,
    }


def test_telling_words_are_typical_here_and_rare_elsewhere(api):
    api.learn([("the prize", "spam")] * 5 + [("the lottery", "spam")] + [("the lunch", "ham")] * 6)

    assert [word["term"] for word in api.get("/terms", label="spam")["terms"]] == [
        "prize",
        "lottery",
        "the",
    ]


@pytest.mark.parametrize(
    ("query", "status"),
    [("", 422), ("label=spam&word=win", 422), ("word=two+words", 422), ("label=eggs", 404)],
)
def test_bad_term_queries(taught, query, status):
    assert taught.refused(status, "GET", f"/terms?{query}")["detail"]


def test_a_mark_is_learned_though_its_emptied_label_was_renamed_to_a_word(api):
    api.learn([("x", 1), ("x", 2)])
    api.patch("/labels", label=1, rename_to="good")
    api.delete("/documents", label="good")
    api.put("/models/default", ordinal=True)

    assert api.post("/documents", text="x", label=1)["label"] == "1"
    assert names(api) == {"1": 1, "2": 1}


def test_only_a_hundred_emptied_labels_are_kept_and_renamed_ones_go_last(api, database_url):
    api.learn([("x", f"wrong {number}") for number in range(300)], source="mistake")
    api.learn([("x", "kept")])
    api.patch("/labels", label="wrong 0", rename_to="renamed")

    api.delete("/documents", source="mistake")

    assert sql(database_url, "SELECT count(*) FROM labels") == [(101,)]
    assert api.learn([("x", "wrong 0"), ("x", "wrong 1")])["created"] == 2
    assert names(api) == {"kept": 1, "renamed": 1, "wrong 1": 1}
    assert api.classify("x")["coverage"] == 1


def test_old_emptied_labels_do_not_crowd_out_one_that_was_just_predicted(api):
    api.post("/documents", id="only", text="prize", label="spam")
    api.post("/documents", text="lunch", label="ham")
    api.learn([("x", f"wrong {number}") for number in range(100)], source="mistake")
    api.delete("/documents", source="mistake")
    api.classify("prize", remember=True, id="mail")

    api.delete("/documents/only")

    assert api.post("/feedback", id="mail", label="spam")["predicted"] == "spam"


def test_full_width_digits_are_a_mark(api):
    api.put("/models/default", ordinal=True)

    api.learn([("good work", "３"), ("fine work", "3")])

    assert names(api) == {"3": 2}


def test_labels_that_an_older_release_kept_apart_by_width_stay_apart_until_merged(
    api, database_url
):
    api.learn([("late parcel", "post"), ("lost letter", "other"), ("torn letter", "other")])
    assert names(api) == {"post": 1, "other": 2}
    sql(database_url, "UPDATE labels SET name = 'ｐｏｓｔ' WHERE name = 'other'")
    api.put("/models/default", thresholds={"post": 0.4, "ｐｏｓｔ": 0.6})

    api.learn([("wet parcel", "post"), ("open letter", "ｐｏｓｔ")])
    assert names(api) == {"post": 2, "ｐｏｓｔ": 3}

    api.patch("/labels", label="ｐｏｓｔ", rename_to="post", merge=True)
    assert api.post("/documents", text="no letter", label="ｐｏｓｔ")["label"] == "post"
    assert names(api) == {"post": 6}
