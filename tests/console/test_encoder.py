"""Turning on an encoder, and what it adds to Try and Review."""

import re

from playwright.sync_api import expect

from tests.support.server import wait_until


def test_it_is_suggested_and_is_one_tick(page, server, model):
    server.learn([("my parcel has not arrived", "a"), ("what is this charge", "b")], model)
    page.goto(f"/console/models/{model}/try")

    page.get_by_role("main").get_by_role("link", name="Settings").click()
    page.get_by_label("Go by meaning too").check()
    with page.expect_navigation():
        page.get_by_role("button", name="Save settings").click()
    expect(page.get_by_label("Go by meaning too")).to_be_checked()
    wait_until(lambda: not server.get(f"/models/{model}")["unencoded"])

    page.goto(f"/console/models/{model}/try")
    expect(page.get_by_role("main").get_by_role("link", name="Settings")).to_have_count(0)
    page.locator("#try textarea[name=text]").fill("courier lost shipment")
    expect(page.locator("#answer")).to_contain_text("made up 100% of the evidence, and points to a")


def test_review_suggests_allowed_labels_before_there_is_any_example(page, server, model):
    server.put(
        f"/models/{model}", encoder="english", allowed_labels=["billing", "delivery", "login"]
    )
    server.post(f"/models/{model}/review", texts=["I forgot my password"])

    page.goto(f"/console/models/{model}/review")
    page.locator("button.likeliest").click()

    expect(page.get_by_text("Nothing is waiting")).to_be_visible()
    assert server.get(f"/models/{model}/documents")["documents"][0]["label"] == "login"


def test_no_page_says_that_a_model_that_answers_by_names_cannot_answer(page, server, model):
    server.put(f"/models/{model}", encoder="english", allowed_labels=["billing", "delivery"])

    for name in ("try", "score", "connect", "labels"):
        page.goto(f"/console/models/{model}/{name}")
        expect(page.get_by_role("main")).not_to_contain_text(re.compile(r"two (\w+ )?labels"))
    expect(page.get_by_role("main")).to_contain_text("delivery")
