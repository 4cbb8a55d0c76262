"""Models and their settings."""

from typing import Any

from marshmallow import ValidationError, fields, validate

from service.api.fields import (
    SHARE,
    Batch,
    Flag,
    Format,
    LabelName,
    Number,
    RequestSchema,
    Text,
    about,
    paged,
)
from service.api.routing import ApiRequest, Routes
from service.model_settings import METHODS
from service.usecases.admin import copying
from service.usecases.core import inputs
from service.usecases.train import models

routes = Routes("Models")

_NAMED_PRIORS = ["learned", "uniform"]
_MAX_LABELS_NAMED = 100_000
_BY_LABEL = {
    "type": "object",
    "additionalProperties": {"type": "number", "exclusiveMinimum": 0, "maximum": 1},
}


class Priors(fields.Field[Any]):
    def __init__(self) -> None:
        forms = [{"type": "string", "enum": _NAMED_PRIORS}, _BY_LABEL]
        description = "How common each label is. Labels left unnamed share the rest as learned."
        super().__init__(metadata=about(description, oneOf=forms))

    def _deserialize(self, value: Any, *_: Any, **__: Any) -> Any:
        expected = '"learned", "uniform", or probabilities by label'
        return value if value in _NAMED_PRIORS else _by_label(value, "prior", expected)


class Thresholds(fields.Field[Any]):
    def __init__(self) -> None:
        description = "A label named here is the answer from that probability up, and not below."
        super().__init__(metadata=about(description, **_BY_LABEL))

    def _deserialize(self, value: Any, *_: Any, **__: Any) -> Any:
        return _by_label(value, "threshold", 'probabilities by label, such as {"spam": 0.9}, or {}')


def _by_label(value: Any, noun: str, expected: str) -> dict[str, float]:
    if not isinstance(value, dict) or len(value) > _MAX_LABELS_NAMED:
        raise ValidationError(f"Must be {expected}.")
    for label, probability in value.items():
        if type(probability) not in (int, float) or not 0 < probability <= 1:
            raise ValidationError(f"The {noun} of {label[:200]!r} must be above 0 and at most 1.")
    return value


class ScoringSettings(RequestSchema):
    """The settings that a classify request may override."""

    method = Text(
        validate=validate.OneOf(METHODS),
        metadata=about(
            "`auto` is `tuned`, or `multinomial` if a request gives one of the next two."
        ),
    )
    alpha = Number(
        validate=validate.Range(1e-10, 1e6),
        metadata=about("Smoothing, for the textbook methods. 1 is Laplace's."),
    )
    unknown_words = Text(
        validate=validate.OneOf(["ignore", "smooth"]),
        metadata=about("`smooth` makes `multinomial` score words that it has never seen."),
    )
    priors = Priors()
    thresholds = Thresholds()
    min_probability = Number(validate=SHARE, metadata=about("Abstain below this probability."))
    min_coverage = Number(
        validate=SHARE,
        allow_none=True,
        metadata=about(
            "Abstain below this share of known words. If null, `ordinal` tests the topic."
        ),
    )


class ModelSettingsSchema(ScoringSettings):
    ordinal = Flag(metadata=about("Labels are numbers on a scale, such as marks."))
    multi_label = Flag(
        metadata=about("A text has any number of labels. Only an empty model can change this.")
    )
    allowed_labels = Batch(
        LabelName(), allow_none=True, metadata=about("Learn and answer no other label.")
    )
    retention_days = fields.Integer(
        strict=True,
        allow_none=True,
        validate=validate.Range(1, 36_500),
        metadata=about("Forget documents whose `created_at` is longer ago than this."),
    )
    format = Format("How to read a text that is sent without a `format`.")
    encoder = Text(
        allow_none=True,
        metadata=about("Adds meaning to `tuned`: `english`, or a name that the operator offers."),
    )
    base = Text(
        allow_none=True,
        metadata=about("Answer as this model does, until your own documents say otherwise."),
    )


class Copy(RequestSchema):
    original = Text(data_key="from", required=True, metadata=about("The model to copy."))


class ModelsQuery(RequestSchema):
    limit = paged(100, maximum=1000)[0]
    cursor = Text(
        validate=validate.Regexp(f"^{inputs.MODEL_NAME}$"),
        metadata=about("`next` from the page before."),
    )
    prefix = Text(metadata=about("Only the models whose names start with this."))
    base = Text(metadata=about("Only the models that have this base."))


@routes("GET /models", role="classify", query=ModelsQuery)
def list_models(request: ApiRequest) -> models.ModelsPage:
    """List the models that your key can use."""
    return models.page(request.service, only=request.caller.only_model, **request.query)


@routes(
    "PUT /models/<name>",
    role="admin",
    body=ModelSettingsSchema,
    statuses=(200, 201),
    creates_model=True,
)
def put_model(request: ApiRequest) -> models.Model:
    """Create a model if need be, and set the settings given. The others stay as they are."""
    is_new = models.put(
        request.service, request.model_name, request.body, request.caller.require_base
    )
    request.status = 201 if is_new else 200
    return models.read(request.service, request.model_name)


@routes("GET /models/<name>", role="classify")
def read_model(request: ApiRequest) -> models.Model:
    """Read a model's size and settings."""
    return models.read(request.service, request.model_name)


@routes(
    "POST /models/<name>/copy", role="admin", body=Copy, statuses=(200, 201), creates_model=True
)
def copy_model(request: ApiRequest) -> models.Model:
    """Replace a model's documents, settings and fit with another's, in one step."""
    request.caller.require_model(original := request.body["original"])
    is_new = copying.copy(
        request.service, request.model_name, original, request.caller.require_base
    )
    request.status = 201 if is_new else 200
    return models.read(request.service, request.model_name)


@routes("DELETE /models/<name>", role="admin", statuses=(204,))
def delete_model(request: ApiRequest) -> None:
    """Delete a model and all it has learned. `default` is emptied instead."""
    models.delete(request.service, request.model_name)
