"""Taking things back, and not overwriting other people's work, where that needs no browser."""

import html
import io
import json
import re
from concurrent.futures import ThreadPoolExecutor

import pytest

from service.errors import UnavailableError
from service.usecases.files import importing
from tests.console.reading import hidden, words
from tests.support.corpus import MESSAGES

AT = "/console/models/default"
SCRIPTED = {"X-Console-Script": "1"}
FIRST = "a,win money,spam", "b,lunch at noon,ham", "c,free prize,spam"


def upload(visitor, rows, name="first.csv", step="learn", **fields):
    file = io.BytesIO("\n".join(["id,text,label", *rows]).encode()), name
    return visitor.post(f"{AT}/upload/{step}", SCRIPTED, file=file, **fields)


def labels(api):
    return {each["id"]: each["label"] for each in api.get("/documents")["documents"]}


def latest_upload(api):
    return api.get("/imports")["imports"][0]["id"]


def notice(visitor, response):
    return words(visitor.get(response.location).text)


@pytest.fixture
def visitor(api, visit):
    return visit(api)


@pytest.fixture
def spoiled(api, visitor):
    """A second upload has brought three texts and relabelled three, of which one was mended."""
    upload(visitor, FIRST)
    wrong = "a,win money,odd", "b,lunch at noon,odd", "c,free prize,odd"
    upload(visitor, [*wrong, "d,one,odd", "e,two,odd", "f,three,odd"], "bad.csv")
    api.patch("/documents/c", label="mended")
    return api


MENDED = {"a": "spam", "b": "ham", "c": "mended"}
DID = "Deleted 3 documents. Put 2 documents back to an earlier label or text. Kept 1 document"


@pytest.mark.parametrize("by", ["upload", "source", "since"])
def test_an_undo_is_counted_first_and_reported_after(spoiled, visitor, by):
    before, bad = labels(spoiled), spoiled.get("/imports")["imports"][0]
    if by == "upload":
        path, question = "undo/upload", visitor.get(f"{AT}/undo/upload?upload={bad['id']}").text
    else:
        fields = {"source": "bad.csv", "since": bad["started_at"] if by == "since" else ""}
        path, question = "undo", visitor.post(f"{AT}/undo/count", **fields).text
    for effect in ["3 documents will be deleted", "2 documents will go", "1 document will be kept"]:
        assert effect in words(question)
    assert labels(spoiled) == before
    assert DID in notice(visitor, visitor.post(f"{AT}/{path}", **hidden(question)))
    assert labels(spoiled) == MENDED


def test_an_undo_since_a_time_leaves_what_came_before(spoiled, visitor):
    visitor.post(f"{AT}/undo", since=spoiled.get("/imports")["imports"][0]["started_at"][:-1])
    assert labels(spoiled) == {"a": "spam", "b": "ham", "c": "spam"}


def test_an_undo_needs_something_to_undo(spoiled, visitor):
    assert visitor.post(f"{AT}/undo", SCRIPTED).text == "Fill in a source, a time, or both."
    assert visitor.post(f"{AT}/undo", since="0001-01-01T00:00+10:00").status_code == 422
    question = visitor.post(f"{AT}/undo/count", source="nobody").text
    assert "nothing to undo" in question
    assert "<form" not in question
    gone = visitor.get(f"{AT}/undo/upload?upload=1", headers=SCRIPTED).text
    assert gone == "That upload was undone or deleted, or is too old. Reload the page."


def test_deleting_a_source_says_what_goes_back_and_what_is_kept(spoiled, visitor):
    question = visitor.get(f"{AT}/documents/delete?source=bad.csv").text
    assert "2 documents that this source only changed will go back" in words(question)
    assert "1 document will be kept" in words(question)
    assert DID in notice(visitor, visitor.post(f"{AT}/documents/delete", **hidden(question)))
    assert labels(spoiled) == MENDED


def test_a_learn_key_undoes_only_its_own_uploads(make_api, visit):
    api = make_api(api_key="operator")
    owner, other = (visit(api).sign_in(api.post("/keys", role="learn")["key"]) for _ in range(2))
    assert "Undo this upload" in upload(owner, FIRST).text
    link = f"{AT}/undo/upload?upload={latest_upload(api)}"
    assert link in owner.get(f"{AT}/upload/recent").text
    assert link not in other.get(f"{AT}/upload/recent").text
    assert other.get(link).status_code == 403
    assert other.post(f"{AT}/undo/upload", upload=latest_upload(api)).status_code == 403
    assert len(labels(api)) == 3
    owner.post(f"{AT}/undo/upload", **hidden(owner.get(link).text))
    assert labels(api) == {}


