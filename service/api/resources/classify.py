"""Classifying one text or many."""

from functools import lru_cache

import orjson
from marshmallow import fields, validate

from service.api import shapes
from service.api.fields import Batch, Flag, Id, Text, about
from service.api.routing import ApiRequest, Routes
from service.api.scoring import ScoringSettings
from service.api.shapes import boolean, integer, many, number, one, shape, string
from service.config import Config
from service.errors import InvalidError
from service.usecases.classify import classifying
from service.usecases.classify.scoring import DEFAULT_OPTIONS, Options
from service.usecases.core import inputs
from service.usecases.core.model_settings import checked_priors
from service.usecases.core.service import Json
from service.usecases.feedback import feedback

routes = Routes("Classifying", per_model=True)

_LONGEST_OPTIONS_KEPT = 2000


class ClassifyOptions(ScoringSettings):
    top = fields.Integer(
        strict=True,
        validate=validate.Range(1, 1_000_000),
        metadata=about("How many labels to list in `scores`. 5 unless given."),
    )
    explain = Flag(metadata=about("Say which terms decided it."))
    remember = Flag(metadata=about("Keep the text and the prediction, for feedback by id."))
    source = Text(allow_none=True, metadata=about("With `remember`: where the text came from."))


class ClassifyRequest(ClassifyOptions):
    text = Text(required=True, metadata={"example": "free money"})
    id = Id("With `remember`: the id to keep it under.", allow_none=True)

    def checked(self, data: Json, config: Config | None = None) -> Json:
        """Callers send the same options with text after text, so each set is validated once."""
        assert config is not None
        text = data.get("text")
        if type(text) is not str or "id" in data:
            return _with_options(super().checked(data), config)
        try:
            rest = orjson.dumps({**data, "text": ""})
        except orjson.JSONEncodeError:  # It reads deeper nesting than it writes.
            rest = None
        if rest is None or len(rest) > _LONGEST_OPTIONS_KEPT:
            return _with_options(super().checked(data), config)
        return {**self._checked_once(rest, config), "text": text}

    @lru_cache(maxsize=256)  # noqa: B019 (the schema lives as long as the process)
    def _checked_once(self, data: bytes, config: Config) -> Json:
        return _with_options(super().checked(orjson.loads(data)), config)


class ClassifyBatchRequest(ClassifyOptions):
    texts = Batch(Text(), required=True)
    ids = Batch(Id(), metadata=about("With `remember`: an id for each text."))

    def checked(self, data: Json, config: Config | None = None) -> Json:
        assert config is not None
        return _with_options(super().checked(data, config), config)


Explanation = shape(
    "Explanation",
    against=string("The second-best label."),
    log_odds=number("The best label's log score less the second's: the sum of the other three."),
    baseline=number("The part that no term accounts for, such as the priors."),
    terms=many(shape("ExplainedTerm", term=string(), log_odds=number()), "Strongest first."),
    other_terms=number(),
)
Result = shape(
    "Result",
    label=string("Null when the model abstains.", null=True),
    probability=number(null=True),
    abstained=string(
        "`untrained`, `no_known_terms`, `below_min_coverage` or `below_min_probability`.", null=True
    ),
    scores=many(shapes.Score, "Best first."),
    coverage=number("The share of the text's words that the model knows."),
    expected=number("In an ordinal model, the mean score.", null=True, optional=True),
    explanation=one(Explanation, null=True, optional=True),
    id=string("With `remember`.", optional=True),
)
_ANSWERED_BY = {
    "method": string("The method that answered."),
    "calibrated": boolean(
        "Whether the probabilities were fitted to be right as often as they say."
    ),
    "version": integer(shapes.VERSION),
}
Classification = shape("Classification", **Result().fields, **_ANSWERED_BY)
Classifications = shape("Classifications", results=many(Result), **_ANSWERED_BY)


@routes("POST /classify", role="classify", body=ClassifyRequest, replies={200: Classification})
def classify(request: ApiRequest) -> Json:
    """Classify a text."""
    body = request.body
    _authorise(request, "id")
    answer = classifying.classify(
        request.service, request.model, body["text"], body["options"], request.stamp
    )
    if body.get("remember"):
        given = body.get("id")
        checked = None if given is None else inputs.document_id(given, request.service.config)
        _remember(request, [body["text"]], [checked], [answer])
    return answer


@routes(
    "POST /classify/batch",
    role="classify",
    body=ClassifyBatchRequest,
    replies={200: Classifications},
)
def classify_batch(request: ApiRequest) -> Json:
    """Classify many texts, all with one version of the model."""
    body = request.body
    _authorise(request, "ids")
    ids = feedback.checked_ids(request.service, body.get("ids"), len(body["texts"]))
    reply = classifying.classify_batch(
        request.service, request.model, body["texts"], body["options"], request.stamp
    )
    if body.get("remember"):
        _remember(request, body["texts"], list(ids), reply["results"])
    return reply


def _with_options(body: Json, config: Config) -> Json:
    given = {name: body[name] for name in Options.__slots__ if name in body}
    if isinstance(given.get("priors"), dict):
        given["priors"] = checked_priors(given["priors"], config)
    return {**body, "options": Options(**given) if given else DEFAULT_OPTIONS}


def _authorise(request: ApiRequest, id_field: str) -> None:
    if request.body.get("explain"):
        request.caller.require("learn", "`explain`")
    if request.body.get("remember"):
        request.caller.require("learn", "`remember`")
        return
    for name in (id_field, "source"):
        if request.body.get(name) is not None:
            raise InvalidError.of(name, 'Has no effect without "remember": true.')


def _remember(
    request: ApiRequest, texts: list[str], ids: list[str | None], answers: list[Json]
) -> None:
    predictions = [answer["label"] for answer in answers]
    source = inputs.source(request.body.get("source"))
    kept, _ = feedback.remember(
        request.service, request.model, texts, predictions, ids, source=source
    )
    for answer, item_id in zip(answers, kept, strict=True):
        answer["id"] = item_id
