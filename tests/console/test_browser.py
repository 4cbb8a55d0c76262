"""Each page in Chromium against gunicorn, with markup wherever a user can put it."""

import csv

import pytest
from playwright.sync_api import expect

from tests.support.corpus import essays, topics

SCRIPT = "<script>alert('x')</script>"
LABEL = f'{SCRIPT}"/ שלום'
ID = f'../a/b?c#d&e="><img src=x onerror=alert(1)>{SCRIPT}'
TEXT = f"{SCRIPT} </textarea><img src=x onerror=alert(2)>"
EXAMPLES = topics(150, ("cards", "loans", LABEL), clarity=0.7)
OF_CARDS, OF_LOANS, OF_LABEL = (text for text, _ in topics(3, ("cards", "loans", LABEL), 1, 1))
PAGES = "try review review/add quality documents labels upload score settings".split()  # noqa: SIM905


@pytest.fixture
def filled(server, model):
    """A model whose newest document is labelled wrongly."""
    server.learn(EXAMPLES, model, source=SCRIPT)
    server.post(f"/models/{model}/documents", id=ID, text=f"{OF_LABEL} {TEXT}", label="cards")
    return model


@pytest.fixture
def go(page, model):
    return lambda path: page.goto(f"/console/models/{model}/{path}")


@pytest.fixture
def labels_of(server, model):
    def find(**filters):
        found = server.get(f"/models/{model}/documents", **filters)["documents"]
        return [document["label"] for document in found]

    return find


def press(page, name):
    page.get_by_role("button", name=name, exact=True).first.click()


def follow(page, name):
    page.get_by_role("link", name=name).first.click()


def write_csv(path, rows):
    with path.open("w", newline="", encoding="utf-8") as file:
        csv.writer(file).writerows(rows)
    return path


def test_a_new_model_shows_what_to_do_and_answers_after_two_examples(page):
    page.goto("/console/models")
    page.get_by_label("Name of the new model").fill("Year 9 Post")
    press(page, "Create")
    expect(page.get_by_role("heading", name="Teach your model")).to_be_visible()
    for text, label in [(f"parcel late {TEXT}", LABEL), ("wrong invoice", "billing")]:
        page.wait_for_load_state()
        page.get_by_label("Text", exact=True).fill(text)
        page.get_by_label("Its label").fill(label)
        page.keyboard.press("Enter")
        expect(page.get_by_role("status")).to_contain_text(label)
    page.get_by_label("Text to classify").fill("my invoice")
    expect(page.locator(".verdict strong")).to_have_text("billing")
    assert page.url.endswith("/year-9-post/try")


def test_try_shows_the_deciding_words_and_takes_a_correction(page, go, filled, labels_of):
    go("try")
    page.get_by_label("Text to classify").fill(f"{OF_LOANS.upper()}\n{TEXT}")
    expect(page.locator(".verdict strong")).to_have_text("loans")
    expect(page.locator(".marked")).to_have_text(f"{OF_LOANS.upper()} {TEXT}")
    assert page.locator("mark.for").first.inner_text() in OF_LOANS.upper().split()
    press(page, f"Teach it as {LABEL}")
    expect(page.locator(".note.good")).to_contain_text(LABEL)
    assert labels_of(source="console") == [LABEL]


def test_review_by_keyboard_with_150_labels(page, go, server, model, labels_of):
    names = [LABEL, *(f"topic_{number}_name" for number in range(149))]
    server.learn(topics(450, names, clarity=1), model)
    texts = [f"{text} {TEXT}" for text, _ in topics(3, names, seed=1, clarity=1)]
    server.post(f"/models/{model}/review", texts=texts, ids=[ID, "b", "c"], source="queue")
    go("review")
    subject, card = page.locator(".subject"), page.locator("#card")
    first, likeliest = subject.inner_text(), page.locator(".choices bdi").first.inner_text()

    page.keyboard.press("1")
    expect(card).to_contain_text("2 waiting")
    assert labels_of(source="queue") == [likeliest]
    page.keyboard.press("u")
    expect(card).to_contain_text("3 waiting")
    expect(subject).to_have_text(first)
    assert labels_of(source="queue") == []

    page.keyboard.press("s")
    expect(subject).not_to_have_text(first)
    page.keyboard.type("/name 14")
    expect(page.get_by_role("option")).to_have_count(9)
    page.keyboard.type("8\n")
    expect(card).to_contain_text("2 waiting")
    assert labels_of(source="queue") == ["topic_148_name"]

    press(page, "Remove from the queue")
    follow(page, "Go through them again")
    expect(subject).to_have_text(first)


