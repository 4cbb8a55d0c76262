"""For orchestrators and monitoring."""

from service import metrics
from service.api.routing import Call, Routes
from service.api.shapes import shape, string
from service.usecases.service import Json
from service.web.replies import Reply

routes = Routes("Health")

Health = shape("Health", status=string("Always `ok`."))


@routes("GET /healthz", role=None, replies={200: Health})
def check_alive(call: Call) -> Json:
    """The process is alive."""
    return {"status": "ok"}


@routes("GET /readyz", role=None, replies={200: Health})
def check_ready(call: Call) -> Json:
    """The database is reachable and migrated."""
    call.service.require_ready()
    return {"status": "ok"}


@routes("GET /metrics", role="classify", replies={200: ["text/plain"]})
def read_metrics(call: Call) -> Reply:
    """Prometheus metrics, summed over this replica's workers."""
    call.caller.require_model(None)
    return Reply(200, metrics.exposition(), [("Content-Type", metrics.MEDIA_TYPE)])
