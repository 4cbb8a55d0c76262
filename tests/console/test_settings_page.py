"""Saving settings beside other people, and deleting a model."""

import pytest
from playwright.sync_api import expect


@pytest.fixture
def settings(page, server, model, slow):
    """Opens the page, and returns a function that reads what is stored."""
    server.learn([("free money", "spam"), ("dinner", "food, drink")], model)
    page.goto(f"/console/models/{model}/settings")
    slow(page)
    return lambda: server.get(f"/models/{model}")["settings"]


def press(page, name):
    page.get_by_role("button", name=name, exact=True).click()


def finish(page, name="Save settings"):
    with page.expect_navigation():
        press(page, name)
    expect(page.get_by_role("status")).to_have_text("Settings saved.")


def test_an_old_tab_saves_only_what_was_changed_in_it(page, colleague, settings):
    colleague.goto(page.url)
    colleague.get_by_label("Least confidence").fill("80")
    colleague.get_by_label("Allow only these labels").fill("spam\nham")
    finish(colleague)
    expected = {**settings(), "min_coverage": 0.1}
    page.get_by_label("Least share of known words").fill("10")
    finish(page)
    assert settings() == expected
    expect(page.get_by_label("Least confidence")).to_have_value("80")


@pytest.mark.parametrize(("choice", "kept"), [("Keep theirs", 0.8), ("Use mine", 0.6)])
def test_whoever_changes_a_setting_second_chooses(page, colleague, settings, choice, kept):
    colleague.goto(page.url)
    colleague.get_by_label("Least confidence").fill("80")
    finish(colleague)
    page.get_by_label("Least confidence").fill("60")
    page.get_by_label("Days to keep a document").fill("30")
    press(page, "Save settings")
    expect(page.get_by_role("dialog").locator("td")).to_have_text(
        ["Least confidence (%)", "80", "60"]
    )
    assert settings()["retention_days"] is None
    finish(page, choice)
    assert (settings()["min_probability"], settings()["retention_days"]) == (kept, 30)


@pytest.mark.parametrize(
    ("choice", "allowed"),
    [
        ("Split at the commas", ["spam", "ham", "Food, drink"]),
        ("Keep the commas", ["spam, ham", "Food, drink"]),
    ],
)
def test_a_comma_in_a_new_allowed_label_is_asked_about(page, settings, choice, allowed):
    page.get_by_label("Allow only these labels").fill("spam, ham\nFood, drink")
    press(page, "Save settings")
    expect(page.get_by_role("dialog")).not_to_contain_text("drink")
    finish(page, choice)
    assert settings()["allowed_labels"] == allowed

    page.get_by_label("Allow only these labels").fill("\n".join([*allowed, "eggs"]))
    finish(page)
    assert settings()["allowed_labels"] == [*allowed, "eggs"]


def test_deleting_a_model_names_the_keys_that_go_with_it(page, server, model, settings):
    server.post("/keys", role="learn", model=model, name="Help desk")
    old = server.post("/keys", role="learn", model=model, name="Revoked already")
    server.delete(f"/keys/{old['id']}")
    server.post("/keys", role="learn", name="For every model")
    page.get_by_role("link", name="Delete…").click()
    expect(page.get_by_role("dialog")).to_contain_text("also revokes 1 API key")
    expect(page.get_by_role("dialog").get_by_role("listitem")).to_contain_text(["Help desk"])
    press(page, "Delete 2 documents and revoke 1 key")
    expect(page.get_by_role("status")).to_contain_text("Revoked 1 key.")


def test_a_models_own_admin_is_warned_but_shown_no_other_key(make_api, visit):
    api = make_api(api_key="operator")
    api.put("/models/mine")
    api.post("/keys", role="learn", model="mine", name="Help desk")
    api.post("/keys", role="learn", model="default")
    visitor = visit(api).sign_in(api.post("/keys", role="admin", model="mine")["key"])
    question = visitor.get("/console/models/mine/settings/delete").text
    assert "2 API keys" in question
    assert "signed out" in question
    assert "Help desk" not in question
    emptying = visit(api).sign_in("operator").get("/console/models/default/settings/delete")
    assert "revoke" not in emptying.text
