import csv
import io
import re
import socket
import subprocess
import sys

import click
import pytest

from service.cli import main
from service.config import Config
from service.store.schema import labels, term_counts
from tests.support.corpus import MESSAGES, essays, topics
from tests.support.server import BAYESD, clean_environment


def commands(group=main):
    for command in group.commands.values():
        yield command
        if isinstance(command, click.Group):
            yield from commands(command)


@pytest.mark.parametrize("command", list(commands()), ids=lambda command: command.name)
def test_help_shows_an_example(command):
    assert "bayesd " in command.help.partition("Example:")[2]


def test_help_loads_nothing_heavy():
    heavy = {"numpy", "sqlalchemy", "flask", "rich"}
    script = f"import sys, service.cli; print(*{heavy} & set(sys.modules))"

    assert subprocess.check_output([sys.executable, "-c", script], text=True) == "\n"


def test_a_busy_port_is_one_clear_line(sqlite_url):
    with socket.create_server(("127.0.0.1", 0)) as taken:
        command = [BAYESD, "serve", "--port", str(taken.getsockname()[1])]
        result = subprocess.run(
            command,
            env=clean_environment(DATABASE_URL=sqlite_url),
            capture_output=True,
            text=True,
            timeout=200,
        )

    (line,) = result.stderr.splitlines()
    assert "already in use" in line


def test_classify_takes_a_text_or_standard_input(bayesd, csv_file):
    bayesd("learn", csv_file(MESSAGES))

    classify = "classify", "--method", "multinomial"
    assert bayesd(*classify, "free money").split()[3:] == ["spam", "90.0%", "ham", "10.0%"]
    assert bayesd.json(*classify, stdin="free money\n")["probability"] == pytest.approx(0.9)
    assert "knows none of these words" in bayesd("classify", "zzz")
    assert "not valid Unicode" in bayesd.refusal("classify", "caf\udce9")


def test_classify_writes_a_file_back(bayesd, csv_file, tmp_path):
    new = tmp_path / "new.csv"
    new.write_text("from;message\n=x;free money\ny;zzz\n")
    assert "two labels" in bayesd.refusal("classify", "--file", new)
    bayesd("learn", csv_file(MESSAGES))

    header, first, second = csv.reader(
        io.StringIO(bayesd("classify", "--file", new, "--method", "multinomial")), delimiter=";"
    )

    assert header == ["from", "message", "label", "probability"]
    assert (first[:3], float(first[3])) == (["'=x", "free money", "spam"], pytest.approx(0.9))
    assert second == ["y", "zzz", "", ""]


def test_evaluate_judges_by_a_file_without_learning_it(bayesd, csv_file):
    bayesd("learn", csv_file(MESSAGES))
    test = csv_file(
        [("free money", "SPAM"), ("noon", "ham"), ("win", "ham"), ("lunch", "food")], "test.csv"
    )

    report = bayesd.json("evaluate", test)

    assert (report["accuracy"], report["sample"]) == (0.5, 4)
    assert [(each["label"], each["recall"]) for each in report["labels"]] == [
        ("food", 0),
        ("ham", 0.5),
        ("spam", 1),
    ]
    assert "Accuracy 50.0% on 4 documents" in bayesd("evaluate", test)
    assert len(bayesd.documents()) == 6


def test_evaluating_a_file_of_learned_texts_says_so_and_ignores_what_was_taught(
    bayesd, taught, csv_file
):
    taught.learn([("win money now", "spam")] * 20)
    taught.post("/feedback", id="one", text="Win money now.", label="ham")
    file = csv_file([("win money now", "ham"), ("lunch at noon", "ham")])

    report = bayesd.json("evaluate", file)

    assert (report["learned"], report["accuracy"]) == (1, 0.5)
    assert "already learned 1 of these 2 texts" in bayesd("evaluate", file)
    assert "Answer: ham, as feedback taught it." in bayesd("classify", "win money now")


def test_evaluate_lists_one_labels_thresholds(bayesd, tickets):
    bayesd("learn", tickets)

    for path in ([], [tickets]):
        curve = bayesd.json("evaluate", *path, "--label", "CARDS")["curve"]
        assert (curve[0]["threshold"], curve[0]["recall"]) == (0.001, pytest.approx(1, abs=0.05))
        assert "With a threshold for cards:" in bayesd("evaluate", *path, "--label", "cards")
        assert "no label 'nope'" in bayesd.refusal("evaluate", *path, "--label", "nope")


def test_evaluate_alone_leaves_one_out(bayesd, tickets):
    assert "two labels" in bayesd("evaluate")
    bayesd("learn", tickets)

    assert bayesd.json("evaluate")["accuracy"] > 0.9
    assert "on 120 documents" in bayesd("evaluate")


