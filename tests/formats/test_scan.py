import pytest

from service.errors import TooLargeError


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
