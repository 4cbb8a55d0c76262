import pytest

from service.formats import ColumnError, Record, SkippedRow, annotation_id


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


def chat(id_, *texts):
    data = {"messages": [{"role": "user", "text": text} for text in texts]}
    return {**task(id_, annotation(id_, topic="spam")), "data": data}


@pytest.mark.parametrize("name", ["messages[1].text", "data.messages.1.text", "$messages[1].text"])
def test_a_text_column_may_be_a_path_into_a_list(read, name):
    assert list(read([chat(1, "hello"), chat(2, "hello", "pills")], text_columns=[name])) == [
        SkippedRow(1, "the text is blank"),
        Record(2, "pills", "spam", "label-studio:3:2:2"),
    ]


def test_a_path_that_no_task_has_is_refused(read):
    with pytest.raises(ColumnError, match="no column is named"):
        read([chat(1, "hello")], text_columns=["messages[1].text"])


def test_a_list_of_objects_is_not_guessed_to_be_the_text(read, pairs):
    tasks = [chat(1, "hello", "pills")]
    with pytest.raises(ColumnError, match="holds a list") as caught:
        read(tasks)
    offered = caught.value.columns[-1]
    assert offered == "data.messages[1].text"
    assert pairs(tasks, text_columns=[offered]) == [("pills", "spam")]
