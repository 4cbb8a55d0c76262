import gzip
import io
import json
from datetime import datetime

import openpyxl
import pytest

from service.errors import BayesdError
from service.formats import Mark


def shout(records):
    return [(record.text.upper(), 0.5) for record in records]


def written(file, fill=shout):
    file.write_back(output := io.BytesIO(), ["label", "probability"], fill)
    return output.getvalue()


@pytest.mark.parametrize(
    ("content", "expected"),
    [
        (
            "sep=;\nTitle\nby;text\nAl;hi\n\nBo;\nCy\n",
            "sep=;\nTitle\nby;text;label;probability\nAl;hi;HI;0.5\n\nBo;;;\nCy;;;\n",
        ),
        (
            "text,Label,predicted_label\nhi,a,b\n",
            "text,Label,predicted_label,predicted_label_2,probability\nhi,a,b,HI,0.5\n",
        ),
        (
            "text,by\nhi,Al,stray\nho,Bo\n",
            "text,by,,label,probability\nhi,Al,stray,HI,0.5\nho,Bo,,HO,0.5\n",
        ),
        ("text,n\n=a(),-1\n", "text,n,label,probability\n'=a(),-1,'=A(),0.5\n"),
        ("a\thi you\na\tho ho\n", "a\thi you\tHI YOU\t0.5\na\tho ho\tHO HO\t0.5\n"),
        ("hi, you\nho\n", 'text,label,probability\n"hi, you","HI, YOU",0.5\nho,HO,0.5\n'),
    ],
)
def test_a_table_keeps_its_rows_and_cells(read, content, expected):
    assert written(read(content, labelled=False)).decode() == expected.replace("\n", "\r\n")


def test_a_legacy_encoding_gives_way_to_one_that_holds_any_label(read):
    file = read("text\ncafé\n".encode("cp1252"), labelled=False, encoding="cp1252")
    expected = "text,label,probability\r\ncafé,好,1\r\n"
    assert written(file, lambda texts: [("好", 1)]) == expected.encode("utf-8-sig")


ITEMS = [{"text": "hi", "label": {}, "n": 10**30}, {"text": None, "n": 1}]
SCORED = [
    ITEMS[0] | {"predicted_label": "HI", "probability": 0.5},
    ITEMS[1] | {"predicted_label": None, "probability": None},
]


@pytest.mark.parametrize(
    ("content", "expected"),
    [
        (ITEMS, SCORED),
        ({"rows": ITEMS, "tags": []}, {"rows": SCORED, "tags": []}),
        (["hi"], [{"text": "hi", "label": "HI", "probability": 0.5}]),
        ([[7, "hi"]], [[7, "hi", "HI", 0.5]]),
    ],
)
def test_json_keeps_its_shape(read, content, expected):
    assert json.loads(written(read(content, labelled=False))) == expected


def test_gzipped_json_lines_come_back_as_json_lines(read):
    content = gzip.compress("\n".join(map(json.dumps, ITEMS)).encode())
    file = read(content, name="new.jsonl.gz", labelled=False)
    assert list(map(json.loads, written(file).splitlines())) == SCORED
    assert file.written_name == "new-classified.jsonl"


def test_a_workbook_keeps_its_sheets_and_types_and_gains_no_formula(read, xlsx):
    day = datetime(2024, 5, 1)
    content = xlsx(Notes=[["See me"]], Data=[["Year 7"], [], ["Essay", "Due"], ["=a()", day]])
    workbook = openpyxl.load_workbook(io.BytesIO(written(read(content, labelled=False))))
    assert list(workbook["Notes"].values) == [("See me",)]
    assert list(workbook["Data"].values) == [
        ("Year 7", None, None, None),
        (None, None, None, None),
        ("Essay", "Due", "label", "probability"),
        ("=a()", day, "=A()", 0.5),
    ]
    assert [cell.data_type for cell in workbook["Data"][4]] == ["s", "d", "s", "n"]


def test_texts_are_handed_over_in_batches_and_stay_with_their_rows(read):
    sizes = []
    file = read("".join(f"n{n}\n" for n in range(2500)), labelled=False)
    lines = written(file, lambda some: sizes.append(len(some)) or shout(some)).decode().split()
    assert sizes == [1000, 1000, 500]
    assert lines[1:] == [f"n{n},N{n},0.5" for n in range(2500)]


def test_a_workbook_keeps_a_text_that_is_longer_than_excel_allows(read, xlsx):
    text = " =" + "long " * 8000
    file = read(xlsx(Data=[["text"], ["hi"]]), labelled=False)
    workbook = openpyxl.load_workbook(io.BytesIO(written(file, lambda texts: [(text, 1)])))
    assert (workbook["Data"]["B2"].value, workbook["Data"]["B2"].data_type) == (text, "s")


@pytest.mark.parametrize(
    ("content", "options", "code", "advised"),
    [
        ("", {}, "file_invalid", ""),
        ('[{"text": ', {}, "file_invalid", ""),
        (b"PK\3\4", {}, "file_invalid", ""),
        (b"\xd0\xcf\x11\xe0", {}, "unsupported_type", ""),
        (gzip.compress(b"a" * 11), {"max_unpacked_bytes": 10}, "too_large", ""),
        ("text\nhi\n", {}, "column_unclear", "--label-column"),
        ("text\nhi\n", {"encoding": "base64"}, "encoding_unclear", ""),
        (b"caf\xe9 noir", {"encoding": "utf-8"}, "encoding_unclear", "--encoding"),
        (b"\0\1\2\3\4", {}, "encoding_unclear", "--encoding"),
    ],
    ids=range(9),
)
def test_an_error_has_a_code_and_names_options_only_in_its_advice(
    read, content, options, code, advised
):
    with pytest.raises(BayesdError) as caught:
        read(content, **options)
    assert caught.value.code == code
    assert "--" not in caught.value.reason
    assert advised in caught.value.advice


@pytest.mark.parametrize(
    ("delimiter", "amount", "answers"),
    [
        (";", "12,5", "2,5;0,978"),
        (";", "1.234,50 €", "2,5;0,978"),
        (";", "1,234", "2,5;0,978"),
        ("\t", "-0,125", "2,5\t0,978"),
        (",", '"12,5"', '"2,5","0,978"'),
        (",", '"1,234"', "2.5,0.978"),
        (";", "12.5", "2.5;0.978"),
        (";", "01.02.2024", "2.5;0.978"),
    ],
)
def test_answers_have_the_decimal_sign_of_the_files_own_numbers(read, delimiter, amount, answers):
    file = read(f"text{delimiter}amount\nhi{delimiter}{amount}\n", labelled=False)
    assert written(file, lambda texts: [(Mark("2.5"), 0.978)]).decode().endswith(f"{answers}\r\n")
