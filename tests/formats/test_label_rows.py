"""Files that give each of a text's labels a row of its own."""

import random

import pytest

from service.formats import USE_MULTI_LABEL, ReadOptions, read_file

TICKETS = [
    ("T-7", "late refund", ["billing", "delay"]),
    ("T-8", "it crashes", ["bug"]),
    ("T-9", "late refund", ["billing", "bug", "delay"]),
]


@pytest.fixture
def documents(read):
    def documents(content, **options):
        records = read(content, multi_label=True, **options).records()
        return sorted((each.id, each.text, sorted(each.label)) for each in records)

    return documents


def long_rows(seed):
    rows = [(id_, text, label) for id_, text, labels in TICKETS for label in labels]
    return random.Random(seed).sample(rows, len(rows))


@pytest.mark.parametrize("seed", range(3))
@pytest.mark.parametrize("id_column", [None, "id"])
def test_rows_with_one_id_are_one_document_in_any_order(documents, seed, id_column):
    content = "id,text,label\n" + "\n".join(map(",".join, long_rows(seed)))

    assert documents(content, id_column=id_column) == TICKETS


def test_a_row_that_comes_twice_does_not_cost_the_file_its_ids(documents):
    content = "id,text,label\n" + "\n".join(map(",".join, long_rows(0) + long_rows(0)[:2]))

    assert documents(content) == TICKETS


@pytest.mark.parametrize("seed", range(3))
@pytest.mark.parametrize("numbered", [False, True])
def test_without_ids_a_repeated_label_starts_another_document(documents, seed, numbered):
    items = [
        {"text": text, "label": label} | ({"id": at} if numbered else {})
        for at, (_, text, label) in enumerate(long_rows(seed))
    ]

    assert documents(items) == sorted((None, text, labels) for _, text, labels in TICKETS)


@pytest.mark.parametrize("first_key", [1, 1001])
def test_a_key_for_each_row_is_disregarded(documents, first_key):
    items = [
        {"id": first_key + 5 * at + step, "text": f"text {at}", "label": label}
        for at in range(4)
        for step, label in enumerate("abcde")
    ]

    assert documents(items) == [(None, f"text {at}", list("abcde")) for at in range(4)]


def test_a_few_repeated_texts_do_not_cost_a_file_its_ids(documents):
    items = [{"id": f"T-{at}", "text": f"text {at % 9}", "label": "ab"[at % 2]} for at in range(10)]

    assert [id_ for id_, _, _ in documents(items)] == [each["id"] for each in items]


def test_a_stray_cell_with_two_labels_does_not_keep_the_rows_apart(documents):
    rows = [(f"text {at}", label) for at in range(20) for label in "ab"] + [("text 0", "c|d")]

    found = documents([{"text": text, "label": label} for text, label in rows])

    assert [labels for _, _, labels in found] == [list("abcd")] + [["a", "b"]] * 19


@pytest.mark.parametrize(
    ("rows", "id_column", "kept"), [(8, "id", "4 rows"), (5, None, "2 rows"), (3, None, "1 row")]
)
def test_rows_that_stay_apart_get_a_note(read, rows, id_column, kept):
    items = [
        {"id": f"K-{at}", "text": f"text {at // 2}", "label": "ab"[at % 2]} for at in range(rows)
    ]

    (note,) = read(items, multi_label=True, id_column=id_column).report.notes

    assert note.startswith(f"Kept {kept} apart from an earlier row with the same text")


def test_the_report_counts_documents_and_says_what_was_joined(read):
    file = read("text,label\nlate refund,a\nhi,a\nlate refund,b\n", multi_label=True)

    assert (file.report.rows, file.report.skipped_rows) == (2, 0)
    assert file.report.notes == ["Took 1 row as further labels of the same text in an earlier row."]


def test_rows_with_ids_of_their_own_stay_apart(documents):
    items = [{"id": "1", "text": "hi", "label": "a"}, {"id": "2", "text": "hi", "label": "b"}]

    assert documents(items, id_column="id") == [("1", "hi", ["a"]), ("2", "hi", ["b"])]


@pytest.mark.parametrize("cells", [[["a"], ["b"]], ["a", "a|b", "b"]])
def test_in_a_file_that_has_lists_each_row_is_whole(documents, cells):
    assert len(documents([{"text": "hi", "labels": each} for each in cells])) == len(cells)


def test_a_file_in_two_folders_has_both_labels(tmp_path):
    for label in ("billing", "bug"):
        (tmp_path / label).mkdir()
        (tmp_path / label / "one.eml").write_text("From: a@example.com\nSubject: Hi\n\nIt failed")

    (record,) = read_file(tmp_path, ReadOptions(multi_label=True)).records()

    assert record.label == ["billing", "bug"]


def test_a_single_label_model_is_pointed_to_the_setting(read):
    file = read(
        "text,label\n"
        + "\n".join(f"{text},{label}" for _, text, label in long_rows(0))
        + "\nit crashes,urgent"
    )

    assert len(list(file.records())) == 7
    assert file.report.notes == [
        f"3 rows give a different label to the text of an earlier row. {USE_MULTI_LABEL}"
    ]


@pytest.mark.parametrize(
    "repeats",
    [
        [("text 1", "odd")] * 20,
        [(f"text {at}", "EVEN") for at in range(0, 40, 2)],
        [(f"text {at}", "other") for at in range(5)],
    ],
    ids=["copies", "another case", "a few contradictions"],
)
def test_an_ordinary_file_with_repeated_texts_is_not(read, repeats):
    rows = [(f"text {at}", "odd" if at % 2 else "even") for at in range(100)] + repeats

    assert read([{"text": text, "label": label} for text, label in rows]).report.notes == []
