import pytest


def test_a_label_that_is_also_a_usual_name_makes_no_header(pairs):
    content = "question\tHow do I pay\npraise\tWell done all\nquestion\tWhere is it\n"
    assert [label for _, label in pairs(content)] == ["question", "praise", "question"]


@pytest.mark.parametrize(
    "first",
    [
        ("I lost your message", "mail"),
        ("Please read the description", "other"),
        ("My seat was second class", "travel"),
        ("I lost your message", "first class"),
    ],
    ids=" / ".join,
)
def test_a_first_row_is_not_a_header_because_of_its_last_word(pairs, first):
    rows = [first, ("The box came open", "first class"), ("It is a week late", "first class")]
    assert pairs("".join(f"{text},{label}\n" for text, label in rows)) == rows


@pytest.mark.parametrize("above", ["", "Tickets of March\n", "Team,North\n"])
def test_a_header_may_name_both_text_and_label_by_their_last_words(pairs, above):
    content = f"{above}Ticket description,Ticket type\nIt is late,post\nIt broke,repair\n"
    assert pairs(content) == [("It is late", "post"), ("It broke", "repair")]


def test_cells_beyond_a_spreadsheets_last_column_are_reported_and_not_guessed_from(read):
    more = ",x" * 20_000
    report = read(f"label,text{more}\nham,hello{more}\n").report
    assert (len(report.columns), report.text_columns) == (16_384, ["text"])
    assert "spill into unnamed columns in row 2" in report.notes[0]


@pytest.mark.parametrize(
    ("header", "more"), [("Shop,Category,Paid", ""), ("Shop,Kind,Paid,Day,Sum", ",2024-05-01,3.5")]
)
def test_a_header_may_hold_a_name_that_is_also_a_value(pairs, header, more):
    rows = [("Corner shop", "food"), ("Bus", "travel"), ("Bakery", "food"), ("Tram", "travel")]
    content = header + "".join(f"\n{text},{label},Paid{more}" for text, label in rows)
    assert pairs(content, text_columns=["1"], label_column="2") == rows


def test_a_header_without_a_usual_name_is_noted(read):
    content = "Thanks,praise\nThe box came open,post\nIt is a week late,post\n"
    assert "Took row 1 as the header" in read(content).report.notes[0]


def test_a_line_of_dashes_under_the_header_is_not_a_document(pairs):
    assert pairs("text,label\n----,-----\nhello,a\n") == [("hello", "a")]
