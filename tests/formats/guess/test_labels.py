import csv
import io

import pytest

from service.formats import Record
from service.formats.guess.labels import LabelReader
from service.formats.table import ListCell

SEVERAL = "there are several labels"


@pytest.fixture
def outcomes(read):
    """Each row's label, or else why it was skipped."""

    def outcomes(labels, name="label", as_json=False):
        rows = [{"text": f"some words {n}", name: label} for n, label in enumerate(labels)]
        writer = csv.DictWriter(content := io.StringIO(), ["text", name])
        writer.writeheader()
        writer.writerows(rows)
        file = read(rows if as_json else content.getvalue())
        return [each.label if isinstance(each, Record) else each.reason for each in file]

    return outcomes


@pytest.mark.parametrize(
    ("one", "two"),
    [
        ("['red']", "['red', 'big']"),
        ('["red"]', '["red","big"]'),
        ("['red']", "['red' 'big']"),
        ("('red',)", "('red', 'big')"),
        ("{'red'}", "{'red', 'big'}"),
        ("['red', 'red']", "['red', 'big']"),
        ('{"choices": ["red"]}', '{"choices": ["red", "big"]}'),
        ("[{'name': 'red', 'id': 4}]", '[{"value": "red"}, {"value": "big"}]'),
        ("red", "red#big"),
    ],
)
def test_a_list_of_one_is_that_label_and_a_longer_one_is_several(outcomes, one, two):
    assert outcomes([one, two, "blue"]) == ["red", SEVERAL, "blue"]


def test_lists_of_numbers_and_of_uris(outcomes):
    assert outcomes(["[3]", "[3 14]", "[2.0]", "[]"]) == ["3", SEVERAL, "2", "the label is blank"]
    assert outcomes(["<urn:a>", "<urn:a> <http://b.test/c>"]) == ["urn:a", SEVERAL]


@pytest.mark.parametrize("separator", ["#", "|", ";", "; ", ",", ", "])
def test_a_separator_is_known_by_labels_that_combine(outcomes, separator):
    labels = ["red", "blue", "red", f"red{separator}big", f"blue{separator}big"]
    assert outcomes(labels) == ["red", "blue", "red", SEVERAL, SEVERAL]


def test_a_list_far_down_the_file_is_found(outcomes):
    assert outcomes(["C#", "Go"] * 600 + ["C##Go"])[-3:] == ["C#", "Go", SEVERAL]


@pytest.mark.parametrize(
    "labels",
    [
        ["C", "C#", "F#", "C#/.NET", "#general"],
        ["Room#1", "Room#2", "Ward #3"],
        ["http://a.test/s#red", "http://a.test/s#blue"],
        ["Food", "Food, drink", "Home|Garden", "Home|Repairs", "Home"],
        ["[URGENT]", "(none)", "<b>", "{x}", "(1)", "['open"],
        ["404", "500", "404", "500", "other"],
    ],
)
def test_labels_that_only_resemble_lists_or_marks_stay_as_typed(outcomes, labels):
    assert outcomes(labels) == labels


def test_json_values_that_wrap_labels(outcomes):
    labels = [
        {"choices": ["red"]},
        {"choices": ["red", "big"]},
        "blue",
        [{"value": "red", "user": "Al"}, {"value": "red", "user": "Bo"}],
        [{"rating": 4}],
        [{"start": 0, "end": 4, "label": "PERSON"}],
    ]
    unnamed = "the label is a list or object that names no label"
    assert outcomes(labels, as_json=True) == ["red", SEVERAL, "blue", "red", "4", unnamed]


@pytest.mark.parametrize(
    "cell", ["['red', 'big']", "red#big", ListCell("red\nbig", ["red", "big"])]
)
def test_several_labels_keep_their_list(cell):
    assert LabelReader(separator="#").read(cell).values == ("red", "big")


@pytest.mark.parametrize("name", ["Mark", "label"])
def test_among_marks_a_comma_is_a_decimal_point_and_a_word_is_skipped(outcomes, name):
    found = outcomes(["2", "5", "2,5", "2.5", "absent"], name)
    assert found == ["2", "5", "2.5", "2.5", "the label 'absent' is not a mark"]


def test_grades_that_are_mostly_words_are_all_labels(outcomes):
    assert outcomes(["pass", "fail", "1"], "Grade") == ["pass", "fail", "1"]


def test_three_numbers_in_a_cell_show_that_commas_separate_labels(outcomes):
    assert outcomes(["2", "5", "7", "2,5", "2,5,7"]) == ["2", "5", "7", SEVERAL, SEVERAL]


def test_a_pair_of_numbered_labels_is_not_a_mark(outcomes):
    assert outcomes(["2", "7", "2,7"]) == ["2", "7", SEVERAL]
    assert outcomes(["2", "7", "2,7"], "Mark") == ["2", "7", "2.7"]


def test_numbers_are_spelt_one_way(outcomes):
    labels = ["２", "2.5E+00", "1.00e+01", "2,5", "other"]
    assert outcomes(labels) == ["2", "2.5", "10", "2.5", "other"]


def test_a_label_with_a_stray_full_stop_is_noted(read):
    (note,) = read("text,label\nhi,Post\nho,post.\nha,misc.\n").report.notes
    assert note.endswith(": 'post.'.")


def test_an_exports_labels_are_never_lists(pairs):
    labels = ["a", "a#b", "['a']"]
    rows = "".join(f"{n},hi,{label},,\n" for n, label in enumerate(labels))
    assert pairs("id,text,label,source,created_at\n" + rows) == [("hi", x) for x in labels]


def test_a_word_for_no_mark_shows_that_commas_are_decimal(pairs):
    marks = ["2,3", "3", "1,3", "2", "1", "3", "absent", "2"]
    rows = "".join(f"essay number {at};{mark}\n" for at, mark in enumerate(marks))
    assert [label for _, label in pairs(f"text;label\n{rows}")] == [
        "2.3",
        "3",
        "1.3",
        "2",
        "1",
        "3",
        "2",
    ]
