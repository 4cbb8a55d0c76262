"""Giving a text several labels, by keyboard and by mouse."""

import pytest
from playwright.sync_api import expect

EXAMPLES = [
    ("refund my invoice", ["billing"]),
    ("the app crashes", ["bug"]),
    ("where is my parcel", ["delivery"]),
    ("nice weather", []),
]
TEXT = "refund invoice, app crashes"
HOSTILE = '<img src=x onerror="alert(1)">, "a"'


@pytest.fixture
def go(page, server, model):
    server.put(f"/models/{model}", multi_label=True)
    server.learn(EXAMPLES, model, source="examples")
    server.post(f"/models/{model}/review", texts=[TEXT])
    return lambda path: page.goto(f"/console/models/{model}/{path}")


@pytest.fixture
def given(server, model):
    def read(source="console"):
        found = server.get(f"/models/{model}/documents", source=source)["documents"]
        return [each["labels"] for each in found]

    return read


def expect_ticked(within, labels):
    expect(within.locator(".tick:has(:checked) bdi")).to_have_text(labels)


def expect_done(page):
    expect(page.locator("#card")).to_contain_text("Nothing is waiting")


@pytest.mark.parametrize(
    ("keys", "labels"),
    [
        ("\n", ["billing", "bug"]),
        ("13\n", ["bug", "delivery"]),
        ("12\n", []),
        ("n", []),
        ("/deliv\n/urgent\n2\n", ["billing", "delivery", "urgent"]),
        ("/bug\n/typo\n4\n", ["billing", "bug"]),
        ("/\n", ["billing", "bug"]),
    ],
)
def test_keys_toggle_labels_and_enter_saves(page, go, given, keys, labels):
    go("review")
    expect_ticked(page, ["billing", "bug"])
    page.keyboard.type(keys)
    expect_done(page)
    assert given() == [labels]


def test_undo_brings_back_the_ticks_and_keys_typed_ahead_mend_them(page, go, slow, given):
    go("review")
    slow(page)
    page.keyboard.type("3/urgent\n\nu1\n")
    expect(page.locator("#card")).to_contain_text("Labelled the last text bug delivery urgent")
    assert given() == [["bug", "delivery", "urgent"]]


def test_keys_work_after_a_click_on_a_box(page, go, given):
    go("review")
    page.get_by_role("checkbox", name="bug").click()
    page.keyboard.type("1")
    expect(page.get_by_role("button", name="Save with no label")).to_be_visible()
    page.keyboard.type("3\n")
    expect_done(page)
    assert given() == [["delivery"]]


def test_enter_on_another_button_presses_that_one(page, go, given):
    go("review")
    page.get_by_role("button", name="Skip").press("Enter")
    expect(page.locator("#card")).to_contain_text("Only skipped texts are left")
    assert given() == []


def test_save_takes_a_label_that_is_still_in_the_field(page, go, given):
    go("review")
    page.keyboard.type("/deliv")
    page.get_by_role("button", name="Save").click()
    expect_done(page)
    assert given() == [["billing", "bug", "delivery"]]


def test_a_label_stays_text(page, go, given):
    go("try")
    page.get_by_label("Text to classify").fill(TEXT)
    field = page.locator("#answer").get_by_label("Add a label…")
    field.fill(HOSTILE)
    field.press("Enter")
    expect(page.get_by_role("checkbox", name=HOSTILE)).to_be_checked()
    field.press("Enter")
    expect(page.locator(".note.good")).to_contain_text(HOSTILE)
    assert given() == [[HOSTILE, "billing", "bug"]]


def test_a_document_shows_that_its_ticks_are_not_saved_yet(page, go, slow, given):
    go("documents?label=bug")
    slow(page)
    row = page.locator(".document")
    row.get_by_role("checkbox", name="bug").uncheck()
    expect(row.get_by_text("Not saved.")).to_be_visible()
    row.get_by_label("Add a label…").focus()
    page.keyboard.type("bill\ndeliv\n\n")
    expect(row.get_by_role("status")).to_have_text("Saved")
    expect_ticked(row, ["billing", "delivery"])
    assert ["billing", "delivery"] in given("examples")
