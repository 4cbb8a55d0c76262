"""What a model is being asked."""

from service.api.routing import ApiRequest, Routes
from service.usecases.quality import traffic

routes = Routes("Quality", per_model=True)


@routes("GET /traffic", role="learn")
def read_traffic(request: ApiRequest) -> traffic.Traffic:
    """What was classified each day, and advice if recent texts are unlike those before."""
    return traffic.read(request.service, request.model_name)
