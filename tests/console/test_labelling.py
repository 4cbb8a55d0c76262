"""Labelling quickly, over a bad network, beside a colleague and on a phone."""

import pytest
from playwright.sync_api import expect

from tests.console.network import hold_reply, lose_reply
from tests.support.server import wait_until

TEXTS = ["free prize", "noon meeting", "win cash", "lunch menu"]
EXAMPLES = [("win a free cash prize", "spam"), ("lunch meeting at noon, see the menu", "ham")]


@pytest.fixture
def go(page, server, model):
    server.learn(EXAMPLES, model, source="examples")
    server.post(f"/models/{model}/review", texts=TEXTS)
    return lambda path, who=page: who.goto(f"/console/models/{model}/{path}")


@pytest.fixture
def labelled(server, model):
    def read():
        found = server.get(f"/models/{model}/documents", source="console")["documents"]
        return {each["text"]: each["label"] for each in found}

    return read


def waiting(page, count):
    expect(page.locator("#card")).to_contain_text(f"{count} waiting")
    expect(page.locator("[aria-busy]")).to_have_count(0)


def subject(page):
    return page.locator(".subject").inner_text()


def test_keys_typed_during_a_request_are_honoured_in_order(page, go, slow, labelled):
    go("review")
    slow(page)
    first = subject(page)
    page.keyboard.press("1")
    waiting(page, 3)
    second = subject(page)
    page.keyboard.press("1")
    waiting(page, 2)
    page.keyboard.type("U/pending top upx")
    page.keyboard.press("Backspace")
    page.keyboard.type("\ns")
    expect(page.locator("#card")).to_contain_text("2 waiting · 1 skipped")
    assert labelled() == {first: "spam", second: "pending top up"}


def test_keys_typed_after_a_save_that_fails_are_not_used(page, go, labelled, complaints):
    go("review")
    held = hold_reply(page, "**/review/label")
    with page.expect_request("**/review/label"):
        page.keyboard.type("1/top")
    expect(page.locator("[aria-busy]")).to_have_count(1)
    held.pop().abort()
    expect(page.get_by_role("alert")).to_contain_text("What you typed next was not used")
    first = subject(page)
    page.keyboard.type(" ups 1\n2")
    waiting(page, 3)
    assert labelled() == {first: "ham"}
    assert "ERR_FAILED" in complaints.pop()


@pytest.mark.parametrize("target", [".choices button", "[role=option]"])
def test_a_double_click_labels_one_text(page, go, labelled, target):
    go("review")
    first = subject(page)
    page.keyboard.type("/spa")
    if target != "[role=option]":
        page.keyboard.press("Tab")
    page.locator(target).first.click()
    waiting(page, 3)
    page.locator(".choices button").last.hover()
    page.mouse.down(click_count=2)
    page.mouse.up(click_count=2)
    page.keyboard.press("s")
    expect(page.locator("#card")).to_contain_text("3 waiting · 1 skipped")
    assert labelled() == {first: "spam"}


def test_a_save_and_its_undo_can_be_retried(page, go, labelled, complaints):
    go("review")
    first = subject(page)
    for key, path, left in [("1", "label", 3), ("u", "undo", 4)]:
        lose_reply(page, f"**/review/{path}")
        page.keyboard.press(key)
        expect(page.get_by_role("alert")).to_contain_text("could not be reached")
        assert "ERR_FAILED" in complaints.pop()
        page.keyboard.press(key)
        waiting(page, left)
    assert (subject(page), labelled()) == (first, {})
    expect(page.locator("#card .note")).to_have_count(0)


