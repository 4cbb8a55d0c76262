"""Error messages for people. An error's `advice` is about the API, so it is never shown."""

import math
import re

from service.console import wording
from service.console.forms import UNREADABLE
from service.errors import BayesdError, ErrorCode
from service.results import counted

FAULT = "Something went wrong. Try again, and if it goes on, tell whoever runs the service."

_MAX_LENGTH, _MAX_FIELDS_SHOWN = 2000, 3

_NO_DATABASE = (
    "The service cannot use its database just now. Try again, and if it goes on, tell whoever "
    "runs the service."
)
# Each is formatted with the error's `reason` and `values`. Other codes show the reason alone.
_SENTENCES: dict[ErrorCode, str] = {
    "malformed_request": UNREADABLE,
    "document_not_found": "That document has been deleted. Reload the page.",
    "review_item_not_found": "That text is no longer waiting. Reload the page.",
    "import_not_found": "That upload was undone or deleted, or is too old. Reload the page.",
    "key_not_found": "That key has been revoked already. Reload the page.",
    "id_taken": "The model already knows another text by the same id, so nothing was changed.",
    "ids_unrelated": "{reason} To keep both, choose “No column” under “The id is in”.",
    "label_changed": "Someone else has changed that text’s label, so it was left as it is.",
    "labels_needed": "This model now gives a text several labels. Reload the page.",
    "model_not_empty": "Can be changed only while the model is empty. Create a new model instead.",
    "label_not_numeric": "This model’s labels are marks, and “{label}” is not a number.",
    "labels_not_numeric": "To be marks, the labels must all be numbers, and “{label}” is not one.",
    "label_not_allowed": "“{label}” is not among the labels that Settings allows.",
    "column_unclear": "Please choose the columns: {problem}.",
    "label_needed": "{reason} Type one under “One label for the whole file”.",
    "sheet_unclear": "In this file, {problem}. Choose one under “Sheet”.",
    "encoding_unclear": "{reason} Save it as UTF-8 text, or fill in “Character encoding”.",
    "encoder_unavailable": "{reason} Untick “Go by meaning too”, or tell whoever runs the service.",
    "too_many_rows": "{reason} Split it.",
    "database_unavailable": _NO_DATABASE,
    "schema_outdated": _NO_DATABASE,
    "schema_too_new": _NO_DATABASE,
}
# What the forms call those fields whose names do not say it. An empty title is left out.
_FIELD_TITLES = {
    "alpha": "Smoothing",
    "base": "Start from",
    "contains": "Search",
    "cursor": "",
    "encoding": "",
    "expires_at": "Expires",
    "file": "",
    "from": "The model to copy",
    "if_label": "Label",
    "if_labels": "",
    "labels": "",
    "min_coverage": "Least share of known words",
    "min_probability": "Least confidence",
    "multi_label": "A text can have several labels",
    "ordinal": "",
    "original": "The model to copy",
    "prefix": "Names that start with",
    "priors": "How common each label is",
    "retention_days": "Days to keep a document",
}
# For the fields that a person fills in otherwise than a program does.
_FIELD_REASONS = {
    "cursor": "This link is not valid. Start again from the first page.",
    "file": "Choose one file.",
    "min_coverage": "Must be from 0% to 100%.",
    "min_probability": "Must be from 0% to 100%.",
}
_ONE_OF_TEXTS = re.compile(r"(?:texts|ids|fields)\.(\d+)")


def for_error(error: BayesdError) -> str:
    text = " ".join([_what_went_wrong(error), *_what_next(error)])
    # A message can quote the user's input, which may be huge or hold a lone surrogate.
    return text[:_MAX_LENGTH].encode(errors="replace").decode()


def _what_went_wrong(error: BayesdError) -> str:
    if "body_limit" in error.values:
        return _too_large(error)
    if error.code == "invalid" and error.fields:
        return " ".join(
            _located(error, error.location or [field], _FIELD_REASONS.get(field, reasons[0]))
            for field, reasons in list(error.fields.items())[:_MAX_FIELDS_SHOWN]
        )
    reason = wording.plain(error.reason)
    reason += "" if reason.endswith((".", "?")) else "."
    sentence = _SENTENCES.get(error.code, "{reason}").format(reason=reason, **error.values)
    located = _located(error, error.location, sentence)
    return f"The upload stopped part-way. {located}" if "import" in error.values else located


def _what_next(error: BayesdError) -> list[str]:
    match error.values:
        case {"import": _}:
            return [
                "Some of its rows have been learned. To finish, learn the same file again.",
                "To take them back, press Undo under “Recent uploads”.",
            ]
        case {"undone": int(documents)}:
            return [f"It was undone for {counted(documents, 'document')}. Undo again for the rest."]
        case {"taken": str(taken)}:
            return [taken, "Correct the rows, or choose other columns."]
    return []


def _too_large(error: BayesdError) -> str:
    size, limit = error.values["body_size"], error.values["body_limit"]
    assert isinstance(limit, int)
    what, remedy = (
        ("This file", "Split it into") if "is_file" in error.values else ("This", "Send it in")
    )
    amount = wording.size(size, math.ceil) if isinstance(size, int) else "too large"
    return f"{what} is {amount}, and the limit is {wording.size(limit)}. {remedy} smaller parts."


def _located(error: BayesdError, location: list[str], sentence: str) -> str:
    """Prefix where the error is. Only fields get titles, as a file may also be named `alpha`."""
    places = (_title(place) if place in error.fields else place for place in location)
    return ": ".join(filter(None, [*places, wording.plain(sentence)]))


def _title(field: str) -> str:
    if numbered := _ONE_OF_TEXTS.match(field):
        return f"Text {int(numbered[1]) + 1:,}"
    name = field.partition(".")[0]
    return _FIELD_TITLES.get(name, name.replace("_", " ").capitalize())
