"""The costliest requests that the limits let through, each to a fresh worker under a memory cap."""

import resource
import time
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path

import numpy as np
import orjson
import pytest

from service.config import MIB
from tests.support.corpus import MESSAGES, topics
from tests.support.server import process_status

pytestmark = pytest.mark.slow

MEMORY_CAP = 2048 * MIB
TEXT, BODY = MIB, 32 * MIB - 1024


def han(size, seed=0):
    """Nearly every pair and stem in it is a new term."""
    points = np.random.default_rng(seed).integers(0x4E00, 0xA000, size // 3, np.uint32)
    return points.tobytes().decode("utf-32-le")


def han_texts(count=32):
    return [han(BODY // 32 - 64, seed) for seed in range(count)]


def marks():
    return [
        ("a" + "\u0316\u0301" * 15) * (BODY // 32 // 61 - 1),
        "\u0316\u0301" * (BODY // 128 - 16),
    ] * 16


def documents(texts):
    return {"documents": [{"text": text, "label": "spam"} for text in texts]}


def tiny(value):
    return b'{"text": [' + (value + b",") * (BODY // (len(value) + 1)) + value + b"]}"


LEARN, CLASSIFY = "/documents/batch", "/classify/batch"
WORST = {
    "learn a Han text": ("/documents", lambda: {"text": han(TEXT), "label": "spam"}, 201),
    "explain a Han text": ("/classify", lambda: {"text": han(TEXT), "explain": True}, 200),
    "classify Han texts": (CLASSIFY, lambda: {"texts": han_texts()}, 200),
    "explain Han texts": (CLASSIFY, lambda: {"texts": han_texts(), "explain": True}, 200),
    "learn twelve million terms": (LEARN, lambda: documents(han_texts(16)), 200),
    "learn Han texts": (LEARN, lambda: documents(han_texts()), 413),
    "learn combining marks": (LEARN, lambda: documents(marks()), 200),
    "classify ligatures": (CLASSIFY, lambda: {"texts": ["\ufdfa" * 31_000] * 60}, 200),
    "classify one-letter words": (CLASSIFY, lambda: {"texts": ["!" * (BODY // 32 - 8)] * 32}, 200),
    "classify far-spaced letters": (
        CLASSIFY,
        lambda: {"texts": ["a   " * (BODY // 128 - 8)] * 32},
        200,
    ),
    "learn a full batch": (LEARN, lambda: documents(text for text, _ in topics(10_000)), 200),
    "tiny numbers": ("/classify", lambda: tiny(b"0"), 413),
    "tiny objects": ("/classify", lambda: tiny(b"{}"), 413),
    "tiny strings": ("/classify", lambda: tiny(b'"a"'), 413),
    "as many objects as allowed": ("/classify", lambda: {"text": [{"a": "b" * 50}] * 520_000}, 422),
    "unknown fields": (
        LEARN,
        lambda: {"documents": [{f"field{number}": 0 for number in range(99)}] * 10_000},
        422,
    ),
}


def send_under_cap(server, name, path, **options):
    (worker,) = server.workers()
    resource.prlimit(worker, resource.RLIMIT_DATA, (MEMORY_CAP, MEMORY_CAP))
    before, started = process_status(worker, "VmRSS"), time.monotonic()
    reply = server.send("POST", path, **options)
    seconds, peak = time.monotonic() - started, process_status(worker, "VmHWM")
    print(f"\n{name}: {reply.status} in {seconds:.2f} s, from {before >> 10} to {peak >> 10} MiB")
    assert server.classify("money")["scores"]
    assert server.workers() == [worker]
    return reply


def send_json(server, name, path, body):
    data = body if isinstance(body, bytes) else orjson.dumps(body)
    return send_under_cap(
        server, name, path, data=data, headers={"Content-Type": "application/json"}
    )


@pytest.fixture
def server(serve):
    started = serve(workers=1, housekeeping_seconds=0)
    started.learn(MESSAGES)
    return started


@pytest.mark.parametrize("name", WORST)
def test_a_worst_body_is_answered(server, name):
    path, make, status = WORST[name]
    reply = send_json(server, name, path, make())
    assert reply.status == status, reply.content[:300]


@pytest.mark.parametrize(("texts", "status"), [(200, 200), (10_000, 413)])
def test_every_score_of_the_most_labels(server, texts, status):
    server.learn([(f"word{number} money", number) for number in range(4_998)])
    body = {"texts": ["money word7"] * texts, "top": 5000, "explain": True}
    assert send_json(server, f"{texts} texts, top=5000", CLASSIFY, body).status == status


def test_a_full_batch_against_the_most_labels(server):
    server.learn([(f"word{number} money", number) for number in range(4_998)])
    body = {"texts": ["money word7"] * 10_000, "top": 100}
    assert send_json(server, "10000 texts, top=100", CLASSIFY, body).status == 200


def send_together_under_a_gibibyte(server, name, count, *request):
    """Meanwhile the default model is asked again and again, and must always answer."""
    (worker,) = server.workers()
    before, waits = process_status(worker, "VmRSS"), []
    Path(f"/proc/{worker}/clear_refs").write_text("5")  # Resets the peak.
    with ThreadPoolExecutor(count) as callers:
        replies = [callers.submit(server.send, *request) for _ in range(count)]
        while not all(reply.done() for reply in replies):
            started = time.monotonic()
            assert server.classify("money")["label"] == "spam"
            waits.append(time.monotonic() - started)
            time.sleep(0.02)
    peak = process_status(worker, "VmHWM")
    print(f"\n{name}: from {before >> 10} to {peak >> 10} MiB, others waited {max(waits):.2f} s")
    assert [reply.result().status for reply in replies] == [200] * count
    assert (server.workers(), peak < 1 << 20) == ([worker], True)


def test_six_batches_of_a_million_scores_at_once(server):
    server.put("/models/wide")
    server.learn([(f"word{number} a", number) for number in range(150)], "wide")
    request = "POST", "/models/wide/classify/batch", {"texts": ["a"] * 10_000, "top": 100}
    send_together_under_a_gibibyte(server, "six large batches", 6, *request)


def test_eight_searches_for_suspects_at_once(server):
    words = np.random.default_rng(0).zipf(1.2, (2, 5000, 300)) % 100_000
    server.put("/models/long")
    for texts in words.tolist():
        server.learn([(" ".join(map(str, text)), at % 20) for at, text in enumerate(texts)], "long")
    send_together_under_a_gibibyte(server, "eight /suspects", 8, "GET", "/models/long/suspects")
