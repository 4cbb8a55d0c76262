"""Starting from a base in the console."""

import pytest
from playwright.sync_api import expect

from tests.console.reading import hidden, words
from tests.support.corpus import MESSAGES

TENANT = "/console/models/acme"


@pytest.fixture
def api(make_api):
    api = make_api(api_key="operator")
    api.put("/models/global")
    api.learn(MESSAGES, "global")
    api.put("/models/acme", base="global")
    return api


def test_a_new_model_starts_from_a_base_and_is_corrected(page, server, model):
    server.learn(MESSAGES, model)
    page.goto("/console/models")
    page.get_by_label("Name of the new model").fill(f"{model} tenant")
    page.get_by_label("The model to start from").select_option(model)
    page.get_by_role("button", name="Create").click()

    page.locator("#try textarea[name=text]").fill("free money")
    expect(page.locator(".verdict strong")).to_have_text("spam")
    page.get_by_role("button", name="Teach it as ham").click()

    expect(page.locator(".verdict strong")).to_have_text("ham")
    expect(page.locator("#answer")).to_contain_text("What your own documents add")


@pytest.mark.parametrize("own", [[], [("please pay", "bill")]])
def test_every_page_works_and_shows_none_of_the_bases_words(api, visit, own):
    api.learn(own, "acme")
    api.post("/models/acme/review", texts=["is it lunch yet"])
    visitor = visit(api).sign_in(api.post("/keys", role="admin", model="acme")["key"])
    rules = [x for x in api.app.url_map.iter_rules() if x.rule.startswith("/console/models/<")]

    for path in (x.rule.replace("<name>", "acme") for x in rules if "GET" in x.methods):
        with visitor.get(path) as reply:
            assert reply.status_code < 500, path
            assert "money" not in reply.text, path
    assert "From the base" in visitor.get(f"{TENANT}/labels").text
    assert {"ham", "spam"} <= set(visitor.get(f"{TENANT}/labels/names").json["in_use"])
    assert "spam" in words(visitor.get(f"{TENANT}/review").text)


def test_a_key_keeps_its_base_but_cannot_choose_one_beyond_its_reach(api, visit):
    visitor = visit(api).sign_in(api.post("/keys", role="admin", model="acme*")["key"])
    form = hidden(visitor.get(f"{TENANT}/settings").text)
    form |= {name.removeprefix("was_"): value for name, value in form.items()}

    visitor.post(f"{TENANT}/settings", **form | {"min_probability": "50"})
    assert visitor.post(f"{TENANT}/settings", **form | {"base": "default"}).status_code == 403
    assert visitor.post("/console/models", name="acme2", base="global").status_code == 403
    visitor.post("/console/models", name="acme2")
    assert visitor.post(f"{TENANT}2/settings/copy", original="acme").status_code == 403

    settings = api.get("/models/acme")["settings"]
    assert (settings["base"], settings["min_probability"]) == ("global", 0.5)


def test_creating_a_model_that_exists_does_not_give_it_a_base(api, visit):
    reply = visit(api).sign_in("operator").post("/console/models", name="default", base="global")

    assert reply.status_code == 409
    assert api.get("/models/default")["settings"]["base"] is None
