"""Undoing a large import, beside the import itself, and what classifying waits meanwhile."""

import csv
import io
import time
from concurrent.futures import ThreadPoolExecutor
from itertools import islice
from threading import Event

import numpy as np

from benchmarks.common import Api, arguments, bayesd, load, print_table, timed
from benchmarks.scale import variants

ROWS = 100_000


def as_csv(documents):
    file = io.StringIO()
    rows = ((f"T-{at}", each["text"], each["label"]) for at, each in enumerate(documents))
    csv.writer(file).writerows([("id", "text", "label"), *rows])
    return file.getvalue()


def beside_classifying(api, action):
    """The action's seconds, and the 99th percentile and the worst of a caller's waits."""
    caller, done, waits = Api(api.url), Event(), []

    def classify():
        while not done.is_set():
            waits.append(timed(caller.call, "POST", "/classify", {"text": "where is my card"}))
            time.sleep(0.01)

    with ThreadPoolExecutor(1) as pool:
        running = pool.submit(classify)
        try:
            seconds = timed(action)
        finally:
            done.set()
        running.result()
    return f"{seconds:.1f} s", *(f"{1000 * x:.0f} ms" for x in np.percentile(waits, [99, 100]))


def measure(api, documents):
    imports = []

    def learn(name, content):
        reply = api.session.post(
            f"{api.url}/documents/import",
            files={"file": (name, content)},
            headers={"Authorization": f"Bearer {api.key}"},
        )
        imports.append(reply.json()["import"])

    def undo():
        api.call("POST", "/undo", {"import": imports.pop()})

    right = as_csv(documents)
    wrong = as_csv({**each, "label": str(len(each["text"]) % 5)} for each in documents)
    steps = {
        f"importing {len(documents):,} rows": lambda: learn("right.csv", right),
        "importing them with other labels": lambda: learn("wrong.csv", wrong),
        "undoing that": undo,
        "undoing the first import": undo,
    }
    return [[name, *beside_classifying(api, step)] for name, step in steps.items()]


if __name__ == "__main__":
    given = arguments(__doc__, database_url="")
    rows = list(islice(variants(load(given.data, "banking77", "train"), 10), ROWS))
    with bayesd(given.database_url or None) as server:
        model = server.model("history")
        model.learn(load(given.data, "banking77", "test"))
        print_table(["step", "takes", "`/classify`: p99", "worst"], measure(model, rows))
