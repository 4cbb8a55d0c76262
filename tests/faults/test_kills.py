"""kill -9, at moments that nobody chose."""

import os
import random
import signal
import time
from contextlib import suppress

import pytest

from service.clock import SECOND, now
from tests.faults.load import Load
from tests.support.corpus import topics
from tests.support.server import assert_counts_agree, sql, wait_until

pytestmark = pytest.mark.slow

KILLS = 100


def test_no_acknowledged_write_is_lost(serve, database_url):
    replicas, chance = [serve(), serve()], random.Random(0)
    with Load(replicas) as load:
        for kill in range(KILLS):
            load.wait_for_writes(10)
            time.sleep(chance.random() / 10)
            replica = chance.choice(replicas)
            if kill % 5 == 0:
                replica.kill()
                replica.start()
            else:
                wait_until(lambda replica=replica: len(replica.workers()) == 2)
                with suppress(ProcessLookupError):
                    os.kill(chance.choice(replica.workers()), signal.SIGKILL)
        load.wait_for_writes(10)
    assert load.statuses["no reply"]
    assert not load.statuses[503]
    load.assert_promises_kept(database_url)
    assert [replica.send("GET", "/metrics").status for replica in replicas] == [200, 200]


def test_another_worker_finishes_a_killed_tuning(serve, database_url):
    def lease_ends_at():
        return sql(database_url, "SELECT lease_ends_at FROM models")[0][0]

    idle = serve(workers=1, housekeeping_seconds=0)
    idle.learn(topics(6000, labels=[f"label {number}" for number in range(300)]))
    tuner = serve(workers=1)
    (worker,) = tuner.workers()
    wait_until(lease_ends_at)
    os.kill(worker, signal.SIGKILL)
    assert lease_ends_at() > now()
    assert not idle.classify("anything")["calibrated"]

    # The minute that the lease lasts would show no more than its last seconds do.
    sql(database_url, f"UPDATE models SET lease_ends_at = {now() + 3 * SECOND}")
    wait_until(lambda: idle.classify("anything", method="tuned")["calibrated"])
    assert lease_ends_at() == 0
    assert_counts_agree(database_url)
