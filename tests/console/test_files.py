"""Upload examples, Score a file and their preview, in Chromium."""

import csv
import io

import openpyxl
import pytest
from playwright.sync_api import expect

from service.clock import now
from tests.support.corpus import topics
from tests.support.server import sql

ROWS = "text,label,team\nlost card,cards,front\nnew loan,loans,back\n"
WITH_IDS = "id,text,label,team\na,lost card,cards,front\nb,new loan,loans,back\n"


@pytest.fixture
def choose(page, model):
    def open_and_choose(content, name="a.csv", path="upload", page=page):
        page.goto(f"/console/models/{model}/{path}")
        data = content.encode() if isinstance(content, str) else content
        file = {"name": name, "mimeType": "application/octet-stream", "buffer": data}
        page.get_by_label("File", exact=True).set_input_files(file)

    return open_and_choose


@pytest.fixture
def labels(server, model):
    return lambda: [x["label"] for x in server.get(f"/models/{model}/documents")["documents"]]


@pytest.fixture
def known(server, model):
    """The model has the documents of `WITH_IDS`."""
    files = {"file": ("old.csv", WITH_IDS.encode())}
    server.succeed("POST", f"/models/{model}/documents/import", files=files)


def learn(page):
    return page.get_by_role("button", name="Learn")


def result(page):
    return page.locator("#preview .empty h2")


def hold(page, pattern):
    """Keeps the matching requests from the server. Returns what lets them and later ones go."""
    held, released = [], []
    page.route(pattern, lambda route: route.continue_() if released else held.append(route))

    def release():
        released.append(True)
        for route in held:
            route.continue_()

    return release


def workbook(**sheets):
    book, saved = openpyxl.Workbook(), io.BytesIO()
    book.remove(book.active)
    for title, rows in sheets.items():
        sheet = book.create_sheet(title)
        for row in rows:
            sheet.append(row.split(","))
    book.save(saved)
    return saved.getvalue()


def test_learn_pressed_while_the_preview_refreshes_learns_the_new_choice(page, choose, labels):
    choose(ROWS)
    expect(learn(page)).to_be_visible()
    release = hold(page, "**/preview")
    page.get_by_label("The label is in").select_option("team")
    learn(page).dblclick()
    release()
    expect(result(page)).to_have_text("Learned 2 new documents")
    assert labels() == ["front", "back"]


def test_a_label_that_is_typed_just_before_learn_is_used(page, choose, labels, slow):
    slow(page)
    choose(ROWS)
    page.get_by_text("Format, fields").click()
    page.get_by_label("One label for the whole file").fill("spam")
    learn(page).click()
    expect(result(page)).to_be_visible()
    assert labels() == ["spam", "spam"]


def test_a_click_counts_though_the_preview_is_replaced_in_the_middle_of_it(page, choose, labels):
    choose(ROWS)
    expect(learn(page)).to_be_visible()
    release = hold(page, "**/preview")
    page.get_by_label("The label is in").select_option("team")
    learn(page).hover()
    page.mouse.down()
    release()
    expect(page.locator("#preview table")).to_contain_text("front")
    learn(page).hover()
    page.mouse.up()
    expect(result(page)).to_be_visible()
    assert labels() == ["front", "back"]


@pytest.mark.usefixtures("known")
def test_labels_are_not_replaced_until_the_warning_has_been_seen(page, choose, labels):
    choose(WITH_IDS)
    expect(learn(page)).to_be_visible()
    release = hold(page, "**/preview")
    page.get_by_label("The label is in").select_option("team")
    learn(page).click()
    release()
    expect(page.get_by_role("alert")).to_contain_text("This replaces the labels of 2 documents")
    expect(page.get_by_role("alert")).to_contain_text("cards becomes front")
    expect(learn(page)).to_be_enabled()
    assert labels() == ["cards", "loans"]

    learn(page).click()
    expect(result(page)).to_have_text("2 updated")
    expect(page.locator("#recent")).to_contain_text("a.csv")
    page.get_by_role("link", name="See the documents").click()
    expect(page.locator("main")).to_contain_text("lost card")
    assert labels() == ["front", "back"]


def test_labels_that_a_colleague_gave_since_the_preview_bring_the_warning(
    page, colleague, choose, labels
):
    choose(WITH_IDS)
    expect(learn(page)).to_be_visible()
    choose(WITH_IDS.replace("cards", "theirs"), "theirs.csv", page=colleague)
    learn(colleague).click()
    expect(result(colleague)).to_be_visible()
    learn(page).click()
    expect(page.get_by_role("alert")).to_contain_text("theirs becomes cards")
    assert labels() == ["theirs", "loans"]
    learn(page).click()
    expect(result(page)).to_have_text("1 updated")


