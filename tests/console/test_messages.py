"""How the console words an error."""

import gzip
import html
import io
import re

import pytest

from service.console import messages, wording
from service.errors import InvalidError, MalformedError, TooLargeError
from service.usecases.quality import advice
from tests.console.reading import words

AT = "/console/models/default"
SCRIPTED = {"X-Console-Script": "1"}


@pytest.mark.parametrize("label", ["alpha: beta", "The model is ordinal", "{reason}", "a\\b's"])
def test_a_label_in_a_message_is_shown_as_it_was_typed(taught, visit, label):
    taught.put("/models/default", allowed_labels=["spam", "ham"])
    shown = visit(taught).post(f"{AT}/try/example", SCRIPTED, text="lunch", label=label).text
    assert label in shown
    assert shown.endswith("is not among the labels that Settings allows.")


def test_a_file_named_like_a_field_keeps_its_name(api, visit):
    api.put("/models/default", ordinal=True)
    file = io.BytesIO(b"text,label\nlunch,<b>\n"), "alpha"
    shown = visit(api).post(f"{AT}/upload/preview", file=file).text
    assert "“<b>”" not in shown
    assert "alpha: Row 2, label: This model’s labels are marks, and “<b>”" in html.unescape(shown)


@pytest.mark.parametrize(
    ("fields", "start"),
    [
        ({"alpha": "much"}, "Smoothing: Must be a number."),
        ({"alpha": "-1"}, "Smoothing: Must be"),
        ({"alpha": "1", "allowed_labels": "a\tb"}, "Allowed labels: Must not hold a control"),
        ({"alpha": "1", "ordinal": "on"}, "To be marks, the labels must all be numbers, and “"),
    ],
)
def test_a_field_is_called_what_the_form_calls_it(taught, visit, fields, start):
    assert visit(taught).post(f"{AT}/settings", SCRIPTED, **fields).text.startswith(start)


def test_each_field_that_a_schema_rejects_is_named(api, visit):
    shown = visit(api).post(f"{AT}/settings", SCRIPTED, alpha="-1", method="guess").text
    assert "Smoothing: Must be" in shown
    assert "Method: Must be one of" in shown


def test_a_missing_model_gets_no_advice_about_the_api(api, visit):
    shown = visit(api).get("/console/models/absent/try", headers=SCRIPTED).text
    assert shown == "There is no model 'absent'."


@pytest.mark.parametrize(
    ("kind", "code", "shown"),
    [
        (InvalidError, "column_unclear", "Please choose the columns: two could be the text."),
        (
            InvalidError,
            "sheet_unclear",
            "In this file, two could be the text. Choose one under “Sheet”.",
        ),
        (
            MalformedError,
            "encoding_unclear",
            "{a}.csv is odd. Save it as UTF-8 text, or fill in “Character encoding”.",
        ),
        (TooLargeError, "too_many_rows", "{a}.csv is odd. Split it."),
    ],
)
def test_advice_about_a_file_names_no_command_line_option(kind, code, shown):
    error = kind("{a}.csv is odd.", code, advice="Pass --option.", problem="two could be the text")
    assert messages.for_error(error) == shown


def test_any_other_error_gives_its_reason_without_the_apis_advice():
    error = InvalidError.of("text", "Is odd.", "no_words", advice="Use PUT.").within("a.csv")
    assert messages.for_error(error) == "a.csv: Text: Is odd."


def test_a_message_is_always_short_and_valid_unicode():
    assert messages.for_error(InvalidError("\ud800" * 5000)) == "?" * 2000


JARGON = re.compile(r"\bbytes\b|--\w|\?\w+=|\b[a-z]+_[a-z]+\b|ordinal|GET |PUT |curl")
GOOD = "lunch,1\nnoon,2\n"


@pytest.mark.parametrize(
    ("settings", "rows", "said"),
    [
        ({"ordinal": True}, "a,x\nb,y\nc,1", "Took 'label' as the label, and 2 of 3 rows cannot"),
        ({"allowed_labels": ["1"]}, "a,x\nb,1\nc,y", "Took 'label' as the label, and 2 of 3 rows"),
        ({}, "a,\nb,", "Correct the rows, or choose other columns."),
        ({"ordinal": True}, f"{GOOD}a,x", "this model’s labels are marks, and 'x' is not"),
        ({"allowed_labels": ["1", "2"]}, f"{GOOD}a,x", "not among the labels that Settings allows"),
        ({}, f"{GOOD}{'a' * 3000},1", "Row 4: the text cannot be used: longer than 2 KB"),
    ],
)
def test_faults_in_rows_are_in_plain_words(make_api, visit, settings, rows, said):
    api = make_api(max_text_bytes=2048)
    api.put("/models/default", **settings)
    file = io.BytesIO(f"text,label\n{rows}".encode()), "a.csv"
    shown = words(visit(api).post(f"{AT}/upload/preview", file=file, text_column="text").text)
    assert said in shown
    assert not JARGON.search(shown)


def test_sizes_are_never_in_bytes(make_api, visit):
    visitor = visit(make_api(max_body_bytes=2**16, max_unpacked_bytes=2**21))

    def preview(content):
        file = io.BytesIO(content), "a.csv"
        return visitor.post(f"{AT}/upload/preview", SCRIPTED, file=file).text

    assert preview(b"a" * 2**17).startswith("This file is 128.")
    assert "a.csv unpacks to more than 2 MB" in preview(gzip.compress(b"a" * 2**22))
    pasted = visitor.post(f"{AT}/review/add/pasted", SCRIPTED, texts="a" * 2**17).text
    assert pasted == "This is 128.1 KB, and the limit is 64 KB. Send it in smaller parts."


def test_other_pages_name_no_field_or_id(make_api, visit):
    visitor = visit(make_api(max_text_bytes=2048))
    pasted = visitor.post(f"{AT}/review/add/pasted", SCRIPTED, texts=f"short\n{'a' * 3000}")
    assert pasted.text == "Text 2: Longer than 2 KB."
    saved = visitor.post(f"{AT}/settings", SCRIPTED, alpha="1", min_probability="150")
    assert saved.text == "Least confidence: Must be from 0% to 100%."
    opened = visitor.get(f"{AT}/documents/one?id=abc123", headers=SCRIPTED)
    assert opened.text == "That document has been deleted. Reload the page."


def test_advice_calls_the_encoder_what_settings_calls_it():
    assert wording.plain(advice.TRY_THE_ENCODER).startswith("Tick “Go by meaning too” in Settings")


def test_each_reason_for_giving_no_answer_has_words(api):
    schema = api.app.test_client().get("/openapi.json").text
    assert set(re.findall(r"`(untrained|no_known_\w+|below_\w+)`", schema)) == {
        *wording.ABSTENTIONS
    }


@pytest.mark.parametrize(
    ("content", "said"),
    [
        ("text,label\ncafé,a\n".encode("cp1252"), "a.csv is not valid utf-8 text. Save it as"),
        (gzip.compress(b"text,label\na,b\n")[:-9], "cut short. Save or download it again."),
    ],
    ids=["encoding", "gzip"],
)
def test_a_broken_file_is_described_without_its_bytes(api, visit, content, said):
    file = io.BytesIO(content), "a.csv"
    assert said in visit(api).post(f"{AT}/upload/preview", file=file, encoding="utf-8").text