def test_texts_are_pasted_or_uploaded_into_the_queue(page, go, tmp_path):
    go("review/add")
    page.get_by_label("Paste texts").fill(f"{TEXT}\nanother")
    press(page, "Add to the queue")
    expect(page.locator("#card")).to_contain_text("2 waiting")
    follow(page, "Add texts")
    page.wait_for_url("**/review/add")
    file = write_csv(tmp_path / "new.csv", [["text"], [f"one {TEXT}"], ["two"], ["three"]])
    page.get_by_label("File", exact=True).set_input_files(file)
    press(page, "Add 3 texts")
    expect(page.locator("#card")).to_contain_text("5 waiting")


def test_quality_draws_its_charts_and_relabels_a_suspect(page, go, server, filled, labels_of):
    server.post(f"/models/{filled}/feedback", text=OF_CARDS, label="cards")
    go("quality")
    expect(page.locator(".heat")).to_contain_text(SCRIPT)
    expect(page.get_by_role("img", name="Accuracy against confidence")).to_be_visible()
    expect(page.get_by_role("img", name="Live accuracy by day")).to_be_visible()
    page.get_by_label("Find a label").fill("loa")
    expect(page.locator("#by-label tr:visible .name")).to_have_text(["loans"])
    suspect = page.locator(".suspect", has_text=TEXT)
    suspect.get_by_role("button", name="Change to").click()
    expect(suspect).to_contain_text("Changed to")
    assert labels_of(contains=TEXT) == [LABEL]
    suspect.get_by_role("button", name="Undo").click()
    expect(suspect).to_contain_text("Labelled")
    assert labels_of(contains=TEXT) == ["cards"]


def test_a_document_is_found_read_relabelled_and_deleted(page, go, filled, labels_of):
    go("documents")
    follow(page, "Older")
    expect(page.get_by_role("link", name="Back to the newest")).to_be_visible()
    page.get_by_label("Search the texts").fill(TEXT)
    press(page, "Search")
    expect(page.locator(".document")).to_have_count(1)
    follow(page, TEXT)
    expect(page.get_by_role("dialog")).to_contain_text(ID)
    page.keyboard.press("Escape")
    page.get_by_label("Label", exact=True).fill("loa")
    page.get_by_role("option", name="loans").click()
    expect(page.get_by_role("status")).to_have_text("Saved")
    assert labels_of(contains=TEXT) == ["loans"]
    page.get_by_role("link", name="Delete", exact=True).click()
    press(page, "Delete 1 document")
    expect(page.get_by_text("No document matches.")).to_be_visible()


def test_a_batch_is_exported_and_deleted_by_its_source(page, go, filled, labels_of):
    go("documents")
    page.get_by_role("link", name=SCRIPT, exact=True).first.click()
    with page.expect_download() as download:
        follow(page, "Export these as CSV")
    with download.value.path().open(encoding="utf-8-sig", newline="") as file:
        assert [(row["text"], row["label"]) for row in csv.DictReader(file)] == EXAMPLES
    follow(page, "Delete all that match")
    press(page, "Delete 150 documents")
    expect(page.get_by_role("status")).to_have_text("Deleted 150 documents.")
    assert labels_of() == ["cards"]


