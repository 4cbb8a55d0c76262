"""Whatever the bytes, there are records or an error, and an accepted file stays readable."""

import gzip
import io
import json
import zipfile

from hypothesis import given, settings
from hypothesis import strategies as st

from service.errors import BayesdError

QUICK = settings(derandomize=True, database=None, deadline=None, max_examples=200)
WORDS = ["text", "label", "id", "data", "annotations", "result", "value", "choices", "a b", "1"]
PIECES = [*WORDS, *',;\t|"\n\r\0 []{}:é', "\n", ",", "sep=", "text,label\n", "\ufeff"]

text_like = st.lists(st.sampled_from(PIECES), max_size=30).map(
    lambda parts: "".join(parts).encode()
)
words = st.sampled_from([*WORDS, "", "\ud800"])
values = st.recursive(
    st.none() | st.booleans() | st.floats() | st.integers() | words,
    lambda inner: st.lists(inner, max_size=3) | st.dictionaries(words, inner, max_size=3),
    max_leaves=10,
)
tasks = st.fixed_dictionaries(
    {
        "data": st.dictionaries(words, values, max_size=2),
        "annotations": st.lists(values, max_size=2),
    }
)
json_like = (values | st.lists(tasks | values, max_size=3)).map(lambda v: json.dumps(v).encode())
signed = st.builds(
    bytes.__add__, st.sampled_from([b"\x1f\x8b", b"PK\3\4", b"\xff\xfe"]), st.binary()
)
options = st.fixed_dictionaries(
    {"name": st.sampled_from(["a", "a.csv", "a.json", "a.jsonl"]), "labelled": st.booleans()},
    optional={"encoding": st.sampled_from(["utf-8", "latin-1", "utf-16"])},
)


def check(read, content, options):
    try:
        file = read(content, **options)
    except BayesdError as error:
        assert error.detail.encode().count(b"\n") == 0  # noqa: PT017
        assert error.code not in ("invalid", "malformed_request")  # noqa: PT017
        return
    records = list(file.records())
    assert len(list(file)) == file.report.rows == len(records) + file.report.skipped_rows
    for record in records:
        assert record.text.strip().encode()
        assert bool(record.label.encode()) == options["labelled"]
    file.write_back(output := io.BytesIO(), ["label"], lambda texts: [["x"]] * len(texts))
    assert output.getvalue()


@QUICK
@given(st.binary() | signed | st.binary().map(gzip.compress), options)
def test_arbitrary_bytes(read, content, options):
    check(read, content, options)


@QUICK
@given(text_like, options)
def test_scraps_of_tables(read, content, options):
    check(read, content, options)


@QUICK
@given(json_like, options)
def test_any_json(read, content, options):
    check(read, content, options)


@settings(QUICK, max_examples=50)
@given(st.integers(0, 100), st.integers(0, 10_000), st.binary(max_size=3), options)
def test_damage_inside_a_workbook(read, xlsx, member, at, damage, options):
    whole = zipfile.ZipFile(io.BytesIO(xlsx(Data=[["text", "label"], ["hi", 1]])))
    damaged = whole.namelist()[member % len(whole.namelist())]
    with zipfile.ZipFile(content := io.BytesIO(), "w") as archive:
        for name in whole.namelist():
            part = whole.read(name)
            cut = at % len(part)
            archive.writestr(
                name, part[:cut] + damage + part[cut + 1 :] if name == damaged else part
            )
    check(read, content.getvalue(), options)
