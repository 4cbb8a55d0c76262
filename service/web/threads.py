"""The threads that serve requests: a fixed number, and one more for each that waits to write."""

import threading
from collections.abc import Callable
from queue import SimpleQueue

from service.store import write_queue


class Threads:
    def __init__(self, usual: int) -> None:
        self._usual = usual
        self._jobs: SimpleQueue[Callable[[], None]] = SimpleQueue()
        self._counting = threading.Lock()
        self.count = 0

    def submit(self, job: Callable[[], None]) -> None:
        """The job must not raise."""
        self._jobs.put(job)

    def grow_towards(self, wanted: int) -> None:
        while self.count < min(wanted, self._allowed()):
            with self._counting:
                self.count += 1
            threading.Thread(target=self._work, daemon=True).start()

    def shutdown(self, wait: bool) -> None:
        """gunicorn calls this, but daemon threads end with the process."""

    def _allowed(self) -> int:
        return self._usual + write_queue.length()

    def _work(self) -> None:
        while True:
            self._jobs.get()()
            if self.count > self._usual and self._retire():
                return

    def _retire(self) -> bool:
        with self._counting:
            is_spare = self.count > self._allowed()
            self.count -= is_spare
        return is_spare