def test_a_label_is_renamed_at_once_but_merged_only_after_a_count(page, go, filled, labels_of):
    def rename(label, new_name):
        page.get_by_role("row").filter(has_text=label).get_by_text("Rename or merge").click()
        page.get_by_label("New name").fill(new_name)
        page.keyboard.press("Enter")

    go("labels")
    rename("loans", "credit")
    expect(page.get_by_role("status")).to_contain_text("“loans” is now “credit”")
    rename(SCRIPT, "cards")
    expect(page.get_by_role("dialog")).to_contain_text("moves 50 documents")
    assert len(labels_of(label="cards")) == 51
    press(page, "Move 50 documents")
    expect(page.get_by_role("status")).to_contain_text("with 101 documents")


def test_settings_are_refused_saved_and_deleted(page, go, server, filled, complaints):
    go("settings")
    page.get_by_label("Least confidence").fill("80")
    page.get_by_label("The labels are marks").check()
    press(page, "Save settings")
    expect(page.get_by_role("alert")).to_contain_text("the labels must all be numbers")
    assert "422" in complaints.pop()
    page.get_by_label("The labels are marks").uncheck()
    press(page, "Save settings")
    expect(page.get_by_role("status")).to_have_text("Settings saved.")
    assert server.get(f"/models/{filled}")["settings"]["min_probability"] == 0.8
    follow(page, "Delete…")
    press(page, "Delete 151 documents")
    expect(page.get_by_role("status")).to_contain_text("Deleted the model")
    server.refused(404, "GET", f"/models/{filled}")


def test_a_teacher_uploads_marked_essays_and_downloads_new_ones_scored(
    page, go, server, model, tmp_path
):
    rows = [[f"{text} {SCRIPT}", mark, 5 - mark] for text, mark in essays(80)]
    marked = write_csv(tmp_path / "marked.csv", [["essay", SCRIPT, "other"], *rows, ["", 1, 1]])
    go("upload")
    page.get_by_label("File", exact=True).set_input_files(marked)
    expect(page.get_by_role("alert")).to_contain_text("Please choose the columns")
    page.get_by_label("The label is in").select_option(SCRIPT)
    with page.expect_response("**/preview") as preview:
        page.get_by_label("These labels are marks").check()
    preview.value.finished()
    expect(page.locator("[aria-busy]")).to_have_count(0)
    expect(page.locator("#preview")).to_contain_text("1 row cannot be used")
    assert server.get(f"/models/{model}")["documents"] == 0
    press(page, "Learn 80 documents")

    follow(page, "Score new texts")
    page.wait_for_url("**/score")
    new = [[f"{text} {SCRIPT}"] for text, _ in essays(4, seed=1)]
    page.get_by_label("File", exact=True).set_input_files(
        write_csv(tmp_path / "élèves.csv", [["essay"], *new])
    )
    expect(page.get_by_role("columnheader", name="Expected score")).to_be_visible()
    with page.expect_download() as download:
        press(page, "Download 4 scored texts")
    assert download.value.suggested_filename == "élèves-classified.csv"
    with download.value.path().open(encoding="utf-8-sig", newline="") as file:
        scores = [float(row["expected"]) for row in csv.DictReader(file)]
    assert scores[0] < 2 < 3 < scores[3]

    go("try")
    page.get_by_label("Text to classify").fill(new[3][0])
    expect(page.locator(".verdict")).to_contain_text("Expected score")


def test_an_upload_with_unrelated_ids_is_learned_with_a_tick_and_undone(
    page, go, server, model, labels_of, tmp_path
):
    for id in "ab":
        server.post(f"/models/{model}/documents", id=id, text=f"lost card {id}", label="cards")
    rows = [["id", "text", "label"], *([id, f"ripe pears {TEXT}", LABEL] for id in "abc")]
    file = write_csv(tmp_path / "<img src=x onerror=alert(3)>.csv", rows)
    go("upload")
    page.get_by_label("File", exact=True).set_input_files(file)
    expect(page.get_by_role("alert")).to_contain_text("belong to unrelated texts")
    page.get_by_label("Replace the documents").check()
    press(page, "Learn 3 documents")
    expect(page.locator("#recent")).to_contain_text(file.name)
    assert labels_of() == [LABEL] * 3
    follow(page, "Undo this upload")
    expect(page.get_by_role("dialog")).to_contain_text("2 documents will go back")
    press(page, "Cancel")
    follow(page, f"Undo the upload of {file.name}")
    press(page, "Undo the upload")
    expect(page.locator(".note.good")).to_contain_text("Deleted 1 document. Put 2 documents back")
    expect(page.locator("#recent")).to_contain_text("Undone")
    assert labels_of() == ["cards"] * 2