@pytest.mark.parametrize(
    "damage",
    [
        term_counts.update().where(term_counts.c.spelling == "money").values(occurrence_count=9),
        term_counts.delete().where(term_counts.c.spelling == "money"),
        term_counts.insert().values(
            model_id=1, term=5, label_id=1, document_count=0, occurrence_count=0
        ),
        labels.update().values(documents=labels.c.documents + labels.c.id),
    ],
    ids=["a wrong count", "a lost row", "a stray row", "wrong totals"],
)
def test_check_finds_damage_and_repairs_it(bayesd, taught, damage):
    assert bayesd.json("check")["ok"]
    with taught.service.database.transaction() as connection:
        connection.execute(damage)
    taught.classify("free money")

    assert "--repair" in bayesd.refusal("check")
    assert "repaired" in bayesd("check", "--repair")
    assert bayesd.json("check")["ok"]
    assert taught.classify("free money", method="multinomial")["probability"] == pytest.approx(0.9)
    assert "money" in [word["term"] for word in taught.get("/terms", label="spam")["terms"]]


def test_keys_made_by_command_work_over_http(bayesd, api):
    caller = api.with_key(bayesd("keys", "create", "--role", "classify", "--name", "site").strip())
    (key,) = bayesd.json("keys", "list")["keys"]
    assert caller.classify("x")["abstained"] == "untrained"
    assert "site" in bayesd("keys", "list")

    bayesd("keys", "revoke", key["id"])

    caller.refused(401, "GET", "/labels")
    assert "No key has the id" in bayesd.refusal("keys", "revoke", "absent")


def test_migrate_says_whether_it_had_anything_to_do(bayesd):
    assert [bayesd.json("migrate")["migrated"] for _ in range(2)] == [True, False]


def test_labels_cannot_style_the_terminal(bayesd, csv_file):
    bayesd("learn", csv_file(topics(6, ["[bold]a", ":smile:"])))

    output = bayesd("classify", "zzz")

    assert "[bold]a" in output
    assert ":smile:" in output


def test_classify_and_evaluate_name_each_row_that_they_skip(bayesd, csv_file, tmp_path):
    bayesd("learn", csv_file(MESSAGES))
    test = csv_file([("free money", "spam"), ("", "ham"), ("lunch", "food")], "test.csv")
    classify = "classify", "--file", test, "--output", tmp_path / "out.csv"

    for command in classify, ("evaluate", test):
        assert "skipped row 3: the text is blank" in bayesd.run(*command).output
        assert bayesd.json(*command)["skipped"] == [{"row": 3, "reason": "the text is blank"}]


def test_evaluate_names_the_labels_that_the_model_lacks(bayesd, csv_file):
    bayesd("learn", csv_file(MESSAGES))
    test = csv_file([("free money", "SPAM"), ("lunch", "food")], "test.csv")

    assert "counted as mistakes: food\n" in bayesd("evaluate", test)


def test_classify_does_not_mix_up_a_text_and_a_file(bayesd, csv_file):
    path = csv_file(MESSAGES)
    bayesd("learn", path)

    assert "for one text" in bayesd.refusal("classify", "--file", path, "--explain")
    assert "use --file" in bayesd.run("classify", path).stderr
    assert bayesd.run("classify", "free money " * 500).stderr == ""


def test_labels_that_an_encoder_answers_by_name_are_not_mistakes(bayesd, csv_file, api):
    api.put("/models/default", encoder="english", allowed_labels=["card_lost", "close_account"])
    path = csv_file([("someone stole my card", "Card_Lost"), ("shut it all down", "close_account")])

    report = bayesd.json("evaluate", path, "--label", "card_lost")

    assert (report["accuracy"], report["unknown_labels"]) == (1, [])


def test_an_undo_is_reported_as_done_though_the_encoder_is_unavailable(bayesd, make_api):
    api = make_api(encoders=f"ours={Config().english_encoder}")
    api.put("/models/default", encoder="ours")
    api.post("/documents", id="1", text="my parcel is late", label="a")
    api.post("/documents", id="1", text="a mistake", label="a", source="bad")

    assert bayesd.json("undo", "--source", "bad")["restored"] == 1


def test_evaluate_lists_the_weakest_of_many_labels_and_ends_with_its_summary(bayesd, csv_file):
    pairs = [(f"topic{n % 20} word{n}", f"label{n % 20}") for n in range(200)]
    bayesd("learn", csv_file([*pairs, *((f"topic0 other{n}", "weak") for n in range(4))]))

    def label_rows(*options):
        lines = bayesd("evaluate", *options).splitlines()
        assert lines[-1].startswith("Accuracy")
        return [line.split()[0] for line in lines if re.match(r"label\d|weak", line)]

    shown, judged = label_rows(), bayesd.json("evaluate")["labels"]
    f1 = {each["label"]: each["f1"] for each in judged}
    assert [f1[label] for label in shown] == sorted(f1.values())[:10]
    assert len(label_rows("--all-labels")) == 21


def test_classify_says_when_an_essay_is_off_topic(bayesd, csv_file):
    bayesd("learn", csv_file(essays(200)), "--ordinal")

    said = bayesd("classify", essays(1)[0][0][:20] + " the quick brown fox jumps over a lazy dog")

    assert said.startswith("No answer: the text seems to be off the model's topic.")