def test_a_file_learned_again_says_which_corrections_it_left(api, visitor):
    upload(visitor, FIRST)
    api.patch("/documents/a", label="mended")
    for step in ["preview", "learn"]:
        assert "1 row was corrected" in upload(visitor, FIRST, step=step).text
    assert labels(api)["a"] == "mended"


@pytest.mark.parametrize("step", ["preview", "learn"])
def test_unrelated_ids_are_replaced_only_with_a_tick(api, visitor, step):
    upload(visitor, FIRST)
    unrelated = "a,red apples,fruit", "b,ripe pears,fruit"
    shown = upload(visitor, unrelated, "fruit.csv", step).text
    assert "belong to unrelated texts" in shown
    assert 'name="replace"' in shown
    assert "pass " not in shown
    assert labels(api)["a"] == "spam"
    upload(visitor, unrelated, "fruit.csv", replace="on")
    assert labels(api)["a"] == "fruit"


def test_an_upload_that_stops_part_way_says_how_to_finish_or_undo_it(api, visitor, monkeypatch):
    def refuse(self, edit):
        raise UnavailableError("The database is busy, so nothing was changed.")

    monkeypatch.setattr(importing, "_MAX_BATCH_DOCUMENTS", 2)
    monkeypatch.setattr(importing.Import, "_require_going_on", refuse)
    assert upload(visitor, FIRST).text == (
        "The upload stopped part-way. The database is busy. Some of its rows have been learned. "
        "To finish, learn the same file again. To take them back, press Undo under "
        "“Recent uploads”."
    )
    assert "stopped part-way" in visitor.get(f"{AT}/upload/recent").text
    visitor.post(f"{AT}/undo/upload", upload=latest_upload(api))
    assert labels(api) == {}


@pytest.mark.parametrize("page", ["documents", "quality"])
def test_a_relabelling_never_overwrites_a_label_that_was_not_shown(api, visitor, page):
    api.post("/documents", id="a", text="win money", label="theirs")
    reply = visitor.post(f"{AT}/{page}/relabel", id="a", label="mine", if_label="shown").text
    assert "Not saved: someone else has changed this to theirs" in words(reply)
    assert labels(api) == {"a": "theirs"}
    visitor.post(f"{AT}/{page}/relabel", **{**hidden(reply), "label": "mine"})
    assert labels(api) == {"a": "mine"}


def test_a_suspect_that_someone_else_has_mended_offers_no_undo(api, visitor):
    api.post("/documents", id="a", text="win money", label="spam")
    reply = visitor.post(f"{AT}/quality/relabel", id="a", label="spam", if_label="ham").text
    assert "already changed this to spam" in words(reply)
    assert "<button" not in reply


def review(visitor, item, label, after=""):
    trail = hidden(after).get("trail", "")
    return visitor.post(f"{AT}/review/label", id=item, label=label, trail=trail).text


def undo(visitor, card):
    return visitor.post(f"{AT}/review/undo", trail=hidden(card)["trail"]).text


@pytest.fixture
def queued(api):
    api.post("/review", texts=["free lunch", "noon prize"], ids=["a", "b"])
    return api


def test_a_reviewer_who_agrees_goes_on_and_cannot_undo_the_others_label(queued, visitor):
    review(visitor, "a", "spam")
    second = review(visitor, "a", "spam")
    assert "noon prize" in second
    assert "Someone else" not in second
    assert "so it keeps it" in undo(visitor, second)
    assert labels(queued) == {"a": "spam"}


def test_undoing_an_overruling_gives_the_first_label_back_for_good(queued, visitor):
    review(visitor, "a", "spam")
    second = visitor.post(f"{AT}/review/label", **hidden(review(visitor, "a", "ham"))).text
    assert labels(queued) == {"a": "ham"}
    assert "“spam”, again" in undo(visitor, second)
    assert labels(queued) == {"a": "spam"}
    assert [item["id"] for item in queued.get("/review")["items"]] == ["b"]


def test_overruling_a_label_that_was_taken_back_is_ordinary_labelling(queued, visitor):
    first = review(visitor, "a", "spam")
    clash = review(visitor, "a", "ham")
    undo(visitor, first)
    undo(visitor, visitor.post(f"{AT}/review/label", **hidden(clash)).text)
    assert len(queued.get("/review")["items"]) == 2


