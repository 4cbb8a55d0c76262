import gzip
import io
import zipfile

import pytest

from service.errors import InvalidError, MalformedError, TooLargeError, UnsupportedTypeError
from service.formats import Record

MARKED = [["Essay", "Mark"], ["My summer", 4], ["My dog", 2.5]]
PAIRS = [("My summer", "4"), ("My dog", "2.5")]


def test_cells_read_as_they_were_typed(pairs, xlsx):
    rows = [["text", "label"], ["one_x000D_\ntwo", 1.0], [7, "007"], ["NA", True]]
    assert pairs(xlsx(Data=rows)) == [("one\r\ntwo", "1"), ("7", "007"), ("NA", "true")]


def test_a_table_may_sit_below_a_title_and_to_the_right(read, xlsx):
    file = read(xlsx(Data=[["Year 7"], [], *([None, *row] for row in MARKED)]))
    assert list(file) == [Record(4, *PAIRS[0]), Record(5, *PAIRS[1])]
    assert file.report.title_lines == ["Year 7"]


def test_the_sheet_with_the_data_is_found_and_the_others_are_named(read, xlsx):
    report = read(xlsx(Notes=[["Marked in May"]], Marks=MARKED, Blank=[])).report
    assert (report.sheet, report.notes) == ("Marks", ["Sheets not read: 'Notes'."])


def test_sheets_that_look_alike_need_a_choice(read, xlsx):
    content = xlsx(A=MARKED, B=MARKED)
    with pytest.raises(InvalidError, match=r"'A', 'B'\. Choose with --sheet") as caught:
        read(content)
    assert caught.value.code == "sheet_unclear"
    assert read(content, sheet="b").report.sheet == "B"


def test_a_workbook_may_be_gzipped(pairs, xlsx):
    assert pairs(gzip.compress(xlsx(Data=MARKED))) == PAIRS


def test_the_limit_holds_for_the_unpacked_workbook(read, xlsx):
    content = xlsx(Data=MARKED)
    with pytest.raises(TooLargeError):
        read(content, max_unpacked_bytes=len(content))


def test_a_cut_workbook_is_refused(read, xlsx):
    with pytest.raises(MalformedError, match="damaged"):
        read(xlsx(Data=MARKED)[:-100])


def test_another_archive_is_refused(read):
    with zipfile.ZipFile(content := io.BytesIO(), "w") as archive:
        archive.writestr("essay.txt", "My summer")
    with pytest.raises(UnsupportedTypeError, match="not an XLSX"):
        read(content.getvalue())
