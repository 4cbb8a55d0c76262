"""A correction holds for as long as its document stays."""

import pytest

from service.usecases.feedback import feedback
from tests.support.backlog import on_both_write_paths
from tests.support.corpus import essays, topics

pytestmark = on_both_write_paths

STUBBORN = "win free money offer"


@pytest.fixture
def other_worker(taught, make_api):
    taught.learn([(f"{STUBBORN} {index}", "spam") for index in range(30)])
    other = make_api()
    other.classify(STUBBORN)
    return other


def answer(api, text=STUBBORN, **options):
    reply = api.classify(text, **options)
    return reply["label"], reply.get("taught", False)


def labels_of(api, text):
    return [each["label"] for each in api.get("/documents", contains=text)["documents"]]


def test_it_holds_on_every_worker_until_its_document_goes(taught, other_worker, make_api):
    learned = taught.post("/feedback", text=STUBBORN, label="ham")

    for api in (taught, other_worker, make_api()):
        reply = api.classify("WIN free money offer.", min_probability=0.99, explain=True)
        assert (reply["label"], reply["probability"], reply["taught"]) == ("ham", 1, True)
        assert [(each["label"], each["probability"]) for each in reply["scores"]] == [
            ("ham", 1),
            ("spam", 0),
        ]
        assert reply["explanation"]["against"] == "spam"
        assert answer(api, method="multinomial") == answer(api, f"{STUBBORN} 3") == ("spam", False)
    taught.patch("/labels", label="ham", rename_to="good")
    assert answer(other_worker) == ("good", True)
    taught.delete(f"/documents/{learned['id']}")
    assert answer(other_worker) == ("spam", False)


def test_the_latest_feedback_on_a_text_wins(taught, other_worker):
    for document_id, label in [("a", "ham"), ("b", "news"), ("a", "ham")]:
        taught.post("/feedback", id=document_id, text=STUBBORN, label=label)
        assert answer(other_worker) == (label, True)
    taught.delete("/documents/a")
    assert answer(other_worker) == ("news", True)
    taught.post("/documents", id="b", text="another text", label="news")
    assert answer(other_worker) == ("spam", False)


def test_confirming_a_learned_document_teaches_it_once(taught, other_worker):
    taught.post("/documents", id="a", text=STUBBORN, label="ham")
    assert answer(other_worker) == ("spam", False)

    first, second = (taught.post("/feedback", id="a", label="ham") for _ in range(2))

    assert (first["status"], first["version"]) == (second["status"], second["version"])
    assert answer(other_worker) == ("ham", True)
    assert other_worker.classify(STUBBORN)["version"] == first["version"]


def test_a_taught_essay_gets_its_mark_even_if_it_is_off_topic(api):
    api.put("/models/default", ordinal=True)
    api.learn(essays(60))
    api.post("/tune")
    api.post("/feedback", text="something else entirely", label=4)

    reply = api.classify("something else entirely")

    assert (reply["label"], reply["expected"], reply["abstained"]) == ("4", 4, None)


@pytest.mark.parametrize(("copies", "relabelled"), [(1, 1), (3, 3), (11, 1)])
def test_feedback_with_no_id_relabels_the_text_that_the_model_holds(taught, copies, relabelled):
    taught.learn([("cheap pills", "spam")] * copies, source="seed")

    replies = [
        taught.send("POST", "/feedback", {"text": "Cheap  pills", "label": "ham", "source": "app"})
        for _ in range(2)
    ]

    assert [(each.status, each.json["status"]) for each in replies] == [
        (200, "updated"),
        (200, "unchanged"),
    ]
    assert sorted(labels_of(taught, "pills")) == ["ham"] * relabelled + ["spam"] * (
        copies - relabelled
    )
    assert answer(taught, "cheap pills") == ("ham", True)
    taught.delete("/documents", source="app")
    assert len(labels_of(taught, "pills")) == copies


def test_feedback_with_no_id_finds_the_copies_beside_its_own_document_or_item(taught):
    taught.post("/feedback", text="cheap pills", label="spam")
    taught.post("/documents", text="cheap pills", label="spam")

    taught.post("/feedback", text="cheap pills", label="ham")

    assert labels_of(taught, "pills") == ["ham", "ham"]


def test_feedback_on_a_text_that_the_model_holds_counts_once_as_live(taught):
    taught.learn([("free prize money", "spam")] * 2)

    for _ in range(2):
        taught.post("/feedback", text="free prize money", label="ham")

    live = taught.get("/evaluation")["live"]
    assert (live["feedback"], live["confirmed"]) == (1, 0)


def test_a_text_that_only_has_the_same_words_is_not_relabelled(taught):
    taught.post("/documents", text="c++ job", label="ham")

    assert taught.post("/feedback", text="c# job", label="spam")["status"] == "created"


def test_feedback_by_id_does_not_bring_back_a_text_deleted_meanwhile(taught, monkeypatch):
    taught.post("/documents", id="a", text="secret", label="ham")
    learn = feedback.learning.learn

    def delete_then_learn(*arguments):
        taught.delete("/documents/a")
        return learn(*arguments)

    monkeypatch.setattr(feedback.learning, "learn", delete_then_learn)

    taught.refused(404, "POST", "/feedback", {"id": "a", "label": "spam"})
    assert labels_of(taught, "secret") == []


def test_the_evaluation_is_not_flattered_by_what_was_taught(api):
    for text, label in topics(120, clarity=0):
        api.post("/feedback", id=api.post("/review", texts=[text])["ids"][0], label=label)

    assert api.post("/tune")["accuracy"] < 0.55


def test_a_collapse_is_the_first_thing_said_and_its_figures_are_given(api):
    api.learn(topics(600, clarity=0.7))
    for text, label in topics(150, seed=1, clarity=0.7):
        api.post("/feedback", text=text, label=label)
    assert api.get("/evaluation")["advice"] == []

    for text, _ in topics(40, ["cards"], seed=2, clarity=0.7):
        api.post("/feedback", text=text, label="loans")
    evaluation = api.get("/evaluation")

    live = evaluation["live"]
    assert live["feedback"] == sum(day["feedback"] for day in live["days"]) == 190
    assert live["accuracy"] == live["confirmed"] / 190 > live["recent"]["accuracy"]
    assert evaluation["advice"][0].startswith("The model may have got worse")
    assert "Corrections alone would look the same" in evaluation["advice"][0]