def test_try_never_teaches_the_previous_text(page, go, slow, labelled, complaints):
    go("try")
    text = page.get_by_label("Text to classify")
    text.fill("free prize")
    expect(page.locator(".verdict strong")).to_have_text("spam")
    lose_reply(page, "**/try/answer")
    text.fill("lunch")
    expect(page.get_by_role("alert")).to_be_visible()
    expect(page.locator("#answer button")).to_have_count(0)
    assert "ERR_FAILED" in complaints.pop()

    text.fill("win cash")
    expect(page.locator(".verdict strong")).to_have_text("spam")
    slow(page)
    text.fill("the menu")
    page.get_by_role("button", name="Teach it as ham").dispatch_event("click")
    expect(page.locator("#answer")).to_contain_text("Learned as")
    assert labelled() == {"the menu": "ham"}


def test_a_late_answer_keeps_a_label_that_is_half_typed(page, go, labelled):
    go("try")
    page.get_by_label("Text to classify").fill("free prize")
    expect(page.locator(".verdict strong")).to_have_text("spam")
    held = hold_reply(page, "**/try/answer")
    with page.expect_request("**/try/answer"):
        page.get_by_label("Text to classify").fill("lunch")
    page.get_by_label("Another label").press_sequentially("fo")
    held.pop().continue_()
    expect(page.locator(".verdict strong")).to_have_text("ham")
    page.keyboard.type("od\n")
    expect(page.locator("#answer")).to_contain_text("Learned as")
    assert labelled() == {"lunch": "food"}


def test_two_reviewers_share_the_queue_and_undo_their_own(page, colleague, go, slow, labelled):
    seen = {}
    for who in (page, colleague):
        slow(who)
        go("review", who)
    for _ in range(2):
        seen |= {subject(page): "spam", subject(colleague): "ham"}
        last = subject(page)
        page.keyboard.press("1")
        colleague.keyboard.press("2")
        for who in (page, colleague):
            expect(who.locator("[aria-busy]")).to_have_count(0)
    assert labelled() == seen
    assert len(seen) == len(TEXTS)
    page.keyboard.press("u")
    waiting(page, 1)
    assert labelled().keys() == seen.keys() - {last}


def test_keys_typed_ahead_do_not_answer_a_collision(page, go, server, model, slow):
    go("review")
    item = page.locator("[name=id]").input_value()
    server.post(f"/models/{model}/feedback", id=item, label="ham")
    slow(page)
    page.keyboard.type("1")
    page.keyboard.type("/cake\n")
    expect(page.locator(".toast")).to_contain_text("was not used")
    expect(page.locator("#card")).to_contain_text("Someone else has already labelled")
    assert server.get(f"/models/{model}/documents/{item}")["label"] == "ham"


def test_a_label_meant_for_a_skipped_text_that_has_gone_is_not_used(
    page, go, server, model, slow, labelled
):
    go("review")
    item = page.locator("[name=id]").input_value()
    page.keyboard.press("s")
    expect(page.locator("#card")).to_contain_text("1 skipped")
    server.post(f"/models/{model}/feedback", id=item, label="ham")
    slow(page)
    page.keyboard.type("u1")
    expect(page.locator("#card .note")).to_contain_text("no longer waiting")
    assert "spam" not in labelled().values()


def test_review_goes_on_when_its_text_has_been_removed(page, go, server, model, slow, labelled):
    go("review")
    page.keyboard.press("1")
    waiting(page, 3)
    server.delete(f"/models/{model}/review/{page.locator('[name=id]').input_value()}")
    slow(page)
    page.keyboard.type("22")
    expect(page.locator("#card .note")).to_contain_text("your label was not saved")
    page.keyboard.press("u")
    waiting(page, 3)
    assert labelled() == {}


def test_a_label_keeps_its_key_from_text_to_text(page, go):
    go("review")
    likeliest = set()
    for skipped in range(1, len(TEXTS)):
        expect(page.locator(".choices bdi")).to_have_text(["spam", "ham"])
        likeliest.add(page.locator(".likeliest bdi").inner_text())
        page.keyboard.press("s")
        expect(page.locator("#card")).to_contain_text(f"{skipped} skipped")
    assert likeliest == {"spam", "ham"}


