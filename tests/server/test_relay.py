import queue
import threading

from service.web.relay import Relay


class Jobs:
    """Feeds a relay, and notes on which thread each job ran."""

    def __init__(self):
        self._waiting, self.finished = queue.SimpleQueue(), queue.SimpleQueue()
        self.relay = Relay(self._waiting.get, lambda step: step())
        self.relay.pass_on()

    def add(self, name, work=lambda: None):
        def job():
            work()
            thread = threading.get_ident()
            return lambda: self.finished.put((name, thread))

        self._waiting.put(job)

    def next_finished(self):
        return self.finished.get(timeout=30)


def test_quick_jobs_stay_on_one_thread():
    jobs = Jobs()

    for number in range(50):
        jobs.add(number)

    names, threads = zip(*(jobs.next_finished() for _ in range(50)), strict=True)
    assert names == tuple(range(50))
    assert len(set(threads)) == 1


def test_a_job_that_drags_on_holds_up_no_other():
    jobs, release = Jobs(), threading.Event()
    jobs.add("slow", release.wait)
    jobs.add("quick")

    for _ in range(300):
        if jobs.finished.empty():
            jobs.relay.watch(0.1)
    release.set()

    assert [jobs.next_finished()[0] for _ in range(2)] == ["quick", "slow"]


def test_it_carries_on_when_no_thread_can_be_started(monkeypatch):
    def refuse(thread):
        raise RuntimeError("can't start new thread")

    jobs = Jobs()
    with monkeypatch.context() as patched:
        patched.setattr(threading.Thread, "start", refuse)
        jobs.add("waits to write", jobs.relay.pass_on)
        jobs.add("next")

        assert [jobs.next_finished()[0] for _ in range(2)] == ["waits to write", "next"]
