"""What the forms do, where that needs no browser."""

import io
import itertools
import json

import pytest

from tests.console.reading import hidden
from tests.support.corpus import MESSAGES, topics

AT = "/console/models/default"


def test_forms_and_uploads_are_held_to_the_body_limit(make_api, visit):
    visitor = visit(make_api(max_body_bytes=2000))
    assert visitor.post(f"{AT}/try/answer", text="a" * 2001).status_code == 413
    file = io.BytesIO(b"a" * 2001), "a.csv"
    assert visitor.post(f"{AT}/upload/preview", file=file).status_code == 413


ODD_VALUES = ["", "\0", "-1", "nan", "9" * 30, '[{"id": "\\ud800"}]', "[1]"]
_SEARCH = {"words": "money", "label": "spam", "source": "mail"}
_RELABEL = {"id": "learned", "label": "ham", "typed_label": "", "if_label": "spam"}
_TRAIL = {"trail": json.dumps([{"id": "learned", "label": "spam", "written_at": 1}])}
_UNDO = {"source": "mail", "since": "2020-01-01T00:00"}
_FILE = {"file": "a.csv", "text_column": "text", "sheet": "", "encoding": "utf-8"}
_LABELLED_FILE = {**_FILE, "label_column": "label", "ordinal": "", "replace": ""}
_LATEST_UPLOAD = object()  # Stands for an id that is known only once the test runs.
# Every page that reads fields, with values that it accepts.
FORMS = {
    "GET /console/models": {"cursor": "a", "model": "other"},
    "POST /console/models": {"name": "another"},
    f"POST {AT}/try/answer": {"text": "free money"},
    f"POST {AT}/try/correct": {"text": "free money", "label": "ham", "typed_label": ""},
    f"POST {AT}/try/example": {"text": "free money", "label": "ham", "typed_label": ""},
    f"GET {AT}/documents": {**_SEARCH, "cursor": "9"},
    f"GET {AT}/documents/count": _SEARCH,
    f"GET {AT}/documents/one": {"id": "learned"},
    f"POST {AT}/documents/relabel": _RELABEL,
    f"GET {AT}/documents/delete-one": {"id": "learned", **_SEARCH, "cursor": "9"},
    f"POST {AT}/documents/delete-one": {"id": "learned", **_SEARCH, "cursor": "9"},
    f"GET {AT}/documents/delete": _SEARCH,
    f"POST {AT}/documents/delete": {**_SEARCH, "until": "2999-01-01T00:00:00Z"},
    f"GET {AT}/documents/export": {**_SEARCH, "format": "csv"},
    f"GET {AT}/labels/rename": {"label": "spam"},
    f"POST {AT}/labels/rename": {"label": "spam", "typed_label": "ham", "merge": "on"},
    f"GET {AT}/labels/delete": {"label": "spam"},
    f"POST {AT}/labels/delete": {"label": "spam", "until": "2999-01-01T00:00:00Z"},
    f"POST {AT}/quality/relabel": {**_RELABEL, "shown_at": "1", "first_try_ms": "1"},
    f"POST {AT}/quality/confirm": {"id": "learned", "if_label": "spam"},
    f"POST {AT}/quality/undo": {**_RELABEL, "written_at": "1", "suggested": "ham"},
    f"GET {AT}/quality/threshold": {"label": "spam"},
    f"POST {AT}/quality/threshold": {"label": "spam", "threshold": "10"},
    f"POST {AT}/review/label": {
        **_RELABEL,
        "shown_at": "1",
        "first_try_ms": "1",
        "id": "waiting",
        **_TRAIL,
    },
    f"POST {AT}/review/keep": _TRAIL,
    f"POST {AT}/review/skip": {"id": "waiting", **_TRAIL},
    f"POST {AT}/review/remove": {"id": "waiting", **_TRAIL},
    f"POST {AT}/review/undo": _TRAIL,
    f"POST {AT}/review/add/pasted": {"texts": "one\ntwo"},
    f"POST {AT}/review/add/preview": _FILE,
    f"POST {AT}/review/add/file": _FILE,
    f"POST {AT}/score/preview": _FILE,
    f"POST {AT}/score/download": _FILE,
    f"POST {AT}/upload/preview": _LABELLED_FILE,
    f"POST {AT}/upload/learn": {**_LABELLED_FILE, "id_column": "", "version": "0"},
    f"GET {AT}/upload/progress": {"file": "a.csv", "after": "1", "total": "2"},
    f"GET {AT}/undo/upload": {"upload": _LATEST_UPLOAD},
    f"POST {AT}/undo/upload": {"upload": _LATEST_UPLOAD},
    f"GET {AT}/undo": {"source": "mail"},
    f"POST {AT}/undo/count": _UNDO,
    f"POST {AT}/undo": {**_UNDO, "until": "2999-01-01T00:00"},
    f"POST {AT}/settings/copy/confirm": {"original": "other"},
    f"POST {AT}/settings/copy": {"original": "other"},
    f"POST {AT}/settings": {
        "method": "multinomial",
        "alpha": "1",
        "unknown_words": "ignore",
        "priors": "uniform",
        "min_probability": "60",
        "min_coverage": "10",
        "ordinal": "",
        "allowed_labels": "spam\nham",
        "retention_days": "30",
        "confirmed": "",
        "keep_commas": "",
        "was_alpha": "2",
    },
}


