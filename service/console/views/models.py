"""Models: list them, and make a new one."""

from werkzeug.wrappers import Response

from service.console import responses
from service.console.routing import PREFIX, Pages
from service.console.templating import address
from service.console.visit import Visit
from service.errors import ConflictError, InvalidError
from service.usecases.core import inputs
from service.usecases.train import models

pages = Pages(f"{PREFIX}/models")

_PAGE_SIZE = 60


@pages("GET", role="classify")
def show(visit: Visit) -> Response:
    cursor = visit.field("cursor") and inputs.model_name(visit.field("cursor"), "cursor")
    page = models.page(visit.service, _PAGE_SIZE, cursor, visit.caller.only_model)
    return visit.render("models.html", page=page)


@pages("POST", role="admin")
def create(visit: Visit) -> Response:
    name = "-".join(visit.field("name").lower().split())
    if not inputs.is_model_name(name):
        raise InvalidError("Make the name of up to 64 plain letters (a to z), digits and spaces.")
    visit.caller.require_model(name)
    if not models.put(visit.service, name, {}):
        reason = f"There is a model called “{name}” already. Choose another name."
        raise ConflictError(reason, "model_exists")
    return responses.go_to(address("trying_show", name=name), f"Created the model “{name}”.")
