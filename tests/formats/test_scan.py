import pytest

from service.errors import InvalidError, TooLargeError
from service.formats import ColumnError


@pytest.mark.parametrize(
    ("ids", "kept", "note"),
    [
        (["4711", "4712", "4713"], True, ""),
        (["a", "", "b"], True, ""),
        (["1", "2", "3"], False, "only numbers the rows"),
        (["4", "0", "2"], False, "only numbers the rows"),
        (["a", "b", "a"], False, "rows 2 and 4 have the same id 'a'"),
    ],
)
def test_ids_that_would_collide_are_not_used(read, ids, kept, note):
    file = read("id,text,label\n" + "".join(f"{id_},hello,x\n" for id_ in ids))
    assert [record.id for record in file] == [(kept and id_) or None for id_ in ids]
    assert note in " ".join(file.report.notes)


def test_only_the_reports_notes_name_an_option(read):
    file = read("id,text,label\n1,hello,x\n\n2,bye,y\n")
    note = "Did not take 'id' as the id: it only numbers the rows, as another file's would."
    assert file.plain_notes == [note, "Empty: row 3."]
    assert file.report.notes == [
        f"{note} To use it, pass --id-column (?id_column= in a URL).",
        "Empty: row 3.",
    ]


def test_a_note_counts_all_its_rows_and_cites_the_first_five(read):
    file = read("text,label\n" + "\n" * 6 + "hello,x\n")
    assert file.report.notes == ["Empty: 6 rows (2, 3, 4, 5, 6, ...)."]


def test_the_row_limit_allows_exactly_that_many_rows(read):
    content = "text,label\nhello,x\nbye,y\n"
    assert read(content, max_rows=2).report.rows == 2
    with pytest.raises(TooLargeError) as caught:
        read(content, max_rows=1)
    assert caught.value.reason == "upload has more than 1 rows."
    assert (caught.value.code, "bayesd learn" in caught.value.advice) == ("too_many_rows", True)


@pytest.mark.parametrize(
    ("bad", "option", "column"),
    [
        ("words,", "label_column", "Topic"),
        ("words,\"['a', 'b']\"", "label_column", "Topic"),
        (",a", "text_columns", "Body"),
    ],
)
def test_a_guessed_column_that_fails_in_most_rows_must_be_asked_for(read, bad, option, column):
    content = "Body,Topic\n" + "hello,a\nbye,b\n" * 2 + f"{bad}\n" * 5
    with pytest.raises(ColumnError, match=f"took '{column}' as the .*5 of 9 rows"):
        read(content)
    asked = {option: [column] if option == "text_columns" else column}
    assert read(content, **asked).report.skipped_rows == 5


def test_a_file_without_a_usable_row_names_its_columns_and_the_next_step(read):
    with pytest.raises(InvalidError, match=r"row 2, the label is blank.*'Body'.*'label'") as caught:
        read("Body,label\nhello,\n")
    assert "--label-column" in caught.value.advice
