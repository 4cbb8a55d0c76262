"""Declaring pages. A page must name a role, and its view runs only for a caller who has it."""

from collections.abc import Callable
from dataclasses import dataclass, field

from flask import request
from werkzeug.wrappers import Response

from service.console import cookies, forms
from service.console.visit import Visit
from service.usecases.admin import sessions
from service.usecases.core.service import Service
from service.web import access

PREFIX = "/console"
PER_MODEL = f"{PREFIX}/models/<name>"

View = Callable[[Visit], Response]


@dataclass(frozen=True)
class Page:
    method: str
    path: str
    view: View
    role: str
    takes_file: bool

    @property
    def endpoint(self) -> str:
        return f"{self.view.__module__.rpartition('.')[2]}_{self.view.__name__}"

    def respond(self, service: Service, name: str | None = None) -> Response:
        key = sessions.key_in(service, cookies.read(cookies.SESSION))
        caller, _ = access.admit(service, request.environ, key, self.role, name)
        if self.method == "GET":
            return self.view(Visit(service, caller, name or "", request.args))
        limit = service.config.max_body_bytes
        with forms.posted(limit, with_file=self.takes_file) as (form, upload):
            return self.view(Visit(service, caller, name or "", form, upload))


@dataclass
class Pages:
    """The addresses of one page and its forms."""

    prefix: str
    all: list[Page] = field(default_factory=list)

    def __call__(
        self, method_and_path: str, *, role: str, takes_file: bool = False
    ) -> Callable[[View], View]:
        method, _, path = method_and_path.partition(" ")

        def declare(view: View) -> View:
            self.all.append(Page(method, self.prefix + path, view, role, takes_file))
            return view

        return declare
