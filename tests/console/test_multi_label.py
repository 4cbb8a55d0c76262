"""The pages of a model that gives a text several labels, where they need no browser."""

import io
import json
import re

import pytest

from tests.console.reading import hidden, words
from tests.support.corpus import TOPICS, tickets

AT = "/console/models/default"
SCRIPTED = {"X-Console-Script": "1"}
BOTH = "refund invoice crash error"


@pytest.fixture
def empty(api):
    api.put("/models/default", multi_label=True)
    return api


@pytest.fixture
def tags(empty):
    empty.learn(tickets(200))
    empty.post("/tune")
    return empty


@pytest.fixture
def visitor(empty, visit):
    return visit(empty)


def ticked(page):
    return re.findall(r'name="labels" value="([^"]*)" autocomplete="off" checked', page)


def labels_of(api, id):
    return api.get(f"/documents/{id}")["labels"]


def test_the_choice_is_made_with_a_new_model(api, visit):
    visitor = visit(api)
    visitor.post("/console/models", name="tags", multi_label="on")
    assert api.get("/models/tags")["settings"]["multi_label"]

    refused = visitor.post("/console/models", SCRIPTED, name="b", multi_label="on", base="default")
    assert refused.text.endswith("several labels cannot start from a base.")
    assert "b" not in [each["name"] for each in api.get("/models")["models"]]


@pytest.mark.parametrize(
    ("other", "said"),
    [
        ({"ordinal": "on"}, "A model that gives a text several labels cannot have marks"),
        ({"priors": "uniform"}, "How common each label is: Must be “As in the examples”"),
    ],
)
def test_settings_that_do_not_combine_are_refused_in_plain_words(api, visit, other, said):
    reply = visit(api).post(f"{AT}/settings", SCRIPTED, alpha="1", multi_label="on", **other)
    assert reply.text.startswith(said)


def test_settings_hide_what_does_not_combine_and_keep_the_kind(tags, visitor):
    tags.put("/models/other")
    page = visitor.get(f"{AT}/settings").text
    assert not re.search(r' name="(ordinal|priors|base)"', page)
    shown = hidden(page)
    same = {name[4:]: value for name, value in shown.items() if name.startswith("was_")}
    form = {**same, "multi_label": shown["multi_label"], "priors": "", "min_probability": "40"}

    visitor.post(f"{AT}/settings", **shown | form)

    settings = tags.get("/models/default")["settings"]
    assert (settings["multi_label"], settings["min_probability"]) == (True, 0.4)
    stale = visitor.post(f"{AT}/settings", SCRIPTED, **shown | form | {"multi_label": ""})
    assert "only while the model is empty" in stale.text


@pytest.mark.parametrize("examples", [[], [("hello", [])], [("a", ["x", "y"])], tickets(8)])
def test_every_page_opens_from_the_first_example_on(empty, visitor, examples):
    for text, labels in examples:
        empty.post("/documents", text=text, labels=labels)
    empty.post("/review", texts=[BOTH])
    pages = "try review quality quality/report quality/labels quality/suspects documents labels"
    for path in [*pages.split(), "upload", "score", "connect", "settings"]:
        reply = visitor.get(f"{AT}/{path}")
        assert (path, reply.status_code) == (path, 200)
        assert not re.search(r"UNSET|\['|two labels", words(reply.text))
    assert visitor.post(f"{AT}/try/answer", text=BOTH).status_code == 200


def test_one_label_and_a_text_without_it_are_enough_to_answer(empty, visitor):
    visitor.post(f"{AT}/try/example", text="refund please", typed_label=" billing ")
    assert "Add one that differs" in visitor.get(f"{AT}/try").text

    visitor.post(f"{AT}/try/example", text="nice weather")

    assert "Learned an example of “no label”" in visitor.get(f"{AT}/try").text
    assert ticked(visitor.post(f"{AT}/try/answer", text="refund").text) == ["billing"]
    assert "No label applies" in visitor.post(f"{AT}/try/answer", text="nice weather").text


def test_each_answered_label_has_its_own_marked_words(tags, visitor):
    page = visitor.post(f"{AT}/try/answer", text=BOTH).text

    assert sorted(ticked(page)) == ["billing", "bug"]
    marked = {
        re.search(r"<bdi>(\w+)", part)[1]: re.findall(r'"for strength-3">(\w+)', part)
        for part in page.split('class="reason"')[1:]
    }
    assert marked.keys() == {"billing", "bug"}
    assert all(found and set(found) <= set(TOPICS[label]) for label, found in marked.items())


@pytest.mark.parametrize("labels", [[], ["bug", "urgent"]])
def test_teaching_replaces_the_whole_answer(tags, visitor, labels):
    page = visitor.post(f"{AT}/try/correct", text=BOTH, labels=labels).text

    assert f"Learned as {' '.join(labels) or 'no label'}" in words(page)
    assert ticked(page) == tags.classify(BOTH)["labels"] == labels


