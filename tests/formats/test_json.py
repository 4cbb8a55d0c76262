import gzip
import json

import pytest

from service.errors import BayesdError
from service.formats import ColumnError, Record, SkippedRow, annotation_id, json_stream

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


@pytest.mark.parametrize("window", [1, 7, 100_000])
@pytest.mark.parametrize("shape", SHAPES)
def test_every_shape_gives_the_same_records(pairs, monkeypatch, shape, window):
    monkeypatch.setattr(json_stream, "BLOCK_SIZE", window)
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
        ('[\n{"text": "a", "label": "b"},\n]', "line 3 is not valid JSON"),
        ('[{"text": "a", "label": "b"}', "Expecting ']'"),
        ('{\n"text": "a"}\n{\n"text": "b"}', "one whole object a line"),
        ('[{"text": ' + "1" * 5000 + "}]", "too long"),
        ("[" * 5000, "too deep"),
        ({"tickets": ITEMS, "users": ITEMS}, "'tickets', 'users'"),
        ("[]", "no rows of data"),
    ],
    ids=range(8),
)
def test_refusals_name_their_cause(read, content, message):
    with pytest.raises(BayesdError, match=message):
        read(content)


def annotation(id_, cancelled=False, **choices):
    result = [{"from_name": name, "value": {"choices": [label]}} for name, label in choices.items()]
    return {"id": id_, "was_cancelled": cancelled, "result": result}


def task(id_, *annotations):
    data = {"text": f"text {id_}", "label": "guess"}
    return {"id": id_, "project": 3, "data": data, "annotations": annotations}


def test_a_label_studio_export_gives_a_record_for_each_annotation(read):
    tasks = [
        task(40),
        task(41, annotation(5, topic="spam"), annotation(6, topic="1.0")),
        task(42, annotation(7, cancelled=True, topic="ham"), annotation(8)),
    ]
    assert list(read(tasks)) == [
        SkippedRow(1, "the task has no annotation"),
        Record(2, "text 41", "spam", "label-studio:3:41:5"),
        Record(2, "text 41", "1.0", annotation_id(3, 41, 6)),
        SkippedRow(3, "the annotation was cancelled"),
        SkippedRow(3, "the label is blank"),
    ]
    assert [r.text for r in read(tasks, labelled=False)] == ["text 40", "text 41", "text 42"]


def test_several_label_studio_controls_need_a_choice(pairs):
    tasks = [task(41, annotation(5, topic="spam", mood="glad"))]
    with pytest.raises(ColumnError, match="could be the label"):
        pairs(tasks)
    assert pairs(tasks, label_column="mood") == [("text 41", "glad")]
