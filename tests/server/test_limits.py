"""Each limit at its default: just over is refused and changes nothing, and just under is taken."""

import random
import string

import pytest

from service.config import MIB
from tests.server import wire


def document(**given):
    return {"text": "hello", "label": "ham", **given}


def batch(documents):
    return "/documents/batch", {"documents": documents}


OVER = {
    "text": (413, lambda: ("/documents", document(text="a" * (MIB + 1)))),
    "text in bytes": (413, lambda: ("/classify", {"text": "é" * (MIB // 2 + 1)})),
    "text once spelt out": (413, lambda: ("/documents", document(text="\ufdfa" * 40_000))),
    "last text of a batch": (413, lambda: batch([document(), document(text="a" * (MIB + 1))])),
    "body": (413, lambda: batch([document(text="a" * MIB)] * 32)),
    "batch": (413, lambda: batch([document()] * 10_001)),
    "texts": (413, lambda: ("/classify/batch", {"texts": ["a"] * 10_001, "remember": True})),
    "texts to review": (413, lambda: ("/review", {"texts": ["a"] * 10_001})),
    "JSON values": (413, lambda: ("/documents", document(source=[0] * 1_100_000))),
    "JSON strings": (413, lambda: ("/documents", document(source=["\\"] * 1_100_000))),
    "label": (422, lambda: ("/documents", document(label="a" * 201))),
    "id": (422, lambda: ("/documents", document(id="é" * 257))),
    "source": (422, lambda: ("/documents", document(source="a" * 256))),
    "labels": (422, lambda: batch([document(label=number) for number in range(4_999)])),
}


@pytest.mark.parametrize("limit", OVER)
def test_just_over_a_limit_is_refused(untouched, limit):
    status, make = OVER[limit]
    untouched.refused(status, "POST", *make())


def test_a_body_too_large_is_refused_before_it_is_sent(untouched):
    with wire.connect(untouched) as connection:
        connection.sendall(wire.head(untouched, "/documents", f"Content-Length: {32 * MIB + 1}"))
        wire.assert_problem(wire.answer(connection), 413)


def test_a_file_too_large_is_refused(untouched):
    rows = b"text,label\n" + b"hello,ham\n" * (4 * MIB)
    untouched.refused(413, "POST", "/documents/import", files={"file": ("rows.csv", rows)})


def test_a_document_at_every_limit_is_kept(live):
    # Random, because PostgreSQL compresses what it puts in an index.
    letters = "".join(random.Random(0).choices(string.ascii_letters, k=512))
    given = {"text": "a" * MIB, "label": letters[:200], "id": letters, "source": letters[:255]}
    live.post("/documents", **given)
    assert given.items() <= live.get(f"/documents/{letters}").items()


def test_punctuation_in_texts_does_not_count_as_json_values(untouched):
    texts = ['",[{\\' * 100_000 + " money \\"] * 4
    results = untouched.post("/classify/batch", texts=texts)["results"]
    assert [result["label"] for result in results] == ["spam"] * 4


def test_a_batch_full_of_faults_names_only_the_first(untouched):
    errors = untouched.refused(422, "POST", *batch([{"text": "a"}] * 10_000))["errors"]
    assert list(errors) == [f"documents.{index}.label" for index in range(50)]