def test_a_refused_upload_keeps_its_message_while_the_list_is_reloaded(
    page, go, server, model, tmp_path, complaints
):
    go("upload")
    file = write_csv(tmp_path / "a.csv", [["text", "label"], ["lost card", "cards"]])
    page.get_by_label("File", exact=True).set_input_files(file)
    expect(page.get_by_role("button", name="Learn 1 document")).to_be_visible()
    server.put(f"/models/{model}", allowed_labels=["loans"])
    other = {"file": ("other.csv", b"text,label\nnew loan,loans\n")}
    server.succeed("POST", f"/models/{model}/documents/import", files=other)
    press(page, "Learn 1 document")
    expect(page.locator("#recent")).to_contain_text("other.csv")
    expect(page.get_by_role("alert")).to_contain_text("that Settings allows")
    assert "422" in complaints.pop()


def test_a_document_shows_its_history_and_an_admin_undoes_a_source(page, go, server, model):
    documents = f"/models/{model}/documents"
    server.post(documents, id=ID, text=TEXT, label="cards")
    server.post(documents, id=ID, text="new words", label=LABEL, source=SCRIPT)
    go("documents")
    follow(page, "new words")
    newer, older = (page.locator(".history li").nth(place) for place in range(2))
    expect(newer).to_contain_text(f"Text replaced, and labelled {LABEL}")
    older.get_by_text("The text then").click()
    expect(older.get_by_text(TEXT)).to_be_visible()
    press(page, "Close")
    follow(page, "Undo changes…")
    page.get_by_label("From the source").fill(SCRIPT)
    page.get_by_label("Since").fill("2020-01-31T09:00")
    press(page, "See what would change")
    expect(page.get_by_role("dialog")).to_contain_text("2020-01-31 09:00 UTC")
    press(page, "Undo the changes")
    expect(page.get_by_role("status")).to_contain_text("Put 1 document back")
    expect(page.locator(".document .text")).to_have_text(TEXT)


def test_a_relabelling_reports_someone_elses_label(page, go, server, model, labels_of):
    server.post(f"/models/{model}/documents", id="a", text="lost card", label="cards")
    go("documents")
    server.patch(f"/models/{model}/documents/a", label=LABEL)
    for role, said, label in [("alert", LABEL, LABEL), ("status", "Saved", "loans")]:
        page.get_by_label("Label", exact=True).fill("loans")
        page.keyboard.press("Enter")
        expect(page.get_by_role(role)).to_contain_text(said)
        assert labels_of() == [label]


def test_undoing_a_suspect_leaves_someone_elses_label(page, go, server, filled, labels_of):
    go("quality")
    suspect = page.locator(".suspect", has_text=TEXT)
    suspect.get_by_role("button", name="Change to").click()
    expect(suspect).to_contain_text("Changed to")
    server.post(f"/models/{filled}/feedback", id=ID, label="loans")
    suspect.get_by_role("button", name="Undo").click()
    expect(suspect).to_contain_text("Not undone: someone else has changed this to loans")
    assert labels_of(contains=TEXT) == ["loans"]


