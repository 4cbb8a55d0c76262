"""Prometheus metrics. No label takes a value that a caller chooses.

Workers share them through files in `PROMETHEUS_MULTIPROC_DIR`, if it is set before this import.
"""

import os

from prometheus_client import (
    CONTENT_TYPE_PLAIN_0_0_4,
    CollectorRegistry,
    Counter,
    Gauge,
    Histogram,
    generate_latest,
)
from prometheus_client.multiprocess import MultiProcessCollector

MEDIA_TYPE = CONTENT_TYPE_PLAIN_0_0_4

_OWN = CollectorRegistry()

requests = Counter(
    "bayesd_requests", "Requests answered.", ["method", "route", "status"], registry=_OWN
)
request_seconds = Histogram(
    "bayesd_request_seconds",
    "Time to answer a request.",
    ["method", "route"],
    buckets=(0.0005, 0.001, 0.0025, 0.005, 0.01, 0.025, 0.1, 0.25, 1, 2.5, 10, 60),
    registry=_OWN,
)
documents_learned = Counter(
    "bayesd_documents_learned", "Documents created or replaced.", registry=_OWN
)
abstentions = Counter("bayesd_abstentions", "Texts given no label.", ["reason"], registry=_OWN)
mirror_loads = Counter("bayesd_mirror_loads", "Models loaded whole into memory.", registry=_OWN)
mirror_bytes = Gauge(
    "bayesd_mirror_bytes", "Memory that mirrors hold.", multiprocess_mode="livesum", registry=_OWN
)
tuning_seconds = Histogram(
    "bayesd_tuning_seconds", "Time to tune a model.", buckets=(0.1, 1, 3, 10, 30, 60), registry=_OWN
)


def exposition() -> bytes:
    if "PROMETHEUS_MULTIPROC_DIR" not in os.environ:
        return generate_latest(_OWN)
    shared = CollectorRegistry()
    MultiProcessCollector(shared)  # type: ignore[no-untyped-call]
    return generate_latest(shared)
