"""The front door, and the way out."""

from dataclasses import replace

from werkzeug.wrappers import Response

from service.console import cookies, responses
from service.console.routing import PREFIX, Pages
from service.console.templating import address
from service.console.views import models, trying
from service.console.visit import Visit
from service.usecases.core.service import DEFAULT_MODEL

pages = Pages("")


@pages("GET /", role="classify")
def show(visit: Visit) -> Response:
    """The caller's one model, or else the choice of them."""
    if visit.model_names == [DEFAULT_MODEL]:
        return trying.show(replace(visit, name=DEFAULT_MODEL))
    return models.show(visit)


@pages(f"GET {PREFIX}/", role="classify")
def go_home(visit: Visit) -> Response:
    return responses.go_to(address("home_show"))


@pages(f"POST {PREFIX}/sign-out", role="classify")
def sign_out(visit: Visit) -> Response:
    cookies.clear(cookies.SESSION)
    return responses.go_to(address("home_show"))
