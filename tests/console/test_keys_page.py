"""Making, listing and revoking keys, without being locked out by surprise."""

import re

import pytest
from playwright.sync_api import expect

from tests.console.reading import hidden, words
from tests.console.test_forms import ODD_VALUES
from tests.support.client import HttpClient
from tests.support.server import Server, sql

KEYS = "/console/keys"
NAME = "<img src=x onerror=alert(1)> Ann"


def press(page, name):
    page.get_by_role("button", name=name, exact=True).click()


def secret(page, role):
    return page.get_by_role("group", name=f"The new {role} key").locator("pre").inner_text()


def test_a_key_is_made_shown_once_used_and_revoked(page, colleague, server, model, slow):
    page.goto(KEYS)
    slow(page)
    page.get_by_label("Who it is for").fill(NAME)
    page.locator("[name=key_model]").select_option(model)
    page.locator("[value=feedback]").check()
    page.get_by_role("button", name="Make the key").dblclick()
    key = secret(page, "feedback")
    press(colleague, "Sign out")
    colleague.get_by_label("API key").fill(key)
    press(colleague, "Sign in")
    expect(colleague.locator(".role")).to_have_text("Your role: feedback, in this model only")

    with page.expect_navigation():
        page.get_by_role("link", name="Done").click()
    assert key not in page.content()
    row = page.locator(".key", has_text=f"Only {model}")
    expect(row).to_contain_text(NAME)
    row.get_by_role("link", name="Revoke…").click()
    press(page, "Revoke the key")
    expect(page.get_by_role("status")).to_have_text(f"Revoked the key “{NAME}”.")
    expect(row).to_be_hidden()
    colleague.reload()
    expect(colleague.get_by_label("API key")).to_be_visible()


def test_an_owner_without_a_key_is_warned_and_stays_in(browser, sqlite_url, tmp_path, slow):
    server = Server(sqlite_url, tmp_path)
    try:
        with browser.new_context(base_url=server.start().url) as context:
            page = context.new_page()
            page.goto(KEYS)
            slow(page)
            page.locator("[value=classify]").check()
            press(page, "Make the key")
            expect(page.get_by_role("heading", name="would lock you out")).to_be_visible()
            assert server.get("/keys")["keys"] == []
            press(page, "Make an admin key for me too")
            owners = HttpClient(server.url, secret(page, "admin"))
            assert len(owners.get("/keys")["keys"]) == 2
            HttpClient(server.url, secret(page, "classify")).refused(403, "GET", "/keys")

            page.get_by_role("link", name="Done").click()
            page.locator(".key", has_text="Yours").get_by_role("link").click()
            expect(page.get_by_role("dialog")).to_contain_text("you will be signed out")
            press(page, "Revoke the last admin key")
            expect(page.get_by_label("API key")).to_be_visible()
            expect(page.get_by_role("status")).to_have_text("Revoked the key “Owner”.")
    finally:
        server.kill()


def test_a_first_admin_key_is_shown_and_signs_its_maker_in(api, visit):
    visitor = visit(api)
    assert ">bayesd_" in visitor.post(KEYS, key_role="admin").text
    assert "Yours" in visitor.get(KEYS).text
    assert visit(api).get(KEYS).status_code == 303


@pytest.mark.parametrize(
    "key",
    [
        {"key_role": "learn"},
        {"key_role": "admin", "key_model": "a"},
        {"key_role": "admin", "key_prefix": "a"},
    ],
)
def test_an_owner_who_insists_sees_the_key_and_keeps_its_role(api, visit, key):
    api.put("/models/a")
    visitor = visit(api)
    warning = visitor.post(KEYS, **key).text
    assert "would lock you out" in warning
    assert visitor.post(KEYS, **hidden(warning), owner="none").text.count(">bayesd_") == 1
    assert f"Your role: {key['key_role']}" in words(visitor.get("/").text)
    assert visitor.get(KEYS).status_code == 403


def test_a_key_that_became_the_last_admins_is_asked_about_again(api, visit):
    first = api.post("/keys", role="admin")
    admin = api.with_key(first["key"])
    second = admin.post("/keys", role="admin")
    admin.post("/keys", role="admin", model="default")
    visitor = visit(api).sign_in(first["key"])
    question = visitor.get(f"{KEYS}/revoke?id={first['id']}").text
    assert "last admin key" not in question
    admin.delete(f"/keys/{second['id']}")
    assert "last admin key" in visitor.post(f"{KEYS}/revoke", **hidden(question)).text
    assert admin.get("/keys")["keys"][0]["revoked_at"] is None


def test_odd_values_are_never_a_fault(make_api, visit):
    visitor = visit(make_api(api_key="operator")).sign_in("operator")
    for odd in ODD_VALUES:
        assert visitor.post(f"{KEYS}/revoke", id=odd).status_code == 404
        assert visitor.post(KEYS, key_role=odd).status_code == 422
        for name in ("key_name", "key_model", "key_prefix", "key_days"):
            assert visitor.post(KEYS, key_role="learn", **{name: odd}).status_code < 500


def test_a_key_for_a_prefix_sees_and_creates_only_its_models(make_api, visit):
    api = make_api(api_key="operator")
    api.put("/models/rival")
    made = visit(api).sign_in("operator").post(KEYS, key_role="admin", key_prefix="Acme-").text
    visitor = visit(api).sign_in(re.search(r"bayesd_[\w-]+", made)[0])
    assert "no models yet" in visitor.get("/").text

    assert visitor.post("/console/models", name="mail").status_code == 403
    visitor.post("/console/models", name="acme mail")

    for path in ("/", "/console/models?prefix=r", "/console/models/acme-mail/settings"):
        page = visitor.get(path).text
        assert ("acme-mail" in page, "rival" in page) == (True, False)
    assert "in acme-* only" in page


def test_lists_are_narrowed_by_prefix(make_api, visit):
    api = make_api(api_key="operator")
    for prefix in ("acme", "rival"):
        api.post("/keys", role="learn", model=f"{prefix}-*")
    page = visit(api).sign_in("operator").get(f"{KEYS}?prefix=ac").text
    assert ("Only acme-*" in page, "Only rival-*" in page) == (True, False)


def test_a_session_ends_when_its_key_expires(api, visit, database_url):
    visitor = visit(api)
    warning = visitor.post(KEYS, key_role="admin", key_days="30").text
    assert "would lock you out" in warning
    assert ", until " in visitor.post(KEYS, **hidden(warning), owner="none").text
    assert "expires" in visitor.get(KEYS).text

    sql(database_url, "UPDATE api_keys SET expires_at = 1")

    assert visitor.get(KEYS).status_code == 303
