"""Putting the API's routes, its OpenAPI document and Swagger UI on a Flask application."""

from functools import cache, partial

import flask_swagger_ui
from flask import Blueprint, Flask, redirect, request, url_for
from werkzeug.routing import BaseConverter
from werkzeug.wrappers import Response

from service.api import openapi
from service.api.resources import ROUTES
from service.usecases.core import Json, Service
from service.web.replies import Reply, json_reply


class _IdConverter(BaseConverter):
    """Any id at all: `%2F` is decoded before routing, so slashes may be anywhere in it."""

    regex = r"[^\x00-\x1f]+"
    part_isolating = False
    weight = 200


def mount(app: Flask, service: Service) -> None:
    app.url_map.converters["id"] = _IdConverter
    app.url_map.merge_slashes = False
    api = Blueprint("api", __name__)
    add = partial(api.add_url_rule, provide_automatic_options=False)
    for route in ROUTES:
        view = partial(route.respond, service)
        for path in route.paths():
            add(path, route.view.__name__, view, methods=[route.method])
    api.add_url_rule("/openapi.json", "openapi", _openapi)
    app.register_blueprint(api)

    # The page's addresses are relative to /docs, so that they work under a path prefix too.
    options = {"app_name": "bayesd API", "validatorUrl": None, "layout": "BaseLayout"}
    docs = flask_swagger_ui.get_swaggerui_blueprint("docs", "openapi.json", options)
    docs.before_request(_redirect_to_docs)
    app.register_blueprint(docs, url_prefix="/docs")
    app.add_url_rule("/docs", "docs", app.view_functions["swagger_ui.show"])


def _openapi() -> Reply:
    servers = {"servers": [{"url": request.script_root}]} if request.script_root else {}
    return json_reply({**_document(), **servers})


@cache
def _document() -> Json:
    return openapi.document(ROUTES)


def _redirect_to_docs() -> Response | None:
    return redirect(url_for("docs")) if request.path in ("/docs/", "/docs/index.html") else None
