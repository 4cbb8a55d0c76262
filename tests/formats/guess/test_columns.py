import pytest

from service.formats import ColumnError

VALUES = {
    "long": [f"A rather long text about the matter number {n}" for n in range(6)],
    "short": ["Ann", "Bob", "Cy", "Di", "Ed", "Flo"],
    "few": ["x", "y"] * 3,
    "digits": ["1", "2"] * 3,
    "keys": [f"T-{n}" for n in range(6)],
    "count": list("012345"),
    "same": ["z"] * 6,
    "rare": ["", "", "z", "", "", ""],
    "blank": [""] * 6,
    "shares": [f"0.{n}3" for n in range(6)],
    "days": ["2024-05-01", "2024-05-02"] * 3,
}


def sheet(header, kinds):
    rows = zip(*(VALUES[kind] for kind in kinds.split()), strict=True)
    return "\n".join([header, *map(",".join, rows)])


@pytest.mark.parametrize(
    ("header", "kinds", "texts", "label", "id_"),
    [
        ("Ticket ID,Subject,Body,Queue", "keys short long few", ["Subject", "Body"], "Queue", 0),
        ("essay_id,essay_set,essay,domain1_score", "keys few long digits", ["essay"], -1, 0),
        ("Student ID,Subject,Essay,Mark (of 10)", "keys few long digits", ["Essay"], -1, None),
        ("Essay,Comments,Grade", "long long few", ["Essay"], "Grade", None),
        ("ticketDescription,ticketType", "long few", ["ticketDescription"], -1, None),
        ("text,category,label", "long few few", ["text"], "label", None),
        ("Requester,Subject,Category", "short short few", ["Subject"], "Category", None),
        ("Pupil,Submission,Score", "short long digits", ["Submission"], "Score", None),
        (",words,verdict", "count long few", ["words"], "verdict", None),
        ("text,Labels,Category", "long rare few", ["text"], "Category", None),
        ("Class,Essay,Mark", "same long count", ["Essay"], "Mark", None),
        ("text,Label,Category", "long short few", ["text"], "Category", None),
        ("text,category,score", "long few shares", ["text"], "category", None),
        ("text,by,site,day,verdict", "long short same days few", ["text"], "verdict", None),
        ("text,tone.suggestion.score,tone.responses", "long digits few", ["text"], -1, None),
        ("text,label,colour", "long same few", ["text"], "label", None),
        ("text,category", "long same", ["text"], "category", None),
        ("text,label", "long short", ["text"], "label", None),
        ("text,label", "long rare", ["text"], "label", None),
        ("body,message,label", "blank long few", ["message"], "label", None),
        ("Subject,Body,label", "long rare few", ["Subject", "Body"], "label", None),
    ],
)
def test_columns_are_found(read, header, kinds, texts, label, id_):
    report = read(sheet(header, kinds)).report
    titles = header.split(",")
    assert report.text_columns == texts
    assert report.label_column == (titles[-1] if label == -1 else label)
    assert report.id_column == (None if id_ is None else titles[id_])


@pytest.mark.parametrize(
    ("header", "kinds", "options", "option"),
    [
        ("Class,Essay,Mark", "few long digits", {}, "label_column"),
        ("text,colour,size", "long few few", {}, "label_column"),
        ("Class,Essay,Mark", "few long count", {}, "label_column"),
        ("text,label,category", "long same few", {}, "label_column"),
        ("Description,Payee,label", "rare long few", {}, "text_column"),
        ("text,pupil", "long short", {}, "label_column"),
        ("body,message,label", "long long few", {}, "text_column"),
        ("one,two,label", "long long few", {}, "text_column"),
        ("text,label", "long few", {"text_columns": ["body"]}, "text_column"),
        ("text,text,label", "long long few", {"text_columns": ["text"]}, "text_column"),
        ("text,label", "long few", {"text_columns": ["1"], "label_column": "1"}, "label_column"),
        ("key,text,label", "few long few", {"id_column": "key"}, "id_column"),
    ],
)
def test_doubt_lists_the_columns_and_names_the_option(read, header, kinds, options, option):
    with pytest.raises(ColumnError) as caught:
        read(sheet(header, kinds), **options)
    assert (caught.value.option, caught.value.columns) == (option, header.split(","))
    for part in (f"--{option.replace('_', '-')}", f"?{option}=", *map(repr, header.split(","))):
        assert part in caught.value.detail


def test_asked_columns_match_in_any_case_or_by_position_and_are_joined_in_order(read):
    file = read(
        "No,First part,Second,Out\n1,b,a,x\n2,,c,y\n",
        text_columns=["second", "FIRST_PART"],
        label_column="4",
        id_column="no",
    )
    assert [record[1:4] for record in file] == [("a\n\nb", "x", "1"), ("c", "y", "2")]


@pytest.mark.parametrize(("more", "source"), [("id", "mail"), ("agent", None)])
def test_source_is_read_only_among_our_own_field_names(read, more, source):
    (record,) = read(f"text,label,source,{more}\nhello,x,mail,a\n")
    assert record.source == source


@pytest.mark.parametrize(
    ("header", "kinds", "problem"),
    [
        ("Issue Type,text,Labels", "few long rare", "'Labels' is nearly empty"),
        ("text,Category", "long rare", "'Category' is nearly empty"),
        ("text,Type", "long same", "'Type' is the same in every row"),
        ("text,Category,colour", "long same few", "'Category' is the same in every row"),
        ("text,score", "long shares", "'score' is different in every row"),
        ("text,language", "long same", "'language' is the same in every row"),
    ],
)
def test_a_column_that_cannot_be_the_label_is_named_and_can_be_insisted_on(
    read, header, kinds, problem
):
    with pytest.raises(ColumnError, match=problem) as caught:
        read(sheet(header, kinds))
    assert caught.value.option == "label_column"
    name = problem.split("'")[1]
    assert read(sheet(header, kinds), label_column=name).report.label_column == name


def test_a_column_that_was_passed_over_is_noted(read):
    notes = read(sheet("text,Labels,Category", "long rare few")).report.notes
    assert notes == ["Took 'Category' as the label, since 'Labels' is nearly empty."]


def test_a_half_filled_column_beside_a_full_one_needs_the_option(read):
    rows = "".join(f"words {n},{'ab'[n % 2]},{'cd'[n % 2] * (n < 4)}\n" for n in range(8))
    with pytest.raises(ColumnError, match="each of 'Labels', 'Category'"):
        read("text,Category,Labels\n" + rows)


def test_a_long_file_with_a_new_label_in_every_row_is_refused(read):
    with pytest.raises(ColumnError, match="'label' is different in every row"):
        read("text,label\n" + "".join(f"some words,name {n}\n" for n in range(200)))


@pytest.mark.parametrize("first", ["ham", ""])
def test_a_sorted_file_is_judged_by_all_its_rows(read, first):
    labels = [first] * 1100 + ["spam", "ham"] * 1500
    rows = "".join(f"words {n},{label},{'ab'[n % 2]}\n" for n, label in enumerate(labels))
    assert read("text,category,type\n" + rows).report.label_column == "category"


@pytest.mark.parametrize("labels", ["ab", "aa", "a"])
def test_a_tiny_file_goes_by_its_names(pairs, labels):
    rows = [(f"words {n}", label) for n, label in enumerate(labels)]
    assert pairs("text,type\n" + "".join(f"{text},{label}\n" for text, label in rows)) == rows


def test_a_file_of_one_label_needs_no_header(pairs):
    rows = [(text, "spam") for text in VALUES["long"]]
    assert pairs("".join(f"spam\t{text}\n" for text, _ in rows)) == rows
