"""How the console words an error."""

import html
import io

import pytest

from service.console import messages
from service.errors import InvalidError, MalformedError, TooLargeError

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
    assert "alpha: row 2, label: This model’s labels are marks, and “<b>”" in html.unescape(shown)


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
    assert "method: Must be one of" in shown


def test_a_missing_model_gets_no_advice_about_the_api(api, visit):
    shown = visit(api).get("/console/models/absent/try", headers=SCRIPTED).text
    assert shown == "There is no model 'absent'."


@pytest.mark.parametrize(
    ("kind", "code", "shown"),
    [
        (InvalidError, "column_unclear", "Please choose the columns: two could be the text."),
        (InvalidError, "sheet_unclear", "{a}.csv is odd. Type one under “Sheet”."),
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


def test_any_other_error_keeps_the_apis_wording():
    error = InvalidError.of("text", "Is odd.", advice="Mend it.").within("a.csv")
    assert messages.for_error(error) == error.detail == "a.csv: text: Is odd. Mend it."


def test_a_message_is_always_short_and_valid_unicode():
    assert messages.for_error(InvalidError("\ud800" * 5000)) == "?" * 2000
