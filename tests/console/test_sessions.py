"""Signing in and out, and what is stored about it."""

import gzip
import io

import pytest

from service.usecases.admin import backups, housekeeping, keys, sessions
from tests.support.server import sql

COOKIE, TRY = "bayesd_session", "/console/models/default/try"
COMPOSE = "docker compose exec bayesd bayesd"


@pytest.fixture(params=["sqlite", "postgresql"])
def database_url(request):
    return request.getfixturevalue(f"{request.param}_url")


@pytest.fixture
def api(make_api):
    return make_api(api_key="operator")


@pytest.fixture(params=["the operator's key", "a stored key"])
def secret(request, api):
    return api.post("/keys", role="learn")["key"] if "stored" in request.param else "operator"


@pytest.fixture
def sign_in(visit):
    return lambda api, secret: visit(api).sign_in(secret).client.get_cookie(COOKIE).value


@pytest.fixture
def holder(visit):
    def holding(api, token):
        visitor = visit(api)
        visitor.client.set_cookie(COOKIE, token)
        return visitor

    return holding


@pytest.fixture
def works(holder):
    return lambda api, token: holder(api, token).get(TRY).status_code == 200


def test_signing_out_ends_that_session_on_every_replica(
    api, make_api, secret, sign_in, holder, works
):
    replica = make_api(api_key="operator")
    token, other = sign_in(api, secret), sign_in(api, secret)
    assert works(replica, token)

    holder(api, token).post("/console/sign-out")

    assert not works(replica, token)
    assert works(replica, other)


def test_signing_in_again_ends_the_browsers_earlier_session(api, secret, sign_in, holder, works):
    token = sign_in(api, secret)

    holder(api, token).sign_in(secret)

    assert not works(api, token)


def test_a_session_counts_as_a_use_of_its_key_and_ends_with_it(api, sign_in, works):
    key = api.post("/keys", role="learn")
    token = sign_in(api, key["key"])
    api.service.key_uses.clear()
    assert works(api, token)
    assert api.get("/keys")["keys"][0]["last_used_at"]

    api.delete(f"/keys/{key['id']}")

    assert not works(api, token)


@pytest.mark.parametrize("changed", ["another", None])
def test_changing_the_operators_key_ends_only_its_sessions(api, make_api, sign_in, works, changed):
    operators = sign_in(api, "operator")
    stored = sign_in(api, api.post("/keys", role="learn")["key"])

    restarted = make_api(api_key=changed)

    assert (works(restarted, operators), works(restarted, stored)) == (False, True)


def test_what_is_stored_is_neither_a_token_nor_a_fixed_hash_of_the_key(
    api, database_url, secret, sign_in, works
):
    tokens = [sign_in(api, secret) for _ in range(2)]
    first, second = sql(database_url, "SELECT * FROM sessions")
    saved = io.BytesIO()
    backups.back_up(api.service, saved)

    assert set(first) & set(second) == {first.key_id}
    assert not any(each in str([first, second]) for each in (*tokens, keys.digest_of(secret)))
    assert not works(api, first.digest)
    assert first.digest.encode() not in gzip.decompress(saved.getvalue())


def test_an_expired_session_is_refused_and_then_deleted(api, database_url, secret, sign_in, works):
    old = sign_in(api, secret)
    lifetime = sessions.LIFETIME_SECONDS * 1_000_000
    sql(database_url, f"UPDATE sessions SET expires_at = expires_at - {lifetime}")
    assert not works(api, old)
    new = sign_in(api, secret)

    housekeeping.expire(api.service)

    assert sql(database_url, "SELECT count(*) FROM sessions") == [(1,)]
    assert works(api, new)


def test_too_many_sessions_end_the_oldest_of_that_key_alone(
    api, secret, sign_in, works, monkeypatch
):
    monkeypatch.setattr(sessions, "MAX_PER_KEY", 2)
    other = sign_in(api, api.post("/keys", role="admin")["key"])

    tokens = [sign_in(api, secret) for _ in range(3)]

    assert [works(api, token) for token in [other, *tokens]] == [True, False, True, True]


@pytest.mark.parametrize("settings", [{}, {"command": COMPOSE}], ids=["plain", "compose"])
def test_a_locked_service_says_how_to_make_a_key_and_then_takes_it(make_api, visit, settings):
    api = make_api(**settings)
    command = f"{settings.get('command', 'bayesd')} keys create --role admin"
    remote = {"REMOTE_ADDR": "192.0.2.1"}
    visitor = visit(api)
    visitor.client.environ_base.update(remote)

    for path in ("/", TRY, "/console/sign-in"):
        page = visitor.get(path).text
        assert all(each in page for each in ("is locked", f">{command}<", 'name="key"')), path
    detail = api.refused(403, "GET", "/labels", environ_base=remote)["detail"]
    assert "is locked" in detail
    assert detail.endswith(f": {command}")

    visitor.sign_in(keys.create(api.service, "admin").key)

    assert visitor.get(TRY).status_code == 200
    assert "is locked" not in visitor.get("/console/sign-in").text


def test_nobody_signs_in_to_a_locked_service(make_api, database_url, visit):
    visitor = visit(make_api())
    visitor.client.environ_base["REMOTE_ADDR"] = "192.0.2.1"

    assert "not valid" in visitor.post("/console/sign-in", key="guess").text
    assert visitor.client.get_cookie(COOKIE) is None
    assert sql(database_url, "SELECT * FROM sessions") == []
