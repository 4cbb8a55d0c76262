"""Size: memory, disk, restarts, and the time that every route, page and command takes."""

import csv
import os
import random
import re
import subprocess
import tempfile
import time
from pathlib import Path
from statistics import median

from benchmarks.common import BIN, KEY, Api, arguments, bayesd, load, print_table, texts, timed

CONSOLE_PAGES = [
    "try",
    "review",
    "quality",
    "quality/report",
    "quality/labels",
    "documents",
    "labels",
    "settings",
]


def variants(documents, copies, relabel=False):
    """Each copy has a third of its words changed, so the vocabulary grows as with new documents."""
    for copy in range(copies):
        for document in documents:
            words = document["text"].split()
            changed = (f"{word}x{copy}" if copy and len(word) % 3 == 0 else word for word in words)
            label = document["label"] + (f" {copy}" if relabel else "")
            yield {"text": " ".join(changed), "label": label}


def worker_mebibytes(api, field="VmRSS"):
    (worker,) = subprocess.check_output(["pgrep", "-P", str(api.process.pid)], text=True).split()
    lines = Path(f"/proc/{worker}/status").read_text().splitlines()
    return next(int(line.split()[1]) for line in lines if line.startswith(field)) // 1024


def milliseconds(action, runs=5):
    return 1000 * median(timed(action) for _ in range(runs))


def one_model(documents, test):
    """Figures of one worker with this model, by what they measure."""
    with tempfile.TemporaryDirectory() as folder:
        url, figures = f"sqlite:///{folder}/bayesd.db", {"documents": f"{len(documents):,}"}
        with bayesd(url, BAYESD_WORKERS=1, BAYESD_HOUSEKEEPING_SECONDS=0) as api:
            figures["learning them in batches"] = f"{timed(api.learn, documents):.1f} s"
        figures["database"] = f"{Path(folder, 'bayesd.db').stat().st_size >> 20:,} MiB"
        with bayesd(url, BAYESD_WORKERS=1, BAYESD_HOUSEKEEPING_SECONDS=0) as api:
            figures["tuning, with loading"] = f"{timed(api.tune):.1f} s"
            figures["peak memory, tuning"] = f"{worker_mebibytes(api, 'VmHWM'):,} MiB"
        started = time.perf_counter()
        with bayesd(url, BAYESD_WORKERS=1) as api:
            api.classify(["first"])
            figures["from start to first answer"] = f"{time.perf_counter() - started:.1f} s"
            api.classify(texts(test))
            time.sleep(3)
            figures["memory, serving"] = f"{worker_mebibytes(api):,} MiB"
            figures |= {
                name: f"{time:,.1f} ms" if time < 10 else f"{time:,.0f} ms"
                for name, time in route_times(api, test)
            }
        return figures | {
            f"`bayesd {name}`": f"{seconds:.1f} s" for name, seconds in command_times(url, folder)
        }


