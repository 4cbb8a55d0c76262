"""Files that are read for a multi-label model."""

import csv
import io
from itertools import combinations

import pytest

from service.errors import InvalidError
from service.formats import ColumnError, SkippedRow

SETS = [["red"], ["red", "big"], ["big", "C#"], ["C#"], ["big"]]
BLANK = "the label is blank"


def table(header, rows):
    csv.writer(output := io.StringIO()).writerows(
        [["text", *header], *([f"some words {at}", *row] for at, row in enumerate(rows))]
    )
    return output.getvalue()


def column(cells, name="labels"):
    return table([name], ([cell] for cell in cells))


def flags(yes="1", no="0"):
    return [[yes if name in each else no for name in ("red", "big", "C#")] for each in SETS]


@pytest.fixture
def lists(pairs):
    return lambda content, **options: [x for _, x in pairs(content, multi_label=True, **options)]


@pytest.mark.parametrize(
    "spell",
    [
        str,
        *(each.join for each in ("#", "|", ";", ",", ", ", " ; ", "\n")),
        lambda labels: f"{{{','.join(labels)}}}",
        lambda labels: f"[{', '.join(labels)}]",
        lambda labels: f"|{'|'.join(labels)}|",
        lambda labels: str({"choices": labels}) if labels[1:] else labels[0],
    ],
)
def test_a_list_is_read_however_it_is_written(lists, spell):
    assert lists(column(map(spell, SETS))) == SETS


@pytest.mark.parametrize(
    ("cells", "expected"),
    [
        (["a|b", "c|d"], [["a", "b"], ["c", "d"]]),
        (["a b|c", "a", "b"], [["a b", "c"], ["a"], ["b"]]),
        (["8,20", "2,5", "8", "5.0"], [["8", "20"], ["2", "5"], ["8"], ["5"]]),
        (["c#4|java", "c|java", "go|c"], [["c#4", "java"], ["c", "java"], ["go", "c"]]),
        (["Food, drink|Rent", "Rent"], [["Food, drink", "Rent"], ["Rent"]]),
        (['{a,"b, c"}', "{a}", "{}"], [["a", "b, c"], ["a"], []]),
        (['["a, b"]', "a, c", "a"], [["a, b"], ["a", "c"], ["a"]]),
        (['["a", "b"]', "a, b"], [["a", "b"], ["a", "b"]]),
        (["[urgent]", "C#", "Ward #3"], [["[urgent]"], ["C#"], ["Ward #3"]]),
    ],
)
def test_the_whole_column_shows_what_separates_labels(lists, cells, expected):
    assert lists(column(cells)) == expected


def test_a_few_rows_of_tags_may_all_differ(lists):
    rows = "".join(f'text number {n},"own{n}, {"ab"[n % 2]}"\n' for n in range(8))

    assert lists(f"Message,Tags\n{rows}") == [[f"own{n}", "ab"[n % 2]] for n in range(8)]


def test_a_cell_that_may_be_one_label_or_two_is_named(read):
    file = read(column(["Food, drink", "Rent"]), multi_label=True)

    assert [each.label for each in file.records()] == [["Food, drink"], ["Rent"]]
    assert "Read as one label: 'Food, drink'" in file.report.notes[0]


def test_the_items_of_a_json_list_are_never_split(read):
    sets = [["a, b"], ["a"], ["b"], ["a", "b"], []]
    items = [{"text": f"text {at}", "labels": each} for at, each in enumerate([*sets, None])]

    file = read(items, multi_label=True)

    assert [each.label for each in file.records()] == sets
    assert (file.skipped, file.report.notes) == ([SkippedRow(6, BLANK)], [])


@pytest.mark.parametrize(
    "value", [[None], [""], [{"start": 0, "end": 4, "label": "a"}], [[0, 4, "a"]]]
)
def test_a_list_that_is_not_empty_but_names_no_label_does_not_mean_none(lists, value):
    sets = [[], value, ["a"]]

    assert lists([{"text": "some words", "labels": each} for each in sets]) == [[], ["a"]]
    assert lists(column(map(str, sets))) == [[], ["a"]]


@pytest.mark.parametrize(
    "names",
    [
        ["card lost", "card stolen", "phone lost", "phone stolen", "card"],
        ["high priority", "low priority", "other"],
        ["billing", "account", "billing account", "technical support"],
        ["a", *(f"{first} > {second}" for first in "abcde" for second in "vwxyz")],
    ],
)
def test_the_words_of_a_name_are_not_labels(lists, names):
    assert lists(column(names)) == [[name] for name in names]


def test_words_that_are_also_whole_labels_are_tags(lists):
    cells = ["a b", "b  c", "c a", "a d", "a", "b", "c"]

    assert lists(column(cells)) == [cell.split() for cell in cells]


@pytest.mark.parametrize("spell", [" {}", " #{}", "<{}>"])
def test_a_few_words_in_many_combinations_are_tags(lists, spell):
    sets = [("a",), *combinations("abcdef", 2), ("a", "c", "e")]
    cells = ["".join(map(spell.format, each)) for each in sets]

    assert lists(column(cells)) == [[spell.format(x).strip() for x in each] for each in sets]


@pytest.mark.parametrize(
    "cells", [["billing bug", "technical support"], ["Food, drink"], ["bug billing"]]
)
def test_names_that_the_model_has_are_not_split(lists, cells):
    known = ["billing", "bug", "Food", cells[-1]]

    assert lists(column(cells), known_labels=known) == [[cell] for cell in cells]


