import csv
import io

import pytest

from service.errors import MalformedError


@pytest.mark.parametrize("last", ["see you", 'see you"'])
def test_an_open_quote_between_tabs_swallows_no_row(pairs, last):
    assert pairs(f'ham\t"Hello there\nspam\tWin now\nham\t{last}\n') == [
        ('"Hello there', "ham"),
        ("Win now", "spam"),
        (last, "ham"),
    ]


def test_a_broken_quote_among_proper_ones_is_refused_with_its_row(read):
    with pytest.raises(MalformedError, match="row 3 has a quote"):
        read('label,text\na,"one, two"\nb,"open\na,"three"\n')


@pytest.mark.parametrize("delimiter", ",;\t|")
@pytest.mark.parametrize(
    "text",
    ["Well, yes, no; maybe | so\n" * 200, '"Hi", he said', "http://" + "a." * 8000],
    ids=["many lines", "quotes", "an endless URL"],
)
def test_the_delimiter_is_found_without_a_header(pairs, delimiter, text):
    rows = [(f"{n} {text} end", "ab"[n % 2]) for n in range(8)]
    csv.writer(content := io.StringIO(), delimiter=delimiter).writerows(rows)
    assert pairs(content.getvalue()) == rows


def test_a_single_row_is_split_at_the_delimiter_that_prose_uses_least(read):
    assert read("Hello, you\tham\n", labelled=False).report.delimiter == "\t"


def test_stray_quotes_in_unquoted_texts_do_not_hide_the_delimiter(pairs):
    rows = [(f'Well, a {n}" nail, I think', "ab"[n % 2]) for n in range(6)]
    assert pairs("".join(f"{text}|{label}\n" for text, label in rows)) == rows


@pytest.mark.parametrize("edge", ["|", ""])
@pytest.mark.parametrize("above", ["", "# Tickets\n\nFrom March, mostly.\n\n"])
def test_a_markdown_table_is_read(pairs, above, edge):
    lines = ["Words said | Kind", ":--- | ---:", '"Hi, you | ham', r"a \| b  | spam", "Bye | ham"]
    content = above + "".join(f"{edge} {line} {edge}\n" for line in lines)
    assert pairs(content) == [('"Hi, you', "ham"), ("a | b", "spam"), ("Bye", "ham")]
