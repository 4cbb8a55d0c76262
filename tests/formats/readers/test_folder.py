import io

import pytest

from service.errors import InvalidError, NotFoundError
from service.formats import ReadOptions, Record, SkippedRow, read_file


def fill(folder, files):
    for name, content in files.items():
        (folder / name).parent.mkdir(parents=True, exist_ok=True)
        (folder / name).write_bytes(content)
    return folder


def test_subfolders_are_labels_and_every_other_file_is_reported(tmp_path):
    files = {
        ".git/config": b"x",
        "1.0/a.txt": "très bien".encode("utf-16"),
        "README": b"About",
        "spam/2024/b": b"Win",
        "spam/c.txt": b"",
        "spam/d.pdf": b"%PDF-1.7\n",
    }
    file = read_file(fill(tmp_path, files), ReadOptions())
    *items, binary = file
    assert items == [
        SkippedRow(1, ".git is hidden"),
        Record(2, "très bien", "1.0"),
        SkippedRow(3, "README is not in a subfolder named for its label"),
        Record(4, "Win", "spam"),
        SkippedRow(5, "spam/c.txt is empty"),
    ]
    assert "spam/d.pdf does not look like text" in binary.reason
    assert "only the top ones are labels" in file.report.notes[0]


def test_a_flat_folder_has_no_labels_but_is_written_back_as_csv(tmp_path):
    fill(tmp_path, {"a.txt": b"One", "b.txt": b"=Two"})
    with pytest.raises(InvalidError, match="not in a subfolder"):
        read_file(tmp_path, ReadOptions())
    file = read_file(tmp_path, ReadOptions(labelled=False))
    file.write_back(output := io.BytesIO(), ["label"], lambda texts: [["x"]] * len(texts))
    assert output.getvalue().decode("utf-8-sig").splitlines() == [
        "file,folder,text,label",
        "a.txt,,One,x",
        "b.txt,,'=Two,x",
    ]


def test_a_missing_path_is_refused(tmp_path):
    with pytest.raises(NotFoundError, match="does not exist") as caught:
        read_file(tmp_path / "nothing.csv", ReadOptions())
    assert caught.value.code == "file_not_found"
