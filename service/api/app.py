"""Putting the API's routes, its OpenAPI document and Swagger UI on a Flask application."""

from collections.abc import Iterable, Mapping
from functools import cache, lru_cache, partial
from wsgiref.types import StartResponse, WSGIApplication, WSGIEnvironment

import flask_swagger_ui
from flask import Flask, request
from werkzeug.exceptions import HTTPException
from werkzeug.routing import BaseConverter, Map

from service.api import openapi
from service.api.resources import ROUTES
from service.api.routing import Route
from service.usecases.core import Json, Service
from service.web.replies import json_reply, problem
from service.web.request_log import ROUTE


class _IdConverter(BaseConverter):
    """Any id at all: `%2F` is decoded before routing, so slashes may be anywhere in it."""

    regex = r"[^\x00-\x1f]+"
    part_isolating = False
    weight = 200


def mount(app: Flask, service: Service) -> None:
    app.url_map.converters["id"] = _IdConverter
    app.url_map.merge_slashes = False
    routes = {}
    for route in ROUTES:
        endpoint = f"api.{route.view.__name__}"
        routes[endpoint], view = route, partial(_view, service, route)
        for path in route.paths():
            app.add_url_rule(
                path, endpoint, view, methods=[route.method], provide_automatic_options=False
            )
    app.wsgi_app = _Shortcut(app.wsgi_app, app.url_map, routes, service)  # type: ignore[method-assign]

    app.add_url_rule("/openapi.json", "openapi", lambda: json_reply(_document()))
    docs = flask_swagger_ui.get_swaggerui_blueprint(
        "/docs",
        "/openapi.json",
        {"app_name": "bayesd API", "validatorUrl": None, "layout": "BaseLayout"},
    )
    app.register_blueprint(docs)
    app.add_url_rule("/docs", view_func=app.view_functions["swagger_ui.show"], endpoint="docs")


@cache
def _document() -> Json:
    return openapi.document(ROUTES)


def _view(service: Service, route: Route, **arguments: str) -> WSGIApplication:
    return route.respond(service, request.environ, arguments)


class _Shortcut:
    """Calls API routes without Flask's contexts, which cost as much as classifying a short text.

    Flask's URL map still picks the route, but Flask's hooks and extensions do not see the request.
    """

    def __init__(
        self, flask: WSGIApplication, url_map: Map, routes: Mapping[str, Route], service: Service
    ) -> None:
        self._flask = flask
        self._urls = url_map.bind("")
        self._routes = routes
        self._service = service
        self._match = lru_cache(maxsize=4096)(self._match_uncached)

    def __call__(self, environ: WSGIEnvironment, start_response: StartResponse) -> Iterable[bytes]:
        match = self._match(environ["REQUEST_METHOD"], environ.get("PATH_INFO", ""))
        if match is None:
            return self._flask(environ, start_response)
        route, environ[ROUTE], arguments = match
        try:
            reply = route.respond(self._service, environ, arguments)
        except Exception as error:
            reply = problem(error)
        return reply(environ, start_response)

    def _match_uncached(
        self, method: str, path: str
    ) -> tuple[Route, str, Mapping[str, str]] | None:
        try:
            rule, arguments = self._urls.match(
                path.encode("latin-1").decode(), method, return_rule=True
            )
        except (HTTPException, UnicodeError):
            return None
        route = self._routes.get(rule.endpoint)
        return None if route is None else (route, rule.rule, arguments)
