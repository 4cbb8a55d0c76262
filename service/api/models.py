"""Models and their settings."""

from marshmallow import validate

from service.api import shapes
from service.api.fields import Batch, Flag, LabelName, RequestSchema, Text, about, page_size
from service.api.routing import Call, Routes
from service.api.scoring import ScoringSettings
from service.api.shapes import integer, one, page, shape, string
from service.usecases import inputs, models
from service.usecases.service import Json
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
def list_models(call: Call) -> Json:
    """List the models that your key can use."""
    return models.page(call.service, only=call.caller.only_model, **call.query)


@routes(
    "PUT /models/<name>",
    role="admin",
    body=ModelSettings,
    replies={200: Model, 201: Model},
    creates_model=True,
)
def put_model(call: Call) -> Reply:
    """Create a model if need be, and set the settings given. The others stay as they are."""
    created = models.put(call.service, call.model, call.body)
    return json_reply(models.read(call.service, call.model), 201 if created else 200)


@routes("GET /models/<name>", role="classify", replies={200: Model})
def read_model(call: Call) -> Json:
    """Read a model's size and settings."""
    return models.read(call.service, call.model)


@routes("DELETE /models/<name>", role="admin", replies={204: None})
def delete_model(call: Call) -> None:
    """Delete a model and all it has learned. `default` is emptied instead."""
    models.delete(call.service, call.model)
