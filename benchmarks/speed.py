"""Requests a second through HTTP, beside what people would run instead."""

import random
import sys
from statistics import geometric_mean, median
from urllib.parse import quote

from sklearn.feature_extraction.text import CountVectorizer
from sklearn.naive_bayes import MultinomialNB
from sklearn.pipeline import make_pipeline

from benchmarks.common import (
    BIN,
    KEY,
    arguments,
    bayesd,
    free_port,
    labels,
    load,
    print_table,
    running,
    texts,
    timed,
)
from benchmarks.load import classifications, post, typical_rate
from service.bayes.text.characters import has_words
from service.server.run import usable_cores

WSGI_WORKERS = [["--worker-class", "sync"], ["--threads", "4"]]
UVICORN = ["--worker-class", "uvicorn_worker.UvicornWorker"]
ASGI_WORKERS = [UVICORN, [*UVICORN, "--reuse-port"]]


def gunicorn(factory, kind):
    port, workers = free_port(), min(usable_cores(), 4)
    options = [
        "--bind",
        f"127.0.0.1:{port}",
        "--workers",
        workers,
        "--preload",
        "--no-control-socket",
    ]
    command = [BIN / "gunicorn", *options, *kind, f"benchmarks.peers:{factory}"]
    return running(command, port, OPENBLAS_NUM_THREADS=1)


def behind_gunicorn(factory, seconds, *workloads, kinds=WSGI_WORKERS):
    """Each workload's rate under the kind of worker that suits it better."""
    rates = []
    for kind in kinds:
        with gunicorn(factory, kind) as api:
            rates.append([typical_rate(api, requests, seconds) for requests in workloads])
    return list(map(max, zip(*rates, strict=True)))


def simplebayes(train, test, seconds):
    """Its rates of classifying and of learning. Its labels must be slugs."""
    port = free_port()
    command = [
        BIN / "simplebayes-server",
        "--host",
        "127.0.0.1",
        "--port",
        port,
        "--auth-token",
        KEY,
    ]

    def training(document):
        slug = "".join(filter(str.isalnum, document["label"]))
        return f"/train/{quote(slug)}", document["text"].encode()

    with running(command, port) as api:
        api.may_fail = True  # It fails on a few of the long texts.
        for path, text in map(training, train):
            api.session.post(
                api.url + path, text, headers={"Authorization": f"Bearer {KEY}"}
            ).raise_for_status()
        return [
            typical_rate(
                api,
                [post("/classify", text.encode(), "text/plain") for text in texts(test)],
                seconds,
            ),
            typical_rate(api, [post(*training(each), "text/plain") for each in test], seconds, 8),
        ]


def measure(data, name, seconds):
    train, test = load(data, name, "train"), load(data, name, "test")
    test = [each for each in test if has_words(each["text"])]  # The rest cannot be learned.
    random.Random(0).shuffle(test)
    singles = classifications(test)
    batches = [
        post("/classify/batch", {"texts": texts(test[start : start + 500]), "top": 1})
        for start in range(0, len(test) - 499, 500)
    ]
    rates, given = {}, f"{str(data)!r}, {name!r}"
    (rates["empty"],) = behind_gunicorn("empty()", seconds, singles)
    rates["sklearn"], rates["sklearn batch"] = behind_gunicorn(
        f"scikit_learn({given})", seconds, singles, batches
    )
    (rates["river"],) = behind_gunicorn(f"river({given})", seconds, singles)
    (rates["fasttext"],) = behind_gunicorn(
        f"fasttext_behind_fastapi({given})", seconds, singles, kinds=ASGI_WORKERS
    )
    rates["simplebayes"], rates["simplebayes learn"] = simplebayes(train, test, seconds)
    with bayesd() as api:
        api.learn(train)
        api.tune()
        rates["ours"] = typical_rate(api, singles, seconds)
        rates["ours batch"] = typical_rate(api, batches, seconds)
        rates["ours learn"] = typical_rate(
            api, [post("/documents", each) for each in test], seconds, 8
        )
    print(f"Measured {name}.", file=sys.stderr)
    return rates


def compare(title, by_set, ours, peers, rivals):
    """`peers` are shown, and the ratio is to the fastest of the `rivals`."""
    ratios = {name: rates[ours] / max(map(rates.get, rivals)) for name, rates in by_set.items()}
    rows = [
        [name, *(f"{rates[who]:,.0f}" for who in [*peers.values(), ours]), f"{ratios[name]:.2f}"]
        for name, rates in by_set.items()
    ]
    rows.append(
        ["geometric mean", *[""] * (len(peers) + 1), f"{geometric_mean(ratios.values()):.2f}"]
    )
    print_table([title, *peers, "bayesd", "ratio"], rows)


def bulk_learning(data):
    documents = load(data, "20news", "train")[:10_000]
    pipeline = make_pipeline(CountVectorizer(ngram_range=(1, 2)), MultinomialNB())
    fits, ours = [], []
    for _ in range(3):
        fits.append(timed(pipeline.fit, texts(documents), labels(documents)))
        with bayesd() as api:
            ours.append(timed(api.call, "POST", "/documents/batch", {"documents": documents}))
    fit, learn = median(fits), median(ours)
    print_table(
        ["`/documents/batch`", "scikit-learn's fit", "bayesd", "ratio"],
        [["10,000 of 20news", f"{fit:.2f} s", f"{learn:.2f} s", f"{fit / learn:.2f}"]],
    )


if __name__ == "__main__":
    given = arguments(__doc__, sets=["sms_spam", "banking77", "20news"], seconds=2)
    measured = {name: measure(given.data, name, given.seconds) for name in given.sets}
    everyone = {
        "empty route": "empty",
        "scikit-learn": "sklearn",
        "River": "river",
        "simplebayes": "simplebayes",
        "fastText": "fasttext",
    }
    compare("`/classify`", measured, "ours", everyone, ["sklearn", "river", "fasttext"])
    compare(
        "`/classify/batch`",
        measured,
        "ours batch",
        {"scikit-learn": "sklearn batch"},
        ["sklearn batch"],
    )
    compare(
        "`/documents`",
        measured,
        "ours learn",
        {"simplebayes": "simplebayes learn"},
        ["simplebayes learn"],
    )
    bulk_learning(given.data)
