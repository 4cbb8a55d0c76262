"""Ten minutes of mixed traffic on a model of steady size, whose vocabulary keeps turning over."""

import os
import random
import time
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path
from statistics import median

import pytest

from service.config import MIB
from tests.support.corpus import topics
from tests.support.server import assert_counts_agree, process_status, sql

pytestmark = pytest.mark.slow

SECONDS = int(os.environ.get("SOAK_SECONDS", 600))
CLIENTS, PAUSE_SECONDS = 4, 0.1
DOCUMENTS, REVIEW_ITEMS, CHANGES_BYTES = 1000, 200, MIB
PAIRS = topics(3000)


class Traffic:
    def __init__(self, server, seed):
        self.send, self.chance = server.send, random.Random(seed)
        self.scratch = f"/models/scratch-{seed}"

    def run(self, deadline):
        mix = {
            self.classify: 50,
            self.classify_batch: 5,
            self.learn: 20,
            self.learn_batch: 5,
            self.relabel_or_forget: 8,
            self.give_feedback: 8,
            self.report: 3,
            self.make_and_delete_a_model: 1,
        }
        actions = 0
        while time.monotonic() < deadline:
            self.chance.choices(list(mix), list(mix.values()))[0]()
            actions += 1
            time.sleep(PAUSE_SECONDS)
        return actions

    def call(self, method, path, body=None, allowed=(200, 201, 204)):
        answer = self.send(method, path, body)
        assert answer.status in allowed, answer.content

    def document(self, number=None):
        text, label = self.chance.choice(PAIRS)
        new_words = " ".join(self.chance.randbytes(4).hex() for _ in range(10))
        number = self.chance.randrange(DOCUMENTS) if number is None else number
        return {"id": number, "text": f"{text} {new_words}", "label": label}

    def classify(self):
        method = self.chance.choice(["auto", "bernoulli", "complement", "tuned"])
        text, remember = self.document()["text"], self.chance.random() < 0.2
        self.call("POST", "/classify", {"text": text, "method": method, "remember": remember})

    def classify_batch(self):
        texts = [self.document()["text"] for _ in range(50)]
        self.call("POST", "/classify/batch", {"texts": texts, "explain": True})

    def learn(self):
        self.call("POST", "/documents", self.document())

    def learn_batch(self):
        documents = [self.document(number) for number in self.chance.sample(range(DOCUMENTS), 20)]
        self.call("POST", "/documents/batch", {"documents": documents})

    def relabel_or_forget(self):
        method, body = self.chance.choice([("PATCH", {"label": "loans"}), ("DELETE", None)])
        self.call(method, f"/documents/{self.document()['id']}", body, allowed=(200, 204, 404))

    def give_feedback(self):
        self.call("POST", "/feedback", self.document(), allowed=(200, 201, 409))

    def report(self):
        paths = ["/evaluation", "/review", "/suspects", "/terms?label=cards", "/metrics"]
        self.call("GET", self.chance.choice(paths))

    def make_and_delete_a_model(self):
        self.call("PUT", self.scratch, {})
        self.call("POST", f"{self.scratch}/documents", self.document())
        self.call("POST", f"{self.scratch}/classify", {"text": "anything"})
        self.call("DELETE", self.scratch)


def wal_bytes(database_url):
    if database_url.startswith("sqlite"):
        return Path(database_url.removeprefix("sqlite:///") + "-wal").stat().st_size
    return int(sql(database_url, "SELECT sum(size) FROM pg_ls_waldir()")[0][0])


def measure(workers, database_url):
    changes = "SELECT coalesce(sum(length(entries)), 0) FROM changes"
    return {
        "memory": sum(process_status(pid, "VmRSS") for pid in workers) * 1024,
        "descriptors": sum(len(list(Path(f"/proc/{pid}/fd").iterdir())) for pid in workers),
        "changes": sql(database_url, changes)[0][0],
        "wal": wal_bytes(database_url),
    }


def test_nothing_grows_under_steady_traffic(serve, database_url):
    server = serve(changes_bytes=CHANGES_BYTES, max_review_items=REVIEW_ITEMS)
    first = Traffic(server, "first")
    server.post("/documents/batch", documents=list(map(first.document, range(DOCUMENTS))))
    workers, samples, deadline = server.workers(), [], time.monotonic() + SECONDS
    with ThreadPoolExecutor(CLIENTS) as pool:
        clients = [pool.submit(Traffic(server, seed).run, deadline) for seed in range(CLIENTS)]
        while not any(client.done() for client in clients):
            samples.append(measure(workers, database_url))
            time.sleep(SECONDS / 100)
    actions = sum(client.result() for client in clients)

    fifth = len(samples) // 5
    fifths = {
        name: [median(each[name] for each in samples[i * fifth :][:fifth]) for i in range(5)]
        for name in samples[0]
    }
    peaks = {name: max(each[name] for each in samples) for name in samples[0]}
    print(f"\n{actions:,} actions\nmedians by fifth: {fifths}\npeaks: {peaks}")
    assert server.workers() == workers
    assert fifths["memory"][-1] < 1.1 * fifths["memory"][1]
    assert fifths["descriptors"][-1] < fifths["descriptors"][1] + 20
    assert sql(database_url, "SELECT max(bytes_changed) FROM models")[0][0] > 2 * CHANGES_BYTES
    assert peaks["changes"] < 1.5 * CHANGES_BYTES
    assert peaks["wal"] <= (64 if database_url.startswith("sqlite") else 1024) * MIB
    assert {entry["level"] for entry in server.log_entries} == {"info"}
    assert_counts_agree(database_url)
