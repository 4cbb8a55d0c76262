"""Formats and fields, on every route that takes or gives a text."""

import pytest
from sklearn.feature_extraction import DictVectorizer
from sklearn.naive_bayes import MultinomialNB

from service.usecases.admin import verify
from tests.support.client import GatewayClient

GOLD, FREE = {"plan": "gold"}, {"plan": "free"}
HTML = "<p>Card <b>lost</b></p><style>p { color: gold }</style>"


@pytest.fixture
def client_type():
    return GatewayClient


@pytest.fixture
def desk(api):
    api.post("/documents", id="1", text="Please help", fields=GOLD, label="priority")
    api.post("/documents", id="2", text="Please help with gold", fields=FREE, label="normal")
    return api


def test_a_field_is_counted_apart_and_named(desk):
    answer = desk.classify("", fields={"Plan": "GOLD"}, explain=True)
    assert answer["label"] == "priority"
    assert all(each["term"].startswith("plan:") for each in answer["explanation"]["terms"])
    assert desk.classify("gold")["label"] == "normal"
    assert desk.classify("", fields={"tier": "gold"})["abstained"] == "no_known_terms"
    assert [each["label"] for each in desk.get("/terms", word="plan:gold")["labels"]] == [
        "priority"
    ]
    assert "plan:gold" in [each["term"] for each in desk.get("/terms", label="priority")["terms"]]


def test_the_multinomial_takes_a_fields_words_as_words_of_their_own(desk):
    learned = [
        {"please": 1, "help": 1, "p:gold": 1},
        dict.fromkeys(["please", "help", "with", "gold", "p:free"], 1),
    ]
    vectors = DictVectorizer().fit(learned)
    peer = MultinomialNB().fit(vectors.transform(learned), ["priority", "normal"])
    (expected,) = peer.predict_proba(vectors.transform([{"help": 1, "p:gold": 1}]))
    answer = desk.classify("help", fields=GOLD, method="multinomial")
    assert answer["probability"] == pytest.approx(expected.max())


def test_a_batch_answers_as_its_texts_do_alone(desk):
    texts, fields = ["help", "gold", "help", ""], [GOLD, None, {**FREE, "a": "b"}, GOLD]
    results = desk.post("/classify/batch", texts=texts, fields=fields, explain=True)["results"]
    for result, text, given in zip(results, texts, fields, strict=True):
        assert result.items() <= desk.classify(text, fields=given, explain=True).items()


def test_an_ordinal_model_drops_unknown_words_field_by_field(api):
    api.put("/models/default", ordinal=True)
    api.post("/documents", text="fine work", fields={"class": "a"}, label=5)
    api.post("/documents", text="poor work", fields={"class": "b"}, label=1)
    padded = api.classify("fine a work", fields={"class": "a poor"})
    assert padded["scores"] == api.classify("fine work", fields={"class": "a"})["scores"]


def test_values_are_kept_as_text(api):
    given = {"seats": 5, "paid": True, "tags": ["vip", 7], "note": None, "blank": " "}
    api.post("/documents", id="1", text="a\0\uffff2{}", fields=given, label="x")
    document = api.get("/documents/1")
    assert document["text"] == "a\0\uffff2{}"
    assert document["fields"] == {"seats": "5", "paid": "true", "tags": "vip, 7"}


def test_other_fields_are_a_revision_that_can_be_undone(desk):
    before = desk.classify("help", fields=GOLD)["scores"]
    sent = {"id": "1", "text": "Please help", "label": "priority"}
    assert desk.post("/documents", **sent, fields=GOLD)["status"] == "unchanged"
    assert desk.post("/documents", **sent, fields=FREE, source="bad")["status"] == "updated"
    assert [each["fields"] for each in desk.get("/documents/1")["history"]] == [GOLD, FREE]
    desk.post("/undo", source="bad")
    assert desk.classify("help", fields=GOLD)["scores"] == before


def test_they_go_through_review_feedback_and_copies(desk):
    desk.post("/review", texts=[HTML], ids=["r"], format="html", fields=[GOLD])
    remembered = desk.classify("Card lost", fields=FREE, remember=True)["id"]
    items = {each["id"]: each for each in desk.get("/review")["items"]}
    assert (items["r"]["text"], items["r"]["format"], items["r"]["fields"]) == (HTML, "html", GOLD)
    desk.post("/feedback", id="r", label="priority")
    desk.post("/feedback", id=remembered, label="normal")
    assert desk.classify("card lost", fields=GOLD)["label"] == "priority"
    assert desk.classify("card lost", fields=FREE)["label"] == "normal"
    assert desk.post("/feedback", text="Card lost", fields=GOLD, label="priority")["id"] == "r"
    assert desk.post("/feedback", text="Card lost", label="normal")["status"] == "created"
    desk.post("/models/copy/copy", **{"from": "default"})
    assert desk.get("/models/copy/documents") == desk.get("/documents")
    assert verify.check(desk.service, "copy").ok


def test_the_models_format_is_the_default_for_new_texts_only(make_api):
    api, other_worker = make_api(), make_api()
    api.post("/documents", id="old", text="<gold> bar", label="metal")
    other_worker.classify("gold")
    api.put("/models/default", format="html")
    api.post("/documents", id="new", text=HTML, label="card")
    api.learn([("<i>plain</i>", "metal")], format="text")
    assert [each.get("format") for each in api.get("/documents")["documents"]] == [
        None,
        "html",
        None,
    ]
    assert other_worker.classify("<gold>")["abstained"] == "no_known_terms"
    assert other_worker.classify("<gold>", format="text")["label"] == "metal"


@pytest.mark.parametrize(
    ("status", "path", "body", "field"),
    [
        (422, "/classify", {"text": "a", "format": "pdf"}, "format"),
        (422, "/classify", {"text": "a", "fields": ["gold"]}, "fields"),
        (422, "/classify", {"text": "a", "fields": {"plan": {"a": 1}}}, "fields.plan"),
        (422, "/classify", {"text": "a", "fields": {" ": "a"}}, "fields"),
        (422, "/classify", {"text": "a", "fields": {"a" * 101: "a"}}, "fields"),
        (
            422,
            "/classify",
            {"text": "a", "fields": dict.fromkeys(map(str, range(101)), 1)},
            "fields",
        ),
        (413, "/classify", {"text": "a", "fields": {"a": "b" * 2**20}}, "text"),
        (422, "/classify/batch", {"texts": ["a", "b"], "fields": [GOLD]}, "fields"),
        (422, "/feedback", {"id": "1", "label": "x", "fields": GOLD}, "fields"),
        (422, "/documents", {"text": "<br>", "format": "html", "label": "x"}, "text"),
    ],
    ids=lambda value: str(value)[:20],
)
def test_bad_ones_are_refused_by_name(api, status, path, body, field):
    assert list(api.refused(status, "POST", path, body)["errors"]) == [field]
