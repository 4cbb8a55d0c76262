"""Error messages for people, where the API's wording names a route, an option or a field."""

from service.errors import BayesdError, ErrorCode

_MAX_LENGTH, _MAX_FIELDS_SHOWN = 2000, 3

# Each is formatted with the error's `reason` and `values`. Other codes keep the API's wording.
_SENTENCES: dict[ErrorCode, str] = {
    "model_not_found": "{reason}",
    "label_not_found": "{reason}",
    "review_item_not_found": "That text is no longer waiting. Reload the page.",
    "import_not_found": "That upload was undone or deleted, or is too old. Reload the page.",
    "ids_unrelated": "{reason} To keep both, give the rows other ids, or delete the column of ids.",
    "label_not_numeric": "This model’s labels are marks, and “{label}” is not a number.",
    "labels_not_numeric": "To be marks, the labels must all be numbers, and “{label}” is not one.",
    "label_not_allowed": "“{label}” is not among the labels that Settings allows.",
    "column_unclear": "Please choose the columns: {problem}.",
    "label_needed": "{reason} Type one under “One label for the whole file”.",
    "sheet_unclear": "{reason} Type one under “Sheet”.",
    "encoding_unclear": "{reason} Save it as UTF-8 text, or fill in “Character encoding”.",
    "too_many_rows": "{reason} Split it.",
}
_STOPPED_UPLOAD = (
    "The upload stopped part-way. {reason} Some of its rows have been learned. To finish, learn "
    "the same file again. To take them back, press Undo under “Recent uploads”."
)
# What the forms call these fields. An empty title is left out of the message.
_FIELD_TITLES = {
    "alpha": "Smoothing",
    "allowed_labels": "Allowed labels",
    "ordinal": "",
    "retention_days": "Days to keep a document",
    "source": "Source",
    "original": "The model to copy",
    "from": "The model to copy",
}


def for_error(error: BayesdError) -> str:
    if sentence := _STOPPED_UPLOAD if "import" in error.values else _SENTENCES.get(error.code):
        text = _located(error, error.location, sentence.format(reason=error.reason, **error.values))
    elif error.code == "invalid" and error.fields and not error.location:  # From a schema.
        each = [_located(error, [field], reasons[0]) for field, reasons in error.fields.items()]
        text = " ".join(each[:_MAX_FIELDS_SHOWN])
    else:
        text = _located(error, error.location, f"{error.reason} {error.advice}".rstrip())
    # A message can quote the user's input, which may be huge or hold a lone surrogate.
    return text[:_MAX_LENGTH].encode(errors="replace").decode()


def _located(error: BayesdError, location: list[str], sentence: str) -> str:
    """Prefix where the error is. Only fields get titles, as a file may also be named `alpha`."""
    titles = {field: _FIELD_TITLES.get(field, field) for field in error.fields}
    return ": ".join(filter(None, [*(titles.get(place, place) for place in location), sentence]))
