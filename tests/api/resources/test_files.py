import gzip
import io

import openpyxl
import pytest

from tests.support.corpus import MESSAGES, essays

CLEAN = "text,label\ncafé £5,1\nNA,007\nnull,NA\nsecond café,1\n"


def upload(content, name="data.csv"):
    return {"data": {"file": (io.BytesIO(content), name)}}


def learn(api, content, query=""):
    return api.succeed("POST", f"/documents/import?{query}", **upload(content))


def test_an_import_reports_its_counts_and_how_it_read_the_file(api):
    reply = learn(
        api, b"Ticket;Queue;Agent\nwin money;spam;x\n;ham;y\nnoon;ham;z\n", "text_column=ticket"
    )

    assert (reply["created"], reply["source"], reply["version"]) == (2, "data.csv", 1)
    assert reply["skipped"] == [{"row": 3, "reason": "the text is blank"}]
    assert (reply["file"]["delimiter"], reply["file"]["ignored_columns"]) == (";", ["Agent"])
    assert api.delete("/documents", source="data.csv") == {"deleted": 2}


@pytest.mark.parametrize(
    "content",
    [
        CLEAN.encode("utf-8-sig"),
        CLEAN.encode("utf-16"),
        gzip.compress(CLEAN.encode()),
        "Monday\n\n TEXT ; LABEL \ncafé £5; 1.0 \n;\nNA;007\nnull;NA\nsecond café;1\n".encode(),
    ],
    ids=["a byte-order mark", "UTF-16", "gzip", "as a spreadsheet saves it"],
)
def test_a_file_as_people_save_it_gives_the_same_documents(api, content):
    learn(api, content)

    assert learn(api, CLEAN.encode())["unchanged"] == 4
    assert [each["label"] for each in api.get("/labels")["labels"]] == ["007", "1", "NA"]


def test_a_refused_or_rehearsed_import_learns_nothing(api):
    api.put("/models/default", allowed_labels=["007"])

    assert (
        "row 2" in api.refused(422, "POST", "/documents/import", **upload(CLEAN.encode()))["detail"]
    )
    assert learn(api, b"text,label\nwin,007\n", "dry_run=true")["created"] == 1
    assert api.get("/models/default")["documents"] == 0


def test_an_upload_must_be_one_file_in_a_form(api):
    api.refused(415, "POST", "/documents/import", {"file": "x"})
    api.refused(400, "POST", "/documents/import", data=b"x", content_type="multipart/form-data")
    api.refused(422, "POST", "/documents/import", data={"other": (io.BytesIO(b"x"), "x")})
    misplaced = {"file": (io.BytesIO(CLEAN.encode()), "x"), "dry_run": "true"}
    assert "query string" in api.refused(422, "POST", "/documents/import", data=misplaced)["detail"]


def test_an_upload_is_limited_once_unpacked(make_api):
    api = make_api(max_unpacked_bytes=10_000)

    api.refused(413, "POST", "/documents/import", **upload(gzip.compress(CLEAN.encode() * 1000)))


def test_an_upload_is_limited_in_rows(make_api):
    assert learn(make_api(max_upload_rows=4), CLEAN.encode())["created"] == 4
    make_api(max_upload_rows=3).refused(413, "POST", "/documents/import", **upload(CLEAN.encode()))


def test_a_workbook_comes_back_as_a_workbook_whose_texts_are_not_formulas(api):
    api.learn([(text, f"={label}") for text, label in MESSAGES])
    api.put("/models/default", method="multinomial")
    workbook, content = openpyxl.Workbook(), io.BytesIO()
    for row in (["Message"], ["free money"]):
        workbook.active.append(row)
    workbook.save(content)

    answer = api.send("POST", "/classify/file", **upload(content.getvalue(), 'né"w.xlsx'))

    header, row = openpyxl.load_workbook(io.BytesIO(answer.content)).active.rows
    assert [cell.value for cell in header] == ["Message", "label", "probability"]
    assert (row[1].value, row[1].data_type, row[2].value) == ("=spam", "s", pytest.approx(0.9))
    assert answer.headers["Content-Disposition"].startswith("attachment;")


def test_a_workbook_gets_its_marks_as_numbers(api):
    api.put("/models/default", ordinal=True)
    api.learn(essays(40))
    workbook, content = openpyxl.Workbook(), io.BytesIO()
    for row in (["Essay"], [essays(1, seed=1)[0][0]]):
        workbook.active.append(row)
    workbook.save(content)

    answer = api.send("POST", "/classify/file", **upload(content.getvalue(), "new.xlsx"))

    _, *answers, _ = openpyxl.load_workbook(io.BytesIO(answer.content)).active[2]
    assert [cell.data_type for cell in answers] == ["n", "n", "n"]
    assert all(cell.value == round(cell.value, 4) for cell in answers)


def test_an_off_topic_essay_comes_back_with_no_mark(api):
    api.put("/models/default", ordinal=True)
    api.learn(essays(40))
    api.post("/tune")
    content = f"essay\n{essays(1, seed=1)[0][0]}\n{essays(1)[0][0][:6]} is not what this is about\n"

    header, marked, unmarked = (
        api.send("POST", "/classify/file", **upload(content.encode())).content.decode().splitlines()
    )

    assert header == "essay,label,probability,expected,abstained"
    assert float(marked.split(",")[3]) < 2
    assert unmarked.endswith(",,,,below_min_coverage")


def test_a_multi_label_model_learns_lists_and_writes_them_back(api):
    api.put("/models/default", multi_label=True)
    content = b"text,tags\nlate refund,late|=money\nrefund,=money\nlate,late\nnice day,\n"

    assert learn(api, content)["without_labels"] == 0
    reply = learn(api, content, "blank_is_none=true")

    assert (reply["created"], reply["unchanged"], reply["without_labels"]) == (1, 3, 1)
    answer = api.send("POST", "/classify/file", **upload(b"text\nrefund\nnice day\n"))
    assert answer.content.splitlines()[1:] == [b'refund,"[""=money""]",', b"nice day,[],"]


def test_texts_with_many_labels_are_learned_in_smaller_batches(make_api):
    api = make_api(max_batch_terms=1_000_000)
    api.put("/models/default", multi_label=True)
    labels, words = "|".join(map(str, range(40))), " ".join(f"word{n}" for n in range(200))
    rows = "".join(f"{row} {words},{labels}\n" for row in range(80))

    assert learn(api, f"text,labels\n{rows}".encode())["created"] == 80
