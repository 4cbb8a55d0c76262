"""The commands, on a model in which a text has any number of labels."""

import csv
import json

import openpyxl
import pytest
from sklearn.metrics import f1_score
from sklearn.preprocessing import MultiLabelBinarizer

from tests.support.corpus import tickets

TWO_TOPICS = "refund invoice crash error"


@pytest.fixture
def jsonl(tmp_path):
    def write(pairs, name="tags.jsonl"):
        lines = (json.dumps({"text": text, "labels": labels}) + "\n" for text, labels in pairs)
        (tmp_path / name).write_text("".join(lines))
        return tmp_path / name

    return write


@pytest.fixture
def tags(bayesd, jsonl):
    bayesd("learn", jsonl(tickets(200), "first.jsonl"), "--multi-label")
    return bayesd


def labels_by_text(bayesd, *arguments):
    return {each["text"]: each["labels"] for each in bayesd.documents(*arguments)}


def test_a_file_is_learned_once_relabelled_and_undone(bayesd, jsonl):
    first = [("late refund", ["billing", "Delivery"]), ("parcel", ["delivery"]), ("hello", [])]
    path = jsonl(first)

    planned = bayesd.json("learn", path, "--multi-label", "--dry-run")
    said = bayesd("learn", path, "--multi-label")

    assert (planned["created"], planned["without_labels"]) == (3, 1)
    assert "2 labels: Delivery (2), billing (1)\n  no label applies to 1 row\n" in said
    before = labels_by_text(bayesd)
    assert bayesd.json("learn", jsonl([(x, y[::-1]) for x, y in first]))["unchanged"] == 3
    changed = jsonl([("late refund", []), ("parcel", ["delivery"]), ("hello", ["new", "other"])])
    assert bayesd.json("learn", changed, "--dry-run")["relabelled"] == 2
    bayesd("undo", "--import", bayesd.json("learn", changed)["import"])
    assert labels_by_text(bayesd) == before


def test_repeats_of_a_text_are_matched_in_any_order(bayesd, jsonl):
    rows = [("same", ["a", "b"]), ("same", []), ("same", ["b"])]
    bayesd("learn", jsonl(rows), "--multi-label")

    assert bayesd.json("learn", jsonl(rows[::-1]))["unchanged"] == 3


def test_a_row_with_a_label_that_cannot_be_used_is_skipped_whole(bayesd, jsonl):
    rows = [("one", ["a"]), ("two", ["b"]), ("three", ["a", "x" * 201])]

    reply = bayesd.json("learn", jsonl(rows), "--multi-label")

    assert reply["skipped"] == [
        {"row": 3, "reason": "the label cannot be used: longer than 200 characters"}
    ]


@pytest.mark.parametrize("suffix", ["csv", "jsonl"])
def test_an_export_comes_back_exactly(bayesd, tmp_path, suffix):
    sets = [[], ["a|b"], ["a", "b"], ["1.0", "#N/A", "=1+1"], ['say "é", then', "['a']"], ["[]"]]
    rest = {"source": "s", "created_at": "2020-01-01T00:00:00Z"}
    given = [
        {"id": f"{n}.0", "text": f"=text {n}", "labels": sorted(x)} | rest
        for n, x in enumerate(sets)
    ]
    (tmp_path / "in.jsonl").write_text("\n".join(map(json.dumps, given)))
    bayesd("learn", tmp_path / "in.jsonl", "--multi-label")

    bayesd("export", "-o", path := tmp_path / f"out.{suffix}")
    bayesd("learn", path, "--model", "again", "--create", "--multi-label")

    assert [each["labels"] for each in bayesd.documents()] == list(map(sorted, sets))
    assert bayesd.documents("--model", "again") == bayesd.documents()


def test_a_model_of_one_label_becomes_multi_label_by_its_export(bayesd, csv_file, tmp_path):
    bayesd("learn", path := csv_file([("one", "a|b"), ("two", "c")]))
    assert "new model" in bayesd.refusal("learn", path, "--multi-label")

    bayesd("export", "-o", tmp_path / "out.csv")
    bayesd("learn", tmp_path / "out.csv", "--model", "new", "--create", "--multi-label")

    assert labels_by_text(bayesd, "--model", "new") == {"one": ["a|b"], "two": ["c"]}


@pytest.mark.parametrize("suffix", ["csv", "jsonl", "xlsx"])
def test_a_classified_file_can_be_learned_without_the_rows_that_abstained(tags, tmp_path, suffix):
    texts, path = [TWO_TOPICS, "hello thanks my team", "zzz"], tmp_path / f"new.{suffix}"
    if suffix == "xlsx":
        workbook = openpyxl.Workbook()
        for text in ["text", *texts]:
            workbook.active.append([text])
        workbook.save(path)
    else:
        lines = ["text", *texts] if suffix == "csv" else [json.dumps({"text": x}) for x in texts]
        path.write_text("\n".join(lines))

    summary = tags.json("classify", "--file", path, "-o", out := tmp_path / f"out.{suffix}")
    reply = tags.json("learn", out, "--model", "again", "--create", "--multi-label")

    assert (summary["classified"], summary["columns"]) == (2, ["labels", "abstained"])
    assert [each["reason"] for each in reply["skipped"]] == ["the label is blank"]
    assert labels_by_text(tags, "--model", "again") == {texts[0]: ["billing", "bug"], texts[1]: []}
    if suffix == "csv":
        rows = list(csv.reader(out.read_text().splitlines()))
        assert rows[2:] == [[texts[1], "[]", ""], ["zzz", "", "no_known_terms"]]


def test_evaluating_a_file_agrees_with_scikit_learn(tags, jsonl):
    texts = [text for text, _ in tickets(60, seed=1)] + ["zzz"]
    truths = [x for _, x in tickets(40, seed=1) + tickets(20, seed=2)] + [["bug", "unheard"]]
    path = jsonl(zip(texts, truths, strict=True))
    answered = tags("classify", "--file", path).splitlines()
    answers = [json.loads(line)["predicted_labels"] or [] for line in answered]
    matrices = list(map(MultiLabelBinarizer().fit(truths).transform, (truths, answers)))

    found = tags.json("evaluate", path, "--label", "bug")

    for average in ("micro", "macro"):
        assert found[f"{average}_f1"] == pytest.approx(f1_score(*matrices, average=average))
    assert (found["sample"], found["abstained"], found["unknown_labels"]) == (61, 1, ["unheard"])
    assert found["curve"]
    assert tags("evaluate", path).splitlines()[-1].startswith(f"Micro F1 {found['micro_f1']:.1%}")


def test_evaluating_without_a_file_ends_with_the_f1(tags):
    said = tags("evaluate")

    assert "min_probability" not in said
    assert said.splitlines()[-1].startswith("Micro F1")


def test_classify_gives_each_label_and_its_reasons(tags):
    said = tags("classify", TWO_TOPICS, "--explain")

    assert said.splitlines()[0] in ("Labels: billing, bug", "Labels: bug, billing")
    assert "Why billing:" in said
    assert "Why bug:" in said
    assert tags("classify", "hello thanks my team").startswith("No label applies.")
    assert tags("classify", "zzz", "--explain").startswith("No answer:")


def test_a_small_file_is_split_into_the_labels_that_the_model_has(tags, tmp_path):
    (tmp_path / "more.csv").write_text('text,tags\nrefund for the crash,"billing, bug"\n')

    tags("learn", tmp_path / "more.csv")

    assert labels_by_text(tags)["refund for the crash"] == ["billing", "bug"]
