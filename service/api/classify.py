"""Classifying one text or many."""

from functools import lru_cache

import orjson
from marshmallow import fields, validate

from service.api import shapes
from service.api.fields import Batch, Flag, Id, Text, about
from service.api.routing import Call, Routes
from service.api.scoring import ScoringSettings
from service.api.shapes import boolean, integer, many, number, one, shape, string
from service.errors import InvalidError
from service.settings import Settings
from service.usecases import classifying, feedback, inputs
from service.usecases.model_settings import checked_priors
from service.usecases.scoring import DEFAULT_OPTIONS, Options
from service.usecases.service import Json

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

    def checked(self, data: Json, limits: Settings | None = None) -> Json:
        """Callers send the same options with text after text, so each set is validated once."""
        assert limits is not None
        text = data.get("text")
        if type(text) is not str or "id" in data:
            return _with_options(super().checked(data), limits)
        try:
            rest = orjson.dumps({**data, "text": ""})
        except orjson.JSONEncodeError:  # It reads deeper nesting than it writes.
            rest = None
        if rest is None or len(rest) > _LONGEST_OPTIONS_KEPT:
            return _with_options(super().checked(data), limits)
        return {**self._checked_once(rest, limits), "text": text}

    @lru_cache(maxsize=256)  # noqa: B019 (the schema lives as long as the process)
    def _checked_once(self, data: bytes, limits: Settings) -> Json:
        return _with_options(super().checked(orjson.loads(data)), limits)


class ClassifyBatchRequest(ClassifyOptions):
    texts = Batch(Text(), required=True)
    ids = Batch(Id(), metadata=about("With `remember`: an id for each text."))

    def checked(self, data: Json, limits: Settings | None = None) -> Json:
        assert limits is not None
        return _with_options(super().checked(data, limits), limits)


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
def classify(call: Call) -> Json:
    """Classify a text."""
    body = call.body
    _authorise(call, "id")
    answer = classifying.classify(
        call.service, call.model, body["text"], body["options"], call.stamp
    )
    if body.get("remember"):
        given = body.get("id")
        checked = None if given is None else inputs.document_id(given, call.service.settings)
        _remember(call, [body["text"]], [checked], [answer])
    return answer


@routes(
    "POST /classify/batch",
    role="classify",
    body=ClassifyBatchRequest,
    replies={200: Classifications},
)
def classify_batch(call: Call) -> Json:
    """Classify many texts, all with one version of the model."""
    body = call.body
    _authorise(call, "ids")
    ids = feedback.checked_ids(call.service, body.get("ids"), len(body["texts"]))
    reply = classifying.classify_batch(
        call.service, call.model, body["texts"], body["options"], call.stamp
    )
    if body.get("remember"):
        _remember(call, body["texts"], list(ids), reply["results"])
    return reply


def _with_options(body: Json, limits: Settings) -> Json:
    given = {name: body[name] for name in Options.__slots__ if name in body}
    if isinstance(given.get("priors"), dict):
        given["priors"] = checked_priors(given["priors"], limits)
    return {**body, "options": Options(**given) if given else DEFAULT_OPTIONS}


def _authorise(call: Call, id_field: str) -> None:
    if call.body.get("explain"):
        call.caller.require("learn", "`explain`")
    if call.body.get("remember"):
        call.caller.require("learn", "`remember`")
        return
    for name in (id_field, "source"):
        if call.body.get(name) is not None:
            raise InvalidError.of(name, 'Has no effect without "remember": true.')


def _remember(call: Call, texts: list[str], ids: list[str | None], answers: list[Json]) -> None:
    predictions = [answer["label"] for answer in answers]
    source = inputs.source(call.body.get("source"))
    kept, _ = feedback.remember(call.service, call.model, texts, predictions, ids, source=source)
    for answer, item_id in zip(answers, kept, strict=True):
        answer["id"] = item_id
