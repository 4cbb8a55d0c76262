import pytest

from service.formats import ColumnError

VALUES = {
    "long": [f"A rather long text about the matter number {n}" for n in range(6)],
    "short": ["Ann", "Bob", "Cy", "Di", "Ed", "Flo"],
    "few": ["x", "y"] * 3,
    "digits": ["1", "2"] * 3,
    "keys": [f"T-{n}" for n in range(6)],
    "count": list("012345"),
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
