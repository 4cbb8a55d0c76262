"""The examples that /docs offers, sent as they stand."""

import pytest

JSON = "application/json"


def examples(api, in_named_model):
    """Uploads, and revoking a key, need something of the user's own."""
    paths = api.get("/openapi.json")["paths"]
    for path, methods in paths.items():
        for method, operation in methods.items():
            content = operation.get("requestBody", {}).get("content", {JSON: {"example": None}})
            is_named = operation["operationId"].endswith("_in_model")
            has_twin = f"/models/{{name}}{path}" in paths
            if (
                JSON not in content
                or path == "/keys/{id}"
                or operation["operationId"].startswith("remove_label")
                or (has_twin if in_named_model else is_named)
            ):
                continue
            given = {x["name"]: x["example"] for x in operation["parameters"] if "example" in x}
            query = {name: value for name, value in given.items() if f"{{{name}}}" not in path}
            yield method.upper(), path.format(**given), query, content[JSON]["example"]


@pytest.mark.parametrize("in_named_model", [False, True])
def test_each_works_and_all_that_they_store_goes_with_their_source(make_api, in_named_model):
    api = make_api(api_key="the-key")
    api.post("/documents", id="mine", text="win a cruise", label="spam")
    before = api.get("/documents"), api.get("/models/default")["settings"]
    ordered = sorted(examples(api, in_named_model), key=lambda each: each[0] == "DELETE")

    for method, path, query, body in ordered:
        answer = api.send(method, path, body, params=query)
        assert answer.status < 300, (method, path, answer.content)
        if path.endswith("/classify"):
            assert answer.json["label"] == "spam"

    assert len(ordered) > 30
    assert api.get("/evaluation")["live"]["feedback"] == 0
    assert [each["label"] for each in api.get("/labels")["labels"]] == ["ham", "spam"]
    api.delete("/documents", source="example")
    assert (api.get("/documents"), api.get("/models/default")["settings"]) == before
    assert [(x["name"], x["review_items"]) for x in api.get("/models")["models"]] == [
        ("default", 0)
    ]
