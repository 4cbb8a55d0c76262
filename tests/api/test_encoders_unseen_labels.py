"""Allowed labels that have no example yet, and that an encoder answers by their names."""

import pytest

from service.usecases.core import edit

NAMES = ["card_lost", "close_account", "exchange_rate"]
CONFIG = (
    '<View><Text name="text" value="$text"/><Choices name="label" toName="text">'
    '<Choice value="Card_Lost"/><Choice value="close_account"/></Choices></View>'
)


@pytest.fixture
def named(api):
    api.put("/models/default", encoder="english", allowed_labels=NAMES)
    return api


def test_feedback_counts_their_wrong_answers_as_well_as_their_right_ones(named):
    named.classify("my card is lost", remember=True, id="1")

    by_id = named.post("/feedback", id="1", label="card_lost")
    by_text = named.post("/feedback", text="shut my account", label="exchange_rate")

    assert (by_id["predicted"], by_text["predicted"]) == ("card_lost", "close_account")
    live = named.get("/evaluation")["live"]
    assert (live["feedback"], live["confirmed"]) == (2, 1)


def test_they_are_not_purged_with_emptied_labels(named, monkeypatch):
    monkeypatch.setattr(edit, "MAX_EMPTIED_LABELS", 0)
    named.classify("my card is lost", remember=True, id="1")
    named.post("/documents", id="2", text="euros", label="exchange_rate")
    named.delete("/documents/2")

    assert named.post("/feedback", id="1", label="card_lost")["predicted"] == "card_lost"


def test_label_studio_is_given_them(named):
    tasks = [{"id": 1, "data": {"text": "someone stole my card"}}]

    (found,) = named.post("/label-studio/predict", tasks=tasks, label_config=CONFIG)["results"]

    assert [each["value"]["choices"] for each in found["result"]] == [["Card_Lost"]]


def test_one_is_renamed_like_any_label(named):
    named.patch("/labels", label="card_lost", rename_to="card_stolen")

    assert named.classify("someone stole my card")["label"] == "card_stolen"
    assert named.post("/feedback", text="it is gone", label="card_lost")["label"] == "card_stolen"


def test_taking_the_name_of_one_is_a_merge(named):
    named.learn([("my wallet is gone", "card_lost")])
    renaming = {"label": "card_lost", "rename_to": "close_account"}

    assert named.refused(409, "PATCH", "/labels", renaming)["code"] == "label_exists"
    assert named.patch("/labels", **renaming, merge=True)["documents"] == 1
    assert named.get("/models/default")["settings"]["allowed_labels"] == NAMES[1:]


def test_they_are_spelt_as_the_setting_spells_them(named):
    named.put("/models/default", allowed_labels=["Card_Lost", *NAMES[1:]])

    assert named.classify("someone stole my card")["label"] == "Card_Lost"
    assert named.post("/documents", text="it is gone", label="CARD_LOST")["label"] == "Card_Lost"


def test_advice_does_not_say_that_the_model_cannot_answer(named):
    (sentence,) = named.get("/evaluation", label="card_lost")["advice"]

    assert "by the names" in sentence
