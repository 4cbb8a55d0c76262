"""Threads that take turns: one finds requests and serves them itself, while they are quick.

Handing a request to another thread, and sharing the GIL with it, costs more than classifying. So
the thread that holds the baton waits for a job, puts the baton down, and does the job. Usually it
then picks the baton up again. If the job drags on, a spare thread has taken it meanwhile.
"""

import logging
import threading
import time
from collections.abc import Callable
from queue import SimpleQueue

# A job returns what is left to do once the baton is held again. It must not raise.
Step = Callable[[], None]
Job = Callable[[], Step]

_log = logging.getLogger(__name__)

_QUICK_SECONDS = 0.003
_MAX_SPARES = 16


class Relay:
    def __init__(
        self, next_job: Callable[[], Job], leave_for_holder: Callable[[Step], None]
    ) -> None:
        """`next_job` and the steps run only under the baton, so they need no other lock."""
        self._next_job, self._leave_for_holder = next_job, leave_for_holder
        self._baton = threading.Lock()
        self._jobs_begun = 0
        self._spares: SimpleQueue[threading.Lock] = SimpleQueue()
        self._job_begins = threading.Event()

    def pass_on(self) -> None:
        """If the baton is lying there, have another thread pick it up."""
        if not self._baton.acquire(blocking=False):
            return
        if not self._spares.empty():
            self._spares.get().release()
            return
        try:
            threading.Thread(target=self._run, daemon=True).start()
        except RuntimeError:  # No thread is to be had. The one at work will pick the baton up.
            self._baton.release()

    def watch(self, seconds: float) -> None:
        """For about so long, see to it that the baton does not lie idle."""
        until = time.monotonic() + seconds
        while time.monotonic() < until:
            begun = self._jobs_begun
            time.sleep(_QUICK_SECONDS)
            if self._jobs_begun == begun:
                self._job_begins.clear()
                self.pass_on()
                self._job_begins.wait(until - time.monotonic())

    def _run(self) -> None:
        while True:
            job = self._next_job()
            self._jobs_begun += 1
            self._baton.release()
            if not self._job_begins.is_set():
                self._job_begins.set()
            last_step = job()
            if self._baton.acquire(blocking=False):
                try:
                    last_step()
                except Exception:  # Dying with the baton in hand would stop the worker for good.
                    _log.exception("Finishing a request failed")
                continue
            self._leave_for_holder(last_step)
            if self._spares.qsize() >= _MAX_SPARES:
                return
            called = threading.Lock()
            called.acquire()
            self._spares.put(called)
            called.acquire()