def test_a_key_that_only_classifies_sees_the_answer_and_no_boxes(tags, visitor):
    visitor.sign_in(tags.post("/keys", name="app", role="classify")["key"])
    page = visitor.post(f"{AT}/try/answer", text=BOTH).text
    assert page.count('class="answered"') == 2
    assert "checkbox" not in page


@pytest.mark.parametrize("theirs", [[], ["billing", "delivery"]])
def test_a_clash_in_review_can_be_overruled_and_that_undone(tags, visitor, theirs):
    tags.post("/review", texts=[BOTH], ids=["x"])
    card = hidden(visitor.get(f"{AT}/review").text)
    tags.post("/feedback", id="x", labels=theirs)

    clash = visitor.post(f"{AT}/review/label", **card, labels=["bug", "billing"]).text
    assert f"{' '.join(theirs) or 'no label'}. You chose billing bug," in words(clash)
    assert labels_of(tags, "x") == theirs

    after = visitor.post(f"{AT}/review/label", **hidden(clash)).text
    assert labels_of(tags, "x") == ["billing", "bug"]
    assert "has the other labels" in visitor.post(f"{AT}/review/undo", **hidden(after)).text
    assert labels_of(tags, "x") == theirs


def test_undo_ticks_the_labels_as_they_are_now(tags, visitor):
    tags.post("/review", texts=[BOTH], ids=["x"])
    card = hidden(visitor.get(f"{AT}/review").text)
    after = visitor.post(f"{AT}/review/label", **card, labels=["bug", "biling", "oops"]).text
    visitor.post(f"{AT}/labels/rename", label="biling", typed_label="billing", merge="yes")
    visitor.post(f"{AT}/labels/delete", label="oops")

    page = visitor.post(f"{AT}/review/undo", **hidden(after)).text

    assert sorted(ticked(page)) == ["billing", "bug"]


def test_reviewers_who_agree_do_not_clash(tags, visitor):
    tags.post("/review", texts=[BOTH], ids=["x"])
    card = hidden(visitor.get(f"{AT}/review").text)
    tags.post("/feedback", id="x", labels=["billing", "bug"])
    reply = visitor.post(f"{AT}/review/label", **card, labels=["bug", "Billing"])
    assert "Labelled the last text billing bug" in words(reply.text)


def test_review_ticks_a_whole_answer_even_if_it_is_longer_than_the_keys(empty, visitor):
    many = [f"tag{n:02}" for n in range(12)]
    empty.learn([("alpha beta", many), *((f"word{n}", [f"other{n}"]) for n in range(300))])
    empty.post("/feedback", text="alpha beta", labels=many)
    empty.post("/review", texts=["alpha beta"], ids=["x"])

    page = visitor.get(f"{AT}/review").text

    assert ticked(page) == many
    assert re.findall(r'data-key="(\d)"', page) == list("1234567890")


def test_a_document_is_relabelled_unless_someone_else_has(tags, visitor):
    tags.post("/documents", id="x", text=BOTH, labels=["bug", "billing"])
    relabel = {"id": "x", "if_label": '["billing","bug"]'}

    saved = visitor.post(f"{AT}/documents/relabel", **relabel).text
    assert (hidden(saved)["if_label"], labels_of(tags, "x")) == ("[]", [])

    late = visitor.post(f"{AT}/documents/relabel", **relabel, labels="bug").text
    assert "someone else has changed this to no label" in words(late)
    history = words(visitor.get(f"{AT}/documents/one?id=x").text)
    assert re.search("Labelled no label .* Learned as billing bug", history)


@pytest.mark.parametrize("value", ["bug", "[1]", '{"a":1}'])
def test_a_target_that_is_no_list_of_labels_changes_nothing(empty, visitor, value):
    reply = visitor.post(f"{AT}/try/example", SCRIPTED, text="hello", label=value)
    assert "Reload the page" in reply.text
    assert empty.get("/models/default")["documents"] == 0


def test_a_threshold_in_settings_is_a_sentence_of_its_own(tags, visitor):
    tags.put("/models/default", thresholds={"bug": 0.3})
    assert "Quality. bug is answered from 30.0%" in words(visitor.get(f"{AT}/settings").text)


def test_deleting_documents_by_label_warns_of_the_other_labels(tags, visitor):
    assert "their other labels lose" in visitor.get(f"{AT}/documents/delete?label=bug").text


def test_deleting_a_label_keeps_its_documents(tags, visitor):
    documents = tags.get("/models/default")["documents"]
    assert "The documents stay" in visitor.get(f"{AT}/labels/delete?label=bug").text

    visitor.post(f"{AT}/labels/delete", label="bug")

    assert "bug" not in [each["label"] for each in tags.get("/labels")["labels"]]
    assert tags.get("/models/default")["documents"] == documents


