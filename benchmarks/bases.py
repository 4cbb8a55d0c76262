"""Models on a base: what a few documents of their own change, and what thousands of them cost.

python -m benchmarks.bases DATA [--parts accuracy tenants] [--tenants 5000]
"""

import os
import random
import re
import time
from pathlib import Path
from statistics import mean

from benchmarks import load
from benchmarks.common import (
    Api,
    arguments,
    bayesd,
    best_label,
    labels,
    print_table,
    texts,
)
from benchmarks.common import load as load_set

_DRAWS, _INTENTS_PER_DRAW, _DOCUMENTS_PER_TENANT = 5, 10, 20
_IDLE_SECONDS = 30


class Trial:
    """A base on four fifths of the training split. Tenants draw from the rest."""

    def __init__(self, api, data, name, draw, without=()):
        self.api, self.random = api, random.Random(draw)
        train, self.test = load_set(data, name, "train"), load_set(data, name, "test")
        self.random.shuffle(train)
        cut = len(train) * 4 // 5
        self.spare = train[cut:]
        api.model("tenant")
        self.base = api.model("base")
        self.base.learn([each for each in train[:cut] if each["label"] not in without])
        self.base.tune()
        self.answers = answers(self.base, self.test)

    def of_label(self, label, count):
        found = [each for each in self.spare if each["label"] == label]
        return self.random.sample(found, min(count, len(found)))

    def mistakes(self, count):
        given = zip(self.spare, answers(self.base, self.spare), strict=True)
        return [each for each, answer in given if answer != each["label"]][:count]

    def tenant(self, documents, base="base"):
        tenant = self.api.model("tenant", base=base)
        tenant.learn(documents)
        tenant.tune()
        return answers(tenant, self.test)

    def accuracy(self, given, without=None):
        pairs = zip(given, labels(self.test), strict=True)
        return 100 * mean(answer == label for answer, label in pairs if label != without)

    def compare(self, documents):
        """The accuracy of the base, of these documents on it, and of them alone."""
        given = self.answers, self.tenant(documents), self.tenant(documents, base=None)
        return [len(documents), *map(self.accuracy, given)]

    def move(self, intent):
        """The share of an intent that goes to a label with five examples, and the cost."""
        given = self.tenant([{**each, "label": "ours"} for each in self.of_label(intent, 5)])
        pairs = zip(given, labels(self.test), strict=True)
        moved = 100 * mean(answer == "ours" for answer, label in pairs if label == intent)
        return moved, self.accuracy(self.answers, intent) - self.accuracy(given, intent)


def answers(model, documents):
    return [best_label(result) for result in model.classify(texts(documents))]


def accuracy(api, data):
    compared, moved = {}, {}
    for draw in range(_DRAWS):
        trial = Trial(api, data, "sms_spam", draw)
        cases = {
            "sms_spam, corrections alone": trial.mistakes(100),
            "sms_spam, ten spam and two ham": trial.of_label("spam", 10) + trial.of_label("ham", 2),
        }
        for case, documents in cases.items():
            compared.setdefault(case, []).append(trial.compare(documents))

        trial = Trial(api, data, "banking77", draw)
        cases = {
            "banking77, a few corrections": trial.mistakes(20),
            "banking77, all corrections": trial.mistakes(None),
            "banking77, ordinary documents": trial.spare,
        }
        for case, documents in cases.items():
            compared.setdefault(case, []).append(trial.compare(documents))
        intents = trial.random.sample(sorted(set(labels(trial.test))), _INTENTS_PER_DRAW)
        moved.setdefault("one of the base's", []).extend(map(trial.move, intents))
        trial = Trial(api, data, "banking77", draw, without=intents)
        moved.setdefault("one that the base lacks", []).extend(map(trial.move, intents))
    headings = ["own documents", "how many", "the base", "on the base", "without a base"]
    print_table(headings, _means(compared))
    print_table(["intent", "moved, %", "cost to the rest, points"], _means(moved))


def _means(by_case):
    return [
        [case, *(f"{mean(column):.2f}" for column in zip(*rows, strict=True))]
        for case, rows in by_case.items()
    ]


def tenants(api, data, count, seconds):
    """Each tenant has 15 documents with the base's labels, and 5 with one of its own."""
    train, test = load_set(data, "banking77", "train"), load_set(data, "banking77", "test")
    base, draw = api.model("base"), random.Random(0)
    base.learn(train)
    base.tune()
    base.classify(texts(test))
    rows = [["idle, with the base alone", f"{_idle_share(api):.1%} of a core"]]
    for number in range(count):
        api.call("PUT", f"/models/t{number}", {"base": "base"})
        documents = draw.sample(train, _DOCUMENTS_PER_TENANT)
        own = [{**each, "label": "ours"} for each in documents[:5]]
        Api(f"{api.url}/models/t{number}").learn(own + documents[5:])

    of_base = load.classifications(test, "/models/base")
    of_tenants = [
        load.post(f"/models/t{number % count}/classify", {"text": draw.choice(test)["text"]})
        for number in range(4 * count)
    ]
    draw.shuffle(of_tenants)
    loaded = 0
    while _mirror_bytes(api) > 1.01 * loaded:  # Until every worker has nearly every tenant.
        loaded = _mirror_bytes(api)
        load.wrk(api, of_tenants, 15)
    for name, requests in {"the tenants in turn": of_tenants, "the base": of_base}.items():
        before = _processor_seconds(api)
        rate = load.wrk(api, requests, seconds).rate
        cost = 1e6 * (_processor_seconds(api) - before) / (rate * seconds)
        rows.append([f"classifying with {name}", f"{rate:,.0f} a second, {cost:.0f} µs each"])
        time.sleep(seconds)  # For its traffic to be saved.
    workers = len(_processes(api)) - 1
    rows += [
        ["idle, with every tenant in memory", f"{_idle_share(api):.1%} of a core"],
        ["mirrors in each worker", f"{_mirror_bytes(api) / workers / 2**20:,.0f} MiB"],
        ["resident memory of the largest worker", f"{_resident_bytes(api) / 2**20:,.0f} MiB"],
    ]
    print_table([f"{count:,} tenants", ""], rows)


def _mirror_bytes(api):
    metrics = api.call("GET", "/metrics").decode()
    return float(re.search(r"^bayesd_mirror_bytes\S* (\S+)", metrics, re.MULTILINE)[1])


def _processes(api):
    pid = api.process.pid
    return [pid, *Path(f"/proc/{pid}/task/{pid}/children").read_text().split()]


def _status(api):
    """The fields of each process's `stat` that follow its name."""
    paths = (Path(f"/proc/{pid}/stat") for pid in _processes(api))
    return [path.read_text().rpartition(")")[2].split() for path in paths]


def _resident_bytes(api):
    return max(int(fields[21]) for fields in _status(api)) * os.sysconf("SC_PAGE_SIZE")


def _processor_seconds(api):
    ticks = sum(int(fields[11]) + int(fields[12]) for fields in _status(api))
    return ticks / os.sysconf("SC_CLK_TCK")


def _idle_share(api):
    before = _processor_seconds(api)
    time.sleep(_IDLE_SECONDS)
    return (_processor_seconds(api) - before) / _IDLE_SECONDS


def main():
    # A run is over a minute long, so that it includes saving the traffic.
    given = arguments(__doc__, parts=["accuracy", "tenants"], tenants=5000, seconds=70)
    if "accuracy" in given.parts:
        with bayesd() as api:
            accuracy(api, given.data)
    if "tenants" in given.parts:
        with bayesd() as api:
            tenants(api, given.data, given.tenants, given.seconds)


if __name__ == "__main__":
    main()
