import gzip
import io
import struct
import tempfile
from datetime import datetime

import openpyxl
import pytest
import xlwt

from service.errors import InvalidError, MalformedError, TooLargeError
from service.formats import Record

MARKED = [["Essay", "Mark"], ["My summer", 4], ["My dog", 2.5]]
LIMITS = {"max_unpacked_bytes": 2**24, "max_rows": 1000}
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


def xls(rows, merges=()):
    sheet = (workbook := xlwt.Workbook()).add_sheet("Data")
    for row, values in enumerate(rows):
        for column, value in enumerate(values):
            if value is not None:
                style = "yyyy-mm-dd" if isinstance(value, datetime) else "General"
                sheet.write(row, column, value, xlwt.easyxf(num_format_str=style))
    for merge in merges:
        sheet.merge(*merge)
    workbook.save(output := io.BytesIO())
    return output.getvalue()


@pytest.fixture
def ods(zipped):
    def build(rows):
        """From the XML of each row's cells."""
        urn = "urn:oasis:names:tc:opendocument:xmlns"
        spaces = " ".join(f'xmlns:{n}="{urn}:{n}:1.0"' for n in ("office", "table", "text"))
        body = "".join(f"<table:table-row>{row}</table:table-row>" for row in rows)
        content = (
            f"<office:document-content {spaces}><office:body><office:spreadsheet>"
            f'<table:table table:name="Data">{body}</table:table>'
            "</office:spreadsheet></office:body></office:document-content>"
        )
        media_type = "application/vnd.oasis.opendocument.spreadsheet"
        return zipped(
            {"mimetype": media_type, "META-INF/manifest.xml": "<manifest/>", "content.xml": content}
        )

    return build


def ods_cell(text, attributes=""):
    start = f'<table:table-cell office:value-type="string" {attributes}>'
    return f"{start}<text:p>{text}</text:p></table:table-cell>"


def xlsb_parts(rows):
    """The fewest records that make a workbook: a sheet's name, its size, and rows of text cells."""

    def record(kind, data=b""):
        return (
            bytes([kind] if kind < 128 else [kind & 127 | 128, kind >> 7])
            + bytes([len(data)])
            + data
        )

    def text(value):
        return struct.pack("<I", len(value)) + value.encode("utf-16-le")

    sheet = record(148, struct.pack("<4I", 0, len(rows) - 1, 0, 1)) + record(145)
    for row, values in enumerate(rows):
        sheet += record(0, struct.pack("<I", row) + bytes(21))
        for column, value in enumerate(values):
            sheet += record(6, struct.pack("<II", column, 0) + text(str(value)))
    link = '<Relationships><Relationship Id="a" Type="{}" Target="{}"/></Relationships>'
    kinds = "http://schemas.openxmlformats.org/officeDocument/2006/relationships"
    return {
        "_rels/.rels": link.format(f"{kinds}/officeDocument", "xl/workbook.bin"),
        "xl/workbook.bin": record(156, bytes(8) + text("a") + text("Data"))
        + record(144)
        + record(132),
        "xl/_rels/workbook.bin.rels": link.format(f"{kinds}/worksheet", "worksheets/sheet1.bin"),
        "xl/worksheets/sheet1.bin": sheet + record(146) + record(130),
    }


def test_every_kind_of_workbook_is_read(read, ods, zipped):
    contents = {
        "xls": xls(MARKED),
        "xlsb": zipped(xlsb_parts(MARKED)),
        "ods": ods("".join(map(ods_cell, row)) for row in MARKED),
    }
    for format, content in contents.items():
        file = read(content, **LIMITS)
        assert (file.report.format, [(r.text, r.label) for r in file]) == (format, PAIRS)


def test_other_kinds_come_back_as_xlsx_and_say_so(read):
    day = datetime(2024, 5, 1)
    file = read(xls([["text", "due"], ["=a() _x000D_ 😀", day]]), name="a.xls", labelled=False)
    file.write_back(output := io.BytesIO(), ["p"], lambda texts: [[0.123456]])
    assert file.written_name == "a-classified.xlsx"
    assert "values only" in file.report.notes[0]
    text, due, added = openpyxl.load_workbook(output).active[2]
    assert (text.data_type, due.value, added.value) == ("s", day, 0.1235)
    assert next(read(output.getvalue(), labelled=False).records()).text == "=a() _x000D_ 😀"


