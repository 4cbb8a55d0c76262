import pytest
import sqlalchemy as sa

from service.clock import DAY
from service.store import term_counts
from service.store.schema import changes, models
from service.usecases.admin import housekeeping
from tests.support.corpus import MESSAGES, topics
from tests.support.server import sql


@pytest.fixture
def loads(monkeypatch):
    """The ids of the models whose counts were read whole."""
    read, model_ids = term_counts.read, []

    def counted(connection, model, **options):
        model_ids.append(model.id)
        return read(connection, model, **options)

    monkeypatch.setattr(term_counts, "read", counted)
    return model_ids


def run(api, statement):
    with api.service.database.transaction() as connection:
        return connection.execute(statement).rowcount


def feed_bytes(api):
    with api.service.database.snapshot() as connection:
        return connection.scalar(sa.select(sa.func.sum(sa.func.length(changes.c.entries))))


def test_a_mirror_follows_other_workers_without_loading_again(taught, make_api, loads):
    reader = make_api()
    reader.classify("free")

    for number in range(3):
        taught.post("/documents", text=f"word{number}", label=f"label {number}")
        taught.put("/models/default", alpha=1 / (number + 10))
        assert reader.classify(f"word{number}", method="bernoulli")["label"] == f"label {number}"

    assert len(loads) == 1


def test_a_mirror_loads_again_when_the_feed_has_expired(taught, loads):
    taught.classify("free")
    taught.post("/documents", text="vote vote vote", label="news")
    run(taught, changes.update().values(created_at=changes.c.created_at - DAY))

    housekeeping.expire(taught.service)

    assert feed_bytes(taught) is None
    assert taught.classify("vote")["label"] == "news"
    assert len(loads) == 2


@pytest.mark.parametrize("missing", [2, 3])
def test_a_mirror_misses_no_write_when_the_feed_has_a_gap(taught, database_url, missing):
    taught.classify("free")
    for word in ("vote", "goal", "rain"):
        taught.post("/documents", text=word, label=word)

    sql(database_url, f"DELETE FROM changes WHERE version = {missing}")

    assert taught.classify("vote goal rain")["coverage"] == 1


def test_the_feed_is_trimmed_by_size(make_api):
    api = make_api(changes_bytes=5000)

    for text, label in topics(60):
        api.post("/documents", text=text, label=label)

    assert 1000 < feed_bytes(api) < 7000


def test_the_same_version_number_may_name_another_state(taught, make_api):
    """As after a failover to a copy that lacked the last write, and then took another."""
    assert taught.classify("free money")["label"] == "spam"
    other_worker = make_api()
    other_worker.delete("/models/default")
    run(taught, models.update().values(version=0))

    other_worker.learn([("free money", "offer"), ("noon", "time")])

    answer = taught.classify("free money")
    assert (answer["label"], answer["version"]) == ("offer", 1)


def test_the_least_recently_used_mirror_goes_first(make_api, loads):
    api = make_api()
    for name in "abc":
        api.put(f"/models/{name}")
        api.learn(MESSAGES, name)
    api.classify("free", "a")
    budget = int(api.service.mirrors.nbytes * 2.5)
    limited = make_api(mirror_bytes=budget)
    loads.clear()

    for name in "abacab":
        assert limited.classify("free money", name)["label"] == "spam"
        assert limited.service.mirrors.nbytes <= budget

    a, b, c, again = loads
    assert again == b
    assert len({a, b, c}) == 3


@pytest.mark.parametrize("name", ["default", "other"])
def test_a_deleted_models_mirror_is_freed_in_other_workers(api, make_api, name):
    other_worker = make_api()
    api.put(f"/models/{name}")
    api.learn(MESSAGES, name)
    other_worker.classify("free", name)
    api.post(f"/models/{name}/documents", text="vote", label="news")
    housekeeping.drop_unusable_mirrors(other_worker.service)
    assert other_worker.service.mirrors.nbytes > 0, "A mirror that can catch up stays."

    api.delete(f"/models/{name}")
    housekeeping.drop_unusable_mirrors(other_worker.service)

    assert other_worker.service.mirrors.nbytes == 0