def test_words_that_may_be_tags_are_named(read):
    cells = ["python flask", "python sql", "flask sql", "python"]

    file = read(column(cells), multi_label=True)

    assert [each.label for each in file.records()] == [[cell] for cell in cells]
    assert "Read as one label: 'flask sql'" in file.report.notes[0]


def test_a_blank_is_unlabelled_unless_it_is_said_to_mean_none(read, lists):
    content = column(["a", "", "b"])

    file = read(content, multi_label=True)

    assert file.skipped == [SkippedRow(3, BLANK)]
    assert "--blank-is-none" in file.report.notes[0]
    assert lists(content, blank_is_none=True) == [["a"], [], ["b"]]
    with pytest.raises(InvalidError, match="multi-label"):
        read(content, blank_is_none=True)


@pytest.mark.parametrize("name", ["labels", "Tags", "Categories", "whatever"])
def test_a_column_is_found_though_every_row_has_another_set(lists, name):
    sets = [[first, second] for first in "abcd" for second in "wxyz"]

    assert lists(column(map("|".join, sets), name)) == sets


def test_most_texts_may_have_no_label(lists):
    assert lists(column(["[]"] * 9 + ["a"])) == [[]] * 9 + [["a"]]


@pytest.mark.parametrize(
    "answers",
    [
        ("1", "0"),
        ("1.0", "0,00"),
        ("1.00E+00", "０"),
        ("TRUE", "FALSE"),
        ("yes", "no"),
        ("x", ""),
        ("1", ""),
    ],
)
def test_a_column_for_each_label(read, lists, answers):
    content = table(["red", "big", "C#"], flags(*answers))

    assert lists(content) == SETS
    assert read(content, multi_label=True).report.label_column == "red..C#"


def test_other_columns_of_yes_and_no_are_left_out_if_they_are_spelt_otherwise(read, lists):
    rows = [[str(at == 1), "ann", *row] for at, row in enumerate(flags())]
    content = table(["unclear", "author", "red", "big", "C#"], rows)

    assert lists(content) == SETS
    assert read(content, multi_label=True).report.ignored_columns == ["unclear", "author"]


def test_a_row_of_noes_has_no_labels_and_a_row_with_gaps_is_skipped(read):
    odd = [["0", "0", "0"], ["", "", ""], ["-1", "-1", "-1"], ["1", "0", ""]]

    file = read(table(["red", "big", "C#"], flags() * 4 + odd), multi_label=True)

    assert [each.label for each in file.records()][-1] == []
    assert [each.reason for each in file.skipped] == [
        BLANK,
        "'red' is '-1', which is neither yes nor no",
        "'C#' is blank",
    ]


@pytest.mark.parametrize(("no", "slip", "rows"), [("", "yes", 5), ("0", "2", 4)])
def test_a_slip_does_not_cost_a_small_file_its_column(lists, no, slip, rows):
    yes = "1" if no else "x"
    content = table(["red", "big", "C#"], [*flags(yes, no)[:4], [yes, no, slip]])

    found = lists(content)

    assert (found[:4], len(found)) == (SETS[:4], rows)


def test_a_label_that_first_comes_late_in_a_sorted_file_is_found(lists):
    rows = [["x", "", ""], ["", "x", ""]] * 600 + [["", "", "x"]]

    assert lists(table(["a", "b", "c"], rows))[-1] == ["c"]


def test_nested_keys_are_labels_without_their_prefix(lists):
    items = [{"text": "words", "cats": {"a": a, "b": 1 - a}} for a in (1.0, 0.0)]

    assert lists(items) == [["a"], ["b"]]


@pytest.mark.parametrize("names", [["tag1", "tag2"], ["Label 1", "Label 2"], ["Labels", "Labels"]])
def test_numbered_columns_each_hold_a_label(lists, names):
    assert lists(table(names, SETS)) == SETS


@pytest.mark.parametrize("asked", ["red..C#", "red, big, C#", "3..5", "red,4..5"])
def test_several_columns_can_be_named(read, lists, asked):
    rows = [["ab"[at % 2], *row] for at, row in enumerate(flags())]
    content = table(["queue", "red", "big", "C#"], rows)

    with pytest.raises(ColumnError, match=r"'queue'.*'red\.\.C#'"):
        read(content, multi_label=True)
    assert lists(content, label_column=asked) == SETS


def test_a_column_of_labels_beats_columns_of_yes_and_no(lists):
    rows = [["|".join(labels), *row] for labels, row in zip(SETS, flags(), strict=True)]

    assert lists(table(["labels", "open", "seen", "paid"], rows)) == SETS


def test_fasttext_brings_all_its_labels(lists):
    assert lists("__label__a __label__b one\n__label__a|b two\n") == [["a", "b"], ["a|b"]]


def test_one_label_or_a_list_can_be_given_for_every_row(lists):
    assert lists("text\nsome words\n", label="a, b") == [["a, b"]]
    assert lists("text\nsome words\n", label='["a", "b"]') == [["a", "b"]]
    assert lists("text\nsome words\n", label="[]") == [[]]


@pytest.mark.parametrize(
    "content",
    [
        column(map(str, SETS)),
        column(["['a', 'b']"] * 6),
        column(["['a', 'b']"] * 4 + ["a", "b"]),
        column(f"{first}|{second}" for first in "abcd" for second in "wxyz"),
        table(["red", "big", "C#"], flags()),
        table(["tag1", "tag2"], SETS),
    ],
)
def test_a_model_of_one_label_points_to_the_setting(read, content):
    try:
        said = " ".join(read(content).report.notes)
    except InvalidError as error:
        said = error.detail

    assert "--multi-label" in said
