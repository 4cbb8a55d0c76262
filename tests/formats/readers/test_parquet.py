import io
import json

import pytest
from arro3.core import Array, DataType, Table, list_array
from arro3.io import write_parquet

from service.errors import MalformedError, TooLargeError


def parquet(metadata=None, **columns):
    kinds = {str: DataType.string(), int: DataType.int64(), bytes: DataType.binary()}
    arrays = {name: Array(values, kinds[type(values[0])]) for name, values in columns.items()}
    write_parquet(
        Table.from_pydict(arrays, metadata=metadata), output := io.BytesIO(), compression="zstd(1)"
    )
    return output.getvalue()


def test_its_columns_are_read_by_name(read):
    file = read(parquet(text=["Très bien", None, "Bad"], label=[1, 1, 0]))
    assert [(r.row, r.text, r.label) for r in file.records()] == [
        (1, "Très bien", "1"),
        (3, "Bad", "0"),
    ]
    assert (file.report.format, file.report.encoding) == ("parquet", None)


def test_hugging_face_class_numbers_get_their_names(pairs):
    features = {"label": {"_type": "ClassLabel", "names": ["ham", "spam"]}}
    metadata = {"huggingface": json.dumps({"info": {"features": features}})}
    content = parquet(metadata, text=["Win", "Hi", "Unlabelled"], label=[1, 0, -1])
    assert pairs(content) == [("Win", "spam"), ("Hi", "ham")]


def test_text_stored_as_bytes_is_text(pairs):
    assert pairs(parquet(text=["é".encode()], label=["a"], image=[b"\xff"])) == [("é", "a")]


def test_it_comes_back_as_json_lines(read):
    file = read(parquet(text=["Hi"], n=[2**60]), name="new.parquet", labelled=False)
    file.write_back(output := io.BytesIO(), ["label"], lambda texts: [["a"]])
    assert json.loads(output.getvalue()) == {"text": "Hi", "n": 2**60, "label": "a"}
    assert file.written_name == "new-classified.jsonl"


@pytest.mark.parametrize("limits", [{"max_unpacked_bytes": 100_000}, {"max_rows": 100}])
def test_the_limits_hold_for_a_file_that_unpacks_hugely(read, limits):
    content = parquet(text=["word " * 200] * 2000, label=["a", "b"] * 1000)
    assert len(content) < 5000
    with pytest.raises(TooLargeError):
        read(content, **limits)


def test_a_small_file_that_fills_the_memory_is_refused(read):
    content = parquet(text=["a" * 2**19] * 150)
    with pytest.raises(TooLargeError):
        read(content, max_unpacked_bytes=1000)


def test_a_cut_file_is_refused(read):
    with pytest.raises(MalformedError, match="damaged Parquet"):
        read(parquet(text=["Hi"], label=["a"])[:-20])


def test_lists_of_class_numbers_are_lists_of_labels(pairs):
    features = {
        "labels": {"_type": "Sequence", "feature": {"_type": "ClassLabel", "names": ["a", "b"]}}
    }
    metadata = {"huggingface": json.dumps({"info": {"features": features}})}
    offsets = Array([0, 2, 2, 3], DataType.int32())
    columns = {
        "text": Array(["Both", "Neither", "Unlabelled"], DataType.string()),
        "labels": list_array(offsets, Array([0, 1, -1], DataType.int64())),
    }
    write_parquet(Table.from_pydict(columns, metadata=metadata), output := io.BytesIO())

    assert pairs(output.getvalue(), multi_label=True) == [("Both", ["a", "b"]), ("Neither", [])]
