"""Reading a model takes no lock, and does not scan its counts."""

import pytest

from tests.support.backlog import has_backlog
from tests.support.corpus import topics
from tests.support.server import locked_by_another_program, sql


@pytest.mark.parametrize("write_path", ["backlog"], indirect=True)
def test_reads_answer_while_the_database_is_locked(make_api, database_url):
    api = make_api(lock_timeout_seconds=1)
    api.learn(topics(120))
    api.post("/documents", text="lottery lottery", label="spam")
    assert has_backlog(database_url)

    with locked_by_another_program(database_url):
        assert api.get("/terms", word="lottery")["labels"][0]["occurrences"] == 2
        assert api.get("/terms", label="spam")["terms"][0]["term"] == "lottery"
        assert api.get("/evaluation")["sample"] == 120
        assert api.get("/models/default")["documents"] == 121


def test_a_models_size_is_read_without_its_counts(taught, database_url):
    sql(database_url, "ALTER TABLE term_counts RENAME TO hidden")

    assert taught.get("/models")["models"][0]["vocabulary"] == 13
    assert taught.send("GET", "/console/models/default/labels").status == 200


def test_a_locked_model_that_is_due_for_tuning_gives_its_last_evaluation(api, database_url):
    api.learn(topics(120))
    api.post("/tune")
    api.learn(topics(30, seed=1))

    with locked_by_another_program(database_url):
        assert api.get("/evaluation")["sample"] == 120
    assert api.get("/evaluation")["sample"] == 150
