import csv
import io
import json

import pytest
from hypothesis import example, given, settings
from hypothesis import strategies as st

from service.formats import EXPORT_MEDIA_TYPES, ExportedDocument, export_documents

NOON = "2024-05-01T12:00:00Z"
AWKWARD = [*"=+-@'\t\r\n \0\",;|\ufeff", "1.0", "-1", "text", "label", "#N/A", "Total"]
strings = st.lists(st.sampled_from(AWKWARD) | st.text(max_size=3), max_size=6).map("".join)
texts = strings.filter(str.strip)
documents = st.lists(
    st.tuples(texts, texts, texts.map(str.strip), st.none() | texts),
    min_size=1,
    max_size=6,
    unique_by=lambda document: document[0],
)


def exported(rows, format):
    return b"".join(export_documents((ExportedDocument(*row, NOON) for row in rows), format))


@pytest.mark.parametrize("format", EXPORT_MEDIA_TYPES)
@settings(derandomize=True, database=None, deadline=None, max_examples=150)
@given(documents)
@example([("1", " =1+1 ", "1.0", None), ("2", "'=x\0", "-1", "@home")])
@example([("1", "\ntext\tlabel\n" + "pasted\ttable\n" * 30, "a", None)])
def test_an_export_reads_back_exactly(read, format, rows):
    assert [(r.id, r.text, r.label, r.source) for r in read(exported(rows, format))] == rows


@pytest.mark.parametrize(
    "text", ["=1+1", "+a", "-1+1", "+1-555-0100", "+1 2+A1", "@a", "\ta", "\ra", " =a"]
)
def test_no_exported_cell_is_a_formula(text):
    content = exported([[text] * 4], "csv").decode("utf-8-sig")
    _, row = csv.reader(io.StringIO(content, newline=""))
    assert row[:4] == [f"'{text}"] * 4


@pytest.mark.parametrize(
    "text", ["-3,50", "-1,234.50", "-1.5e3", "-5%", "-$4", "-", "+44 20 7946 0000", "+1 (555) 0100"]
)
def test_amounts_and_phone_numbers_are_written_as_they_are(text):
    content = exported([[text] * 4], "csv").decode("utf-8-sig")
    _, row = csv.reader(io.StringIO(content, newline=""))
    assert row[:4] == [text] * 4


def test_json_lines_hold_the_fields_as_they_are_with_the_time_in_utc():
    assert json.loads(exported([("a", "=b", "c", None)], "jsonl")) == {
        "id": "a",
        "text": "=b",
        "label": "c",
        "source": None,
        "created_at": "2024-05-01T12:00:00Z",
    }
