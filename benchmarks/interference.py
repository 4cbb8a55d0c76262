"""What PostgreSQL, a stream of writes, tuning and a bulk import cost `/classify`."""

import itertools
import random
import threading
import time
from contextlib import contextmanager
from statistics import median

import orjson

from benchmarks.common import KEY, Api, arguments, bayesd, load, print_table
from benchmarks.load import classifications, post, typical_rate, wrk
from service.bayes.text.characters import has_words
from tests.support.postgres import Cluster, fresh_database


@contextmanager
def meanwhile(api, action):
    """Repeats `action(api, count)` from another thread for as long as the block runs."""
    done, own = threading.Event(), Api(api.url)

    def repeat():
        for count in itertools.takewhile(lambda _: not done.is_set(), itertools.count()):
            action(own, count)

    thread = threading.Thread(target=repeat)
    thread.start()
    yield
    done.set()
    thread.join()


def upload(api, documents, name):
    file = name, b"\n".join(map(orjson.dumps, documents))
    headers = {"Authorization": f"Bearer {KEY}"}
    api.session.post(
        f"{api.url}/documents/import", files={"file": file}, headers=headers
    ).raise_for_status()


def measure(database_url, train, test, seconds):
    requests = classifications(test)
    with bayesd(database_url) as api:
        api.learn(train)
        api.tune()
        quiet = typical_rate(api, requests, seconds)

        def write(own, count):
            own.call("POST", "/documents", test[count % len(test)])
            time.sleep(-time.monotonic() % 0.05)

        with meanwhile(api, write):
            writing = typical_rate(api, requests, seconds)
        slowest = []
        for action in (lambda own, _: own.tune(), lambda own, n: upload(own, train, f"{n}.jsonl")):
            with meanwhile(api, action):
                slowest.append(
                    median(wrk(api, requests, seconds).p99_milliseconds for _ in range(3))
                )
        learning = typical_rate(api, [post("/documents", each) for each in test], seconds, 8)
    return quiet, writing, *slowest, learning


if __name__ == "__main__":
    given = arguments(__doc__, sets=["sms_spam", "banking77", "20news"], seconds=2)
    rows = []
    with Cluster(durable=True) as cluster:
        for name in given.sets:
            train = load(given.data, name, "train")
            test = [each for each in load(given.data, name, "test") if has_words(each["text"])]
            random.Random(0).shuffle(test)
            with fresh_database(cluster.url) as postgresql:
                results = {
                    database: measure(url, train, test, given.seconds)
                    for database, url in (("SQLite", None), ("PostgreSQL", postgresql))
                }
            for database, (quiet, writing, tuning, importing, learning) in results.items():
                shares = (
                    f"{share:.0%}" for share in (quiet / results["SQLite"][0], writing / quiet)
                )
                rows.append(
                    [
                        name,
                        database,
                        f"{quiet:,.0f}",
                        *shares,
                        f"{tuning:.0f} ms",
                        f"{importing:.0f} ms",
                        f"{learning:,.0f}",
                    ]
                )
    print_table(
        [
            "set",
            "database",
            "quiet",
            "of SQLite",
            "with 20 writes a second",
            "p99, tuning",
            "p99, importing",
            "`/documents`",
        ],
        rows,
    )
