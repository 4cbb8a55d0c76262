"""The `english` encoder, beside counts alone and beside logistic regression on its vectors."""

import random
from functools import cache
from pathlib import Path

import numpy as np

from benchmarks import defaults, peers
from benchmarks.accuracy import SETS, rightness
from benchmarks.common import arguments, bayesd, labels, load, print_table, texts
from benchmarks.defaults import per_label
from benchmarks.load import classifications, typical_rate
from benchmarks.speed import WSGI_WORKERS, gunicorn
from service.bayes.tuning.metrics import reliability
from service.config import ENGLISH, MIB

DRAWS, SECONDS = 5, 3
# By number of documents, on how many of a set's test texts each draw is judged.
TEST_SIZES = {20: 1000, 100: 1000, 500: 3000}


@cache
def vector(text):
    return peers.english_encoder().encode([text])[0]


def compared(api, train, test):
    """Accuracy of counts alone, of logistic regression and of both, and the last's calibration."""
    found = []
    for encoder in (None, ENGLISH):
        model = api.model("compared", encoder=encoder)
        model.learn(train)
        model.tune()
        found.append(rightness(model.classify(texts(test)), test))
    (_, by_counts), (probabilities, right) = found
    regression = peers.logistic_regression().fit(list(map(vector, texts(train))), labels(train))
    by_regression = regression.score(list(map(vector, texts(test))), labels(test))
    error = reliability(probabilities, right, np.ones(len(right))).calibration_error()
    return [100 * by_counts.mean(), 100 * by_regression, 100 * right.mean(), error]


def print_figures(title, by_name):
    print_table(
        [title, "counts alone", "logistic regression", "with the encoder", "its calibration error"],
        (
            [name, *(f"{x:.2f}" for x in row[:-1]), f"{row[-1]:.3f}"]
            for name, row in by_name.items()
        ),
    )


def five_examples(api, data):
    figures = {}
    for name in ("banking77", "clinc150"):
        whole, test = load(data, name, "train"), load(data, name, "test")
        draws = [compared(api, per_label(whole, 5, seed), test) for seed in range(DRAWS)]
        figures[name] = np.mean(draws, axis=0)
    print_figures("five examples a label", figures)


def sizes(api, data):
    for size in (*TEST_SIZES, None):
        figures = {}
        for name in SETS:
            whole, test = load(data, name, "train"), load(data, name, "test")
            if size:
                test = random.Random(0).sample(test, min(len(test), TEST_SIZES[size]))
            trains = (
                [random.Random(x).sample(whole, size) for x in range(DRAWS)] if size else [whole]
            )
            figures[name] = np.mean([compared(api, train, test) for train in trains], axis=0)
        figures["mean"] = np.mean(list(figures.values()), axis=0)
        print_figures(f"{size or 'all'} documents", figures)


def off_topic(api, data):
    defaults.off_topic(api, data, encoder=ENGLISH)


def rate_and_memory(api, requests):
    """The memory is of all its processes, with what they share counted once."""
    rate, master = typical_rate(api, requests, SECONDS), api.process.pid
    pids = [master, *Path(f"/proc/{master}/task/{master}/children").read_text().split()]
    lines = (x for pid in pids for x in Path(f"/proc/{pid}/smaps_rollup").read_text().splitlines())
    return rate, sum(int(line.split()[1]) for line in lines if line.startswith("Pss:")) * 1024 / MIB


def speed(_, data):
    rows = []
    for name in ("banking77", "20news"):
        train, test = load(data, name, "train")[:2000], load(data, name, "test")
        requests, theirs = classifications(random.Random(0).sample(test, len(test))), []
        for kind in WSGI_WORKERS:
            with gunicorn(f"encoder_and_regression({str(data)!r}, {name!r}, 2000)", kind) as api:
                theirs.append(rate_and_memory(api, requests))
        with bayesd() as api:
            api.call("PUT", "/models/default", {"encoder": ENGLISH})
            api.learn(train)
            api.tune()
            ours = rate_and_memory(api, requests)
        cells = (f"{rate:,.0f} a second, {memory:.0f} MiB" for rate, memory in (max(theirs), ours))
        rows.append([name, *cells, f"{ours[0] / max(theirs)[0]:.2f}"])
    print_table(["`/classify`", "logistic regression behind Flask", "bayesd", "ratio"], rows)


PARTS = {part.__name__: part for part in (five_examples, sizes, off_topic, speed)}

if __name__ == "__main__":
    given = arguments(__doc__, parts=list(PARTS))
    for part in given.parts:
        with bayesd() as server:
            PARTS[part](server, given.data)
