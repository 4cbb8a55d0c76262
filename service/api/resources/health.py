"""For orchestrators and monitoring."""

from typing import Annotated

from msgspec import Struct

from service import prometheus
from service.api.routing import ApiRequest, Routes
from service.results import doc
from service.web.replies import Reply

routes = Routes("Health")


class Health(Struct):
    status: Annotated[str, doc("Always `ok`.")]


@routes("GET /healthz", role=None)
def check_alive(request: ApiRequest) -> Health:
    """The process is alive."""
    return Health("ok")


@routes("GET /readyz", role=None)
def check_ready(request: ApiRequest) -> Health:
    """The database is reachable and migrated."""
    request.service.require_ready()
    return Health("ok")


@routes("GET /metrics", role="classify", media_types=["text/plain"])
def read_metrics(request: ApiRequest) -> Reply:
    """Prometheus metrics, summed over this replica's workers."""
    request.caller.require_model(None)
    return Reply(prometheus.exposition(), 200, [("Content-Type", prometheus.MEDIA_TYPE)])
