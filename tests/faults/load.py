"""Writers that carry on through faults, and remember what they were promised."""

import threading
import time
from collections import Counter
from concurrent.futures import ThreadPoolExecutor
from itertools import count

import requests

from tests.support.server import assert_counts_agree, sql, wait_until

WRITERS, PAUSE_SECONDS = 8, 0.05
BATCH = 10


class Load:
    """Each write has a name, which is the source of its documents and a word in them."""

    def __init__(self, servers):
        self.servers = servers
        self.sizes = {}
        self.acknowledged = set()
        self.statuses = Counter()
        self.reads_checked = 0
        self._stopping = threading.Event()
        self._pool = ThreadPoolExecutor(WRITERS)

    def __enter__(self):
        self._writers = [self._pool.submit(self._run, writer) for writer in range(WRITERS)]
        return self

    def __exit__(self, *exception):
        self._stopping.set()
        self._pool.shutdown()
        for writer in self._writers:
            writer.result()

    def wait_for_writes(self, more):
        wanted = len(self.acknowledged) + more
        wait_until(lambda: len(self.acknowledged) >= wanted or self._has_failed())

    def assert_promises_kept(self, database_url):
        stored = dict(sql(database_url, "SELECT source, count(*) FROM documents GROUP BY source"))
        stored.pop(None, None)
        assert self.acknowledged <= stored.keys()
        assert stored == {name: self.sizes[name] for name in stored}
        assert self.statuses.keys() <= {200, 201, 503, "no reply"}
        assert self.reads_checked
        assert_counts_agree(database_url)
        print(
            f"\n{len(self.acknowledged):,} of {len(self.sizes):,} writes acknowledged, "
            f"{len(stored):,} stored, {self.reads_checked:,} read back; {dict(self.statuses)}"
        )

    def _has_failed(self):
        return any(writer.done() for writer in self._writers)

    def _run(self, writer):
        for number in count():
            if self._stopping.is_set():
                return
            name, size = f"w{writer}n{number}", BATCH if number % 3 == 0 else 1
            self.sizes[name] = size
            if written := self._write(number, name, size):
                self.acknowledged.add(name)
                self._read_back(number + 1, name, written["version"])
            time.sleep(PAUSE_SECONDS)

    def _write(self, turn, name, size):
        documents = [
            {"text": f"{name} common word{turn % 50} {index}", "label": turn % 4, "source": name}
            for index in range(size)
        ]
        if size == 1:
            return self._post(turn, "/documents", documents[0])
        return self._post(turn, "/documents/batch", {"documents": documents})

    def _read_back(self, turn, name, version):
        if answer := self._post(turn, "/classify", {"text": name}):
            assert answer["version"] >= version
            assert answer["coverage"] == 1
            self.reads_checked += 1

    def _post(self, turn, path, body):
        try:
            answer = self.servers[turn % len(self.servers)].send("POST", path, body)
        except requests.RequestException:
            self.statuses["no reply"] += 1
            return None
        self.statuses[answer.status] += 1
        return answer.json if answer.status < 300 else None
