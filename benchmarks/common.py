"""Data sets, throwaway servers and Markdown tables."""

import argparse
import gzip
import os
import socket
import subprocess
import sys
import tempfile
import time
from contextlib import contextmanager, suppress
from pathlib import Path

import orjson
import requests

BIN = Path(sys.executable).parent
KEY = "benchmark-key"


def arguments(description, **more):
    """Parse the command line. `more` are options and their defaults."""
    parser = argparse.ArgumentParser(description=description)
    parser.add_argument("data", type=Path, help="holds SET/train.jsonl.gz and SET/test.jsonl.gz")
    for name, default in more.items():
        many = {"nargs": "+"} if isinstance(default, list) else {"type": type(default)}
        parser.add_argument(f"--{name}", default=default, **many)
    return parser.parse_args()


def load(data, name, split):
    with gzip.open(data / name / f"{split}.jsonl.gz") as file:
        return [
            row if "labels" in row else {"text": row["text"], "label": str(row["label"])}
            for row in map(orjson.loads, file)
        ]


def texts(documents):
    return [document["text"] for document in documents]


def labels(documents):
    return [document["label"] for document in documents]


def print_table(headings, rows):
    for row in [headings, ["---"] * len(headings), *rows]:
        print("| " + " | ".join(map(str, row)) + " |", flush=True)
    print()


def free_port():
    with socket.socket() as probe:
        probe.bind(("127.0.0.1", 0))
        return probe.getsockname()[1]


def timed(action, *given, **named):
    started = time.perf_counter()
    action(*given, **named)
    return time.perf_counter() - started


class Api:
    def __init__(self, url, key=KEY, process=None):
        self.url, self.key, self.process = url, key, process
        self.may_fail = False
        self.session = requests.Session()
        self.session.trust_env = False

    def call(self, method, path, body=None, **params):
        response = self.session.request(
            method,
            self.url + path,
            params=params,
            data=None if body is None else orjson.dumps(body),
            headers={"Authorization": f"Bearer {self.key}", "Content-Type": "application/json"},
        )
        assert response.ok, response.text
        is_json = "json" in response.headers.get("Content-Type", "")
        return orjson.loads(response.content) if is_json else response.content

    def model(self, name, **settings):
        """A new, empty model."""
        self.call("PUT", f"/models/{name}", {})
        self.call("DELETE", f"/models/{name}")
        self.call("PUT", f"/models/{name}", settings)
        return Api(f"{self.url}/models/{name}", self.key)

    def learn(self, documents):
        return [
            document_id
            for start in range(0, len(documents), 5000)
            for document_id in self.call(
                "POST", "/documents/batch", {"documents": documents[start : start + 5000]}
            )["ids"]
        ]

    def tune(self):
        return self.call("POST", "/tune")

    def classify(self, some_texts, **options):
        body = {"top": 1, **options}
        return [
            result
            for start in range(0, len(some_texts), 5000)
            for result in self.call(
                "POST", "/classify/batch", {"texts": some_texts[start : start + 5000], **body}
            )["results"]
        ]

    def accuracy(self, documents, **options):
        """In percent. An abstention counts by its best guess."""
        results = self.classify(texts(documents), **options)
        right = (
            best_label(result) == label
            for result, label in zip(results, labels(documents), strict=True)
        )
        return 100 * sum(right) / len(documents)


def best_label(result):
    return result["scores"][0]["label"] if result["scores"] else None


@contextmanager
def running(command, port, health="/healthz", **environment):
    """A server that listens on this port of loopback, with its log in a file, as in production."""
    variables = {**os.environ, **{name: str(value) for name, value in environment.items()}}
    with tempfile.TemporaryFile() as log:
        process = subprocess.Popen(list(map(str, command)), env=variables, stdout=log, stderr=log)
        try:
            api = Api(f"http://127.0.0.1:{port}", process=process)
            while not _answers(api, health):
                if process.poll() is not None:
                    log.seek(0)
                    sys.exit(log.read().decode())
                time.sleep(0.02)
            yield api
        finally:
            process.terminate()
            process.wait()


@contextmanager
def bayesd(database_url=None, **environment):
    """`bayesd serve` with its default settings and a key, on a new SQLite file unless told."""
    port = free_port()
    with tempfile.TemporaryDirectory() as folder:
        url = database_url or f"sqlite:///{folder}/bayesd.db"
        command = [BIN / "bayesd", "serve", "--port", port]
        with running(command, port, DATABASE_URL=url, BAYESD_API_KEY=KEY, **environment) as api:
            yield api


def _answers(api, path):
    with suppress(requests.ConnectionError):
        return api.session.get(api.url + path).ok
