"""Classifying one text or many."""

from collections.abc import Sequence
from functools import lru_cache

import orjson
from marshmallow import fields, validate

from service.api import mail
from service.api.fields import (
    SHARE,
    Batch,
    Fields,
    Flag,
    Format,
    Id,
    RequestSchema,
    Text,
    about,
    fields_of_each_text,
)
from service.api.resources.models import ScoringSettings
from service.api.routing import ApiRequest, Routes
from service.bayes.text import Content
from service.bayes.text.content import EMAIL
from service.config import Config
from service.decision.results import Result
from service.errors import InvalidError, WouldBlock
from service.model_settings import METHODS
from service.usecases.classify import classifying
from service.usecases.classify.classifying import Classification, Classifications
from service.usecases.classify.scorer import DEFAULT_OPTIONS, Options
from service.usecases.core import Json, inputs
from service.usecases.core.mail_ids import MailId
from service.usecases.feedback import review_queue
from service.web.replies import Reply

routes = Routes("Classifying", per_model=True)

_MAX_CACHED_OPTIONS_BYTES = 2000


class ClassifyOptions(ScoringSettings):
    top = fields.Integer(
        strict=True,
        validate=validate.Range(1, 1_000_000),
        metadata=about("How many labels to list in `scores`. 5 unless given."),
    )
    explain = Flag(metadata=about("Say which terms decided it."))
    remember = Flag(metadata=about("Keep the text and the prediction, for feedback by id."))
    source = Text(allow_none=True, metadata=about("With `remember`: where the text came from."))
    format = Format()

    def checked(self, data: Json, config: Config | None = None) -> Json:
        assert config is not None
        body = super().checked(data, config)
        body |= inputs.probabilities_by_label(body, config)
        return _with_options(body)


class OnlyFields(RequestSchema):
    given_fields = Fields()


_ONLY_FIELDS = OnlyFields()


class ClassifyRequest(ClassifyOptions):
    text = Text(required=True)
    id = Id("With `remember`: the id to keep it under.", allow_none=True)
    given_fields = Fields()

    def checked(self, data: Json, config: Config | None = None) -> Json:
        """Validating takes longer than classifying, so the result is cached by the options sent."""
        text = data.get("text")
        if type(text) is not str or "id" in data:
            return super().checked(data, config)
        if "fields" in data:  # They change from request to request, so they are checked apart.
            fields, rest = data["fields"], {name: data[name] for name in data.keys() - {"fields"}}
            return self.checked(rest, config) | _ONLY_FIELDS.checked({"fields": fields})
        try:
            without_text = orjson.dumps({**data, "text": ""})
        except orjson.JSONEncodeError:  # It parses deeper nesting than it can write.
            return super().checked(data, config)
        if len(without_text) > _MAX_CACHED_OPTIONS_BYTES:
            return super().checked(data, config)
        return {**self._checked_once(without_text, config), "text": text}

    @lru_cache(maxsize=256)  # noqa: B019 (the schema lives as long as the process)
    def _checked_once(self, data: bytes, config: Config) -> Json:
        return super().checked(orjson.loads(data), config)


class ClassifyBatchRequest(ClassifyOptions):
    texts = Batch(Text(), required=True)
    ids = Batch(Id(), metadata=about("With `remember`: an id for each text."))
    given_fields = fields_of_each_text()


class ClassifyMailQuery(RequestSchema):
    method = Text(validate=validate.OneOf(METHODS))
    min_probability = fields.Float(validate=SHARE)
    min_coverage = fields.Float(validate=SHARE)
    top = fields.Integer(validate=validate.Range(1, 1_000_000))
    explain = fields.Boolean()
    remember = fields.Boolean()
    id = Text()
    source = Text()

    def checked(self, data: Json, config: Config | None = None) -> Json:
        return _with_options(super().checked(data, config))


@routes(
    "POST /classify",
    role="classify",
    body=ClassifyRequest,
    mail_query=ClassifyMailQuery,
    media_types=[mail.MEDIA_TYPE],
)
def classify(request: ApiRequest) -> Classification | Reply:
    """Classify a text.

    With `Accept: message/rfc822`, a raw mail comes back with the header `X-Bayesd-Result`.
    """
    service, body, text = request.service, request.body, request.body["text"]
    _check_options(request, "id")
    content = request.take_content()
    options, stamp, may_block = body["options"], request.stamp, request.may_block
    result = classifying.classify(
        service, request.model_name, content, options, stamp, may_block, is_traffic=True
    )
    if body.get("remember"):
        if (item_id := body.get("id")) is not None:
            inputs.document_id(item_id, service.config)
        _remember(request, [item_id or request.mail_id(content)], [content], [result])
    if content.format == EMAIL and mail.is_wanted(request.environ):
        return mail.with_result(text if isinstance(text, bytes) else text.encode(), result)
    return result


@routes("POST /classify/batch", role="classify", body=ClassifyBatchRequest)
def classify_batch(request: ApiRequest) -> Classifications:
    """Classify many texts, all with one version of the model."""
    service, body = request.service, request.body
    _check_options(request, "ids")
    contents, options = request.take_contents(), body["options"]
    ids = review_queue.checked_ids(service, body.get("ids"), len(contents))
    batch = classifying.classify_batch(
        service,
        request.model_name,
        contents,
        options,
        request.stamp,
        request.may_block,
        is_traffic=True,
    )
    if body.get("remember"):
        _remember(request, ids, contents, batch.results)
    return batch


def _with_options(body: Json) -> Json:
    has_options = not body.keys() <= {"text", "texts", "format", "fields"}
    return {**body, "options": Options.of(body) if has_options else DEFAULT_OPTIONS}


def _check_options(request: ApiRequest, id_field: str) -> None:
    if request.body.get("explain"):
        request.caller.require("learn", "`explain`")
    if request.body.get("remember"):
        request.caller.require("feedback", "`remember`")
        if not request.may_block:
            raise WouldBlock
        return
    for name in (id_field, "source"):
        if request.body.get(name) is not None:
            raise InvalidError.of(name, 'Has no effect without "remember": true.')


def _remember(
    request: ApiRequest,
    ids: Sequence[str | MailId | None],
    contents: list[Content],
    results: list[Result],
) -> None:
    items = list(zip(ids, contents, (result.target for result in results), strict=True))
    source = request.body.get("source")
    item_ids, _ = review_queue.remember(request.service, request.model_name, items, source)
    for result, item_id in zip(results, item_ids, strict=True):
        result.id = item_id
