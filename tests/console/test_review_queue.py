"""Adding, dealing and labelling texts, where that needs no browser."""

import io

import pytest

from service import clock
from service.usecases.feedback import dealing
from tests.console.reading import hidden, words

AT = "/console/models/default"


@pytest.fixture
def visitor(api, visit):
    return visit(api)


def send(visitor, step, *rows):
    file = io.BytesIO("\n".join(["id,text", *rows]).encode()), "new.csv"
    response = visitor.post(f"{AT}/review/add/{step}", file=file)
    return words((visitor.get(response.location) if response.location else response).text)


def queue(api):
    return {item["id"]: item["text"] for item in api.get("/review")["items"]}


def dealt(visitor):
    return hidden(visitor.get(f"{AT}/review").text)["id"]


def test_added_texts_keep_their_ids_and_are_counted_truly(api, visitor):
    api.post("/documents", id="other", text="Free  money", label="spam")
    api.post("/review", texts=["old news"], ids=["t2"])
    rows = "t1,free money", "t2,old news", "t3,lunch", "t4,lunch", "t5,..."
    preview = send(visitor, "preview", *rows)
    assert "Add 2 texts" in preview
    assert "1 text already learned will be left out." in preview
    assert (
        "Added 2 texts. Left out 1 text already learned. Left out 1 text already waiting. "
        "Left out 1 text with no words."
    ) in send(visitor, "file", *rows)
    assert queue(api) == {"t2": "old news", "t3": "lunch", "t4": "lunch"}
    assert "Added 0 texts." in send(visitor, "file", *rows)


def test_an_id_that_another_text_has_replaces_nothing(api, visitor):
    api.post("/documents", id="a", text="free money", label="spam")
    api.post("/review", texts=["old news"], ids=["b"])
    rows = "a,lunch", "b,dinner"
    assert "Added 2 texts. Gave a new id to 2 texts" in send(visitor, "file", *rows)
    assert "Added 0 texts. Left out 2 texts already waiting." in send(visitor, "file", *rows)
    assert sorted(queue(api).values()) == ["dinner", "lunch", "old news"]
    assert queue(api)["b"] == "old news"


def test_a_text_is_held_for_its_reviewer_until_they_move_on_or_time_is_up(api, visit, monkeypatch):
    api.post("/review", texts=["one", "two"])
    first, second, third = (visit(api) for _ in range(3))
    version = api.get("/models/default")["version"]
    held = dealt(first)
    assert dealt(second) != held
    assert dealt(first) == held
    assert dealt(third) in queue(api)
    assert api.get("/models/default")["version"] == version
    monkeypatch.setattr(dealing, "now", lambda: clock.now() + clock.DAY)
    assert dealt(third) != dealt(visit(api))


def test_a_retry_claims_only_a_label_that_was_given_after_its_first_try(api, visitor):
    api.post("/review", texts=["free lunch"], ids=["a"])
    form = hidden(visitor.get(f"{AT}/review").text)
    api.post("/feedback", id="a", label="spam")
    card = visitor.post(f"{AT}/review/label", **form, label="spam", first_try_ms=3_600_000).text
    assert "so it keeps it" in visitor.post(f"{AT}/review/undo", **hidden(card)).text


@pytest.mark.parametrize(("own", "source"), [({}, "console"), ({"source": "app"}, "app")])
def test_a_label_has_the_source_console_unless_its_text_has_one(api, visitor, own, source):
    api.post("/review", texts=["free lunch"], ids=["a"], **own)
    api.post("/documents", id="b", text="win money", label="ham", **own)
    visitor.post(f"{AT}/review/label", id="a", label="spam")
    visitor.post(f"{AT}/documents/relabel", id="b", label="spam", if_label="ham")
    assert [each["id"] for each in api.get("/documents", source=source)["documents"]] == ["b", "a"]
    api.post("/undo", source="console")
    assert api.get("/documents/b")["label"] == ("spam" if own else "ham")
