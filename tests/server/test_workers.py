"""Two gunicorn workers on one database."""

import shutil
from concurrent.futures import ThreadPoolExecutor

import pytest

from tests.support.corpus import MESSAGES, topics
from tests.support.server import assert_counts_agree, sql, wait_until


def test_a_write_is_visible_to_the_very_next_classify(serve):
    """Each server is one worker, so every read is sure to go to another process than its write.

    The callers overlap, because a worker may answer waiting requests from one look at the database.
    """
    servers = [serve(wait=False, workers=1) for _ in range(2)]
    for server in servers:
        wait_until(server.is_up)
    servers[0].put("/models/default", method="multinomial", priors="uniform")
    servers[0].learn(MESSAGES)

    def write_then_classify(number):
        writer, reader = servers[number % 2], servers[1 - number % 2]
        written = writer.post("/documents", text=f"word{number} " * 9, label=f"label {number}")
        return written, reader.classify(f"word{number}")

    with ThreadPoolExecutor(8) as callers:
        for written, answer in callers.map(write_then_classify, range(120)):
            assert answer["version"] >= written["version"]
            assert answer["label"] == written["label"]


def test_eight_writers_lose_no_count(serve):
    server = serve()
    server.put("/models/default", allowed_labels=["0", "1"])

    def write(writer):
        versions = []
        for number in range(25):
            versions.append(
                server.post("/documents", text=f"shared own{writer}", label=writer % 2)["version"]
            )
            server.post("/documents", text=f"contested {writer}", label=0, id=number)
            server.refused(422, "POST", "/documents", {"text": "shared", "label": "forbidden"})
        return versions

    with ThreadPoolExecutor(8) as writers:
        versions = [version for some in writers.map(write, range(8)) for version in some]

    assert len(set(versions)) == 200
    assert [each["documents"] for each in server.get("/terms", word="shared")["labels"]] == [
        100,
        100,
    ]
    assert server.get("/terms", word="contested")["labels"][0]["documents"] == 25


def test_plain_sql_soon_has_the_counts_of_concurrent_writes(serve, database_url):
    server = serve()

    with ThreadPoolExecutor(16) as writers:
        list(writers.map(lambda n: server.post("/documents", text="shared", label="a"), range(200)))

    query = "SELECT document_count FROM term_counts WHERE spelling = 'shared'"
    assert wait_until(lambda: sql(database_url, query) == [(200,)])
    assert_counts_agree(database_url)


def test_a_model_tunes_itself_and_answers_the_same_after_a_restart(serve):
    server, texts = serve(), [text for text, _ in topics(30, seed=1)]
    server.learn(topics(300))
    wait_until(lambda: server.classify("any", method="tuned")["calibrated"])
    before = [
        server.post("/classify/batch", texts=texts, method=each) for each in ("tuned", "bernoulli")
    ]

    server.kill()
    server.start()

    assert [
        server.post("/classify/batch", texts=texts, method=each) for each in ("tuned", "bernoulli")
    ] == before


@pytest.mark.parametrize("database_url", ["sqlite"], indirect=True)
def test_a_stopped_server_leaves_everything_in_one_file(serve, make_api, tmp_path):
    server = serve()
    server.learn(MESSAGES)
    server.post("/documents", text="vote today", label="news")
    documents, answer = server.get("/documents"), server.classify("vote for free money")

    assert server.stop() == 0

    assert not (tmp_path / "bayesd.db-wal").exists()
    copy = shutil.copy(tmp_path / "bayesd.db", tmp_path / "copy.db")
    from_copy = make_api(database_url=f"sqlite:///{copy}")
    assert from_copy.get("/documents") == documents
    assert from_copy.classify("vote for free money") == answer
