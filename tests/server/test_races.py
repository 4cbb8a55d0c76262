"""Requests that are sent together end as some serial order of them would."""

from concurrent.futures import ThreadPoolExecutor
from itertools import combinations, permutations
from threading import Barrier, Event

from tests.support.corpus import topics
from tests.support.server import assert_counts_agree, wait_until

ROUNDS = 6


def requests_about(name):
    return {
        "feedback": ("POST", "/feedback", {"id": name, "label": "fed", "source": "app"}),
        "relabel": ("PATCH", f"/documents/{name}", {"label": "mended", "if_label": "wrong"}),
        "replace": ("POST", "/documents", {"id": name, "text": "another", "label": "new"}),
        "undo": ("POST", "/undo", {"source": f"bad {name}"}),
        "erase": ("DELETE", f"/documents?source=seed {name}", None),
        "delete": ("DELETE", f"/documents/{name}", None),
    }


def start(server, name):
    server.post("/documents", id=name, text="secret", label="right", source=f"seed {name}")
    server.patch(f"/documents/{name}", label="wrong", source=f"bad {name}")


def outcome(server, name, statuses):
    history = server.send("GET", f"/documents/{name}").json.get("history", [])
    return tuple(sorted(statuses.items())), tuple((x["label"], x.get("text")) for x in history)


def test_feedback_relabelling_undo_and_deletion(serve, database_url):
    """Each server is one worker, so the two requests of a pair are in different processes."""
    servers = [serve(wait=False, workers=1) for _ in range(2)]
    for server in servers:
        wait_until(server.is_up)
    first, together = servers[0], Barrier(2)

    def send_together(server, request):
        together.wait()
        return server.send(*request).status

    with ThreadPoolExecutor(2) as callers:
        for pair in combinations(requests_about(""), 2):
            serial = set()
            for order in permutations(pair):
                start(first, name := "-".join(order))
                statuses = {kind: first.send(*requests_about(name)[kind]).status for kind in order}
                serial.add(outcome(first, name, statuses))
            for round_ in range(ROUNDS):
                start(first, name := "-".join([*pair, str(round_)]))
                sent = callers.map(send_together, servers, map(requests_about(name).get, pair))
                assert outcome(first, name, dict(zip(pair, sent, strict=True))) in serial, pair
    assert_counts_agree(database_url)


def test_callers_see_the_old_model_or_the_copy_and_nothing_between(serve):
    server, done = serve(), Event()
    server.learn(topics(30, ["old 1", "old 2"]))
    server.put("/models/staging", method="bernoulli")
    server.learn(topics(5000, ["new 1", "new 2"]), "staging")
    ((text, _),) = topics(1, clarity=0)

    def answer(model="default"):
        reply = server.classify(text, model)
        return reply["method"], tuple(score["probability"] for score in reply["scores"])

    def watch():
        seen = set()
        while not done.is_set():
            seen.add(answer())
        return seen

    old, new = answer(), answer("staging")
    with ThreadPoolExecutor(1) as watcher:
        seen = watcher.submit(watch)
        try:
            server.post("/models/default/copy", **{"from": "staging"})
            assert answer() == new
        finally:
            done.set()

    assert seen.result() <= {old, new}
