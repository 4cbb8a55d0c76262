"""Two gunicorn workers on one database."""

from concurrent.futures import ThreadPoolExecutor

import pytest
import sqlalchemy as sa

from service.store.schema import term_counts
from service.usecases.admin import checking
from tests.support.corpus import MESSAGES, topics
from tests.support.server import wait_until


def test_a_write_is_visible_to_the_very_next_classify(serve):
    server = serve()
    server.learn(MESSAGES)

    for number in range(40):
        written = server.post("/documents", text=f"word{number} " * 9, label=f"label {number}")
        answer = server.classify(f"word{number}")
        assert (answer["label"], answer["version"]) == (written["label"], written["version"])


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


def test_plain_sql_soon_has_the_counts_of_a_rush(serve, api):
    server = serve()

    with ThreadPoolExecutor(16) as writers:
        list(writers.map(lambda n: server.post("/documents", text="shared", label="a"), range(200)))

    def in_sql():
        with api.service.database.snapshot() as connection:
            return connection.scalar(
                sa.select(term_counts.c.document_count).where(term_counts.c.spelling == "shared")
            )

    assert wait_until(lambda: in_sql() == 200)
    assert checking.check(api.service, "default")["ok"]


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
def test_a_stopped_server_leaves_everything_in_one_file(serve, tmp_path):
    server = serve()
    server.learn(MESSAGES)

    assert server.stop() == 0
    assert not (tmp_path / "bayesd.db-wal").exists()
