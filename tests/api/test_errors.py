"""Programs can tell errors apart by their codes."""

import pytest

DOCUMENT = {"text": "hello", "label": "ham"}


@pytest.mark.parametrize(
    ("request_line", "body", "status", "code"),
    [
        ("GET /nothing", None, 404, "route_not_found"),
        ("GET /models/nothing", None, 404, "model_not_found"),
        ("GET /documents/nothing", None, 404, "document_not_found"),
        ("GET /terms?label=nothing", None, 404, "label_not_found"),
        ("DELETE /review/nothing", None, 404, "review_item_not_found"),
        ("POST /feedback", {"id": "nothing", "label": "ham"}, 404, "review_item_not_found"),
        ("DELETE /keys/nothing", None, 404, "key_not_found"),
        ("PUT /classify", None, 405, "method_not_allowed"),
        ("POST /classify", [], 400, "malformed_request"),
        ("POST /classify", None, 415, "unsupported_type"),
        ("POST /classify", {}, 422, "invalid"),
        ("POST /classify", {"text": "x" * 2_000_000}, 413, "too_large"),
        ("POST /documents", {**DOCUMENT, "text": ":)"}, 422, "no_words"),
        ("POST /documents", {**DOCUMENT, "label": "eggs"}, 422, "label_not_allowed"),
        ("PUT /models/default", {"ordinal": True}, 422, "labels_not_numeric"),
        ("PATCH /labels", {"label": "ham", "rename_to": "spam"}, 409, "label_exists"),
    ],
    ids=lambda value: value if isinstance(value, str) else "",
)
@pytest.mark.parametrize("database_url", ["sqlite"], indirect=True)
def test_an_error_has_the_code_of_its_cause(taught, request_line, body, status, code):
    taught.put("/models/default", allowed_labels=["ham", "spam"])

    assert taught.refused(status, *request_line.split(), body)["code"] == code


def test_each_reason_to_be_turned_away_has_its_own_code(api):
    outside = {"X-Forwarded-For": "192.0.2.1"}
    assert api.refused(403, "GET", "/labels", headers=outside)["code"] == "local_only"
    limited = api.with_key(api.post("/keys", role="classify", model="default")["key"])

    assert api.refused(401, "GET", "/labels")["code"] == "key_required"
    assert api.with_key("wrong").refused(401, "GET", "/labels")["code"] == "key_invalid"
    assert limited.refused(403, "POST", "/documents", DOCUMENT)["code"] == "role_too_low"
    assert limited.refused(403, "GET", "/models/other")["code"] == "model_not_allowed"
