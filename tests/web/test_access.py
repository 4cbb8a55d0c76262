import re

import pytest
import sqlalchemy as sa

from service.api.resources import ROUTES
from service.store.schema import api_keys

OPEN = {"/healthz", "/readyz", "/openapi.json", "/docs", "/docs/", "/docs/<path:path>"}
FOR_CLASSIFY = {
    "classify",
    "classify_batch",
    "classify_file",
    "list_labels",
    "list_models",
    "read_model",
    "read_metrics",
}
FOR_ADMIN = {
    "put_model",
    "copy_model",
    "delete_model",
    "rename_label",
    "remove_label",
    "forget_documents",
    "create_key",
    "list_keys",
    "revoke_key",
}


@pytest.fixture
def admin(make_api):
    return make_api(api_key="the-operators-key")


def holder(admin, role, **more):
    return admin.with_key(admin.post("/keys", role=role, **more)["key"])


def filled(path, name="default"):
    return re.sub(r"<[^>]+>", "x", path.replace("<name>", name))


def test_every_route_but_a_few_needs_a_key(admin):
    """The console's own tests walk its pages."""
    rules = [
        rule for rule in admin.app.url_map.iter_rules() if not rule.endpoint.startswith("console")
    ]
    assert len(rules) > 40
    for stranger in (admin.with_key(None), admin.with_key("a-guess")):
        for rule in rules:
            for method in rule.methods - {"OPTIONS"}:
                answer = stranger.send(method, filled(rule.rule))
                assert (answer.status == 401) == (rule.rule not in OPEN), (method, rule.rule)


def test_each_role_opens_its_routes_and_no_others(admin):
    opened = {"classify": FOR_CLASSIFY, "feedback": {*FOR_CLASSIFY, "give_feedback"}}
    for role in ("classify", "feedback", "learn"):
        caller = holder(admin, role)
        for route in (route for route in ROUTES if route.role and "label-studio" not in route.path):
            name = route.view.__name__
            allowed = name in opened[role] if role in opened else name not in FOR_ADMIN
            for path in route.paths():
                assert (caller.send(route.method, filled(path)).status != 403) == allowed, (
                    role,
                    path,
                )


@pytest.mark.parametrize("option", ["explain", "remember"])
def test_a_classify_key_neither_reads_terms_nor_stores_texts(admin, option):
    caller = holder(admin, "classify")

    caller.refused(403, "POST", "/classify", {"text": "x", option: True})
    caller.refused(403, "POST", "/classify/batch", {"texts": ["x"], option: True})
    assert holder(admin, "learn").classify("x", **{option: True})["abstained"] == "untrained"


def test_a_feedback_key_teaches_but_neither_reads_nor_overwrites_texts(admin):
    admin.post("/documents", id="held", text="a private text", label="ham")
    caller = holder(admin, "feedback")

    remembered = caller.classify("win money", remember=True)["id"]
    assert caller.post("/feedback", id=remembered, label="spam")["status"] == "created"
    assert "private" not in str(caller.post("/feedback", id="held", label="spam"))
    caller.refused(403, "POST", "/classify", {"text": "x", "explain": True})
    caller.refused(409, "POST", "/feedback", {"id": "held", "text": "gone", "label": "ham"})
    assert admin.get("/documents/held")["text"] == "a private text"


def test_a_limited_key_reaches_nothing_beyond_its_model(admin):
    admin.put("/models/mail")
    caller = holder(admin, "admin", model="mail")

    for route in (route for route in ROUTES if route.role and route.path != "/models"):
        for path in route.paths():
            for other in ("default", "absent"):
                caller.refused(403, route.method, filled(path, other), {"role": "admin"})
    assert [model["name"] for model in caller.get("/models")["models"]] == ["mail"]
    assert caller.post("/models/mail/documents", text="win", label="spam")["status"] == "created"


def test_a_limited_key_does_not_pass_to_the_next_model_of_that_name(admin):
    admin.put("/models/tenant")
    caller = holder(admin, "learn", model="tenant")

    admin.delete("/models/tenant")
    admin.put("/models/tenant")

    caller.refused(401, "GET", "/models/tenant/documents")


def test_a_key_is_shown_once_and_stored_hashed(admin):
    made = admin.post("/keys", role="learn", name="help desk")
    admin.with_key(made["key"]).classify("x")

    (listed,) = admin.get("/keys")["keys"]

    assert (listed["id"], listed["name"], listed["role"]) == (made["id"], "help desk", "learn")
    assert listed["last_used_at"] >= listed["created_at"]
    with admin.service.database.snapshot() as connection:
        assert made["key"] not in str([listed, connection.execute(sa.select(api_keys)).all()])


def test_revoking_takes_effect_at_once_everywhere_and_never_reopens_the_service(api, make_api):
    made = api.post("/keys", role="admin")
    other_replica = make_api().with_key(made["key"])
    other_replica.classify("x")

    api.with_key(made["key"]).delete(f"/keys/{made['id']}")

    other_replica.refused(401, "POST", "/classify", {"text": "x"})
    api.refused(401, "POST", "/classify", {"text": "x"})


def test_classifying_takes_one_query_even_with_a_stored_key(admin, monkeypatch):
    caller, database = holder(admin, "classify"), admin.service.database
    caller.classify("x")
    fetch_one_raw, queries = database.fetch_one_raw, []
    monkeypatch.setattr(
        database, "fetch_one_raw", lambda *given: queries.append(given) or fetch_one_raw(*given)
    )
    monkeypatch.setattr(database, "engine", None)

    caller.classify("x")

    monkeypatch.undo()
    assert len(queries) == 1


@pytest.mark.parametrize(
    "headers",
    [{}, {"Host": "127.0.0.1:8000"}, {"Host": "[::1]:8000"}, {"Origin": "http://localhost"}],
)
def test_with_no_key_this_machine_is_served(api, headers):
    assert api.send("GET", "/labels", headers=headers).status == 200


@pytest.mark.parametrize(
    "how",
    [
        {"environ_overrides": {"REMOTE_ADDR": "192.0.2.1"}},
        {"headers": {"Host": "example.com"}},
        {"headers": {"Host": "localhost.example.com"}},
        {"headers": {"X-Forwarded-For": "127.0.0.1"}},
        {"headers": {"Forwarded": "for=192.0.2.1"}},
        {"headers": {"Via": "1.1 proxy"}},
        {"headers": {"X-Real-IP": "192.0.2.1"}},
        {"headers": {"X-Forwarded-Host": "example.com"}},
        {"headers": {"X-Forwarded-Port": "443"}},
        {"headers": {"X-Forwarded-Proto": "https"}},
        {"headers": {"X-Forwarded-Server": "proxy"}},
        {"headers": {"Origin": "http://example.com"}},
        {"headers": {"Origin": "http://localhost:3000"}},
        {"headers": {"Origin": "null"}},
    ],
)
def test_with_no_key_nobody_else_is(api, how):
    assert "bayesd keys create" in api.refused(403, "GET", "/labels", **how)["detail"]
    assert api.send("GET", "/healthz", **how).status == 200
