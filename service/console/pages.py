"""What views are built on: a route, which names the role it needs, and the request it passes on."""

from collections.abc import Callable
from dataclasses import dataclass, field
from functools import cached_property, partial
from typing import IO, Any, NamedTuple

from flask import request, url_for
from werkzeug.wrappers import Response

from service.bayes.text.content import FORMATS
from service.console import auth, forms, rendering, targets
from service.errors import InvalidError
from service.results import Target
from service.usecases.admin import sessions
from service.usecases.admin.keys import Caller
from service.usecases.core import Json, Service, inputs
from service.usecases.train import labels, models
from service.web import access, uploads

PREFIX = "/console"
PER_MODEL = f"{PREFIX}/models/<name>"
# The source of every document that is typed or pasted in, so that they can be found together.
SOURCE = "console"


@dataclass
class PageRequest:
    """A request whose caller has the route's role. Templates get it as `page`."""

    service: Service
    caller: Caller
    model_name: str  # Empty on a page that is about no model.
    fields: forms.Form  # The query string of a GET, or the form of a POST.
    upload: uploads.Upload | None = None

    def field(self, name: str) -> str:
        return self.fields.get(name, "")

    def filled(self, *names: str) -> Json:
        """Those of these fields that are not blank, by name."""
        return {name: self.field(name) for name in names if self.field(name).strip()}

    def number(self, name: str, out_of: int = 1) -> float | None:
        try:
            return float(self.field(name)) / out_of if self.field(name).strip() else None
        except ValueError:
            raise InvalidError.of(name, "Must be a number.") from None

    @property
    def id(self) -> str:
        return inputs.document_id(self.field("id"), self.service.config)

    @property
    def prefix(self) -> str:
        """The start of the model names that a list is narrowed to."""
        return inputs.model_prefix(self.field("prefix").strip().lower())

    def target(self, name: str) -> Target:
        return targets.from_field(self.field(name), several=self.is_multi_label)

    @property
    def chosen_target(self) -> Target:
        return targets.chosen(self.fields, several=self.is_multi_label)

    @cached_property
    def is_multi_label(self) -> bool:
        """Not from `model`, whose counts would then be those from before the view's write."""
        return self.service.settings_of(self.model_name).multi_label

    @property
    def format(self) -> str:
        """The one that was chosen, or else the model's."""
        if (chosen := self.field("format")) and chosen not in FORMATS:
            raise InvalidError.of("format", f"Must be one of: {', '.join(FORMATS)}.")
        return chosen or self.service.settings_of(self.model_name).format

    @cached_property
    def model(self) -> models.Model:
        return models.read(self.service, self.model_name)

    @cached_property
    def labels(self) -> list[labels.Label]:
        in_use = labels.in_use(self.service, self.model_name)
        order = self.model.settings.rule.display_order([each.label for each in in_use])
        return [in_use[index] for index in order]

    @cached_property
    def unseen_labels(self) -> list[str]:
        return labels.unseen(self.service, self.model_name)

    @property
    def has_contrast(self) -> bool:
        """Whether its examples give the model anything to tell apart."""
        if not self.is_multi_label:
            return self.model.labels > 1
        sizes = [each.documents for each in self.labels]
        return self.model.settings.rule.can_answer(sizes, self.model.documents)

    @property
    def can_answer(self) -> bool:
        return self.has_contrast or self.model.settings.answers_by_names

    @cached_property
    def label_choices(self) -> list[str]:
        return self.model.settings.allowed_labels or [label.label for label in self.labels]

    @cached_property
    def model_names(self) -> list[str]:
        return models.names(self.service, self.caller.only_model)

    @cached_property
    def possible_bases(self) -> list[str]:
        found = models.names(self.service, self.caller.only_model, possible_bases=True)
        return [name for name in found if name != self.model_name]

    @cached_property
    def current_model(self) -> str:
        """The one in the switcher. A page about no model keeps the one it was opened from."""
        if self.model_name or len(self.model_names) == 1:
            return self.model_name or self.model_names[0]
        came_from = request.args.get("model", "")
        return came_from if came_from in self.model_names else ""

    def service_url(self, endpoint: str, **query: Any) -> str:
        """The URL of a page that is about no model."""
        return self.url(endpoint, name=None, model=self.current_model or None, **query)

    def url(self, endpoint: str, **query: Any) -> str:
        """A page's URL. It is for this model unless `name` gives another, or None for none."""
        return url_for(f"console.{endpoint}", **{"name": self.model_name or None, **query})

    def render(self, template: str, **values: Any) -> Response:
        return rendering.render(template, page=self, **values)

    def go_to(self, endpoint: str, notice: str = "", **query: Any) -> Response:
        return rendering.go_to(self.url(endpoint, **query), notice)

    def download(self, name: str, media_type: str, write: Callable[[IO[bytes]], Any]) -> Response:
        return uploads.download(request.environ, name, media_type, write)


type View = Callable[[PageRequest], Response]


class Route(NamedTuple):
    endpoint: str
    method: str
    path: str
    view: View
    role: str
    takes_file: bool = False

    def respond(self, service: Service, name: str | None = None) -> Response:
        identify = partial(sessions.identify, service, auth.session())
        caller, _ = access.authorise(request.environ, identify, self.role, name)
        if self.method == "GET":
            return self.view(PageRequest(service, caller, name or "", request.args))
        limit = service.config.max_body_bytes
        with forms.posted(limit, with_file=self.takes_file) as (form, upload):
            return self.view(PageRequest(service, caller, name or "", form, upload))


@dataclass
class Routes:
    """A decorator that collects a module's routes: `@routes("POST /skip", role="learn")`."""

    prefix: str = ""
    all: list[Route] = field(default_factory=list)

    def __call__(self, rule: str, *, role: str, takes_file: bool = False) -> Callable[[View], View]:
        """A view's endpoint is its module and function, such as `review_skip`."""
        method, _, path = rule.partition(" ")

        def declare(view: View) -> View:
            endpoint = f"{view.__module__.rpartition('.')[2]}_{view.__name__}"
            self.all.append(Route(endpoint, method, self.prefix + path, view, role, takes_file))
            return view

        return declare

    def add_template(self, path: str, template: str, *, role: str) -> None:
        """A page that needs no view. The endpoint of `upload.html` is `upload_show`."""
        endpoint = template.replace(".html", "_show")
        view = partial(PageRequest.render, template=template)
        self.all.append(Route(endpoint, "GET", self.prefix + path, view, role))
