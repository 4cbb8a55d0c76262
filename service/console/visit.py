"""What a view is given: a request that has been let in, and ways to answer it."""

from dataclasses import dataclass
from functools import cached_property
from typing import Any

from werkzeug.wrappers import Response

from service.console import responses
from service.console.forms import Form
from service.console.templating import address
from service.usecases.admin.keys import Caller
from service.usecases.core import inputs
from service.usecases.core.service import Json, Service
from service.usecases.train import labels, models
from service.web.uploads import Upload

# The source of what people type in, so that it can be found and deleted together.
SOURCE = "console"


@dataclass
class Visit:
    service: Service
    caller: Caller
    name: str  # The model's. Empty on a page that is about no model.
    fields: Form  # The query string of a GET, or the form of a POST.
    upload: Upload | None = None

    def field(self, name: str) -> str:
        return self.fields.get(name, "")

    @property
    def id(self) -> str:
        return inputs.document_id(self.field("id"), self.service.config)

    @property
    def chosen_label(self) -> str:
        """That of the button pressed, or else the one typed."""
        return self.field("label") or self.field("typed_label")

    @cached_property
    def model(self) -> Json:
        return models.read(self.service, self.name)

    @cached_property
    def labels(self) -> list[Json]:
        in_use = labels.in_use(self.service, self.name)
        if self.model["settings"]["ordinal"]:
            in_use.sort(key=lambda label: float(label["label"]))
        return in_use

    @cached_property
    def label_choices(self) -> list[str]:
        allowed: list[str] | None = self.model["settings"]["allowed_labels"]
        return allowed or [label["label"] for label in self.labels]

    @cached_property
    def model_names(self) -> list[str]:
        return [self.caller.only_model] if self.caller.only_model else models.names(self.service)

    def url(self, endpoint: str, **query: Any) -> str:
        """Of one of this model's pages."""
        return address(endpoint, name=self.name, **query)

    def render(self, template: str, **values: Any) -> Response:
        return responses.html(template, visit=self, **values)

    def go_to(self, endpoint: str, notice: str = "", **query: Any) -> Response:
        return responses.go_to(self.url(endpoint, **query), notice)
