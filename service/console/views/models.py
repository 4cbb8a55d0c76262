"""The home page and All models: list the models, and create one."""

from dataclasses import replace

from werkzeug.wrappers import Response

from service.console.pages import PREFIX, PageRequest, Routes
from service.console.views import playground
from service.errors import ConflictError, InvalidError
from service.usecases.core import DEFAULT_MODEL, inputs
from service.usecases.train import models

routes = Routes()

_PAGE_SIZE = 60


@routes("GET /", role="classify")
def home(page: PageRequest) -> Response:
    """The Try page if there is only the default model, or else the list of models."""
    if page.model_names == [DEFAULT_MODEL]:
        return playground.show(replace(page, model_name=DEFAULT_MODEL))
    return show(page)


@routes(f"GET {PREFIX}/", role="classify")
def go_home(page: PageRequest) -> Response:
    return page.go_to("models_home")


@routes(f"GET {PREFIX}/models", role="classify")
def show(page: PageRequest) -> Response:
    cursor = page.field("cursor") and inputs.model_name(page.field("cursor"), "cursor")
    listing = models.page(page.service, _PAGE_SIZE, cursor, page.caller.only_model, page.prefix)
    return page.render("models.html", listing=listing)


@routes(f"POST {PREFIX}/models", role="admin")
def create(page: PageRequest) -> Response:
    name = "-".join(page.field("name").lower().split())
    if not inputs.is_model_name(name):
        raise InvalidError("Make the name of up to 64 plain letters (a to z), digits and spaces.")
    page.caller.require_model(name)
    settings = page.filled("base") | ({"multi_label": True} if page.field("multi_label") else {})
    # A model that exists must not get the settings, so it is looked for first.
    if models.names(page.service, name) or not models.put(
        page.service, name, settings, page.caller.require_base
    ):
        reason = f"There is a model called “{name}” already. Choose another name."
        raise ConflictError(reason, "model_exists")
    return page.go_to("playground_show", f"Created the model “{name}”.", name=name)
