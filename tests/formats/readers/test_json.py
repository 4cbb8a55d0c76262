import gzip
import io
import json

import pytest

from service.errors import BayesdError, TooLargeError
from service.formats import Record, SkippedRow
from service.formats.readers import json as json_reader

PAIRS = [("Où est ma carte", "1"), ("hello there", "true"), ("good day", "1")]
ITEMS = [
    {"text": "Où est ma carte", "label": 1.0},
    {"label": True, "text": "hello there", "more": [1e-7, {}]},
    {"text": "good day", "label": ["1"]},
]
LINES = "".join(json.dumps(item, ensure_ascii=False) + "\n\n" for item in ITEMS)
SHAPES = {
    "list": ITEMS,
    "indented": json.dumps(ITEMS, indent=2),
    "wrapped": {"count": 12345.5e-2, "pages": [1], "tickets": ITEMS, "next": {"page": 2}},
    "nested": [{"fields": item} for item in ITEMS],
    "pairs": PAIRS,
    "lines": LINES,
    "utf-16": LINES.encode("utf-16"),
    "gzip": gzip.compress(LINES.encode()),
}


@pytest.mark.parametrize("shape", SHAPES)
def test_every_shape_gives_the_same_records(pairs, shape):
    assert pairs(SHAPES[shape], name="wrong.csv") == PAIRS


def test_a_single_object_is_one_record(pairs):
    assert pairs(ITEMS[0]) == PAIRS[:1]


def test_a_list_of_strings_can_be_classified(pairs):
    assert pairs(["one", "two"], labelled=False) == [("one", ""), ("two", "")]


@pytest.mark.parametrize("layout", ["[{},{},{}]", "{}\n{}\n{}\n"])
def test_odd_values_are_mended_or_skipped_and_reported(read, layout):
    file = read(
        layout.format(
            r'{"text": "cut \ud83d off", "label": "a"}',
            '{"text": "hi", "label": NaN}',
            '{"text": "hi", "label": ["a", "b"], "late": 1}',
        )
    )
    assert list(file) == [
        Record(1, "cut \ufffd off", "a"),
        SkippedRow(2, "the label is blank"),
        SkippedRow(3, "there are several labels"),
    ]
    assert "broken character" in file.report.notes[0]
    assert file.report.ignored_columns == ["late"]


@pytest.mark.parametrize(
    ("content", "message"),
    [
        (LINES + '{"text": "cut', "line 7 is not valid JSON"),
        ('[\n{"text": "a", "label": "b"},\n]', "line 2 is not valid JSON. Illegal trailing comma"),
        ('[{"text": "a", "label": "b"}', "line 1 is not valid JSON"),
        ('{\n"text": "a"}\n{\n"text": "b"}', "one whole object a line"),
        ('[{"text": ' + "1" * 5000 + "}]", "too long"),
        ("[" * 1_000_000, "too deep"),
        ({"tickets": ITEMS, "users": ITEMS}, "'tickets', 'users'"),
        ("[]", "no rows of data"),
    ],
    ids=range(8),
)
def test_errors_name_their_cause(read, content, message):
    with pytest.raises(BayesdError, match=message):
        read(content)


@pytest.mark.parametrize("limit", ["MAX_UPLOAD_CHARACTERS", "MAX_UPLOAD_VALUES"])
def test_only_an_uploaded_list_has_a_size_limit(pairs, monkeypatch, limit):
    as_upload = {"max_unpacked_bytes": 1 << 20}
    assert pairs(ITEMS, **as_upload) == PAIRS
    monkeypatch.setattr(json_reader, limit, 3)

    with pytest.raises(TooLargeError, match="Save it as JSON Lines"):
        pairs(ITEMS, **as_upload)
    assert pairs(ITEMS) == PAIRS
    assert pairs(LINES * 2, **as_upload) == PAIRS * 2


@pytest.mark.parametrize("indent", [None, 1])
def test_the_list_of_texts_is_found_among_others_at_any_depth(read, indent):
    def bot(examples):
        return {"bot": {"synonyms": [{"value": "card"}], "examples": examples, "more": []}, "v": []}

    file = read(json.dumps(bot(ITEMS), indent=indent))
    assert [(record.text, record.label) for record in file] == PAIRS
    assert file.report.notes == ["Keys not read: 'bot.synonyms', 'bot.more', 'v'."]
    file.write_back(output := io.BytesIO(), ["new"], lambda texts: [["x"]] * len(texts))
    assert json.loads(output.getvalue()) == bot([item | {"new": "x"} for item in ITEMS])


def test_a_single_object_may_hold_a_nested_list(pairs):
    assert pairs(ITEMS[0] | {"meta": {"notes": [{"text": "seen"}]}}) == PAIRS[:1]


def test_an_envelope_of_any_depth_is_written_back_or_refused(read):
    """Python reads deeper JSON than it writes, and both limits depend on the size of the stack."""
    outcomes = set()
    for depth in (int(1.2**power) for power in range(30, 72)):
        deep = '{"a":' * depth + "1" + "}" * depth
        try:
            file = read(f'{{"about": {deep},\n"tickets": {json.dumps(ITEMS)}}}', "a.json")
            file.write_back(io.BytesIO(), ["answer"], lambda records: [["a"]] * len(records))
            outcomes.add("written")
        except BayesdError as error:
            outcomes.add(error.code)

    assert outcomes == {"written", "file_invalid"}
