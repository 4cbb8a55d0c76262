"""How long every route, console page and command takes on several kinds of model, worst first.

Requests go straight to the Flask application, so their times leave out the server and the network.
Commands are processes of their own. `--clock cpu` is steadier on a busy machine, and
`--keep FOLDER` saves building the models again.
"""

# ruff: noqa: SIM905 (a list of paths would take a line for each)

import io
import os
import re
import shutil
import subprocess
import tarfile
import tempfile
import time
from collections import defaultdict
from contextlib import chdir, contextmanager
from itertools import cycle
from pathlib import Path
from typing import NamedTuple

import orjson
from more_itertools import chunked

from benchmarks.common import BIN, KEY, arguments, load, print_table, texts
from benchmarks.scale import variants
from service import memory
from service.app import create_app
from service.cli import main as commands
from service.config import Config
from service.console.targets import to_field

DATABASE_URL = "sqlite:///bayesd.db"
CLOCKS = {"wall": time.perf_counter, "cpu": lambda: time.process_time() + sum(os.times()[2:4])}
CONTROL = (
    '<View><Text name="text" value="$text"/><Choices name="label" toName="text">'
    '<Choice value="one"/><Choice value="two"/></Choices></View>'
)


class Model(NamedTuple):
    documents: list[dict]
    arriving: list[dict]  # What is classified, queued and uploaded.
    settings: dict = {}  # noqa: RUF012
    base_documents: list[dict] = []  # noqa: RUF012


def of_set(data, name, **settings):
    return Model(load(data, name, "train"), load(data, name, "test"), settings)


def tenfold(model, relabel=False):
    arriving = list(variants(model.arriving, 1, relabel))
    return Model(list(variants(model.documents, 10, relabel)), arriving, model.settings)


def of_mail(data):
    with tarfile.open(data / "mail.tar.gz") as archive:
        mails = {
            Path(each.name): archive.extractfile(each).read() for each in archive if each.isfile()
        }
    found = [
        {"text": mails[path].decode("latin-1"), "label": path.parent.name}
        for path in sorted(mails, key=lambda path: path.name)
    ]
    return Model(found[:2000], found[2000:], {"format": "email"})


def with_topics(model):
    """`rec.sport.hockey` becomes the labels `rec`, `sport` and `hockey`."""
    documents, arriving = (
        [{"text": each["text"], "labels": each["label"].split(".")} for each in some]
        for some in model[:2]
    )
    return Model(documents, arriving, {"multi_label": True})


def on_base(base):
    return Model(base.arriving[::10], base.arriving[1::2], {"base": "base"}, base.documents)


MODELS = {
    "small": lambda data: of_set(data, "sms_spam"),
    "large": lambda data: tenfold(of_set(data, "20news")),
    "labels": lambda data: tenfold(of_set(data, "clinc150"), relabel=True),
    "thai": lambda data: of_set(data, "th_wisesight"),
    "marks": lambda data: of_set(data, "asap1", ordinal=True),
    "mail": of_mail,
    "encoder": lambda data: of_set(data, "banking77", encoder="english"),
    "multi": lambda data: of_set(data, "goemotions", multi_label=True),
    "multi_long": lambda data: with_topics(of_set(data, "20news")),
    "tenant": lambda data: on_base(of_set(data, "20news")),
}


class Session:
    """Makes requests and runs commands in the current folder, and notes the time of each."""

    def __init__(self, clock):
        self.app = create_app(Config(DATABASE_URL, KEY, housekeeping_seconds=0))
        self.client, self.clock, self.csrf = self.app.test_client(), clock, ""
        self.times = {}
        self.views = {"serve", "static", "show"}  # The last two only send files.
        memory.prepare_to_fork()  # As the server does.

    def timed(self, name, action):
        started = self.clock()
        result = action()
        self.times[name] = max(self.clock() - started, self.times.get(name, 0))
        return result

    def api(self, rule, body=None, /, file=None, note="", **query):
        """`rule` is such as `GET /documents/{id}`, and `file` a list of rows."""
        name = " ".join(filter(None, [rule, "&".join(sorted(query.keys() - {"id"})), note]))
        method, path = rule.format(id=query.pop("id", None)).split()
        sent = {"json": body} if file is None else {"data": as_form(file)}
        headers = {"Authorization": f"Bearer {KEY}"}
        reply = self._send(name, method, path, query_string=query, headers=headers, **sent)
        return reply.get_json(silent=True)

    def page(self, rule, /, file=None, **fields):
        """A path that does not start with a slash is one of the default model's."""
        method, path = rule.split()
        path = path if path.startswith("/") else f"/console/models/default/{path}"
        form = {"csrf": self.csrf, **fields, **(as_form(file) if file else {})}
        sent = {"query_string": fields} if method == "GET" else {"data": form}
        name = f"console {rule}{' words' * ('words' in fields)}"
        html = self._send(name, method, path, **sent).text
        self.csrf = next(iter(re.findall(r'name="csrf" value="(\w+)"', html)), self.csrf)

    def command(self, line, *more):
        variables = {**os.environ, "DATABASE_URL": DATABASE_URL}
        words = [BIN / "bayesd", *line.split(), *more]
        done = self.timed(
            f"bayesd {line}", lambda: subprocess.run(words, env=variables, capture_output=True)
        )
        if done.returncode:
            self._discard(f"bayesd {line}", done.stderr.decode()[-200:])
        self.views.add(line.split()[0])

    def not_timed(self):
        every = {rule.endpoint.rpartition(".")[2] for rule in self.app.url_map.iter_rules()}
        return (every | commands.commands.keys()) - self.views

    def _discard(self, name, reason):
        print(f"{name} failed, so it has no time: {reason}")
        del self.times[name]

    def _send(self, name, method, path, **sent):
        reply = self.timed(
            name, lambda: self.client.open(path, method=method, buffered=True, **sent)
        )
        if reply.status_code >= 400:
            self._discard(name, reply.status)
        self.views.add(self.app.url_map.bind("").match(path, method)[0].rpartition(".")[2])
        return reply