def test_every_form_that_posts_fields_is_tried_with_odd_values(api):
    posted = {
        f"POST {rule.rule.replace('<name>', 'default')}"
        for rule in api.app.url_map.iter_rules()
        if rule.rule.startswith("/console/models") and "POST" in rule.methods
    }

    assert posted - FORMS.keys() == {f"POST {AT}/quality/measure", f"POST {AT}/settings/delete"}


@pytest.mark.parametrize("form", FORMS)
def test_odd_values_are_answered_or_refused_but_never_a_fault(api, visit, form):
    """One field is odd at a time, or the refusal of the first would hide the others."""
    (method, path), visitor = form.split(), visit(api)

    def start_afresh():
        api.delete("/models/default")
        api.put("/models/default", ordinal=False, allowed_labels=None)
        api.learn(MESSAGES)
        api.post("/documents", text="free money", label="spam", id="learned", source="mail")
        api.post("/review", texts=["free lunch"], ids=["waiting"])

    def status(fields):
        if fields.get("upload") is _LATEST_UPLOAD:
            visitor.post(f"{AT}/upload/learn", file=(io.BytesIO(b"text,label\na,ham\n"), "a.csv"))
            fields = {"upload": api.get("/imports")["imports"][0]["id"]}
        if method == "GET":
            return visitor.get(path, query_string=fields).status_code
        if "file" in fields:
            fields = {**fields, "file": (io.BytesIO(b"text,label\nlunch,ham\n"), fields["file"])}
        code = visitor.post(path, **fields).status_code
        if code < 400:
            start_afresh()  # The next try needs the document or label that this one may have taken.
        return code

    api.put("/models/other")
    start_afresh()
    assert status(FORMS[form]) < 400
    for name, odd in itertools.product(FORMS[form], ODD_VALUES):
        assert status({**FORMS[form], name: odd}) < 500, (name, odd)


def test_long_texts_are_cut_for_display(taught, visit):
    text = "free money " * 95_000
    taught.post("/documents", text=text, label="spam", id="long")
    taught.post("/review", texts=[text])
    for path in ["documents", "documents/one?id=long", "review"]:
        shown = visit(taught).get(f"{AT}/{path}").text
        assert "free money free" in shown
        assert len(shown) < 50_000


