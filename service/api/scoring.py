"""The scoring settings, which both a model and a classify request can give."""

from typing import Any

from marshmallow import ValidationError, validate

from service.api.fields import Number, RequestSchema, Text, about
from service.api.shapes import AnyField
from service.usecases.core.model_settings import METHODS

_NAMED_PRIORS = ["learned", "uniform"]
_MAX_PRIORS = 100_000
_SHARE = validate.Range(0, 1)


class Priors(AnyField):
    def __init__(self) -> None:
        probability = {"type": "number", "exclusiveMinimum": 0, "maximum": 1}
        forms = [
            {"type": "string", "enum": _NAMED_PRIORS},
            {"type": "object", "additionalProperties": probability},
        ]
        description = "How common each label is. Labels left unnamed share the rest as learned."
        super().__init__(metadata=about(description, oneOf=forms))

    def _deserialize(self, value: Any, *_: Any, **__: Any) -> Any:
        if value in _NAMED_PRIORS:
            return value
        if not isinstance(value, dict) or len(value) > _MAX_PRIORS:
            raise ValidationError('Must be "learned", "uniform", or probabilities by label.')
        for label, prior in value.items():
            if type(prior) not in (int, float) or not 0 < prior <= 1:
                raise ValidationError(
                    f"The prior of {label[:200]!r} must be above 0 and at most 1."
                )
        return value


class ScoringSettings(RequestSchema):
    method = Text(
        validate=validate.OneOf(METHODS),
        metadata=about("`auto` is `multinomial` until there is enough data, then the best method."),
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
    min_probability = Number(validate=_SHARE, metadata=about("Abstain below this probability."))
    min_coverage = Number(
        validate=_SHARE,
        allow_none=True,
        metadata=about(
            "Abstain below this share of known words. With null, only an ordinal model does."
        ),
    )
