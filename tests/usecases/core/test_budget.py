"""Heavy work shares one memory budget, and beyond it waits or gets a 503."""

import gzip
from concurrent.futures import ThreadPoolExecutor
from contextlib import contextmanager
from threading import Event

import pytest

from service.config import MIB, Config
from service.errors import UnavailableError
from service.usecases.core import budget
from tests.support.corpus import topics


@contextmanager
def held(memory, nbytes, classifies=False):
    """A job on another thread, which holds this much until the block ends."""
    granted, done = Event(), Event()

    def hold():
        with memory.job():
            if classifies:
                budget.mark_as_classifying()
            budget.reserve(nbytes)
            granted.set()
            done.wait()

    with ThreadPoolExecutor(1) as thread:
        thread.submit(hold)
        try:
            assert granted.wait(30)
            yield done
        finally:
            done.set()


@pytest.fixture
def memory():
    return budget.MemoryBudget(Config(work_bytes=100 * MIB, statement_timeout_seconds=1))


def test_a_job_waits_for_room_and_gets_it_when_another_ends(memory):
    with held(memory, 60 * MIB) as done, memory.job():
        budget.reserve(40 * MIB)
        with pytest.raises(UnavailableError):
            budget.reserve(10 * MIB)
        done.set()
        budget.reserve(10 * MIB)


def test_a_job_larger_than_the_budget_runs_and_leaves_room_for_moderate_ones(memory):
    with held(memory, 1000 * MIB), memory.job():
        budget.reserve(20 * MIB)
        with pytest.raises(UnavailableError):
            budget.reserve(1000 * MIB)


def test_the_oldest_job_never_waits_so_that_two_cannot_deadlock(memory):
    with memory.job():
        budget.reserve(50 * MIB)
        with held(memory, 50 * MIB):
            budget.reserve(20 * MIB)
            with memory.job(), pytest.raises(UnavailableError):
                budget.reserve(2 * MIB)


HEAVY = {
    "a large body": ("POST", "/documents", {"text": "a " * 200_000, "label": "cards"}),
    "suspects": ("GET", "/suspects"),
    "tuning": ("POST", "/tune"),
}


@pytest.mark.parametrize("database_url", ["sqlite"], indirect=True)
@pytest.mark.parametrize("name", HEAVY)
def test_only_heavy_requests_are_turned_away_when_the_budget_is_spent(make_api, name):
    api = make_api(work_bytes=4 * MIB, statement_timeout_seconds=1)
    api.learn(topics(30))

    with held(api.service.budget, 4 * MIB):
        assert api.refused(503, *HEAVY[name])["code"] == "busy"
        assert api.post("/classify/batch", texts=["a"] * 100)["results"]
        assert api.post("/documents", text="small", label="cards")["status"] == "created"
    api.succeed(*HEAVY[name])


@pytest.mark.parametrize("database_url", ["sqlite"], indirect=True)
def test_a_large_classification_waits_for_another_but_not_for_other_work(make_api):
    api = make_api(work_bytes=4 * MIB, statement_timeout_seconds=1)
    api.learn(topics(30))
    request = "POST", "/classify/batch", {"texts": ["a"] * 10_000}

    with held(api.service.budget, 4 * MIB):
        api.succeed(*request)
    with held(api.service.budget, 4 * MIB, classifies=True):
        api.refused(503, *request)


@pytest.mark.parametrize("database_url", ["sqlite"], indirect=True)
def test_a_gzipped_body_counts_at_its_unpacked_size(make_api):
    api = make_api(work_bytes=4 * MIB, statement_timeout_seconds=1)
    body = gzip.compress(b'{"text": "a", "label": "b"}'.ljust(3 * MIB))
    headers = {"Content-Type": "application/json", "Content-Encoding": "gzip"}

    with held(api.service.budget, 4 * MIB):
        api.refused(503, "POST", "/documents", data=body, headers=headers)
    api.succeed("POST", "/documents", data=body, headers=headers)
