"""One declaration per route drives its access check, its validation and its OpenAPI entry."""

from collections.abc import Callable, Mapping
from dataclasses import dataclass, field
from typing import Any, TypeVar
from wsgiref.types import WSGIApplication, WSGIEnvironment

from werkzeug.datastructures import Authorization

from service.api.fields import RequestSchema, load_query
from service.usecases.admin.keys import Caller
from service.usecases.core.service import DEFAULT_MODEL, Json, Service
from service.web import access, bodies
from service.web.replies import json_reply, no_content

_NOBODY = Caller("classify", only_model="", has_key=False)


@dataclass(slots=True)
class ApiRequest:
    """A request that has been let in and validated."""

    service: Service
    environ: WSGIEnvironment
    caller: Caller
    model: str
    stamp: int | None
    id: str
    query: Json
    body: Json


# JSON with the first of the route's statuses, nothing for 204, or a response of the view's own.
View = Callable[[ApiRequest], Json | WSGIApplication | None]
AnyView = TypeVar("AnyView", bound=View)


@dataclass(frozen=True, eq=False)
class Route:
    method: str
    path: str
    view: View
    tag: str
    # There is no default, so no route is open by oversight. None is open to all.
    role: str | None
    # By status: a schema's class, None for no content, or a list of media types for a file.
    replies: Mapping[int, Any]
    query: RequestSchema | None = None
    body: RequestSchema | None = None
    takes_file: bool = False
    per_model: bool = False
    creates_model: bool = False
    key_may_be_basic_password: bool = False

    def paths(self) -> list[str]:
        """In Werkzeug's syntax."""
        return [self.path, f"/models/<name>{self.path}"] if self.per_model else [self.path]

    def respond(
        self, service: Service, environ: WSGIEnvironment, arguments: Mapping[str, str]
    ) -> WSGIApplication:
        model = arguments.get("name", DEFAULT_MODEL if self.per_model else None)
        caller, stamp = _NOBODY, None
        if self.role is not None:
            caller, stamp = access.admit(
                service,
                environ,
                self._key(environ),
                self.role,
                model,
                must_exist=not self.creates_model,
            )
        query = load_query(self.query, environ.get("QUERY_STRING", ""))
        body = {}
        if self.body is not None:
            config = service.config
            body = self.body.checked(bodies.json_object(environ, config.max_body_bytes), config)
        request = ApiRequest(
            service, environ, caller, model or "", stamp, arguments.get("id", ""), query, body
        )
        result = self.view(request)
        if isinstance(result, dict):
            return json_reply(result, next(iter(self.replies)))
        return result or no_content()

    def _key(self, environ: WSGIEnvironment) -> str | None:
        key = access.bearer_key(environ)
        if key is None and self.key_may_be_basic_password:
            basic = Authorization.from_header(environ.get("HTTP_AUTHORIZATION"))
            return basic.password if basic else None
        return key


@dataclass
class Routes:
    """The routes of one resource."""

    tag: str
    per_model: bool = False
    all: list[Route] = field(default_factory=list)

    def __call__(
        self,
        method_and_path: str,
        *,
        role: str | None,
        replies: Mapping[int, Any],
        query: type[RequestSchema] | None = None,
        body: type[RequestSchema] | None = None,
        **flags: bool,
    ) -> Callable[[AnyView], AnyView]:
        """Declare a route. The first line of its view's docstring is its summary."""
        method, path = method_and_path.split()
        query_schema, body_schema = query() if query else None, body() if body else None

        def declare(view: AnyView) -> AnyView:
            options = {"per_model": self.per_model, **flags}
            self.all.append(
                Route(
                    method,
                    path,
                    view,
                    self.tag,
                    role,
                    replies,
                    query_schema,
                    body_schema,
                    **options,
                )
            )
            return view

        return declare