def test_quality_shows_figures_that_suit(tags, visitor):
    evaluation, report = tags.get("/evaluation"), words(visitor.get(f"{AT}/quality/report").text)

    assert f"Overall{evaluation['micro_f1']:.1%}" in report
    assert f"Every label right{evaluation['accuracy']:.1%}" in report
    assert "mixed up" not in report
    cut = f"at least {evaluation['cut']:.1%} sure"
    assert cut in report
    assert cut in visitor.get(f"{AT}/quality/threshold?label=bug").text


def test_a_suspect_says_what_to_add_and_remove_and_that_can_be_undone(tags, visitor):
    tags.post("/documents", id="x", text=BOTH, labels=["delivery", "billing"])
    first = visitor.get(f"{AT}/quality/suspects").text.split('class="suspect"')[1]
    assert "Add bug and remove delivery" in words(first)

    changed = visitor.post(f"{AT}/quality/relabel", **hidden(first)).text
    assert labels_of(tags, "x") == ["billing", "bug"]
    undone = visitor.post(f"{AT}/quality/undo", **hidden(changed)).text
    assert labels_of(tags, "x") == ["billing", "delivery"]
    assert "Add bug and remove delivery" in words(undone)

    same = hidden(undone) | {"label": "", "labels": ["delivery", "billing"]}
    assert "Confirmed as" in words(visitor.post(f"{AT}/quality/relabel", **same).text)
    assert "x" not in [each["id"] for each in tags.get("/suspects")["suspects"]]


def test_the_feedback_on_the_connect_page_is_accepted(tags, visitor):
    bodies = re.findall(r"-d '(.*?)'", words(visitor.get(f"{AT}/connect").text))
    assert tags.post("/feedback", **json.loads(bodies[1]))["labels"] == ["billing"]


LISTS = "text,labels\nrefund crash,billing;bug\nrefund it,billing\nit crashed,bug\nhello there,\n"
FLAGS = "text,billing,bug\nrefund crash,1,1\nrefund it,1,0\nit crashed,0,1\nhello there,0,0\n"
ROWS = (
    "text,label\nrefund crash,billing\nrefund crash,bug\nrefund it,billing\nit crashed,bug\n"
    "late refund,billing\nlate refund,delivery\nlate crash,bug\nlate crash,delivery\n"
)


def upload(visitor, step, content=LISTS, **fields):
    return visitor.post(
        f"{AT}/{step}", SCRIPTED, file=(io.BytesIO(content.encode()), "a.csv"), **fields
    )


def learned(api):
    return [each["labels"] for each in api.get("/documents")["documents"]]


@pytest.mark.parametrize("content", [LISTS, FLAGS, ROWS])
def test_a_first_upload_can_switch_it_on(api, visit, content):
    visitor = visit(api)
    assert 'name="multi_label"' in upload(visitor, "upload/preview", content).text
    preview = upload(visitor, "upload/preview", content, multi_label="on").text
    assert "refund crashbilling bug" in words(preview)
    assert not api.get("/models/default")["settings"]["multi_label"]
    column = re.search(r'name="label_column".*?value="([^"]*)" selected', preview, re.DOTALL)[1]

    upload(visitor, "upload/learn", content, multi_label="on", label_column=column)

    assert learned(api)[:3] == [["billing", "bug"], ["billing"], ["bug"]]


def test_switching_it_on_by_upload_needs_an_admin(api, visit):
    visitor = visit(api).sign_in(api.post("/keys", name="staff", role="learn")["key"])
    assert "ask an admin" in upload(visitor, "upload/preview").text
    assert upload(visitor, "upload/learn", multi_label="on").status_code == 403


def test_a_model_with_one_label_for_a_text_points_to_the_setting(taught, visit):
    preview = upload(visit(taught), "upload/preview").text
    assert "create a model with “A text can have several labels”" in preview
    assert 'name="multi_label"' not in preview
    assert "--multi-label" not in preview


def test_a_blank_means_no_label_only_if_that_is_ticked(empty, visitor):
    preview = upload(visitor, "upload/preview").text
    assert "Learn 3 documents" in preview
    assert 'name="blank_is_none"' in preview

    upload(visitor, "upload/learn", blank_is_none="on")

    assert learned(empty)[3] == []


def test_a_small_file_is_split_into_the_labels_that_the_model_has(tags, visitor):
    preview = upload(visitor, "upload/preview", 'text,tags\nrefund crash,"billing, bug"\n').text
    assert "refund crashbilling bug" in words(preview)


def test_label_columns_can_be_named(empty, visitor):
    content = "text,area,kind\nrefund crash,billing,bug\nrefund it,billing,\n"
    upload(visitor, "upload/learn", content, label_columns="area, kind")
    assert learned(empty) == [["billing", "bug"], ["billing"]]


def test_a_scored_file_has_each_texts_labels(tags, visitor):
    content = "text\nrefund invoice\nhello thanks\nzzz\n"
    preview = words(upload(visitor, "score/preview", content).text)
    assert "refund invoice billing hello thanks no label zzz No answer" in preview
    rows = upload(visitor, "score/download", content).text.splitlines()
    assert "billing" in rows[1]
    assert rows[2:] == ["hello thanks,[],", "zzz,,No known words"]
