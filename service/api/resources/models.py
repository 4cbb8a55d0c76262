"""Models and their settings."""

from marshmallow import validate

from service.api import shapes
from service.api.fields import Batch, Flag, LabelName, RequestSchema, Text, about, page_size
from service.api.routing import ApiRequest, Routes
from service.api.scoring import ScoringSettings
from service.api.shapes import integer, one, page, shape, string
from service.usecases.core import inputs
from service.usecases.core.service import Json
from service.usecases.train import models
from service.web.replies import Reply, json_reply

routes = Routes("Models")


class ModelSettings(ScoringSettings):
    ordinal = Flag(metadata=about("Labels are numbers on a scale, such as marks."))
    allowed_labels = Batch(LabelName(), allow_none=True, metadata=about("Refuse any other label."))


class ModelsQuery(RequestSchema):
    limit = page_size(100, most=1000)
    cursor = Text(
        validate=validate.Regexp(f"^{inputs.MODEL_NAME}$"),
        metadata=about("`next` from the page before."),
    )


Model = shape(
    "Model",
    name=string(),
    version=integer(shapes.VERSION),
    documents=integer(),
    labels=integer(),
    vocabulary=integer("Distinct words."),
    review_items=integer("Texts waiting for a label."),
    settings=one(ModelSettings),
)


@routes(
    "GET /models",
    role="classify",
    query=ModelsQuery,
    replies={200: page("Models", "models", Model)},
)
def list_models(request: ApiRequest) -> Json:
    """List the models that your key can use."""
    return models.page(request.service, only=request.caller.only_model, **request.query)


@routes(
    "PUT /models/<name>",
    role="admin",
    body=ModelSettings,
    replies={200: Model, 201: Model},
    creates_model=True,
)
def put_model(request: ApiRequest) -> Reply:
    """Create a model if need be, and set the settings given. The others stay as they are."""
    created = models.put(request.service, request.model, request.body)
    return json_reply(models.read(request.service, request.model), 201 if created else 200)


@routes("GET /models/<name>", role="classify", replies={200: Model})
def read_model(request: ApiRequest) -> Json:
    """Read a model's size and settings."""
    return models.read(request.service, request.model)


@routes("DELETE /models/<name>", role="admin", replies={204: None})
def delete_model(request: ApiRequest) -> None:
    """Delete a model and all it has learned. `default` is emptied instead."""
    models.delete(request.service, request.model)
