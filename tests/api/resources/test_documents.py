from datetime import datetime
from urllib.parse import quote

import pytest

from tests.support.backlog import on_both_write_paths

pytestmark = on_both_write_paths


def label_counts(api):
    return {label["label"]: label["documents"] for label in api.get("/labels")["labels"]}


def listed(api, **filters):
    return [document["id"] for document in api.get("/documents", **filters)["documents"]]


def test_without_an_id_every_call_counts(api):
    first, second = (
        api.send("POST", "/documents", {"text": "win", "label": "spam"}) for _ in range(2)
    )

    assert (first.status, second.status) == (201, 201)
    assert second.json == {
        "id": second.json["id"],
        "label": "spam",
        "status": "created",
        "version": 2,
    }
    assert label_counts(api) == {"spam": 2}


def test_a_known_id_replaces_the_document(api):
    def send(**changes):
        answer = api.send(
            "POST", "/documents", {"text": "win", "label": "spam", "id": 7, **changes}
        )
        return answer.status, answer.json["status"], answer.json["version"]

    assert send(source="mail") == (201, "created", 1)
    assert send(label=" SPAM ") == (200, "unchanged", 1)
    assert send(text="lunch", label="ham") == (200, "updated", 2)
    assert label_counts(api) == {"ham": 1}
    assert api.get("/terms", word="win")["labels"] == []
    assert api.get("/documents/7")["source"] == "mail"


def test_a_document_reads_back_as_it_was_sent(api):
    text = "  <b>Ünï\0code</b>\uffff0 '); DROP TABLE documents; --\r\n"
    api.post("/documents", text=text, label="a", id="x", source="mail")

    document = api.get("/documents/x")

    assert [each["text"] for each in document.pop("history")] == [text]
    assert datetime.fromisoformat(document.pop("created_at")).utcoffset().seconds == 0
    assert document == {
        "id": "x",
        "text": text,
        "label": "a",
        "source": "mail",
        "arrival": "direct",
    }


@pytest.mark.parametrize(
    "document_id",
    ["a/b", "/a//", "a/../b", "50% ?#", "%2F", "batch", " é ", "'\"\\", "ü" * 256, "{a,b}", "NULL"],
)
def test_every_accepted_id_can_be_addressed(api, document_id):
    path = f"/documents/{quote(document_id, safe='')}"
    api.post("/documents", text="win", label="spam", id=document_id)

    assert api.get(path)["id"] == document_id
    assert api.patch(path, label="ham")["status"] == "updated"
    assert api.send("DELETE", path).status == 204
    api.refused(404, "GET", path)


@pytest.mark.parametrize(
    "given",
    [
        {"text": ":)"},
        {"text": ["win"]},
        {"label": " \u200b"},
        {"label": "a\nb"},
        {"label": "x" * 201},
        {"label": None},
        {"label": ["spam"]},
        {"label": 10**30},
        {"id": ""},
        {"id": ".."},
        {"id": "a\0"},
        {"id": "ü" * 257},
        {"id": 1.5},
        {"id": True},
        {"source": "a\0"},
        {"weight": 2},
    ],
)
def test_a_bad_field_is_named_and_nothing_is_learned(api, given):
    problem = api.refused(422, "POST", "/documents", {"text": "win", "label": "spam", **given})

    assert list(problem["errors"]) == list(given)
    assert api.get("/models/default")["version"] == 0


def test_a_batch_accounts_for_every_document(api):
    api.post("/documents/batch", documents=[{"text": "old", "label": "a", "id": n} for n in (1, 2)])

    reply = api.post(
        "/documents/batch",
        documents=[
            {"text": "old", "label": "a", "id": 1},
            {"text": "...", "label": "c"},
            {"text": "new", "label": "b", "id": 2},
            {"text": "new", "label": "b", "id": 3},
        ],
    )

    assert reply == {
        "created": 1,
        "updated": 1,
        "unchanged": 1,
        "skipped": [{"index": 1, "reason": "The text has no words to learn from."}],
        "ids": ["1", None, "2", "3"],
        "version": 2,
    }
    assert api.post("/documents/batch", documents=[])["version"] == 2


@pytest.mark.parametrize(
    ("second", "field"),
    [
        ({"label": "eggs"}, "label"),
        ({"id": "1"}, "id"),
        ({"label": ""}, "label"),
        ({"text": 1}, "text"),
    ],
)
def test_a_batch_is_all_or_nothing(api, second, field):
    api.put("/models/default", allowed_labels=["spam", "ham"])
    documents = [
        {"text": "win", "label": "spam", "id": 1},
        {"text": "noon", "label": "ham", **second},
    ]

    problem = api.refused(422, "POST", "/documents/batch", {"documents": documents})

    assert list(problem["errors"]) == [f"documents.1.{field}"]
    assert listed(api) == []


def test_pages_hold_every_document_once(api):
    ids = api.learn([(f"text {n}", "a") for n in range(250)])["ids"]

    seen, cursor = [], {}
    while cursor is not None:
        page = api.get("/documents", **cursor)
        seen.append([document["id"] for document in page["documents"]])
        cursor = page["next"] and {"cursor": page["next"]}

    assert seen == [ids[:100], ids[100:200], ids[200:]]


@pytest.fixture
def filed(api):
    api.post("/documents", id="1", text="Write to ÉLISE@example.com", label="ham", source="mail")
    api.post("/documents", id="2", text="100% free", label="spam", source="mail")
    api.post("/documents", id="3", text="free prize", label="spam", source="sms")
    return api


def test_filters_must_all_match(filed):
    second = filed.get("/documents/2")["created_at"]

    assert listed(filed, label="SPAM") == ["2", "3"]
    assert listed(filed, label="spam", source="mail") == ["2"]
    assert listed(filed, label="eggs") == []
    assert listed(filed, contains="élise@") == ["1"]
    assert listed(filed, contains="%") == ["2"]
    assert listed(filed, since=second) == ["2", "3"]
    assert listed(filed, until=second) == ["1"]
    assert listed(filed, since="2001-01-01T00:00:00+02:00") == ["1", "2", "3"]


def test_forgetting_by_filter(filed):
    assert filed.delete("/documents", source="mail", dry_run="true") == {"deleted": 2}
    assert listed(filed) == ["1", "2", "3"]
    assert filed.delete("/documents", source="mail") == {"deleted": 2}
    assert label_counts(filed) == {"spam": 1}


@pytest.mark.parametrize(
    "query",
    [
        "",
        "dry_run=false",
        "label=",
        "source=",
        "contains=",
        "contains=%E2%80%8B",
        "since=",
        "lable=spam",
        "source=a&source=mail",
    ],
)
def test_forgetting_needs_a_real_filter(filed, query):
    filed.refused(422, "DELETE", f"/documents?{query}")

    assert listed(filed) == ["1", "2", "3"]


def test_an_unknown_document_is_404(api):
    api.refused(404, "PATCH", "/documents/x", {"label": "a"})
    api.refused(404, "DELETE", "/documents/x")
    api.refused(404, "DELETE", "/documents/")
