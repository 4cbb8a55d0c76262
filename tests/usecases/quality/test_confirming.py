"""A suspect whose label a person has confirmed."""

import pytest

from service.bayes.text import Content
from service.store import history
from service.store.history import Revision
from tests.support.corpus import topics

LABELS = "cards", "loans", "travel"
OF_LOANS = topics(3, LABELS, 1, 1)[1][0]


@pytest.fixture
def doubted(api):
    api.learn(topics(90, LABELS, clarity=0.7))
    api.post("/feedback", id="odd", text=OF_LOANS, label="cards")
    return api


def is_suspect(api):
    return "odd" in [each["id"] for each in api.get("/suspects")["suspects"]]


def confirm(api, label="cards", **more):
    return api.post("/suspects/confirm", id="odd", label=label, **more)


def test_feedback_is_no_confirmation_and_does_not_end_one(doubted):
    doubted.post("/feedback", id="odd", label="cards")
    assert is_suspect(doubted)
    assert confirm(doubted)["version"] == confirm(doubted)["version"]
    doubted.post("/feedback", id="odd", label="cards", source="app")
    assert not is_suspect(doubted)


@pytest.mark.parametrize(("text", "label"), [(OF_LOANS, "travel"), (f"{OF_LOANS} now", "cards")])
def test_a_confirmation_is_of_one_text_and_one_label(doubted, text, label):
    confirm(doubted)
    doubted.post("/documents", id="odd", text=text, label=label)
    assert is_suspect(doubted)


def test_a_confirmation_is_taken_back_or_undone(doubted):
    confirm(doubted, source="ann")
    doubted.post("/undo", source="ann")
    assert is_suspect(doubted)
    confirm(doubted)
    confirm(doubted, confirmed=False)
    assert is_suspect(doubted)


def test_taking_a_confirmation_back_leaves_the_label(doubted):
    doubted.patch("/documents/odd", label="travel", source="bob")
    confirm(doubted, "travel")
    doubted.post("/undo", source="bob")
    confirm(doubted, "travel", confirmed=False)
    assert doubted.get("/documents/odd")["label"] == "travel"
    assert is_suspect(doubted)


def test_only_the_label_of_a_document_that_exists_is_confirmed(doubted):
    doubted.refused(409, "POST", "/suspects/confirm", json={"id": "odd", "label": "loans"})
    doubted.refused(404, "POST", "/suspects/confirm", json={"id": "none", "label": "cards"})
    assert is_suspect(doubted)


def test_a_confirmation_outlives_the_rest_of_the_history():
    first, confirmation = Revision(1, 1, content=Content("a")), history.confirmation(3, 2, None)
    stack = [first, Revision(2, 2), confirmation, Revision(4, 2, teaches=True)]
    assert history.trimmed(stack, oldest=9)[1:] == [confirmation, stack[-1]]
