"""Quality's suspects, thresholds and age, in Chromium."""

import pytest
from playwright.sync_api import expect

from service import clock
from service.console import wording
from service.usecases.quality import advice
from service.usecases.quality.report import CurvePoint, LabelQuality
from tests.console.network import lose_reply
from tests.support.corpus import topics

LABELS = "cards", "loans", "travel"
OF_LOANS = topics(3, LABELS, 1, 1)[1][0]


@pytest.fixture
def suspect_on(server, model):
    """Opens Quality, and gives the row of a text about loans that is labelled `cards`."""
    server.learn(topics(150, LABELS, clarity=0.7), model)
    server.post(f"/models/{model}/documents", id="odd", text=f"{OF_LOANS} oddity", label="cards")

    def find(page):
        page.goto(f"/console/models/{model}/quality")
        expect(page.get_by_role("heading", name="Labels that may be wrong")).to_be_visible()
        return page.locator(".suspect", has_text="oddity")

    return find


def test_a_confirmed_suspect_stays_away_for_everyone(page, colleague, suspect_on, slow):
    slow(page)
    suspect = suspect_on(page)
    suspect.get_by_role("button", name="It is right").click()
    expect(suspect).to_contain_text("Confirmed as cards")
    expect(suspect_on(colleague)).to_have_count(0)
    suspect.get_by_role("button", name="Undo").click()
    expect(suspect).to_contain_text("Change to loans")
    expect(suspect_on(colleague)).to_have_count(1)


def test_a_label_that_a_colleague_changed_is_not_confirmed(page, colleague, suspect_on):
    mine, theirs = suspect_on(page), suspect_on(colleague)
    theirs.get_by_role("button", name="Change to").click()
    expect(theirs).to_contain_text("Changed to loans")
    mine.get_by_role("button", name="It is right").click()
    expect(mine).to_contain_text("Not saved: someone else has changed this to loans")


@pytest.mark.parametrize(("label", "said"), [("travel", "Changed to"), ("cards", "Confirmed as")])
def test_a_suspect_is_given_any_label(page, suspect_on, server, model, label, said):
    suspect = suspect_on(page)
    suspect.get_by_label("Another label").fill(label)
    page.keyboard.press("Enter")
    expect(suspect).to_contain_text(f"{said} {label}")
    assert server.get(f"/models/{model}/documents/odd")["label"] == label
    suspect.get_by_role("button", name="Undo").click()
    expect(suspect).to_contain_text("Change to loans")


@pytest.mark.parametrize(
    ("button", "said"), [("Change to", "Changed to loans"), ("It is right", "Confirmed as cards")]
)
def test_a_verdict_and_its_undo_can_be_retried_and_leave_no_trace(
    page, suspect_on, server, model, complaints, button, said
):
    before = server.get(f"/models/{model}/documents/odd")
    suspect = suspect_on(page)
    for name, result in [(button, said), ("Undo", "Labelled cards")]:
        lose_reply(page, "**/quality/*")
        suspect.get_by_role("button", name=name).click()
        expect(page.get_by_role("alert")).to_contain_text("could not be reached")
        assert "ERR_FAILED" in complaints.pop()
        suspect.get_by_role("button", name=name).click()
        expect(suspect).to_contain_text(result)
    assert server.get(f"/models/{model}/documents/odd") == before


def test_a_colleagues_confirmation_cannot_be_undone(page, colleague, suspect_on):
    mine, theirs = suspect_on(page), suspect_on(colleague)
    theirs.get_by_role("button", name="It is right").click()
    expect(theirs).to_contain_text("Confirmed as cards")
    mine.get_by_role("button", name="It is right").click()
    expect(mine).to_contain_text("Someone else has already confirmed this as cards")
    expect(mine.get_by_role("button")).to_have_count(0)


def test_undo_leaves_a_label_that_someone_else_has_given_too(page, suspect_on, server, model):
    suspect = suspect_on(page)
    suspect.get_by_role("button", name="Change to").click()
    expect(suspect).to_contain_text("Changed to loans")
    server.post(f"/models/{model}/feedback", id="odd", label="loans")
    suspect.get_by_role("button", name="Undo").click()
    expect(suspect).to_contain_text("Not undone")
    assert server.get(f"/models/{model}/documents/odd")["label"] == "loans"


def test_a_labels_precision_and_recall_are_plotted_and_its_threshold_set(
    page, suspect_on, server, model
):
    suspect_on(page)
    expect(page.locator("#age")).to_contain_text(" ago, at ")
    page.locator("#by-label tr", has_text="loans").get_by_text("Threshold…").click()
    plot = page.get_by_role("img", name="Precision and recall")
    curve = server.get(f"/models/{model}/evaluation", label="loans")["curve"]
    expect(plot.locator("polyline")).to_have_count(2)
    expect(plot.locator("circle")).to_have_count(2 * len(curve))
    page.get_by_label("Threshold (%)").fill("30")
    page.get_by_role("dialog").get_by_role("button", name="Save").click()
    expect(page.locator(".note.good")).to_have_text("Threshold saved.")
    assert server.get(f"/models/{model}")["settings"]["thresholds"] == {"loans": 0.3}


def test_the_plots_are_readable_and_the_last_suspects_list_of_labels_is_not_cut_off(
    page, suspect_on, server, model
):
    server.learn([(f"{OF_LOANS} mistake{number}", "travel") for number in range(3)], model)
    server.learn([(text, "loans") for text, _ in topics(12, LABELS, 1, 2)], model)
    suspect_on(page)
    expect(page.locator("#age")).to_contain_text("UTC. ")
    assert page.get_by_role("img", name="Accuracy against").bounding_box()["width"] > 400
    page.get_by_label("Another label").last.click()
    expect(page.get_by_role("option")).to_have_count(len(LABELS))
    page.mouse.move(300, 5)
    page.evaluate("scrollTo(0, document.documentElement.scrollHeight)")
    expect(page.get_by_role("option").last).to_be_in_viewport(ratio=0.9)


def test_an_age_is_given_in_its_largest_unit():
    assert wording.ago(clock.to_rfc3339(clock.now() - 5 * clock.DAY // 2)) == "2 days ago"


def test_advice_on_a_threshold_shows_no_json():
    labels = [LabelQuality("rare", 10, 1, 0.1, 0.2), LabelQuality("common", 90, 1, 1, 1)]
    (sentence,) = advice._on_missed_labels(labels, {"rare": [CurvePoint(0.075, 0.8, 0.7)]})
    assert "With a threshold of 7.5%, set under “Label by label”, 70%" in wording.plain(sentence)
