"""For orchestrators and monitoring."""

from service import prometheus
from service.api.routing import ApiRequest, Routes
from service.api.shapes import shape, string
from service.usecases.core.service import Json
from service.web.replies import Reply

routes = Routes("Health")

Health = shape("Health", status=string("Always `ok`."))


@routes("GET /healthz", role=None, replies={200: Health})
def check_alive(request: ApiRequest) -> Json:
    """The process is alive."""
    return {"status": "ok"}


@routes("GET /readyz", role=None, replies={200: Health})
def check_ready(request: ApiRequest) -> Json:
    """The database is reachable and migrated."""
    request.service.require_ready()
    return {"status": "ok"}


@routes("GET /metrics", role="classify", replies={200: ["text/plain"]})
def read_metrics(request: ApiRequest) -> Reply:
    """Prometheus metrics, summed over this replica's workers."""
    request.caller.require_model(None)
    return Reply(200, prometheus.exposition(), [("Content-Type", prometheus.MEDIA_TYPE)])
