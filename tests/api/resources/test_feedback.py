import pytest

from service.clock import DAY
from service.store.schema import review_items
from service.usecases.admin import housekeeping
from tests.support.backlog import on_both_write_paths
from tests.support.corpus import topics

pytestmark = on_both_write_paths


def waiting(api, **query):
    return [item["text"] for item in api.get("/review", **query)["items"]]


def test_feedback_by_id_learns_the_remembered_text_once(taught):
    remembered = taught.classify("free lunch money", remember=True)["id"]

    replies = [
        taught.send("POST", "/feedback", {"id": remembered, "label": label})
        for label in ("ham", "ham", "news")
    ]

    assert [(each.status, each.json["status"], each.json["predicted"]) for each in replies] == [
        (201, "created", "spam"),
        (200, "unchanged", "spam"),
        (200, "updated", "spam"),
    ]
    document = taught.get(f"/documents/{remembered}")
    assert (document["text"], document["label"], document["arrival"]) == (
        "free lunch money",
        "news",
        "feedback",
    )
    assert waiting(taught) == []


def test_feedback_by_text_counts_once_too(taught):
    replies = [taught.post("/feedback", text="free lunch money", label="ham") for _ in range(2)]

    assert [(each["status"], each["predicted"]) for each in replies] == [
        ("created", "spam"),
        ("unchanged", "spam"),
    ]


def test_remembering_changes_no_answer(taught):
    version = taught.get("/models/default")["version"]

    reply = taught.post("/classify/batch", texts=["win", "noon"], ids=["a", 2], remember=True)

    assert [result["id"] for result in reply["results"]] == ["a", "2"]
    assert taught.get("/models/default")["version"] == reply["version"] == version


def test_an_id_cannot_be_remembered_over_another_document(taught):
    taught.post("/documents", text="win", label="spam", id="a")

    taught.refused(
        409,
        "POST",
        "/classify/batch",
        {"texts": ["x", "noon"], "ids": ["b", "a"], "remember": True},
    )
    taught.refused(422, "POST", "/classify/batch", {"texts": ["x"], "ids": [], "remember": True})

    assert waiting(taught) == []


def test_an_expired_id_asks_for_the_text(taught):
    taught.classify("win", remember=True, id="a")
    with taught.service.database.transaction() as connection:
        connection.execute(
            review_items.update().values(created_at=review_items.c.created_at - 31 * DAY)
        )

    assert (
        "with the text"
        in taught.refused(404, "POST", "/feedback", {"id": "a", "label": "spam"})["detail"]
    )
    assert waiting(taught) == []
    housekeeping.expire(taught.service)
    assert taught.get("/models/default")["review_items"] == 0
    assert taught.post("/feedback", id="a", text="win", label="spam")["status"] == "created"


def test_the_oldest_items_make_room(make_api):
    api = make_api(max_review_items=3)
    api.post("/review", texts=["one", "two"])

    reply = api.post("/review", texts=["three", ":)", "four"], ids=[3, 0, 4])

    assert (reply["queued"], reply["ids"], reply["dropped"]) == (2, ["3", None, "4"], 1)
    assert sorted(waiting(api)) == ["four", "three", "two"]


def test_forgetting_removes_review_items_too(taught):
    taught.post("/documents", text="win", label="spam", id="a")
    taught.classify("win", remember=True, id="a")
    taught.post("/review", texts=["from Elise", "from nobody", "dull"], ids=["b", "c", "d"])

    taught.delete("/documents/a")
    taught.delete("/review/d")

    assert taught.delete("/documents", contains="elise") == {
        "deleted": 0,
        "deleted_review_items": 1,
    }
    assert waiting(taught) == ["from nobody"]
    taught.refused(404, "DELETE", "/review/d")