@pytest.mark.parametrize(("key", "winner"), [("k", LABEL), ("c", "loans")])
def test_the_second_reviewer_keeps_or_overrules_the_first(
    page, go, server, filled, labels_of, key, winner
):
    server.post(f"/models/{filled}/review", texts=[f"both {TEXT}"], source="queue")
    go("review")
    first = page.context.new_page()
    first.goto(page.url)
    first.locator(".choices button", has_text=SCRIPT).click()
    expect(first.locator("#card")).to_contain_text("Nothing is waiting")
    page.locator(".choices button", has_text="loans").click()
    expect(page.get_by_role("alert")).to_contain_text(f"already labelled this text {LABEL}")
    expect(page.locator(".subject")).to_have_text(f"both {TEXT}")
    assert labels_of(source="queue") == [LABEL]
    page.keyboard.press(key)
    expect(page.locator("#card")).to_contain_text("Nothing is waiting")
    assert labels_of(source="queue") == [winner]

    first.keyboard.press("u")
    is_overruled = winner != LABEL
    expect(first.locator("#card")).to_contain_text("“loans” since" if is_overruled else "1 waiting")
    assert labels_of(source="queue") == ["loans"] * is_overruled


def test_old_documents_and_the_whole_model_go_only_after_a_count(page, go, server, model):
    at, other = f"/models/{model}", f"{model}-staging"
    server.put(f"/models/{other}")
    server.learn(EXAMPLES, other)
    server.post(f"{at}/documents", text="old", label="cards", created_at="2020-01-01T00:00:00Z")
    go("settings")
    page.get_by_label("The model to copy").select_option(other)
    press(page, "Replace…")
    expect(page.get_by_role("dialog")).to_contain_text("loses its 1 document")
    press(page, "Cancel")
    page.get_by_label("Allow only these labels").fill("cards\nloans")
    page.get_by_label("Days to keep a document").fill("30")
    press(page, "Save settings")
    press(page, "Save, and delete 1 document")
    expect(page.get_by_role("status")).to_have_text("Settings saved.")
    settings = server.get(at)["settings"]
    assert (settings["retention_days"], settings["allowed_labels"]) == (30, ["cards", "loans"])
    page.get_by_label("The model to copy").select_option(other)
    press(page, "Replace…")
    press(page, "Replace the model")
    expect(page.get_by_role("status")).to_contain_text("is now a copy of")
    assert server.get(at)["documents"] == len(EXAMPLES)


@pytest.mark.parametrize(("width", "height"), [(1280, 720), (360, 640)])
def test_a_threshold_is_chosen_and_removed(page, go, server, filled, width, height):
    def open_dialog():
        page.locator("#by-label tr", has_text=SCRIPT).get_by_text("Threshold…").click()
        expect(page.get_by_role("dialog")).to_contain_text(f"When to answer {LABEL}")

    def thresholds():
        return server.get(f"/models/{filled}")["settings"]["thresholds"]

    page.set_viewport_size({"width": width, "height": height})
    go("quality")
    open_dialog()
    dialog = page.get_by_role("dialog")
    expect(dialog.get_by_role("button", name="Save")).to_be_in_viewport(ratio=0.99)
    assert page.get_by_role("link", name="Threshold…").first.bounding_box()["height"] < 35
    assert dialog.evaluate("dialog => dialog.scrollWidth <= dialog.clientWidth")
    dialog.get_by_text("Choose from the figures").click()
    dialog.get_by_role("button", name="Use").first.click()
    expect(page.locator(".note.good")).to_have_text("Threshold saved.")
    assert list(thresholds()) == [LABEL]
    open_dialog()
    page.get_by_label("Threshold (%)").fill("")
    press(page, "Save")
    expect(page.locator(".note.good")).to_have_text("Threshold removed.")
    assert not thresholds()


def test_every_page_fits_a_phone_and_follows_dark_mode(page, go, server, filled):
    server.post(f"/models/{filled}/review", texts=["w" * 3000])
    server.learn([("w" * 3000, "w" * 200)], filled)
    page.set_viewport_size({"width": 360, "height": 700})
    page.emulate_media(color_scheme="dark")
    for path in PAGES:
        go(path)
        expect(page.locator(".loading")).to_have_count(0)
        assert page.evaluate("() => document.documentElement.scrollWidth") == 360, path
    expect(page.locator("body")).to_have_css("background-color", "rgb(16, 18, 24)")


def test_signing_out_ends_the_session(page, go):
    press(page, "Sign out")
    expect(page.get_by_label("API key")).to_be_visible()
    go("documents")
    expect(page.get_by_label("API key")).to_be_visible()