def test_a_step_that_cannot_be_undone_does_not_block_earlier_ones(queued, visitor):
    card = review(visitor, "b", "spam", after=review(visitor, "a", "spam"))
    queued.patch("/documents/b", label="theirs")
    card = undo(visitor, card)
    assert "Someone else has labelled that text “theirs” since" in card
    undo(visitor, card)
    assert labels(queued) == {"b": "theirs"}


@pytest.mark.parametrize("written_at", [0, -1, 2**63 - 1, 2**63, 10**400, 1.5, "1", [], True])
def test_an_edited_trail_changes_nothing(queued, visitor, written_at):
    review(visitor, "a", "spam")
    trail = json.dumps([{"id": "a", "label": "spam", "written_at": written_at}])
    assert visitor.post(f"{AT}/review/undo", trail=trail).status_code in (200, 400)
    assert labels(queued) == {"a": "spam"}


def test_a_retention_that_would_delete_documents_is_confirmed_first(taught, visitor):
    def saved():
        return taught.get("/models/default")["settings"]["retention_days"]

    taught.post("/documents", text="old news", label="ham", created_at="2020-01-01T00:00:00Z")
    question = visitor.post(f"{AT}/settings", alpha="1", retention_days="30").text
    assert "Delete 1 document for good?" in question
    assert saved() is None
    visitor.post(f"{AT}/settings", **hidden(question))
    assert saved() == 30
    visitor.post(f"{AT}/settings", alpha="1", retention_days="60")
    assert saved() == 60
    refusal = visitor.post(f"{AT}/settings", SCRIPTED, alpha="1", retention_days="0").text
    assert refusal.startswith("Days to keep a document: Must be")
    visitor.post(f"{AT}/settings", alpha="1", retention_days="")
    assert saved() is None


def test_a_key_for_one_model_cannot_copy_another(make_api, visit):
    api = make_api(api_key="operator")
    api.put("/models/secret-plans")
    api.learn(MESSAGES, "secret-plans")
    visitor = visit(api).sign_in(api.post("/keys", role="admin", model="default")["key"])
    assert "secret-plans" not in visitor.get(f"{AT}/settings").text
    for path in ["copy/confirm", "copy"]:
        for original in ["secret-plans", "absent"]:
            assert visitor.post(f"{AT}/settings/{path}", original=original).status_code == 403
    assert labels(api) == {}


def test_progress_follows_the_batches_of_this_upload_only(api, visit, visitor, monkeypatch):
    upload(visitor, ["z,earlier,ham"])
    preview = upload(visitor, FIRST, step="preview").text
    url = html.unescape(re.search(r'data-progress="(.+?)"', preview)[1])
    watcher, seen, learn = visit(api), [], importing.Import.learn

    def watch(documents=0):
        with ThreadPoolExecutor() as pool:
            seen.append(words(pool.submit(watcher.get, url).result().text))

    monkeypatch.setattr(importing, "_MAX_BATCH_DOCUMENTS", 2)
    monkeypatch.setattr(importing.Import, "learn", lambda self: learn(self, watch))
    watch()
    upload(visitor, FIRST)
    assert seen == ["Sending and checking the file…", "Learned 2 of 3…", "Learned 3 of 3…"]


def test_a_result_leads_with_what_happened(visitor):
    assert words(upload(visitor, FIRST).text).startswith("Learned 3 new documents")
    assert words(upload(visitor, FIRST).text).startswith("Nothing changed The model knew 3")
    mixed = words(upload(visitor, ["a,win money,ham", "b,lunch at one,ham", "d,new,ham"]).text)
    assert mixed.startswith("1 new, 2 updated 1 document got another label.")
    assert "1 document got another text." in mixed


def test_an_undo_leaves_what_was_written_after_it_was_counted(spoiled, visitor):
    question = visitor.post(f"{AT}/undo/count", source="bad.csv").text
    spoiled.post("/documents", id="later", text="new", label="ham", source="bad.csv")
    assert DID in notice(visitor, visitor.post(f"{AT}/undo", **hidden(question)))
    assert labels(spoiled) == {**MENDED, "later": "ham"}


def test_the_api_undoes_until_a_time_but_not_by_that_alone(spoiled):
    until = spoiled.get("/imports")["imports"][0]["started_at"]
    assert spoiled.post("/undo", source="bad.csv", until=until)["removed"] == 0
    spoiled.refused(422, "POST", "/undo", json={"until": until})