def route_times(api, test):
    label, arriving = api.call("GET", "/labels")["labels"][0]["label"], iter(test)
    waiting = [
        f"{text[:300]} {number}"
        for number in range(100_000 // len(test) + 1)
        for text in texts(test)
    ]
    for start in range(0, 100_000, 10_000):
        api.call("POST", "/review", {"texts": waiting[start : start + 10_000]})
    ids = []
    actions = {
        "`POST /classify`": lambda: api.call("POST", "/classify", {"text": next(arriving)["text"]}),
        "`POST /documents`": lambda: ids.append(
            api.call("POST", "/documents", next(arriving))["id"]
        ),
        "`DELETE /documents/{id}`": lambda: api.call("DELETE", f"/documents/{ids.pop()}"),
        "`POST /feedback`": lambda: api.call("POST", "/feedback", next(arriving)),
        "`GET /documents`": lambda: api.call("GET", "/documents"),
        "`GET /documents?contains=`": lambda: api.call(
            "GET", "/documents", contains="no such text"
        ),
        "`GET /terms?label=`": lambda: api.call("GET", "/terms", label=label),
        "`GET /review`, 100,000 waiting": lambda: api.call("GET", "/review"),
        **{
            f"`GET {path}`": lambda path=path: api.call("GET", path)
            for path in ("/models", "/labels", "/evaluation", "/suspects")
        },
    }
    for name, action in actions.items():
        yield name, milliseconds(action, 3 if "suspects" in name else 11)
    yield "the slowest console page", max(console_times(api))


def console_times(api):
    session, sign_in = Api(api.url).session, f"{api.url}/console/sign-in"
    token = re.search(r'name="csrf" value="(\w+)"', session.get(sign_in).text)[1]
    session.post(sign_in, {"key": KEY, "csrf": token}).raise_for_status()
    for page in CONSOLE_PAGES:
        url = f"{api.url}/console/models/default/{page}"
        assert session.get(url, allow_redirects=False).status_code == 200, page
        yield milliseconds(lambda url=url: session.get(url))


def command(database_url, *words):
    """Its seconds, and its peak memory in MiB."""
    started, environment = time.perf_counter(), {**os.environ, "DATABASE_URL": database_url}
    process = subprocess.Popen([BIN / "bayesd", *words], env=environment, stdout=subprocess.DEVNULL)
    _, status, usage = os.wait4(process.pid, 0)
    assert status == 0, words
    return time.perf_counter() - started, usage.ru_maxrss // 1024


def command_times(url, folder):
    for words in (["classify", "text"], ["export"], ["check"], ["backup", f"{folder}/saved"]):
        yield words[0], command(url, *words)[0]
    yield "restore", command(f"sqlite:///{folder}/restored.db", "restore", f"{folder}/saved")[0]


def sizes(data):
    news, intents = (
        [load(data, name, split) for split in ("train", "test")] for name in ("20news", "clinc150")
    )
    models = {
        "banking77": one_model(load(data, "banking77", "train"), load(data, "banking77", "test")),
        "20news": one_model(*news),
        "20news × 10": one_model(list(variants(news[0], 10)), news[1]),
        "1,500 labels": one_model(list(variants(intents[0], 10, relabel=True)), intents[1]),
    }
    print_table(
        ["", *models], ([row, *(each[row] for each in models.values())] for row in models["20news"])
    )


def many_models(data):
    train, chance = load(data, "sms_spam", "train"), random.Random(0)
    with tempfile.TemporaryDirectory() as folder:
        url = f"sqlite:///{folder}/bayesd.db"
        with bayesd(url) as api:
            for number in range(5000):
                api.call("PUT", f"/models/m{number}", {})
                api.call(
                    "POST",
                    f"/models/m{number}/documents/batch",
                    {"documents": chance.sample(train, 50)},
                )
        started = time.perf_counter()
        with bayesd(url, BAYESD_WORKERS=1, BAYESD_MIRROR_BYTES=256 << 20) as api:

            def classify(number):
                return 1000 * timed(
                    api.call, "POST", f"/models/m{number}/classify", {"text": "free money"}
                )

            classify(0)
            first_answer = time.perf_counter() - started
            cold, warm = (
                median(map(classify, range(5000))),
                median(map(classify, range(4000, 5000))),
            )
            database = Path(folder, "bayesd.db").stat().st_size >> 20
            print(
                f"5,000 models of 50 documents: {database} MiB of database, first answer after "
                f"{first_answer:.1f} s, {cold:.1f} ms to load and answer, then {warm:.1f} ms; "
                f"{worker_mebibytes(api)} MiB with a mirror budget of 256\n"
            )


def bernoulli(data):
    rows = []
    with bayesd(BAYESD_WORKERS=1, BAYESD_HOUSEKEEPING_SECONDS=0) as api:
        for words in (1000, 200_000):
            model = api.model("words", method="bernoulli")
            model.learn(
                [
                    {"text": " ".join(f"w{n + k}" for k in range(50)), "label": n % 3}
                    for n in range(0, words, 50)
                ]
            )

            def query(model=model):
                return 1000 * timed(model.call, "POST", "/classify", {"text": "w1 w2 w3"})

            quiet = median(query() for _ in range(200))
            fresh = median(
                model.learn([{"text": f"w{n}", "label": 0}]) and query() for n in range(200)
            )
            rows.append([f"{words:,}", f"{quiet:.2f} ms", f"{fresh:.2f} ms"])
    print_table(["vocabulary", "a three-word Bernoulli query", "straight after a write"], rows)


def million_rows(data):
    train, rows = load(data, "banking77", "train")[:10_000], []
    for copies in (10, 100):
        with tempfile.TemporaryDirectory() as folder:
            with Path(folder, "rows.csv").open("w", newline="") as file:
                csv.writer(file).writerow(["text", "label"])
                csv.writer(file).writerows(each.values() for each in variants(train, copies))
            seconds, peak = command(f"sqlite:///{folder}/bayesd.db", "learn", f"{folder}/rows.csv")
        rows.append(
            [
                f"{copies * len(train):,}",
                f"{seconds:.0f} s",
                f"{copies * len(train) / seconds:,.0f}",
                f"{peak} MiB",
            ]
        )
    print_table(["rows", "`bayesd learn`, with tuning", "a second", "peak memory"], rows)


PARTS = {part.__name__: part for part in (bernoulli, million_rows, many_models, sizes)}

if __name__ == "__main__":
    given = arguments(__doc__, parts=list(PARTS))
    for part in given.parts:
        PARTS[part](given.data)
