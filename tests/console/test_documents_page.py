"""Searching, relabelling and deleting in Documents."""

import pytest
from playwright.sync_api import expect

from service.bayes.text import Content
from service.console import excerpts
from service.console.views import documents
from tests.console.reading import words

AT = "/console/models/default/documents"
FILLER = "lorem ipsum dolor " * 600


@pytest.fixture
def go(page, server, model, slow):
    server.learn([(f"parcel number {n}", "late" if n % 2 else "lost") for n in range(51)], model)
    slow(page)
    return lambda query="": page.goto(f"/console/models/{model}/documents{query}")


def delete(page, row):
    row.get_by_role("link", name="Delete", exact=True).click()
    with page.expect_navigation():
        page.get_by_role("button", name="Delete 1 document").click()


def test_a_label_looks_unsaved_until_it_is_saved(page, go, server, model, complaints):
    server.put(f"/models/{model}", allowed_labels=["late", "lost"])
    go()
    row = page.locator(".document").first
    field, unsaved = row.get_by_label("Label", exact=True), row.locator(".unsaved")
    saved = row.get_by_text("Saved", exact=True)
    field.fill("late")
    field.press("Enter")
    expect(saved).to_be_visible()
    expect(unsaved).to_be_hidden()

    field.fill("lost")
    field.blur()
    expect(unsaved).to_have_text("Not saved. It is still late.")
    expect(unsaved).to_be_visible()
    expect(saved).to_be_hidden()
    expect(row.get_by_role("button", name="Save")).to_be_visible()

    page.route("**/relabel", lambda route: route.abort())
    row.get_by_role("button", name="Save").click()
    expect(page.get_by_role("alert")).to_contain_text("could not be reached")
    assert "ERR_FAILED" in complaints.pop()
    expect(unsaved).to_be_visible()

    field.fill("late")
    expect(unsaved).to_be_hidden()


def test_a_search_counts_and_marks_its_matches_and_ignores_spaces_around_it(page, go):
    go()
    for typed, said in [("NUMBER 50 ", "1 document matches"), (" Parcel", "51 documents match")]:
        page.get_by_label("Search the texts").fill(typed)
        page.keyboard.press("Enter")
        expect(page.locator("#matching")).to_have_text(said)
        expect(page.locator(".document mark").first).to_have_text(typed.strip().lower())


def test_deleting_keeps_the_search_the_page_and_the_scroll_position(page, go):
    go("?words=parcel")
    page.get_by_role("link", name="Older").click()
    expect(page.get_by_role("link", name="Back to the newest")).to_be_visible()
    row = page.locator(".document").nth(15)
    for following in ("parcel number 9", "parcel number 8"):
        row.scroll_into_view_if_needed()
        before = row.bounding_box()["y"]
        delete(page, row)
        expect(row.locator("a.text")).to_have_text(following)
        assert row.bounding_box()["y"] == pytest.approx(before, abs=2)
    expect(page.locator("#matching")).to_have_text("49 documents match")


def test_deleting_the_last_pages_only_document_shows_the_page_before(page, go):
    go()
    for count in (25, 1):
        with page.expect_navigation():
            page.get_by_role("link", name="Older").click()
        expect(page.locator(".document")).to_have_count(count)
    delete(page, page.locator(".document"))
    expect(page.locator(".document a.text")).to_have_text(
        [f"parcel number {n}" for n in range(25, 0, -1)]
    )


def test_counting_stops_at_a_limit_only_where_texts_must_be_read(api, visit, monkeypatch):
    monkeypatch.setattr(documents, "_MAX_COUNTED", 30)
    api.learn([(f"parcel {n}", "late" if n < 40 else "lost") for n in range(45)], source="post")

    def said(query):
        return words(visit(api).get(f"{AT}/count?{query}").text)

    assert said("words=parcel") == "More than 30 documents match"
    assert said("words=parcel&label=lost") == "5 documents match"
    assert said("label=late&source=post") == "40 documents match"
    assert said("label=absent") == "0 documents match"


def test_the_api_counts_on_request(api):
    api.learn([(f"parcel {n}", "late") for n in range(12)])
    assert api.get("/documents", contains="PARCEL 1", limit=1, count="true")["total"] == 3
    assert "total" not in api.get("/documents")


MAIL = "From: Ann <ann@example.com>\nX-Ticket: Zebra-7\nSubject: Hello\n\nPlain words\n"


@pytest.mark.parametrize(
    ("content", "wanted", "place", "marked"),
    [
        (Content("a Zebra, a zebra"), "ZEBRA", None, ["Zebra", "zebra"]),
        (Content("ﬁne ＺＥＢＲＡ"), "zebra", None, ["ＺＥＢＲＡ"]),
        (Content("Große Straße hier"), "strasse", None, ["Straße"]),
        (Content("un cafe\u0301 noir"), "café", None, ["cafe\u0301"]),
        (Content("ze\u00adbra"), "zebra", None, ["ze\u00adbra"]),
        (Content("Maß"), "s", None, ["ß"]),
        (Content(f"{'ß ' * 9000}Zebra {FILLER}"), "zebra", "Further on", ["Zebra"]),
        (Content(f"{'x' * 235} Zebra crossing"), "zebra", "Further on", ["Zebra"]),
        (Content("words", fields={"animal": f"{FILLER}Zebra"}), "zebra", "animal", ["Zebra"]),
        (Content(MAIL, "email"), "ann@", "From", ["ann@"]),
        (Content(MAIL, "email"), "zebra", "As it was sent", ["Zebra"]),
        (Content("<a href='/zebra'>link</a>", "html"), "zebra", "As it was sent", ["zebra"]),
    ],
    ids=range(12),
)
def test_a_match_is_shown_as_it_was_written_wherever_it_lies(content, wanted, place, marked):
    found = excerpts.of(content, wanted)
    pieces = found.elsewhere or found.opening
    assert found.place == place
    assert [text for text, is_match in pieces if is_match] == marked
    assert sum(len(text) for text, _ in pieces) < 300


def test_marked_words_stay_text(api, visit):
    api.post("/documents", text=f"{FILLER}<b>bold</b>", label="a")
    assert ">&lt;b&gt;</mark>bold&lt;/b&gt;" in visit(api).get(f"{AT}?words=<b>").text
