"""A classified XLSX file is the same file, with columns added."""

import io
import re

import openpyxl
import pytest
from openpyxl.styles import Font
from openpyxl.worksheet.table import Table

from service.errors import InvalidError
from service.formats import Mark

SHEET = "xl/worksheets/sheet1.xml"


@pytest.fixture
def sheet():
    sheet = openpyxl.Workbook().active
    for row in [["Essay", "Words"], ["My summer", 2], ["My old dog", 3]]:
        sheet.append(row)
    return sheet


def saved(sheet):
    sheet.parent.save(output := io.BytesIO())
    return output.getvalue()


@pytest.fixture
def score(read):
    def score(content, answer=("a", 0.5)):
        file = read(content, labelled=False)
        file.write_back(output := io.BytesIO(), ["label", "p"], lambda texts: [answer] * len(texts))
        return output.getvalue()

    return score


def opened(content, **options):
    return openpyxl.load_workbook(io.BytesIO(content), **options).active


def test_formats_widths_and_hidden_rows_and_columns_stay(sheet, score):
    sheet["B1"].font, sheet["B2"].number_format = Font(bold=True), "0.0%"
    sheet.column_dimensions["A"].width = 60
    sheet.column_dimensions["B"].hidden = sheet.row_dimensions[3].hidden = True
    result = opened(score(saved(sheet)))
    assert (result["B2"].number_format, result.column_dimensions["A"].width) == ("0.0%", 60)
    assert (result.column_dimensions["B"].hidden, result.row_dimensions[3].hidden) == (True, True)
    assert (result["C1"].value, result["C1"].font.bold, result["C3"].value) == ("label", True, "a")


def test_a_formula_stays_with_its_computed_value(sheet, score, edited):
    content = score(edited(saved(sheet), {b"<v>2</v>": b'<f>IF(A2&lt;&gt;"",2)</f><v>2</v>'}))
    assert opened(content)["B2"].value == '=IF(A2<>"",2)'
    assert opened(content, data_only=True)["B2"].value == 2


def test_every_other_part_is_copied_byte_for_byte(sheet, score, unzipped):
    sheet.parent.create_sheet("Sums")["A1"] = "=SUM(Sheet!B:B)"
    before = unzipped(content := saved(sheet))
    after = unzipped(score(content))
    changed = {name for name in before if before[name] != after[name]}
    assert changed == {SHEET, "[Content_Types].xml", "xl/_rels/workbook.xml.rels"}


def test_escaped_text_stays_and_an_answer_is_stored_as_written(sheet, score, read):
    sheet["A2"], label = "So _xD83D__xDE00_", " =1+1 <&> _x000D_ \r\1😀"
    content = score(saved(sheet), (label, 0.5))
    assert opened(content)["C2"].data_type == "s"
    file = read(content, labelled=False, text_columns=["Essay", "label"])
    assert next(file.records()).text == f"So 😀\n\n{label}"


@pytest.mark.parametrize(("label", "stored"), [(Mark("2.5"), 2.5), (Mark("4"), 4), ("007", "007")])
def test_marks_and_probabilities_are_rounded_numbers(sheet, score, label, stored):
    result = opened(score(saved(sheet), (label, 0.987654321)))
    assert (result["C2"].value, result["D2"].value) == (stored, 0.9877)


def test_answers_go_past_blank_formulas_merged_cells_and_hidden_columns(sheet, score):
    sheet["C3"] = '=""'
    assert opened(score(saved(sheet)))["D1"].value == "label"
    sheet.merge_cells("C3:D3")
    assert opened(score(saved(sheet)))["E1"].value == "label"
    sheet.column_dimensions["F"].hidden = True
    result = opened(score(saved(sheet)))
    assert (result["G1"].value, result["C3"].value) == ("label", '=""')


def test_answers_show_where_all_spare_columns_are_hidden(sheet, score):
    sheet.column_dimensions.group("B", "XFD", hidden=True)
    columns = opened(score(saved(sheet))).column_dimensions.values()
    assert [(each.min, each.max) for each in columns if each.hidden] == [(2, 2), (5, 16_384)]


def test_empty_formatted_cells_give_way(sheet, score, unzipped):
    for cell in ("C2", "D2", "E2"):
        sheet[cell].number_format = "yyyy-mm-dd"
    content = score(saved(sheet))
    assert re.findall(rb'<c r="(\w)2"', unzipped(content)[SHEET]) == [b"A", b"B", b"C", b"D", b"E"]
    assert opened(content)["D2"].value == 0.5


def test_readers_that_trust_the_declared_size_see_the_answers(sheet, score):
    assert list(opened(score(saved(sheet)), read_only=True).values)[2] == (
        "My old dog",
        3,
        "a",
        0.5,
    )


def test_a_filter_and_a_table_take_in_the_answers(sheet, score):
    sheet.auto_filter.ref = "A1:B3"
    assert opened(score(saved(sheet))).auto_filter.ref == "A1:D3"
    sheet.auto_filter.ref = None
    sheet.add_table(Table(displayName="Essays", ref="A1:B3"))
    table = opened(score(saved(sheet))).tables["Essays"]
    assert (table.ref, table.column_names) == ("A1:D3", ["Essay", "Words", "label", "p"])


def test_prefixed_elements_without_positions_get_their_answers(sheet, score, zipped, unzipped):
    sheet["B2"] = "=1+1"
    parts = unzipped(saved(sheet))
    xml = re.sub(rb' r="\w+"', b"", parts[SHEET]).replace(b"xmlns=", b"xmlns:x=")
    result = opened(score(zipped(parts | {SHEET: re.sub(rb"<(/?)(?=\w)", rb"<\1x:", xml)})))
    assert list(result.values)[1] == ("My summer", "=1+1", "a", 0.5)


def test_macros_are_left_out(sheet, score, edited, zipped, unzipped):
    kind = b"openxmlformats-officedocument.spreadsheetml.sheet.main"
    link = b'<Relationship Id="m" Type="a" Target="vbaProject.bin"/></Relationships>'
    parts = unzipped(edited(saved(sheet), {kind: b"ms-excel.sheet.macroEnabled.main"}))
    links = "xl/_rels/workbook.xml.rels"
    parts |= {links: parts[links].replace(b"</Relationships>", link), "xl/vbaProject.bin": b"a"}
    result = unzipped(score(zipped(parts)))
    assert "xl/vbaProject.bin" not in result
    assert not re.search(rb"vbaProject|macroEnabled", b"".join(result.values()))


def test_a_sheet_with_no_free_columns_is_refused(sheet, score):
    sheet["XFD2"] = '=""'
    with pytest.raises(InvalidError, match="no free columns"):
        score(saved(sheet))
