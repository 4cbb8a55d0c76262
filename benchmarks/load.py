"""Putting a server on loopback under load, with wrk."""

import subprocess
import tempfile
from pathlib import Path
from statistics import median
from typing import NamedTuple

import orjson

from benchmarks.common import KEY

_SCRIPT = Path(__file__).with_name("replay.lua")


class Load(NamedTuple):
    rate: float
    median_milliseconds: float
    p99_milliseconds: float


def post(path, body, media_type="application/json"):
    content = body if isinstance(body, bytes) else orjson.dumps(body)
    head = (
        f"POST {path} HTTP/1.1\r\nHost: 127.0.0.1\r\nAuthorization: Bearer {KEY}\r\n"
        f"Content-Type: {media_type}\r\nContent-Length: {len(content)}\r\n\r\n"
    )
    return head.encode() + content


def classifications(documents, prefix=""):
    return [post(f"{prefix}/classify", {"text": document["text"]}) for document in documents]


def wrk(api, requests, seconds, connections=16):
    """Only successes count towards the rate."""
    with tempfile.NamedTemporaryFile() as file:
        file.writelines(b"%d\n%b" % (len(request), request) for request in requests)
        file.flush()
        options = f"--threads 1 --connections {connections} --duration {seconds}s --timeout 60s"
        command = ["wrk", *options.split(), "--script", _SCRIPT, api.url, "--", file.name]
        *figures, errors = subprocess.check_output(command).splitlines()[-1].split()
    assert api.may_fail or not int(errors), f"{int(errors)} requests failed."
    return Load(*map(float, figures))


def typical_rate(api, requests, seconds, connections=16, runs=3):
    """The median of a few runs, after one to warm up."""
    wrk(api, requests, 1, connections)
    return median(wrk(api, requests, seconds, connections).rate for _ in range(runs))