def as_lines(rows):
    return b"\n".join(map(orjson.dumps, rows))


def as_form(rows):
    return {"file": (io.BytesIO(as_lines(rows)), "rows.jsonl")}


def build(run, model):
    for name, documents, settings in (
        ("base", model.base_documents, {}),
        ("default", model.documents, model.settings),
    ):
        run.api(f"PUT /models/{name}", settings)
        for some in chunked(documents, 2000):
            run.api(f"POST /models/{name}/documents/batch", {"documents": some})
        run.api(f"POST /models/{name}/tune")
    waiting = zip(cycle(texts(model.arriving)), range(len(model.documents)))
    for some in chunked((f"{text} {number}" for text, number in waiting), 2000):
        run.api("POST /review", {"texts": some})


def time_api(run, model, label):
    api, (one, other, *rest) = run.api, model.arriving[:1002]
    text, answer = {"text": one["text"]}, {key: other[key] for key in other.keys() - {"text"}}
    api("POST /classify", text, note="(first)")
    api("POST /classify", {**text, "explain": True, "remember": True, "id": "remembered"})
    api("POST /classify/batch", {"texts": texts(rest)})
    api("POST /classify/batch", {"texts": texts(rest), "explain": True}, note="(explain)")
    api("POST /classify/file", file=rest)
    for path in (
        "healthz readyz metrics docs openapi.json keys models models/default labels documents "
        "imports review suspects evaluation traffic label-studio/health"
    ).split():
        api(f"GET /{path}")
    api("GET /documents", contains="no such text")
    api("GET /documents", source="no such source", count="true")
    api("GET /evaluation", label=label)
    api("GET /terms", label=label)
    api("GET /terms", word="the")
    api("DELETE /keys/{id}", id=api("POST /keys", {"role": "learn"})["id"])
    api("POST /documents", {**one, "id": "one"})
    api("GET /documents/{id}", id="one")
    api("PATCH /documents/{id}", answer, id="one")
    api("POST /suspects/confirm", {"id": "one", **answer})
    api("DELETE /documents/{id}", id="one")
    api("POST /feedback", other)
    api("DELETE /review/{id}", id="remembered")
    api("POST /review", {"texts": texts(rest), "source": "batch"})
    api("POST /documents/batch", {"documents": [{**each, "source": "batch"} for each in rest]})
    api("POST /classify", text, note="(after a batch)")
    api("DELETE /documents", source="batch")
    api("DELETE /documents", contains="no such text")
    api("POST /documents/import", file=rest)
    api("POST /undo", {"source": "rows.jsonl"})
    tasks = [{"id": at, "data": {"text": each}} for at, each in enumerate(texts(rest[:100]), 1)]
    api("POST /label-studio/setup", {"schema": CONTROL})
    api("POST /label-studio/predict", {"tasks": tasks, "label_config": CONTROL})
    event = {"action": "ANNOTATIONS_DELETED", "project": {"id": 1}, "annotations": [{"id": 1}]}
    api("POST /label-studio/webhook", event)
    api("POST /tune")
    api("POST /models/copy/copy", {"from": "default"})
    api("DELETE /models/copy")
    api("PUT /models/default", {"min_probability": 0.1})


