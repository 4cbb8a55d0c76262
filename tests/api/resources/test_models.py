import pytest

from tests.support.backlog import on_both_write_paths
from tests.support.corpus import MESSAGES

pytestmark = on_both_write_paths

DEFAULTS = {
    "method": "auto",
    "alpha": 1,
    "unknown_words": "ignore",
    "priors": "learned",
    "thresholds": {},
    "min_probability": 0,
    "min_coverage": None,
    "ordinal": False,
    "multi_label": False,
    "allowed_labels": None,
    "retention_days": None,
    "format": "text",
    "encoder": None,
    "base": None,
}


def test_a_model_tells_its_size_and_settings(taught, write_path):
    assert taught.get("/models/default") == {
        "name": "default",
        "version": 5 if write_path == "backlog" else 1,
        "documents": 6,
        "labels": 2,
        "vocabulary": 13,
        "review_items": 0,
        "unencoded": 0,
        "settings": DEFAULTS,
    }


def test_put_creates_once_and_sets_only_what_is_given(api):
    statuses = [
        api.send("PUT", "/models/mail", body).status
        for body in ({"alpha": 2}, {"method": "bernoulli"}, {})
    ]

    assert statuses == [201, 200, 200]
    assert api.get("/models/mail")["settings"] == {**DEFAULTS, "alpha": 2, "method": "bernoulli"}
    assert api.get("/models/mail")["version"] == 1


@pytest.mark.parametrize(
    ("name", "body"),
    [
        ("Mail", {}),
        ("a b", {}),
        ("-a", {}),
        ("a%00", {}),
        ("a" * 65, {}),
        ("mail", {"alpha": -1}),
        ("mail", {"ordinal": True, "allowed_labels": ["a"]}),
    ],
)
def test_a_refused_put_creates_nothing(api, name, body):
    api.refused(422, "PUT", f"/models/{name}", body)

    assert [model["name"] for model in api.get("/models")["models"]] == ["default"]


def test_an_unknown_model_is_never_created_by_accident(api):
    problem = api.refused(404, "POST", "/models/mail/documents", {"text": "win", "label": "spam"})

    assert "PUT /models/" in problem["detail"]
    api.refused(404, "GET", "/models/mail")


def test_models_are_listed_in_pages(api):
    for name in ("b", "a_1", "a-2"):
        api.put(f"/models/{name}")

    first = api.get("/models", limit=3)
    second = api.get("/models", cursor=first["next"])

    assert [model["name"] for model in first["models"] + second["models"]] == [
        "a-2",
        "a_1",
        "b",
        "default",
    ]
    assert second["next"] is None


def test_a_model_made_again_starts_empty_for_every_worker(api, make_api):
    other_worker = make_api()
    api.put("/models/mail")
    api.learn(MESSAGES, "mail")
    assert other_worker.classify("free money", "mail")["label"] == "spam"

    api.delete("/models/mail")
    api.put("/models/mail")
    api.learn([("free money", "offer"), ("noon", "time")], "mail")

    assert other_worker.classify("free money", "mail")["label"] == "offer"


def test_deleting_default_empties_it_and_leaves_the_others(taught):
    taught.put("/models/mail")
    taught.learn(MESSAGES, "mail")
    taught.post("/review", texts=["win"])
    version = taught.get("/models/default")["version"]

    taught.delete("/models/default")

    emptied = taught.get("/models/default")
    assert [emptied[name] for name in ("version", "documents", "vocabulary", "review_items")] == [
        version + 1,
        0,
        0,
        0,
    ]
    assert taught.classify("free money")["abstained"] == "untrained"
    assert taught.classify("free money", "mail")["label"] == "spam"
