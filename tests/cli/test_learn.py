from itertools import count

import pytest

from service.usecases.files import importing
from service.usecases.train import learning
from tests.support.corpus import MESSAGES, essays


def counts(report):
    return report["created"], report["updated"], report["unchanged"]


def test_it_says_how_the_file_was_read(bayesd, csv_file):
    path = csv_file([*MESSAGES, (":)", "ham"), ("unmarked", "")])

    *lines, undo = bayesd("learn", path).splitlines()

    assert (
        undo
        == f"To take it back: bayesd undo --import {bayesd.json('imports')['imports'][0]['id']}"
    )
    assert lines == [
        "tickets.csv: csv, ascii, separated by commas, 8 rows",
        "  text: text; label: label",
        "  2 labels: spam (3), ham (3)",
        "  skipped row 8: the text has no words",
        "  skipped row 9: the label is blank",
        "Learned 6 new documents; 0 updated, 0 unchanged, 2 skipped.",
    ]


def test_repeats_within_a_file_count_and_the_same_file_again_does_not(bayesd, csv_file):
    rows = [*MESSAGES, MESSAGES[0], MESSAGES[0]]

    assert counts(bayesd.json("learn", csv_file(rows))) == (8, 0, 0)
    assert counts(bayesd.json("learn", csv_file(rows[::-1]))) == (0, 0, 8)
    assert counts(bayesd.json("learn", csv_file([*rows[:3], ("meeting at noon", "work")]))) == (
        0,
        1,
        3,
    )
    assert counts(bayesd.json("learn", csv_file(rows, "other.csv"))) == (0, 1, 7)


def test_an_interrupted_import_can_be_run_again(bayesd, tickets, monkeypatch):
    monkeypatch.setattr(importing, "_MAX_BATCH_DOCUMENTS", 50)
    write, writes = learning.write, count()

    def stop_at_the_second(*arguments):
        if next(writes) == 1:
            raise KeyboardInterrupt
        return write(*arguments)

    monkeypatch.setattr(learning, "write", stop_at_the_second)
    stopped = bayesd.run("learn", tickets)

    assert stopped.exit_code == 1
    assert "50 rows of tickets.csv had been learned" in stopped.stderr
    assert "unfinished" in bayesd("imports")
    assert counts(bayesd.json("learn", tickets)) == (70, 0, 50)


def test_every_file_is_checked_before_any_is_learned(bayesd, tickets, csv_file):
    bad = csv_file([("fine text", "x" * 201)], "bad.csv")

    assert "bad.csv: row 2, label: Longer than 200" in bayesd.refusal(
        "learn", tickets, bad, "--model", "new", "--create"
    )
    assert [model["documents"] for model in bayesd.json("models")["models"]] == [0]


def test_a_dry_run_changes_nothing(bayesd, tickets):
    assert counts(bayesd.json("learn", tickets, "--dry-run", "--model", "new", "--create")) == (
        120,
        0,
        0,
    )
    assert [model["version"] for model in bayesd.json("models")["models"]] == [0]


def test_a_model_is_created_only_when_asked_for(bayesd, csv_file):
    marked = csv_file(essays(40))
    assert "--create" in bayesd.refusal("learn", marked, "--model", "essays")

    bayesd("learn", marked, "--model", "essays", "--create", "--ordinal")

    assert bayesd.json("classify", essays(4, seed=1)[3][0], "--model", "essays")["expected"] > 3


def test_the_model_is_tuned_before_the_command_ends(bayesd, tickets):
    bayesd("learn", tickets)

    assert bayesd.json("classify", "any", "--method", "tuned")["calibrated"]


def test_a_missing_file_is_one_clear_line(bayesd):
    assert bayesd.refusal("learn", "absent.csv") == "Error: absent.csv does not exist."


@pytest.mark.parametrize("name", ["export.csv", "export.jsonl"])
def test_an_export_learned_again_gives_the_same_documents(bayesd, api, tmp_path, name):
    texts = ["=SUM(A1) x", "'quoted", " padded\r\n", "NA", "a\0b", 'say "hi", twice']
    labels = ["1.0", "007", "null", "=x", "a,b", "NA"]
    api.post(
        "/documents/batch",
        documents=[
            {"id": f"-{n}", "text": text, "label": label}
            for n, (text, label) in enumerate(zip(texts, labels, strict=True))
        ],
    )
    bayesd("export", "--output", tmp_path / name)

    bayesd("learn", tmp_path / name, "--model", "copy", "--create")

    copied = [
        (each["id"], each["text"], each["label"]) for each in bayesd.documents("--model", "copy")
    ]
    assert copied == [(f"-{n}", *pair) for n, pair in enumerate(zip(texts, labels, strict=True))]
    assert counts(bayesd.json("learn", tmp_path / name)) == (0, 0, 6)


def test_the_current_folder_is_known_by_its_name(bayesd, tmp_path, monkeypatch):
    (tmp_path / "mail/spam").mkdir(parents=True)
    (tmp_path / "mail/spam/1.txt").write_text("free money")
    monkeypatch.chdir(tmp_path / "mail")

    assert "Learned 1 new document;" in bayesd("learn", ".")
    assert [each["source"] for each in bayesd.documents()] == ["mail"]


def test_a_declared_delimiter_is_named(bayesd, tmp_path):
    (tmp_path / "a.csv").write_text("sep=~\ntext~label\nfree money~spam\n")

    assert "separated by ~, 1 row\n" in bayesd("learn", tmp_path / "a.csv")


def test_an_encoder_is_given_the_earlier_documents_too_and_explains_its_share(bayesd, csv_file):
    bayesd("learn", csv_file(MESSAGES[:4]))
    bayesd("learn", csv_file(MESSAGES[4:], "more.csv"), "--encoder", "english")

    (model,) = bayesd.json("models")["models"]
    assert (model["settings"]["encoder"], model["unencoded"]) == ("english", 0)
    assert bayesd.json("classify", "jackpot cash")["label"] == "spam"
    assert "(its meaning)" in bayesd("classify", "jackpot cash", "--explain")
    assert "one of: english" in bayesd.refusal("learn", csv_file(MESSAGES), "--encoder", "English")
