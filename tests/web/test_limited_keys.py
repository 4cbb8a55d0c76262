"""Keys for a prefix, keys that expire, and listing by prefix."""

from datetime import UTC, datetime, timedelta

import pytest

from service.api.resources import ROUTES
from tests.support.client import GatewayClient
from tests.support.server import sql
from tests.web.test_access import filled, holder

TOMORROW = (datetime.now(UTC) + timedelta(days=1)).isoformat()


@pytest.fixture
def admin(make_api):
    return make_api(api_key="the-operators-key")


def names(api, **query):
    return [model["name"] for model in api.get("/models", **query)["models"]]


def test_a_prefix_key_runs_its_own_models_and_outlives_them(admin):
    acme = holder(admin, "admin", model="acme-*")

    acme.put("/models/acme-mail")
    acme.learn([("win money", "spam"), ("lunch", "ham")], "acme-mail")
    acme.post("/models/acme-copy/copy", **{"from": "acme-mail"})
    acme.delete("/models/acme-mail")

    assert acme.classify("money", "acme-copy")["label"] == "spam"
    acme.refused(404, "GET", "/models/acme-mail")


def test_a_prefix_key_reaches_nothing_beyond_its_prefix(admin):
    admin.put("/models/acme")
    acme = holder(admin, "admin", model="acme-*")

    for route in (route for route in ROUTES if route.role and route.path != "/models"):
        for path in route.paths():
            for other in ("acme", "acme2-absent"):
                acme.refused(403, route.method, filled(path, other), {"role": "admin"})
    refusal = acme.refused(403, "POST", "/models/acme-copy/copy", {"from": "acme"})
    assert "start with 'acme-'" in refusal["detail"]
    acme.refused(422, "PUT", "/models/acme-*", {})


def test_models_are_listed_by_prefix_within_the_keys_own(admin):
    for name in ("a_1", "a_2", "a_2x", "a-1", "ab1"):
        admin.put(f"/models/{name}")
    limited = holder(admin, "classify", model="a_*")

    assert names(admin, prefix="a_") == names(admin, prefix="a_*") == ["a_1", "a_2", "a_2x"]
    assert names(limited) == names(limited, prefix="a") == ["a_1", "a_2", "a_2x"]
    assert names(limited, prefix="a_2", cursor="a_2") == ["a_2x"]
    assert names(limited, prefix="ab") == []
    admin.refused(422, "GET", "/models", params={"prefix": "a%"})


def test_keys_are_listed_by_prefix(admin):
    admin.put("/models/acme-mail")
    for model in (None, "acme-*", "acme-mail", "acme*", "other-*"):
        admin.post("/keys", role="learn", model=model)

    listed = admin.get("/keys", prefix="acme-")["keys"]

    assert [key["model"] for key in listed] == ["acme-*", "acme-mail"]


@pytest.mark.parametrize(
    "given",
    [
        *({"model": model} for model in ("*", "**", "a**", "a*b", "A*", "a b*", "*a", "a\0*")),
        *({"expires_at": at} for at in ("2020-01-01T00:00:00Z", "9999-12-31T23:59:59-23:00", 5)),
    ],
    ids=str,
)
def test_a_bad_prefix_or_expiry_makes_no_key(admin, given):
    refusal = admin.refused(422, "POST", "/keys", {"role": "learn", **given})

    assert refusal["errors"].keys() == given.keys()
    assert admin.get("/keys")["keys"] == []


def test_an_expired_key_is_refused_and_never_reopens_the_service(api, database_url):
    made = api.post("/keys", role="admin", expires_at=TOMORROW)
    callers = [api.with_key(made["key"]), GatewayClient(api.app, made["key"])]
    assert datetime.fromisoformat(made["expires_at"]) == datetime.fromisoformat(TOMORROW)
    assert all(caller.classify("x") for caller in callers)

    sql(database_url, "UPDATE api_keys SET expires_at = 1")

    for caller in callers:
        assert caller.refused(401, "POST", "/classify", {"text": "x"})["code"] == "key_expired"
    assert api.refused(401, "POST", "/classify", {"text": "x"})["code"] == "key_required"
