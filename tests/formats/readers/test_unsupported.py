import pytest

from service.errors import UnsupportedTypeError

TABLE = "<table>\n<tr><td>Hi, you</td><td>a</td></tr>\n</table>"


@pytest.mark.parametrize("labelled", [True, False])
@pytest.mark.parametrize(
    ("content", "name", "kind"),
    [
        (f"<html><body>{TABLE}</body></html>", "a.xls", "an HTML table"),
        (TABLE.encode("utf-16"), "a.csv", "an HTML table"),
        pytest.param(
            "<table>\n" + "<tr><td>a</td></tr>\n" * 9000, "a.csv", "an HTML table", id="big"
        ),
        ("<!DOCTYPE html>\n<html><p>Sign in</p></html>", "a.csv", "an HTML page"),
        ('<?xml version="1.0"?>\n<Workbook><Table/></Workbook>', "a.xls", "an XML spreadsheet"),
        ('<?xml version="1.0"?>\n<tickets/>', "a", "XML"),
        ("version: 3\nnlu:\n- intent: greet\n  examples: |\n    - hi\n", "a", "YAML"),
        ("# Tickets\n- text: hi, you\n  label: a\n", "a", "YAML"),
        ("greet: [hi, hello]\n", "a.yml", "YAML"),
        (b"%PDF-1.7\n", "a", "a PDF document"),
        (rb"{\rtf1 Hi}", "a.doc", "an RTF document"),
        (b"SQLite format 3\0", "a", "an SQLite database"),
    ],
)
def test_a_refusal_names_the_format_and_what_to_save_it_as(read, content, name, kind, labelled):
    with pytest.raises(UnsupportedTypeError, match=f"is {kind},.* CSV"):
        read(content, name=name, labelled=labelled)


@pytest.mark.parametrize(
    ("lines", "name"),
    [
        (["<html><p>One</p></html>", "<html><p>Two</p></html>"], "a.txt"),
        (["<div>One</div>", "<div>Two</div>"], "a"),
        (["Re: my order", "Fwd: my bill"], "a"),
        (["Problem:", "- no parcel"], "a.txt"),
        (["PAR1 is broken", "PAR2 too"], "a"),
    ],
)
def test_texts_that_only_look_like_another_format_are_read(read, lines, name):
    assert [record.text for record in read("\n".join(lines), name=name, labelled=False)] == lines