def test_undoing_a_review_of_a_learned_text_gives_its_label_back(taught, visit):
    taught.post("/documents", text="free lunch", label="ham", id="both")
    taught.post("/classify", text="free lunch", id="both", remember=True)
    visitor = visit(taught)
    card = visitor.post(f"{AT}/review/label", id="both", label="spam").text
    assert taught.get("/documents/both")["label"] == "spam"
    visitor.post(f"{AT}/review/undo", trail=hidden(card)["trail"])
    assert taught.get("/documents/both")["label"] == "ham"
    assert [item["id"] for item in taught.get("/review")["items"]] == ["both"]


def test_texts_added_again_neither_wait_twice_nor_return_once_labelled(make_api, visit):
    api = make_api(max_batch=2)
    visitor, texts = visit(api), "one\r\ntwo\r\n\r\nthree\r\none\r\n..."
    visitor.post(f"{AT}/review/add/pasted", texts=texts)
    first, *others = api.get("/review")["items"]
    assert sorted(item["text"] for item in [first, *others]) == ["one", "three", "two"]
    visitor.post(f"{AT}/review/label", id=first["id"], typed_label="number")
    visitor.post(f"{AT}/review/add/pasted", texts=texts)
    assert {item["id"] for item in api.get("/review")["items"]} == {item["id"] for item in others}


def test_a_bulk_delete_spares_what_was_learned_after_its_count(taught, visit):
    visitor = visit(taught)
    question = visitor.get(f"{AT}/documents/delete?label=spam").text
    assert "Delete 3 documents?" in question
    taught.post("/documents", text="late prize", label="spam")
    until = question.partition('name="until" value="')[2].partition('"')[0]
    visitor.post(f"{AT}/documents/delete", label="spam", until=until)
    assert [each["text"] for each in taught.get("/documents", label="spam")["documents"]] == [
        "late prize"
    ]


def test_a_bulk_delete_needs_a_search(taught, visit):
    assert visit(taught).post(f"{AT}/documents/delete").status_code == 422
    assert taught.get("/models/default")["documents"] == len(MESSAGES)


def test_saving_settings_keeps_priors_that_the_form_cannot_show(taught, visit):
    taught.put("/models/default", priors={"spam": 0.02})
    visit(taught).post(f"{AT}/settings", alpha="1", min_probability="60", priors="")
    settings = taught.get("/models/default")["settings"]
    assert (settings["priors"], settings["min_probability"]) == ({"spam": 0.02}, 0.6)


def test_the_heat_map_stays_small_with_many_labels(api, visit):
    api.learn(topics(2400, [f"label {number}" for number in range(400)], clarity=0.6))
    report = visit(api).get(f"{AT}/quality/report").text
    assert "the most confused 160 labels" in report
    assert report.count('text-anchor="end">label') == 14 + 160


def test_a_preview_that_cannot_decode_the_file_offers_the_encoding(api, visit):
    file = io.BytesIO("text,label\ncafé,a\n".encode("cp1252")), "a.csv"
    shown = visit(api).post(f"{AT}/upload/preview", file=file, encoding="utf-8").text
    assert "fill in “Character encoding”" in shown
    assert 'name="encoding"' in shown


def test_previews_name_each_row_that_they_skip(taught, visit):
    for page in ["score", "review/add"]:
        file = io.BytesIO(b"from,text\na,free money\nb,\n"), "a.csv"
        shown = visit(taught).post(f"{AT}/{page}/preview", file=file).text
        assert "Row 3: the text is blank" in shown


def test_messages_name_no_option_or_route(taught, visit):
    visitor = visit(taught)
    file = io.BytesIO(b"id,text,label\n1,free money,spam\n2,lunch,ham\n"), "a.csv"
    assert "would.</li>" in visitor.post(f"{AT}/upload/preview", file=file).text
    assert "PUT" not in visitor.get("/console/models/absent/try").text
    assert "must all be numbers" in visitor.post(f"{AT}/settings", alpha="1", ordinal="on").text
    taught.put("/models/default", allowed_labels=["spam", "ham"])
    file = io.BytesIO(b"text,label\nlunch,food\n"), "a.csv"
    assert "that Settings allows" in visitor.post(f"{AT}/upload/preview", file=file).text
