import time

import pytest
import sqlalchemy as sa

from service import traffic as meter
from service.errors import UnavailableError
from service.usecases.quality import traffic
from tests.support.corpus import topics
from tests.support.server import locked_by_another_program, wait_until

LABELS = ("cards", "loans", "fees", "travel")
DAY = 86_400


def usual(count, seed=1, labels=LABELS):
    return [
        text for text, label in topics(count * 4, LABELS, seed, clarity=0.7) if label in labels
    ][:count]


def foreign(count):
    return [f"zebra{n} quokka{n} {text.split()[0]}" for n, text in enumerate(usual(count))]


@pytest.fixture
def model(api):
    api.learn(topics(400, LABELS, clarity=0.7))
    api.post("/tune")
    return api


@pytest.fixture
def days_ago(monkeypatch):
    def go(days):
        clock = type("Clock", (), {"time": staticmethod(lambda: time.time() - days * DAY)})
        monkeypatch.setattr(meter, "time", clock)

    return go


def advice(api, texts):
    api.post("/classify/batch", texts=texts)
    return " ".join(api.get("/traffic")["advice"])


def test_a_day_sums_the_answers_of_every_worker_and_keeps_no_text(taught, make_api):
    other = make_api()
    answers = [taught.classify("free money"), other.classify("noon xyzzy", min_probability=1)]
    answers += other.post("/classify/batch", texts=["xyzzy", "win money"])["results"]
    taught.post("/feedback", text="a prize", label="spam")
    taught.patch("/labels", label="spam", rename_to="junk")
    traffic.save(other.service)

    (day,) = taught.get("/traffic")["days"]

    assert (day["texts"], day["abstentions"], day["labels"]) == (4, 2, {"junk": 2})
    assert day["abstentions_by_reason"] == {"below_min_probability": 1, "no_known_terms": 1}
    assert day["mean_coverage"] == pytest.approx(sum(each["coverage"] for each in answers) / 4)
    best = [each["scores"][0]["probability"] for each in answers]
    assert day["mean_probability"] == pytest.approx(sum(best) / 4)
    with taught.service.database.snapshot() as connection:
        stored = connection.execute(sa.text("SELECT * FROM traffic_days, recent_traffic")).all()
    assert "xyzzy" not in str(stored)


def test_foreign_texts_raise_the_alarm_on_a_busy_day_until_usual_ones_return(model):
    assert advice(model, usual(3000)) == ""
    assert "unlike the documents that it learned" in advice(model, foreign(300))
    assert advice(model, usual(400, seed=2)) == ""


def test_known_words_in_another_mix_raise_the_alarm_though_the_model_stays_sure(model):
    few_words = [usual(1, labels=[label])[0] for label in LABELS]

    for text in few_words * 75:
        model.classify(text)

    assert "learned: their commonest words were different ones." in advice(model, few_words)
    assert advice(model, usual(500, seed=2)) == ""


def test_a_few_odd_texts_say_nothing(model):
    assert advice(model, foreign(150)) == ""


def test_a_label_that_takes_over_is_unlike_the_days_before(api, days_ago):
    api.learn(topics(40, LABELS, clarity=0.7))
    days_ago(2)
    assert advice(api, usual(600)) == ""
    days_ago(0)

    said = advice(api, usual(400, labels=["fees"]))

    assert "unlike the days before" in said
    assert "were “fees”" in said
    assert [day["texts"] for day in api.get("/traffic")["days"]] == [600, 400]


def test_old_traffic_raises_no_alarm_and_then_goes(model, days_ago):
    days_ago(100)
    assert advice(model, usual(10)) == ""
    days_ago(8)
    assert advice(model, foreign(400)) == ""
    assert [day["texts"] for day in model.get("/traffic")["days"]] == [400]


def test_the_latest_answers_count_whichever_worker_saves_last(model, make_api):
    other = make_api()
    other.post("/classify/batch", texts=usual(1000))
    assert advice(model, foreign(400))
    traffic.save(other.service)
    assert model.get("/traffic")["advice"]


def test_counts_wait_in_bounded_memory_while_they_cannot_be_saved(
    taught, database_url, monkeypatch
):
    monkeypatch.setattr(meter, "_MAX_UNSUMMED", 100)
    for _ in range(5):
        taught.post("/classify/batch", texts=["win money"] * 30)
    with locked_by_another_program(database_url), pytest.raises(UnavailableError):
        traffic.save(taught.service)
    assert taught.get("/traffic")["days"][0]["texts"] == 150


def test_an_emptied_model_starts_again(taught):
    taught.classify("win money")
    taught.delete("/models/default")
    assert taught.get("/traffic") == {"days": [], "advice": []}


def test_workers_save_in_the_background_and_when_they_stop(serve):
    server = serve()
    for _ in range(20):
        server.classify("hello")
    wait_until(lambda: [day["texts"] for day in server.get("/traffic")["days"]] == [20])
    server.classify("hello")
    server.stop()
    assert serve().get("/traffic")["days"][0]["texts"] == 21
