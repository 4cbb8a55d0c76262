import csv
import gzip
import io
import json

import pytest

from tests.support.mails import RAW, mail, nested

SPAM = [mail(f"cheap pills {n}", cte="base64", Message_ID=f"<s{n}@example.net>") for n in (1, 2)]
HAM = [
    mail("Réunion à midi\nFrom now on, daily", charset="latin-1", cte="8bit"),
    mail("minutes of the meeting", Message_ID="<s1@example.net>"),
]


def maildir(path, mails):
    for name in ("cur", "new", "tmp"):
        (path / name).mkdir(parents=True)
    (path / "dovecot-uidlist").write_text("3 V1 N3\n")
    (path / "tmp/half-written").write_text("Subject: unfinished")
    for number, data in enumerate(mails):
        (path / (f"cur/{number}.host:2,S" if number else "new/0.host")).write_bytes(data)
    return path


def mbox(path, mails):
    start = b"From MAILER-DAEMON Mon Jan  4 09:00:00 2027\n"
    data = b"".join(start + each.replace(b"\nFrom ", b"\n>From ") + b"\n" for each in mails)
    path.write_bytes(gzip.compress(data) if path.suffix == ".gz" else data)
    return path


def eml_files(path, mails):
    path.mkdir(parents=True)
    for number, data in enumerate(mails):
        (path / f"{number}.eml").write_bytes(data)
    return path


STORES = {"Maildir": maildir, "Junk": mbox, "all.mbox.gz": mbox, "saved": eml_files}


@pytest.mark.parametrize("name", STORES)
def test_a_store_is_learned_under_one_label_and_a_mail_counts_once(bayesd, api, tmp_path, name):
    store = STORES[name](
        tmp_path / name, [*HAM, *SPAM, b"Status: RO\n" + SPAM[1], b"Received: x\n" + nested(40)]
    )

    learned = bayesd.json("learn", store, "--label", "ham")

    assert learned["created"] == 4
    reasons = " ".join(each["reason"] for each in learned["skipped"])
    assert "same mail as row" in reasons
    assert "more than 30 deep" in reasons
    assert bayesd.json("learn", store, "--label", "ham")["unchanged"] == 4
    for data in (*HAM, *SPAM):
        assert (
            api.succeed("POST", "/feedback?label=spam", data=data, headers=RAW)["status"]
            == "updated"
        )
    assert bayesd.json("learn", store, "--label", "ham")["kept"] == 4
    assert any("à midi\nFrom now on" in each["text"] for each in bayesd.documents())


def test_stores_in_subfolders_take_their_names_and_a_moved_mail_is_relabelled(bayesd, tmp_path):
    spam, ham = maildir(tmp_path / "mail/spam", SPAM), maildir(tmp_path / "mail/ham", HAM)
    learned = bayesd.json("learn", tmp_path / "mail")
    assert (
        {each["label"]: each["documents"] for each in learned["labels"]},
        learned["skipped"],
    ) == ({"spam": 2, "ham": 2}, [])

    (ham / "cur/9.host:2,S").write_bytes(SPAM[1])
    (spam / "cur/1.host:2,S").rename(spam / "cur/1.host:2,ST")

    assert bayesd.json("learn", tmp_path / "mail")["updated"] == 1
    assert [each["label"] for each in bayesd.documents()].count("ham") == 3


def test_a_store_needs_a_label_which_its_other_folders_do_not_get(bayesd, tmp_path):
    inbox = maildir(tmp_path / "Maildir", HAM)
    maildir(inbox / ".Junk", SPAM)

    assert "--label" in bayesd.refusal("learn", inbox)
    assert "--label" in bayesd.refusal("learn", inbox / "new/0.host")
    assert "not read: '.Junk'" in bayesd("learn", inbox, "--label", "ham")
    assert bayesd.json("learn", inbox / ".Junk", "--label", "spam")["created"] == 2
    assert len(bayesd.documents()) == 4


