import gzip
import zipfile

import pytest

from service.errors import BayesdError, MalformedError, TooLargeError, UnsupportedTypeError

CSV = "text,label\nWin a prize,spam\n"
PAIRS = [("Win a prize", "spam")]


def test_the_one_file_in_an_archive_is_read_whatever_its_format(pairs, zipped, xlsx):
    litter = {"out/": "", "__MACOSX/out/._a": "x", "out/.DS_Store": "x", "Thumbs.db": "x"}
    workbook = xlsx(Data=[["text", "label"], *PAIRS])
    json_lines = '{"text": "Win a prize", "label": "spam"}'
    for content in (CSV, gzip.compress(CSV.encode()), json_lines, workbook):
        assert pairs(zipped(litter | {"out/a": content})) == PAIRS


def test_it_keeps_the_archives_name_and_comes_back_unpacked(read, zipped):
    file = read(zipped({"admin.csv": CSV}), name="new.zip", labelled=False)
    assert (file.name, file.written_name) == ("new.zip", "new-classified.csv")


def test_other_archives_are_refused_with_the_cause(read, zipped):
    locked = bytearray(zipped({"a.csv": CSV}))
    locked[locked.index(b"PK\1\2") + 8] |= 1
    causes = {
        "holds 2 files, such as 'a.csv', 'b.csv'": zipped({"a.csv": CSV, "b.csv": CSV}),
        "is empty": zipped({}),
        "has a password": bytes(locked),
        "another ZIP archive": zipped({"a.zip": zipped({"a.csv": CSV})}),
        "unusual way": zipped({"a.csv": CSV}, zipfile.ZIP_BZIP2),
    }
    for cause, content in causes.items():
        with pytest.raises(BayesdError, match=cause):
            read(content)


def test_a_damaged_file_inside_is_refused(read, zipped):
    with pytest.raises(MalformedError, match="damaged"):
        read(zipped({"a.csv": CSV}, zipfile.ZIP_STORED).replace(b"prize", b"price"))


@pytest.mark.parametrize("content", [b"a" * 5000, gzip.compress(b"a" * 5000)], ids=["zip", "gzip"])
def test_the_limit_holds_for_the_file_inside(read, zipped, content):
    with pytest.raises(TooLargeError):
        read(zipped({"a.csv": content}), max_unpacked_bytes=1000)


@pytest.mark.parametrize(
    ("parts", "kind"),
    [
        ({"word/document.xml": "<a/>"}, "a Word document"),
        ({"Index/Document.iwa": "a"}, "Apple Numbers"),
        ({"mimetype": "application/vnd.oasis.opendocument.text", "content.xml": ""}, "OpenDoc"),
    ],
)
def test_a_document_that_is_an_archive_is_named(read, zipped, parts, kind):
    with pytest.raises(UnsupportedTypeError, match=f"{kind}.*XLSX or CSV"):
        read(zipped(parts))
