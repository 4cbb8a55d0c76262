"""What is around every page: signing in, the role and the model switcher."""

import pytest
from playwright.sync_api import expect

from tests.console.reading import hidden, words


def sign_in(page, key):
    page.get_by_label("API key").fill(key)
    page.keyboard.press("Enter")


@pytest.mark.parametrize("action", ["reload", "dialog", "delete"])
def test_signing_in_returns_to_the_page_where_the_session_ended(page, server, model, slow, action):
    server.learn([("lost card", "cards")], model)
    page.goto(f"/console/models/{model}/documents?words=lost+card&label=cards")
    url = page.url
    slow(page)
    if action == "delete":
        page.get_by_role("link", name="Delete", exact=True).click()
        expect(page.get_by_role("dialog")).to_be_visible()
    page.context.clear_cookies()
    if action == "reload":
        page.reload()
    elif action == "dialog":
        page.get_by_role("link", name="lost card").click()
    else:
        page.get_by_role("button", name="Delete 1 document").click()
        expect(page.get_by_text("was not carried out")).to_be_visible()
    sign_in(page, server.post("/keys", role="learn", model=model)["key"])
    expect(page).to_have_url(url)
    expect(page.locator(".role")).to_contain_text("learn")


def test_a_second_tab_that_waited_to_sign_in_returns_to_its_page_too(page, server, model):
    key = server.post("/keys", role="learn")["key"]
    page.context.clear_cookies()
    tabs = {"labels": page, "documents": page.context.new_page()}
    for path, tab in tabs.items():
        tab.goto(f"/console/models/{model}/{path}")
    for path, tab in tabs.items():
        sign_in(tab, key)
        expect(tab).to_have_url(f"/console/models/{model}/{path}")


@pytest.mark.parametrize(
    ("referrer", "expected"),
    [
        ("http://localhost/bayes/console/models?cursor=a", "/bayes/console/models?cursor=a"),
        ("http://localhost//a.example/console/models", "/bayes/"),
        ("http://[", "/bayes/"),
        ("", "/bayes/"),
    ],
)
def test_the_way_back_keeps_a_prefix_and_stays_in_the_console(make_api, referrer, expected):
    client, base = make_api(api_key="operator").app.test_client(), "http://localhost/bayes"
    headers = {"X-Console-Script": "1", "Referer": referrer}
    asked = client.get("/console/models/default/documents/one", base, headers=headers)
    form = hidden(client.get(asked.headers["X-Go-To"].removeprefix("/bayes"), base).text)
    done = client.post("/console/sign-in", base, data={**form, "key": "operator"})
    assert done.location == expected


@pytest.mark.parametrize("role", ["classify", "feedback", "learn", "admin"])
def test_every_page_shows_the_role(make_api, visit, role):
    api = make_api(api_key="operator")
    visitor = visit(api).sign_in(api.post("/keys", role=role)["key"])
    for path in ("/", "/console/models", "/console/models/default/labels"):
        shown = visitor.get(path).text
        assert f"Your role: {role}" in words(shown)
        assert ("/console/keys" in shown) == (role == "admin")


@pytest.mark.parametrize("width", [1280, 360])
def test_the_switcher_shows_the_current_model_among_many(page, server, width):
    for name in [*(f"a-{number}" for number in range(13)), "zebra"]:
        server.put(f"/models/{name}")
    page.set_viewport_size({"width": width, "height": 700})
    page.goto("/console/models/zebra/labels")
    switcher = page.locator(".switcher")
    for link in ("All models", "Keys", "Labels"):
        switcher.locator("summary").click()
        expect(switcher.locator("[aria-current]")).to_have_text("zebra")
        if link != "All models":
            switcher.locator("summary").click()
        with page.expect_navigation():
            page.get_by_role("link", name=link, exact=True).click()
        expect(switcher.locator("summary b")).to_have_text("zebra")
        assert switcher.locator("summary b").evaluate("b => b.scrollWidth <= b.clientWidth")
