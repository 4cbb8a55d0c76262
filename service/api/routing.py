"""One declaration per route drives its access check, its validation and its OpenAPI entry."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass
from functools import lru_cache, partial
from typing import Any
from wsgiref.types import WSGIEnvironment

from flask import request
from msgspec import Struct
from werkzeug.datastructures import Authorization
from werkzeug.wrappers import Response

from service.api import mail
from service.api.fields import RequestSchema, load_query
from service.bayes.text import Content
from service.bayes.text.content import EMAIL
from service.config import Config
from service.errors import UnsupportedTypeError
from service.model_settings import ModelSettings
from service.usecases.admin import keys
from service.usecases.admin.keys import Caller
from service.usecases.core import DEFAULT_MODEL, Json, Service, contents, inputs
from service.usecases.core.mail_ids import MailId
from service.web import access, bodies
from service.web.replies import Reply, json_reply

_ANONYMOUS = Caller("classify", only_model="", has_key=False)
# A mail filter sends the same query every time.
_load_mail_query = lru_cache(maxsize=64)(load_query)


@dataclass(slots=True)
class ApiRequest:
    """A request that has been authorised and validated."""

    service: Service
    environ: WSGIEnvironment
    caller: Caller
    model_name: str
    stamp: int | None
    id: str
    query: Json
    body: Json
    status: int  # Of the reply. A view whose route has several statuses sets it.
    may_block: bool  # False on the event loop, where a view raises WouldBlock instead of waiting.
    _settings: ModelSettings | None = None

    @property
    def settings(self) -> ModelSettings:
        """The model's, which are read once."""
        if self._settings is None:
            self._settings = self.service.settings_of(self.model_name, self.stamp, self.may_block)
        return self._settings

    def format(self, given: str | None) -> str:
        """The format that was given, or else the model's."""
        return given or self.settings.format

    def take_content(self) -> Content:
        """Takes `text`, `format` and `fields` out of the body."""
        text, format = self.body.pop("text"), self.format(self.body.pop("format", None))
        return contents.received(text, format, self.body.pop("fields", None))

    def take_contents(self) -> list[Content]:
        """As `take_content`, for `texts`."""
        texts, format = self.body.pop("texts"), self.format(self.body.pop("format", None))
        return contents.received_batch(texts, format, self.body.pop("fields", None))

    def mail_id(self, content: Content) -> MailId | None:
        """For a raw mail that came with no id."""
        if self.body.get("id") is not None or not mail.is_sent(self.environ):
            return None
        inputs.check_content(content, self.service.config)
        return MailId.of(content, self.service.config)


# A view returns a struct to send as JSON, None for no content, or a response of its own.
type View = Callable[[ApiRequest], Struct | Reply | Response | None]


@dataclass(frozen=True, eq=False)
class Route:
    method: str
    path: str
    view: View  # Its docstring and return type go into the OpenAPI document.
    tag: str
    # Required, so that no route is left open by oversight. `role=None` needs no key.
    role: str | None
    query: RequestSchema | None = None
    body: RequestSchema | None = None
    # If set, the body may be a raw mail instead, and the query string then has the other fields.
    mail_query: RequestSchema | None = None
    statuses: Sequence[int] = (200,)
    media_types: Sequence[str] = ()  # Of a reply that is not JSON.
    takes_file: bool = False
    per_model: bool = False
    creates_model: bool = False
    allows_basic_auth: bool = False  # With the key as the password.

    def paths(self) -> list[str]:
        """In Werkzeug's syntax."""
        return [self.path, f"/models/<name>{self.path}"] if self.per_model else [self.path]

    def respond(self, service: Service, name: str | None = None, id: str = "") -> Reply | Response:
        """The Flask view. `name` and `id` come from the path."""
        environ, name = request.environ, name or (DEFAULT_MODEL if self.per_model else None)
        caller, stamp = _ANONYMOUS, None
        if self.role is not None:
            identify = partial(keys.identify, service, self._key(environ))
            must_exist = not self.creates_model
            caller, stamp = access.authorise(environ, identify, self.role, name, must_exist)
        return self.call(service, environ, caller, name or "", stamp, id)

    def call(
        self,
        service: Service,
        environ: WSGIEnvironment,
        caller: Caller,
        model_name: str,
        stamp: int | None,
        id: str = "",
        may_block: bool = True,
    ) -> Reply | Response:
        """Validate the request of a caller who is authorised, and run the view."""
        query, body = self._load(environ, service.config)
        given = ApiRequest(
            service,
            environ,
            caller,
            model_name,
            stamp,
            id,
            query,
            body,
            self.statuses[0],
            may_block,
        )
        result = self.view(given)
        if isinstance(result, Struct):
            return json_reply(result, given.status)
        return result or Reply(b"", given.status, [])

    def _load(self, environ: WSGIEnvironment, config: Config) -> tuple[Json, Json]:
        """The query and the body."""
        query_string = environ.get("QUERY_STRING", "")
        if self.mail_query is not None and not bodies.is_json(environ):
            if not mail.is_sent(environ):
                reason = (
                    f"Send JSON as Content-Type: application/json, or a mail as {mail.MEDIA_TYPE}."
                )
                raise UnsupportedTypeError(reason)
            given = _load_mail_query(self.mail_query, query_string)
            data = b"".join(bodies.chunks(environ, config.max_body_bytes))
            return {}, {**given, "text": data, "format": EMAIL}
        query = load_query(self.query, query_string)
        if self.body is None:
            return query, {}
        return query, self.body.checked(bodies.json_object(environ, config.max_body_bytes), config)

    def _key(self, environ: WSGIEnvironment) -> str | None:
        key = access.bearer_key(environ)
        if key is None and self.allows_basic_auth:
            basic = Authorization.from_header(environ.get("HTTP_AUTHORIZATION"))
            return basic.password if basic else None
        return key


class Routes:
    """The routes of one resource. `shared` are fields of `Route` that all of them have."""

    def __init__(self, tag: str, **shared: Any) -> None:
        self.all: list[Route] = []
        self._shared = {"tag": tag, **shared}

    def __call__[AnyView: View](
        self, method_and_path: str, *, role: str | None, **options: Any
    ) -> Callable[[AnyView], AnyView]:
        """Declare a route. `options` are fields of `Route`, with schemas given as classes."""
        method, path = method_and_path.split()
        options |= {
            name: options[name]() for name in ("query", "body", "mail_query") if name in options
        }

        def declare(view: AnyView) -> AnyView:
            self.all.append(Route(method, path, view, role=role, **self._shared, **options))
            return view

        return declare
