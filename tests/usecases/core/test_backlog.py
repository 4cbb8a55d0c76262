"""When documents go to the backlog, and that no caller can tell."""

import pytest

from service.usecases.admin import housekeeping
from tests.support.backlog import has_backlog
from tests.support.corpus import MESSAGES
from tests.support.server import locked_by_another_program, sql


def filler(count):
    return [("filler", "ham")] * count


def counted_in_sql(database_url, word):
    return sql(database_url, f"SELECT document_count FROM term_counts WHERE spelling = '{word}'")


def test_single_documents_go_to_the_backlog_once_a_model_holds_a_thousand(api, database_url):
    api.learn(filler(999))

    api.post("/documents", text="thousandth", label="ham")
    assert not has_backlog(database_url)
    assert counted_in_sql(database_url, "thousandth") == [(1,)]

    api.post("/documents", text="next", label="ham")
    assert has_backlog(database_url)
    assert counted_in_sql(database_url, "next") == []


def test_without_housekeeping_nothing_is_left_in_the_backlog(make_api, database_url):
    api = make_api(housekeeping_seconds=0)
    api.learn(filler(1000))

    api.post("/documents", text="next", label="ham")

    assert not has_backlog(database_url)
    assert counted_in_sql(database_url, "next") == [(1,)]


CHANGES = {
    "nothing": lambda api, at: None,
    "a batch": lambda api, at: api.post(
        f"{at}/documents/batch", documents=[{"text": "vote free", "label": "news"}]
    ),
    "replacing": lambda api, at: api.post(f"{at}/documents", id=0, text="vote", label="ham"),
    "relabelling": lambda api, at: api.patch(f"{at}/documents/0", label="news"),
    "forgetting": lambda api, at: api.delete(f"{at}/documents/0"),
    "merging": lambda api, at: api.patch(f"{at}/labels", label="spam", rename_to="ham", merge=True),
}


@pytest.mark.parametrize("write_path", ["backlog"], indirect=True)
@pytest.mark.parametrize("change", CHANGES)
def test_a_model_with_a_backlog_answers_as_one_without(api, make_api, database_url, change):
    def answers(worker, model):
        at = f"/models/{model}"
        return [
            worker.classify("free money vote at noon", model, method="bernoulli")["scores"],
            worker.get(at)["vocabulary"],
            worker.get(f"{at}/labels"),
            worker.get(f"{at}/terms", word="money"),
            worker.get(f"{at}/terms", label="ham"),
        ]

    documents = [
        {"id": n, "text": text, "label": label} for n, (text, label) in enumerate(MESSAGES)
    ]
    api.put("/models/batched")
    api.post("/models/batched/documents/batch", documents=documents)
    api.post("/documents/batch", documents=documents[1::2])
    api.classify("free")  # This worker now follows the change feed, and the new one below loads.
    for document in documents[::2]:
        api.post("/documents", **document)
    assert has_backlog(database_url)

    for model in ("default", "batched"):
        CHANGES[change](api, f"/models/{model}")

    expected = answers(api, "batched")
    assert answers(make_api(), "default") == expected
    assert answers(api, "default") == expected


@pytest.mark.parametrize(("database_url", "write_path"), [("postgresql", "backlog")], indirect=True)
@pytest.mark.parametrize("locked", ["a", "b"])
def test_a_locked_model_does_not_stop_the_others_from_settling(api, database_url, locked):
    for name in "ab":
        api.put(f"/models/{name}")
        api.post(f"/models/{name}/documents", text="vote", label="news")

    with locked_by_another_program(database_url, locked):
        housekeeping.settle_backlogs(api.service)

    assert sql(database_url, "SELECT name FROM models WHERE backlog_after IS NOT NULL") == [
        (locked,)
    ]
