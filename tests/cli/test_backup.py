import gzip
import itertools
import threading

import pytest

from tests.support.backlog import on_both_write_paths
from tests.support.corpus import MESSAGES, topics


@pytest.fixture
def saved(tmp_path):
    return tmp_path / "saved.backup"


def state(bayesd, model):
    texts = [text for text, _ in topics(3, seed=1)]
    return [
        bayesd.documents("--model", model),
        bayesd.json("evaluate", "--model", model),
        *(
            bayesd.json("classify", text, "--model", model, "--method", method, "--explain")
            for text, method in zip(texts, ("auto", "tuned", "bernoulli"), strict=True)
        ),
    ]


@pytest.mark.parametrize("database_url", ["sqlite"], indirect=True)
def test_a_backup_taken_under_writes_moves_between_databases_and_back(
    bayesd, api, saved, postgresql_url, tmp_path
):
    api.put("/models/tickets", min_probability=0.2)
    api.learn(topics(150), "tickets")
    api.patch("/models/tickets/labels", label="loans", rename_to="credit")
    api.post("/models/tickets/feedback", text="a\0b", label="cards")
    api.post("/models/tickets/review", texts=["waiting"])
    api.post("/models/tickets/tune")
    api.learn(MESSAGES)
    done = threading.Event()

    def write():
        for number in itertools.takewhile(lambda _: not done.is_set(), range(5000)):
            api.learn([(f"left {number}", "spam"), (f"right {number}", "ham")])

    writer = threading.Thread(target=write)
    writer.start()
    bayesd("backup", saved)
    done.set()
    writer.join()

    original = state(bayesd, "tickets")
    for url in (postgresql_url, f"sqlite:///{tmp_path}/back.db"):
        elsewhere = bayesd.on(url)
        summary = elsewhere.json("restore", saved)
        assert (summary["models"], summary["review_items"]) == (2, 1)
        assert state(elsewhere, "tickets") == original
        assert len(elsewhere.documents("--label", "spam")) == len(
            elsewhere.documents("--label", "ham")
        )
        assert len(elsewhere.documents("--model", "tickets", "--label", "loans")) == 50
        assert elsewhere.json("check")["ok"]
        elsewhere("backup", saved)


@on_both_write_paths
def test_restoring_over_documents_needs_replace_and_reaches_running_workers(bayesd, taught, saved):
    bayesd("backup", saved)
    taught.learn([("free money", "ham")] * 9)
    later = taught.classify("free money")
    assert "--replace" in bayesd.refusal("restore", saved)

    bayesd("restore", saved, "--replace")

    restored = taught.classify("free money")
    assert (later["label"], restored["label"]) == ("ham", "spam")
    assert restored["version"] > later["version"]
    assert taught.post("/documents", text="vote", label="news")["status"] == "created"
    assert bayesd.json("check")["ok"]


@on_both_write_paths
def test_one_model_can_be_restored_alone(bayesd, taught, saved):
    taught.put("/models/mail")
    taught.learn(MESSAGES, "mail")
    bayesd("backup", saved)
    taught.delete("/models/mail")
    taught.delete("/documents", label="ham")

    bayesd("restore", "-", "--model", "mail", stdin=saved.read_bytes())

    assert [model["documents"] for model in taught.get("/models")["models"]] == [3, 6]
    assert "no model 'absent'" in bayesd.refusal("restore", saved, "--model", "absent")


@on_both_write_paths
def test_a_backup_keeps_sources_and_what_was_predicted(bayesd, taught, saved):
    taught.post("/feedback", text="free money", label="spam")
    taught.classify("lunch at noon", remember=True, id="waiting", source="user 7")
    live = taught.get("/evaluation")["live"]
    bayesd("backup", saved)
    taught.delete("/models/default")

    bayesd("restore", saved)

    assert taught.get("/evaluation")["live"] == live
    assert taught.post("/feedback", id="waiting", label="ham")["predicted"] == "ham"
    assert taught.delete("/documents", source="user 7") == {"deleted": 1}


def test_keys_come_along_and_a_revoked_one_stays_revoked(bayesd, saved, tmp_path):
    key = bayesd.json("keys", "create", "--role", "admin")
    bayesd("backup", saved)
    bayesd("keys", "revoke", key["id"])
    elsewhere = bayesd.on(f"sqlite:///{tmp_path}/other.db")

    for target in (bayesd, elsewhere):
        target("restore", saved)

    assert bayesd.json("keys", "list")["keys"][0]["revoked_at"] is not None
    assert elsewhere.json("keys", "list")["keys"][0]["id"] == key["id"]


@pytest.mark.parametrize(
    "spoil",
    [
        lambda whole: whole[:-1],
        lambda whole: whole[: len(whole) // 2],
        lambda whole: b"",
        lambda whole: whole[:-6] + bytes([whole[-6] ^ 1]) + whole[-5:],
        lambda whole: gzip.compress(gzip.decompress(whole).rsplit(b"\n", 2)[0] + b"\n"),
        lambda whole: gzip.compress(gzip.decompress(whole).replace(b'"format":', b'"format":9')),
    ],
    ids=["a byte short", "half", "empty", "a flipped bit", "no end mark", "newer"],
)
def test_a_damaged_backup_is_refused_and_changes_nothing(bayesd, taught, saved, spoil):
    bayesd("backup", saved)
    saved.write_bytes(spoil(saved.read_bytes()))
    taught.learn([("vote", "news")])

    assert "saved.backup" in bayesd.refusal("restore", saved, "--replace")
    assert taught.get("/models/default")["documents"] == 7


def test_a_backup_overwrites_nothing_but_a_backup(bayesd, tickets):
    before = tickets.read_bytes()

    assert "not an earlier backup" in bayesd.refusal("backup", tickets)
    assert tickets.read_bytes() == before


def test_a_confirmed_suspect_stays_away_after_a_restore(bayesd, api, saved):
    examples = topics(90, clarity=1)
    api.learn(examples)
    for id in ("confirmed", "open"):
        api.post("/documents", id=id, text=f"{examples[0][0]} {id}", label=examples[1][1])
    api.post("/suspects/confirm", id="confirmed", label=examples[1][1])
    bayesd("backup", saved)
    api.delete("/models/default")
    bayesd("restore", saved)
    suspects = {each["id"] for each in api.get("/suspects")["suspects"]}
    assert suspects & {"confirmed", "open"} == {"open"}