def test_while_it_learns_the_choices_are_locked_and_progress_shows(page, choose, server, model):
    choose(ROWS)
    release = hold(page, "**/upload/learn")
    learn(page).click()
    expect(page.get_by_label("The label is in")).to_be_disabled()
    expect(page.get_by_label("File", exact=True)).to_be_disabled()
    # What the worker that learns would have committed after a first batch of one row.
    sql(
        server.database_url,
        "INSERT INTO imports (model_id, id, file, source, key_id, status, created, updated, "
        f"unchanged) SELECT id, {now()}, 'a.csv', 'a.csv', NULL, 'unfinished', 1, 0, 0 "
        f"FROM models WHERE name = '{model}'",
    )
    expect(page.locator("#preview")).to_contain_text("Learned 1 of 2")
    release()
    expect(result(page)).to_have_text("Learned 2 new documents")
    expect(page.get_by_label("File", exact=True)).to_be_enabled()


def test_a_sheet_is_chosen_from_a_list_and_brings_its_own_columns(page, choose, labels, slow):
    slow(page)
    sheets = {"May": ["text,label", "lost card,cards"], "June": ["message,category", "loan,loans"]}
    choose(workbook(**sheets), "a.xlsx")
    expect(page.get_by_role("alert")).to_contain_text("Choose one under “Sheet”")
    page.get_by_label("Sheet").select_option("May")
    expect(page.get_by_label("The label is in")).to_have_value("label")
    page.get_by_label("Sheet").select_option("June")
    learn(page).click()
    expect(result(page)).to_be_visible()
    assert labels() == ["loans"]


def test_every_chooser_is_there_after_an_error(page, choose, labels):
    choose(workbook(May=["text,label,team", "lost card,,front"], Notes=["hello"]), "a.xlsx")
    expect(page.get_by_role("alert")).to_be_visible()
    for caption in ["The text is in", "The id is in", "Sheet"]:
        expect(page.get_by_label(caption)).to_be_enabled()
    page.get_by_label("The label is in").select_option("label")
    expect(page.get_by_role("alert")).to_contain_text("no usable row")
    page.get_by_label("The label is in").select_option("team")
    learn(page).click()
    expect(result(page)).to_be_visible()
    assert labels() == ["front"]


@pytest.mark.parametrize(("option", "kept"), [("team", {"front", "back"}), ("No column", set())])
def test_the_ids_come_from_the_column_that_was_chosen(page, choose, server, model, option, kept):
    choose(WITH_IDS)
    expect(page.get_by_label("The id is in")).to_have_value("id")
    page.get_by_label("The id is in").select_option(label=option)
    learn(page).click()
    expect(result(page)).to_be_visible()
    ids = {each["id"] for each in server.get(f"/models/{model}/documents")["documents"]}
    assert ids & {"a", "b", "front", "back"} == kept


def test_a_file_that_is_too_large_is_refused_without_being_sent(page, model, tmp_path):
    with (path := tmp_path / "big.csv").open("wb") as file:
        file.truncate(40 * 2**20)
    page.goto(f"/console/models/{model}/upload")
    posted = []
    page.on("request", lambda request: request.method == "POST" and posted.append(request))
    page.get_by_label("File", exact=True).set_input_files(path)
    expect(page.get_by_role("alert")).to_contain_text("This file is 40 MB, and the limit is 32 MB.")
    assert not posted


def test_a_pdf_is_told_what_to_do_and_offered_no_choices(page, choose):
    choose(b"%PDF-1.7\n", "essays.pdf")
    expect(page.get_by_role("alert")).to_contain_text("Put its texts in a table, one to a row")
    expect(page.locator("#preview :is(input, select)")).to_have_count(0)


def test_a_scored_file_says_how_many_got_no_answer_and_why(page, choose, server, model, slow):
    server.put(f"/models/{model}", ordinal=True)
    server.learn(examples := topics(60, ("1", "2")), model)
    slow(page)
    choose(f"text,who\n{examples[0][0]},a\nqwzx vbnm,b\n,c\n", path="score")
    with page.expect_download() as download:
        page.get_by_role("button", name="Download").click()
    expect(page.locator("#scored")).to_contain_text("1 text got an answer, and 1 got none.")
    expect(page.locator("#scored")).to_contain_text("No known words: 1. 1 row could not be used")
    with download.value.path().open(encoding="utf-8-sig", newline="") as file:
        reasons = [row["abstained"] for row in csv.DictReader(file)]
    assert reasons == ["", "No known words", ""]