def test_mail_is_classified_from_a_store_and_from_standard_input(bayesd, tmp_path):
    bayesd("learn", mbox(tmp_path / "spam", SPAM), "--label", "spam")
    bayesd("learn", mbox(tmp_path / "ham", HAM), "--label", "ham")
    new = [
        mail("pills", cte="base64", Subject="=1+1"),
        mail("à midi", charset="latin-1", cte="8bit"),
    ]

    written = bayesd("classify", "--file", mbox(tmp_path / "new", new)).lstrip("\ufeff")

    rows = [(row["text"], row["label"]) for row in csv.DictReader(io.StringIO(written))]
    assert rows == [("'=1+1\n\npills", "spam"), ("Hello\n\nà midi", "ham")]
    assert bayesd.json("classify", "--format", "email", stdin=new[1])["label"] == "ham"


def test_an_article_with_a_sender_is_still_plain_text(bayesd, tmp_path):
    (tmp_path / "news/space").mkdir(parents=True)
    (tmp_path / "news/space/1").write_text("From: ann@example.org\nSubject: Orbits\n\nText")
    bayesd("learn", tmp_path / "news")
    assert "format" not in bayesd.documents()[0]


@pytest.fixture
def desk(tmp_path):
    rows = ["Body,Plan,Seats,Team", "<p>Help</p>,gold,5,priority", "<p>Help</p>,free,,normal"]
    (tmp_path / "desk.csv").write_text("\n".join(rows))
    return (
        tmp_path / "desk.csv",
        "--format",
        "html",
        "--field-column",
        "plan",
        "--field-column",
        "3",
    )


def test_columns_become_fields(bayesd, desk):
    assert bayesd.json("learn", *desk)["file"]["field_columns"] == ["Plan", "Seats"]

    assert [each["fields"] for each in bayesd.documents()] == [
        {"Plan": "gold", "Seats": "5"},
        {"Plan": "free"},
    ]
    assert bayesd.json("classify", "help", "--field", "plan=free")["label"] == "normal"
    assert bayesd.json("evaluate", *desk)["accuracy"] == 1
    assert bayesd.json("learn", *desk)["unchanged"] == 2


@pytest.mark.parametrize("name", ["export.jsonl", "export.csv", "backup"])
def test_formats_and_fields_survive_an_export_and_a_backup(bayesd, api, desk, tmp_path, name):
    api.post("/documents", text="<plain> text", label="normal", source="app")
    api.post("/documents", text="", fields={"a.b": '=1, "é"'}, label="normal", source="app")
    api.succeed(
        "POST", "/documents?label=spam&source=app", data=HAM[0].replace(b"\n", b"\r\n"), headers=RAW
    )
    bayesd("learn", *desk)
    if name == "backup":
        api.post("/review", texts=["<p>Later</p>"], format="html", fields=[{"plan": "gold"}])
        bayesd("backup", tmp_path / name)
        bayesd("restore", tmp_path / name, "--model", "default", "--as", "again")
        assert api.get("/models/again/review")["items"][0]["fields"] == {"plan": "gold"}
    else:
        api.put("/models/again", format="html")
        bayesd("export", "--output", tmp_path / name)
        bayesd("learn", tmp_path / name, "--model", "again")

    assert api.get("/models/again/documents") == api.get("/documents")


def test_a_file_takes_the_models_format_and_documents_as_the_api_does(bayesd, api, tmp_path):
    api.put("/models/default", format="html")
    sent = [
        {"text": "<p>One</p>", "label": "a", "fields": {"tags": ["x", 1]}},
        {"text": "Two", "label": "b"},
    ]
    (tmp_path / "a.json").write_text(json.dumps(sent))
    bayesd("learn", tmp_path / "a.json")
    assert [(x["format"], x["fields"]) for x in bayesd.documents()] == [
        ("html", {"tags": "x, 1"}),
        ("html", {}),
    ]


def test_a_text_that_is_too_long_does_not_stop_a_file_being_classified(bayesd, tickets, csv_file):
    bayesd("learn", tickets)
    new = csv_file([("word " * 300_000, "a"), ("short", "a")], "new.csv")
    summary = bayesd.json("classify", "--file", new, "--output", new.with_name("out.csv"))
    assert ([each["row"] for each in summary["skipped"]], summary["file"]["skipped_rows"]) == (
        [2],
        1,
    )
    assert bayesd.json("evaluate", new)["sample"] == 1
