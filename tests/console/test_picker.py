"""The label picker saves what is highlighted, and highlights what was meant."""

import re

import pytest
from playwright.sync_api import expect

EXAMPLES = [
    ("lunch at noon", "not spam"),
    ("where is my card", "card_arrival"),
    ("top up is slow", "pending_top_up"),
    ("great day", "unhappy"),
]


@pytest.fixture(params=["fast", "slow"])
def go(request, page, slow, server, model):
    server.learn(EXAMPLES, model)
    server.post(f"/models/{model}/review", texts=["waiting text"], ids=["a"])
    if request.param == "slow":
        slow(page)
    return lambda path: page.goto(f"/console/models/{model}/{path}")


@pytest.fixture
def saved(page, server, model):
    def read():
        expect(page.locator("#card")).to_contain_text("Nothing is waiting")
        return server.get(f"/models/{model}/documents/a")["label"]

    return read


def names(server, model):
    return {each["label"] for each in server.get(f"/models/{model}/labels")["labels"]}


def rename(page, label, typed):
    page.get_by_role("row").filter(has_text=label).get_by_text("Rename or merge").click()
    page.get_by_label("New name").fill(typed)
    page.get_by_role("button", name="Continue").click()


def test_enter_takes_a_match_only_if_it_was_abbreviated(page, go, saved):
    go("review")
    for typed, label in [
        ("spam", "spam"),
        ("happy", "happy"),
        ("card arr", "card_arrival"),
        ("Pending top up", "pending_top_up"),
    ]:
        page.keyboard.type(f"/{typed}\n")
        assert saved() == label
        page.keyboard.press("u")
        expect(page.locator("#card")).to_contain_text("1 waiting")


def test_a_whole_word_of_some_labels_does_not_abbreviate_another(page, go, saved, server, model):
    server.learn([("which work", "supported_cards"), ("turn it on", "activate_card")], model)
    go("review")
    page.keyboard.type("/card")
    offered = ["New: card", "card_arrival", "activate_card", "supported_cards"]
    expect(page.get_by_role("option")).to_have_text(offered)
    page.keyboard.press("Enter")
    assert saved() == "card"


def test_save_takes_the_match_that_the_arrows_chose(page, go, saved):
    go("review")
    page.keyboard.type("/spam")
    expect(page.get_by_role("option")).to_have_text(["New: spam", "not spam"])
    page.keyboard.press("ArrowDown")
    page.get_by_role("button", name="Save").click()
    assert saved() == "not spam"


def test_a_label_that_is_not_allowed_is_refused_and_not_swapped(
    page, go, server, model, complaints
):
    server.put(f"/models/{model}", allowed_labels=["not spam", "unhappy"])
    go("review")
    page.keyboard.type("/spam\n")
    expect(page.get_by_role("alert")).to_contain_text("“spam” is not among")
    assert "422" in complaints.pop()


def test_search_and_save_in_documents_take_the_highlighted_match(page, go, server, model):
    go("documents")
    page.get_by_label("With the label").fill("card arr")
    page.get_by_role("button", name="Search").click()
    page.wait_for_url("**label=card_arrival*")
    page.get_by_label("Label", exact=True).fill("pend")
    page.get_by_role("button", name="Save").click()
    expect(page.locator(".saved")).to_have_text("Saved")
    assert names(server, model) == {"not spam", "pending_top_up", "unhappy"}


def test_continue_offers_to_merge_into_the_highlighted_match(page, go):
    go("labels")
    rename(page, "unhappy", "card arr")
    expect(page.get_by_role("dialog")).to_contain_text("from unhappy to card_arrival")


def test_a_rename_may_change_only_the_case(page, go, server, model):
    go("labels")
    rename(page, "unhappy", "Unhappy")
    expect(page.get_by_role("status")).to_contain_text("“unhappy” is now “Unhappy”")
    assert "Unhappy" in names(server, model)
    server.patch(f"/models/{model}/labels", label="unhappy", rename_to="UNHAPPY")
    assert "UNHAPPY" in names(server, model)


def test_a_merged_labels_old_name_shows_where_it_leads(page, go, server, model, saved):
    go("review")
    server.patch(f"/models/{model}/labels", label="unhappy", rename_to="not spam", merge=True)
    page.keyboard.type("/unhappy")
    expect(page.get_by_role("option")).to_have_text(["not spam was unhappy"])
    page.keyboard.press("Enter")
    assert saved() == "not spam"


def test_a_colleagues_new_label_is_found_without_a_reload(page, colleague, go, saved):
    go("review")
    colleague.goto(page.url.replace("/review", "/documents"))
    colleague.get_by_label("Label", exact=True).first.fill("refund_request")
    colleague.keyboard.press("Enter")
    expect(colleague.locator(".saved")).to_have_text("Saved")
    page.keyboard.type("/refund req\n")
    assert saved() == "refund_request"


def test_the_picker_works_on_the_home_page(api, visit):
    """It shows the default model at an address that does not name it."""
    visitor = visit(api)
    api.learn(EXAMPLES[:1])
    url = re.search(r'data-names="([^"]+)"', visitor.get("/").text)[1]
    assert visitor.get(url).json == {"in_use": ["not spam"], "allowed": None, "former": {}}
