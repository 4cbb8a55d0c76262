import gzip

import pytest

from service.errors import InvalidError, MalformedError, TooLargeError, UnsupportedTypeError
from service.formats import Record, SkippedRow

PAIRS = [
    ("Le café était très cher pour ce qu’il était", "1"),
    ("Où est ma carte bancaire, déjà payée £20", "2"),
    ("Je préfère être remboursé dès demain", "1"),
]
CLEAN = 'text,label\n{},1\n"{}",2\n{},1\n'.format(*(text for text, _ in PAIRS))


def table(delimiter, header="text{0}label\n", row="{1}{0}{2}\n"):
    return header.format(delimiter) + "".join(row.format(delimiter, *pair) for pair in PAIRS)


SAME_AS_CLEAN = {
    "clean": CLEAN,
    "windows-1252": CLEAN.encode("cp1252"),
    "utf-16": CLEAN.encode("utf-16"),
    "byte-order mark": CLEAN.encode("utf-8-sig"),
    "gzip": gzip.compress(CLEAN.encode()),
    "crlf": CLEAN.replace("\n", "\r\n"),
    "cr": CLEAN.replace("\n", "\r"),
    "semicolons": table(";"),
    "tabs": table("\t"),
    "pipes": table("|"),
    "declared delimiter": "sep=~\n" + table("~"),
    "title": "Tickets, March\n\n" + table(";"),
    "title saved by a spreadsheet": "Tickets,\n,\n" + CLEAN,
    "details above": "Subject,French\nClass,7B\n" + CLEAN,
    "empty rows": CLEAN.replace("1\n", "1\n\n,\n  \n"),
    "padded header": table(";", header=" TEXT {0} Label \n"),
    "padded labels": table(";", row="{1}{0} {2} \n"),
    "space after each comma": table(",", "label{0} text\n", '{2}{0} "{1}"\n'),
    "space after closing quotes": table(",", '"text"{0}"label" \n', '"{1}"{0}"{2}" \n'),
    "point zero": table(";", row="{1}{0}{2}.0\n"),
    "comma zero": table(";", row="{1}{0}{2},0\n"),
    "trailing delimiters": CLEAN.replace("\n", ",,\n"),
    "no header": table("\t", header=""),
    "no header, label first": table("\t", header="", row="{2}{0}{1}\n"),
    "unusual header": table(";", header="v1{0}v2\n"),
    "repeated header": CLEAN + "text,label\n",
}


@pytest.mark.parametrize("variant", SAME_AS_CLEAN)
def test_the_way_a_table_was_saved_does_not_matter(pairs, variant):
    assert pairs(SAME_AS_CLEAN[variant]) == PAIRS


def test_rows_are_numbered_as_in_a_spreadsheet_and_none_goes_unreported(read):
    file = read('Title\ntext,label,by\n"two\nlines",a,Al\n\n,b,Bo\nhi,,Cy\nhi,#N/A,Di\n')
    assert (
        list(file)
        == list(file)
        == [
            Record(3, "two\nlines", "a"),
            SkippedRow(5, "the text is blank"),
            SkippedRow(6, "the label is blank"),
            SkippedRow(7, "the label is the spreadsheet error #N/A"),
        ]
    )
    report = file.report
    assert (report.format, report.encoding, report.delimiter) == ("csv", "ascii", ",")
    assert (report.title_lines, report.header_row, report.ignored_columns) == (["Title"], 2, ["by"])
    assert (report.rows, report.skipped_rows, report.notes) == (4, 3, ["Empty: row 4."])


@pytest.mark.parametrize("text", ["word " * 2**18, "a NUL\0 " + "word " * 40], ids=["huge", "nul"])
def test_awkward_texts_come_through_whole(pairs, text):
    assert pairs(f"text,label\n{text},a\n") == [(text, "a")]


def test_a_given_encoding_is_used(pairs):
    assert pairs(CLEAN.encode("mac-roman"), encoding="mac-roman") == PAIRS


@pytest.mark.parametrize(
    ("content", "name", "texts"),
    [
        ("Hello, you\nBye\n", "a.txt", ["Hello, you", "Bye"]),
        ("Hello, you\nWell, bye\n", "a.txt", ["Hello, you", "Well, bye"]),
        ('"Hi" he said\n[URGENT] help\n', "a", ['"Hi" he said', "[URGENT] help"]),
        ('Essay\n"One, two\nthree"\nFour\n', "a.csv", ["One, two\nthree", "Four"]),
        ("text\nHello, you\nWell, bye\n", "a.csv", ["Hello, you", "Well, bye"]),
        ("Name,Essay,Mark\nAl,My summer,\nBo,My dog,\n", "a.csv", ["My summer", "My dog"]),
        ("Subject,French\nName,Essay\nAl,My summer\n", "a.csv", ["My summer"]),
        ("Got your message\nAnswer\nBye\n", "a", ["Got your message", "Answer", "Bye"]),
        ('"Hi, Al\nYes, do",a\n"Hi, Bo\nNo, go",a\n', "a", ["Hi, Al\nYes, do", "Hi, Bo\nNo, go"]),
        ("ham\tHello you\nham\tBye now\n", "a", ["Hello you", "Bye now"]),
    ],
)
def test_texts_without_labels(pairs, content, name, texts):
    assert pairs(content, name=name, labelled=False) == [(text, "") for text in texts]


@pytest.mark.parametrize(
    ("content", "options", "error", "message"),
    [
        ("", {}, InvalidError, "upload is empty"),
        ("text,label\n", {}, InvalidError, "no rows of data"),
        ("text,label\nhi,\n", {}, InvalidError, "In row 2, the label is blank"),
        (CLEAN, {"encoding": "base64"}, InvalidError, "not an encoding"),
        (CLEAN.encode("cp1252"), {"encoding": "utf-8"}, MalformedError, "not valid utf-8 near"),
        (b"\0\1\2\3\4", {}, UnsupportedTypeError, "does not look like text"),
        (b"\xd0\xcf\x11\xe0", {}, UnsupportedTypeError, "old Office format"),
        (gzip.compress(CLEAN.encode())[:-9], {}, MalformedError, "cut short"),
        (gzip.compress(b"a" * 1001), {"max_unpacked_bytes": 1000}, TooLargeError, "1,000 bytes"),
    ],
    ids=range(9),
)
def test_errors_name_their_cause(read, content, options, error, message):
    with pytest.raises(error, match=message):
        read(content, **options)


def test_a_file_that_unpacks_to_exactly_the_limit_is_read(pairs):
    content = CLEAN.encode()
    assert pairs(gzip.compress(content), max_unpacked_bytes=len(content)) == PAIRS