def time_console(run, model, label, other_label):
    page, (one, *rest) = run.page, model.arriving[-1001:]
    several = model.settings.get("multi_label")
    target, other_target = (to_field([x] if several else x) for x in (label, other_label))
    page("GET /console/sign-in")
    page("POST /console/sign-in", key=KEY)
    for path in (
        "/ /console/ /console/models /console/keys try connect review review/add quality "
        "quality/report quality/labels quality/suspects documents documents/count labels "
        "labels/names settings settings/delete upload upload/recent upload/progress score "
        "score/summary undo"
    ).split():
        page(f"GET {path}")
    for path in ("quality/threshold", "labels/rename", "labels/delete", "documents/delete"):
        page(f"GET {path}", label=label)
    for path in ("documents", "documents/count"):
        page(f"GET {path}", words="no such text")
    page("GET documents/export", format="csv")
    for path in ("answer", "correct", "example"):
        page(f"POST try/{path}", text=one["text"], label=target)
    run.api("POST /review", {"texts": texts(rest[:2]), "ids": ["one", "two"]})
    for path in ("skip", "keep", "undo", "label"):
        page(f"POST review/{path}", id="one", label=target)
    page("POST review/remove", id="two")
    page("POST review/add/pasted", texts=one["text"])
    page("POST quality/confirm", id="one", if_label=target)
    page("POST quality/relabel", id="one", label=other_target, if_label=target)
    page("POST quality/undo", id="one", written_at=0)
    page("POST documents/relabel", id="one", label=target, if_label=other_target)
    for rule in ("GET documents/one", "GET documents/delete-one", "POST documents/delete-one"):
        page(rule, id="one")
    for path in "review/add/preview review/add/file score/preview score/download".split():
        page(f"POST {path}", file=rest)
    for path in ("upload/preview", "upload/learn"):
        page(f"POST {path}", file=rest)
    for rule in ("GET undo/upload", "POST undo/upload"):
        page(rule, upload=run.api("GET /imports")["imports"][0]["id"])
    for rule in ("POST undo/count", "POST undo", "POST documents/delete"):
        page(rule, source="console")
    page("POST quality/threshold", label=label)
    page("POST quality/measure")
    page("POST /console/models", name="new")
    for path in ("copy/confirm", "copy"):
        page(f"POST /console/models/new/settings/{path}", original="base")
    page("POST /console/models/new/settings", alpha=1)
    page("POST /console/models/new/settings/delete")
    page("POST /console/keys", key_role="learn")
    for method in ("GET", "POST"):
        page(f"{method} /console/keys/revoke", id=run.api("POST /keys", {"role": "learn"})["id"])
    if several:
        run.api("DELETE /labels", label=run.api("GET /labels")["labels"][-1]["label"])
    run.api("PATCH /labels", {"label": label, "rename_to": "99"})  # A name that suits marks too.
    page("POST labels/rename", label=other_label, typed_label="99", merge="on")
    page("POST labels/delete", label="99")
    page("POST /console/sign-out")


def time_commands(run, model):
    Path("rows.jsonl").write_bytes(as_lines(model.arriving[:1000]))
    run.command("classify", model.arriving[0]["text"][:1000])
    for line in (
        "--help; models; imports; keys list; migrate; evaluate; export; check; "
        "classify --file rows.jsonl; evaluate rows.jsonl; learn rows.jsonl; "
        "undo --source rows.jsonl; copy default copy; backup saved --model default; "
        "restore saved --model default --as restored"
    ).split("; "):
        run.command(line)


def measure(model, built, clock):
    """The times by name, on a copy of the database in `built`, which is made if need be."""
    if not built.exists():
        with tempfile.TemporaryDirectory() as folder, chdir(folder):
            build(run := Session(clock), model)
            run.app.service.close()
            shutil.copytree(folder, built)
    with tempfile.TemporaryDirectory() as folder, chdir(folder):
        shutil.copytree(built, folder, dirs_exist_ok=True)
        run = Session(clock)
        first, second, *_ = (each["label"] for each in run.api("GET /labels")["labels"])
        time_api(run, model, first)
        time_commands(run, model)
        time_console(run, model, first, second)
        run.app.service.close()
    return run


@contextmanager
def without_logs():
    """The service writes them straight to the descriptor of standard error."""
    saved = os.dup(2)
    with tempfile.TemporaryFile() as log:
        os.dup2(log.fileno(), 2)
        try:
            yield
        finally:
            os.dup2(saved, 2)


if __name__ == "__main__":
    given = arguments(__doc__, models=list(MODELS), clock="wall", keep="")
    times, not_timed = defaultdict(dict), []
    with tempfile.TemporaryDirectory() as folder, without_logs():
        for kind in given.models:
            built = Path(given.keep or folder, kind).absolute()
            run = measure(MODELS[kind](given.data), built, CLOCKS[given.clock])
            for name, seconds in run.times.items():
                times[name][kind] = seconds
            not_timed.append(run.not_timed())
    print_table(
        ["milliseconds", *given.models],
        (
            [name, *(f"{1000 * row[kind]:,.0f}" if kind in row else "-" for kind in given.models)]
            for name, row in sorted(times.items(), key=lambda item: -max(item[1].values()))
        ),
    )
    if missing := set.intersection(*not_timed):
        print("Not timed:", ", ".join(sorted(missing)))