def test_a_remembered_texts_source_passes_to_its_document(taught):
    taught.post(
        "/classify/batch", texts=["win", "noon"], ids=[1, 2], remember=True, source="user 7"
    )

    taught.post("/feedback", id=1, text="win!", label="spam")
    taught.post("/documents", id=2, text="noon", label="ham")
    taught.classify("noon", remember=True, id=2)

    forgotten = {"deleted": 2, "deleted_review_items": 1}
    assert taught.delete("/documents", source="user 7", dry_run="true") == forgotten
    assert taught.delete("/documents", source="user 7") == forgotten


def test_the_queue_ranks_by_the_model_as_it_is_now(taught):
    taught.post("/review", texts=["free money", "noon", "invoice"])
    assert waiting(taught) == ["invoice", "noon", "free money"]

    taught.learn([("invoice " * 50, "spam"), ("invoice", "spam"), ("lunch " * 50, "ham")])

    assert waiting(taught) == ["noon", "free money", "invoice"]
    assert waiting(taught, limit=1, cursor=taught.get("/review", limit=1)["next"]) == ["free money"]


def test_near_copies_wait_their_turn(taught):
    copies = [f"your parcel {n} is on its way to you today" for n in range(300)]
    taught.post("/review", texts=[*copies, "free money", "noon"])

    first_page = waiting(taught)

    assert first_page[1:3] == ["noon", "free money"]
    assert len(first_page) == 20


def test_live_accuracy_counts_predictions_made_before_their_label(taught):
    for text, label in [
        ("free money", "spam"),
        ("win prize", "spam"),
        ("noon", "ham"),
        ("win now", "ham"),
    ]:
        taught.post("/feedback", text=text, label=label)
    taught.post("/feedback", id=taught.post("/review", texts=["offer"])["ids"][0], label="ham")

    live = taught.get("/evaluation")["live"]

    assert (live["feedback"], live["accuracy"]) == (4, 0.75)
    assert [(day["feedback"], day["accuracy"]) for day in live["days"]] == [(4, 0.75)]


@pytest.mark.parametrize("seeds", [150, 30])
@pytest.mark.parametrize("corrections_only", [True, False])
def test_only_unselected_feedback_joins_the_evaluation(api, seeds, corrections_only):
    api.learn(topics(seeds, clarity=0.2))
    sent = 0
    for text, label in topics(450 if corrections_only else 100, seed=1, clarity=0.2):
        if not corrections_only or api.classify(text)["label"] != label:
            api.post("/feedback", text=text, label=label)
            sent += 1

    evaluation = api.post("/tune")

    advice = " ".join(evaluation["advice"])
    assert ("corrections only" in advice) == ("cannot tell" in advice) == corrections_only
    assert (evaluation["accuracy"] is None) == ("got worse" in advice) == corrections_only
    assert evaluation["live"]["accuracy"] == evaluation["live"]["confirmed"] / sent
    assert evaluation["sample"] == (0 if corrections_only else seeds + sent)
    assert api.classify("any", method="tuned")["calibrated"] == (
        seeds >= 50 or not corrections_only
    )


def test_a_few_corrections_are_only_left_out(api):
    api.learn(topics(300, clarity=0.6))
    for text, _ in topics(5, ["cards"], seed=1, clarity=1):
        api.post("/feedback", text=text, label="loans")

    assert api.post("/tune")["sample"] == 300


def test_suspects_are_the_mislabelled_documents_even_when_learned_twice(api):
    api.learn(topics(300, clarity=0.8))
    wrong = [(text, "travel") for text, _ in topics(5, ["cards"], seed=3, clarity=1)]
    wrong_ids = api.learn(wrong + wrong[:1])["ids"]
    api.learn([("the only one of its kind", "rare")])

    suspects = api.get("/suspects", limit=6)["suspects"]

    assert {suspect["id"] for suspect in suspects} == set(wrong_ids)
    assert {(suspect["label"], suspect["suggested"]) for suspect in suspects} == {
        ("travel", "cards")
    }
    assert all(suspect["probability"] > 0.5 for suspect in suspects)


def test_an_empty_model_has_no_suspects_and_no_evaluation(api):
    assert api.get("/suspects") == {"suspects": [], "next": None}
    assert "two labels" in api.get("/evaluation")["advice"][0]