def test_deleting_a_label_says_that_the_label_goes(page, go):
    go("labels")
    page.get_by_role("row").filter(has_text="spam").get_by_text("Delete").click()
    expect(page.get_by_role("dialog")).to_contain_text("The label spam goes")
    page.get_by_role("button", name="Delete the label and 1 document").click()
    expect(page.get_by_role("status")).to_have_text("Deleted the label “spam” and its 1 document.")
    expect(page.locator("#label-rows .name")).to_have_text(["ham"])


def test_the_first_steps_stay_until_each_label_has_a_few_examples(page, go, server, model):
    server.learn([(f"prize {number}", "spam") for number in range(4)], model)
    go("try")
    expect(page.locator(".note")).to_contain_text("So far: ham 1 of 5")
    expect(page.get_by_role("link", name="Upload a file")).to_be_visible()
    server.learn([(f"lunch {number}", "ham") for number in range(4)], model)
    page.reload()
    expect(page.get_by_role("heading", level=1)).to_have_text("Try")


def test_an_example_that_is_typed_again_corrects_the_first(page, go, server, model):
    go("try")
    for label, said in [("spam", "Learned an example of “spam”"), ("ham", "is now “ham”")]:
        page.get_by_label("Text", exact=True).fill("see you soon")
        page.get_by_label("Its label").fill(label)
        page.keyboard.press("Enter")
        expect(page.get_by_role("status")).to_contain_text(said)
    found = server.get(f"/models/{model}/documents", contains="soon")["documents"]
    assert [each["label"] for each in found] == ["ham"]


BROKEN_WORDS = """() => {
  const broken = [], range = new Range();
  const walker = document.createTreeWalker(document.querySelector("main"), NodeFilter.SHOW_TEXT);
  while (walker.nextNode()) {
    if (walker.currentNode.parentElement.closest("svg")) continue;
    for (const word of walker.currentNode.data.matchAll(/[a-z]+/g)) {
      range.setStart(walker.currentNode, word.index);
      range.setEnd(walker.currentNode, word.index + word[0].length);
      if (new Set([...range.getClientRects()].map((box) => box.top)).size > 1) broken.push(word[0]);
    }
  }
  return broken;
}"""


def test_on_a_phone_words_stay_whole_and_each_text_starts_in_view(page, go, server, model):
    long = "balance_not_updated_after_cheque_or_cash_deposit_{}"
    server.learn([(f"cash {each}", long.format(each)) for each in "abcdefgh"] * 5, model)
    page.set_viewport_size({"width": 360, "height": 640})
    go("labels")
    assert page.evaluate(BROKEN_WORDS) == []
    go("try")
    page.get_by_label("Text to classify").fill("cash")
    expect(page.locator(".verdict")).to_be_visible()
    assert page.evaluate(BROKEN_WORDS) == []
    go("review")
    page.locator(".choices button").last.click()
    waiting(page, 3)
    expect(page.locator(".subject")).to_be_in_viewport(ratio=0.99)
    assert page.evaluate(BROKEN_WORDS) == []


def test_on_a_phone_labels_stay_whole_in_sentences_and_counts(page, go, server, model):
    long = "wrongly_calculated_exchange_rate_international_withdrawal"
    server.learn([("lunch prize", long), ("lunch at noon", long), ("dollars", long)], model)
    server.post(f"/models/{model}/classify", text="dollars")
    wait_until(lambda: server.get(f"/models/{model}/traffic")["days"])
    page.set_viewport_size({"width": 360, "height": 640})
    go("quality")
    expect(page.get_by_text("also doubts many labels that are right")).to_be_visible()
    assert page.evaluate(BROKEN_WORDS) == []
    go("upload")
    rows = f"text,label\nmy cash,{long}\n".encode()
    page.get_by_label("File").set_input_files({"name": "a.csv", "mimeType": "", "buffer": rows})
    expect(page.get_by_role("button", name="Learn")).to_be_visible()
    assert page.evaluate(BROKEN_WORDS) == []