def test_strict_xlsx_is_read(pairs, xlsx, edited):
    old = b"http://schemas.openxmlformats.org/spreadsheetml/2006/main"
    strict = b"http://purl.oclc.org/ooxml/spreadsheetml/main"
    assert pairs(edited(xlsx(Data=MARKED), {old: strict})) == PAIRS


def test_parts_may_be_named_with_backslashes(pairs, xlsx, unzipped, zipped):
    parts = unzipped(xlsx(Data=MARKED))
    assert pairs(zipped({name.replace("/", "\\"): part for name, part in parts.items()})) == PAIRS


def test_escapes_are_undone_exactly_once(pairs, xlsx):
    rows = [["text", "label"], ["typed _x005F_x000D_ and _xD83D__xDE00_", "a"]]
    assert pairs(xlsx(Data=rows)) == [("typed _x000D_ and 😀", "a")]


def test_formatting_far_below_the_table_adds_no_rows(pairs, xlsx, edited):
    last = b'<row r="1048576" ht="20"><c r="XFD1048576" s="0"/></row></sheetData>'
    assert pairs(edited(xlsx(Data=MARKED), {b"</sheetData>": last}), **LIMITS) == PAIRS


def test_a_merged_label_counts_for_each_row_beside_it(pairs, xlsx, edited, ods):
    rows = [["label", "text"], ["a", "one"], [None, "two"], [], [None, "none"], ["b", "three"]]
    merge = b'</sheetData><mergeCells><mergeCell ref="A2:A4"/></mergeCells>'
    covered = "<table:covered-table-cell/>"
    in_ods = [
        ods_cell("label") + ods_cell("text"),
        ods_cell("a", 'table:number-rows-spanned="3"') + ods_cell("one"),
        covered + ods_cell("two"),
        covered,
        "<table:table-cell/>" + ods_cell("none"),
        ods_cell("b") + ods_cell("three"),
    ]
    in_xlsx = edited(xlsx(Data=rows), {b"</sheetData>": merge})
    for content in (in_xlsx, xls(rows, [(1, 3, 0, 0)]), ods(in_ods)):
        assert pairs(content) == [("one", "a"), ("two", "a"), ("three", "b")]


def test_a_row_merged_with_the_next_counts_once(pairs, xlsx, edited):
    merges = (
        b'</sheetData><mergeCells><mergeCell ref="A2:A3"/><mergeCell ref="B2:B3"/></mergeCells>'
    )
    content = edited(xlsx(Data=[*MARKED[:2], [], MARKED[2]]), {b"</sheetData>": merges})
    assert pairs(content) == PAIRS


@pytest.mark.parametrize(("column", "row"), [("XFD", 2**20), ("CA", 2**20), ("XFD", 200)])
def test_a_value_in_a_far_corner_is_refused(read, xlsx, edited, column, row):
    far = f'<row r="{row}"><c r="{column}{row}"><v>1</v></c></row></sheetData>'
    with pytest.raises(TooLargeError, match="cells far from its table"):
        read(edited(xlsx(Data=MARKED), {b"</sheetData>": far.encode()}), **LIMITS)


def test_a_small_workbook_that_repeats_a_long_text_is_refused(read, ods):
    content = ods([ods_cell("a" * 2**20, 'table:number-columns-repeated="4000"')])
    with pytest.raises(TooLargeError):
        read(content, **LIMITS)


def test_no_temporary_file_outlives_its_use(read, xlsx, tmp_path, monkeypatch):
    content = xlsx(Data=MARKED)
    monkeypatch.setattr(tempfile, "tempdir", str(tmp_path))
    file = read(content)
    assert len(list(tmp_path.iterdir())) == 1
    del file
    assert list(tmp_path.iterdir()) == []
