"""Learning, reading, relabelling and forgetting documents."""

from datetime import datetime
from typing import Any

from marshmallow import fields

from service import clock
from service.api.fields import (
    Batch,
    Fields,
    Format,
    Id,
    LabelledSchema,
    LabelName,
    LabelNames,
    Moment,
    PastMoment,
    RequestSchema,
    Text,
    about,
    paged,
)
from service.api.routing import ApiRequest, Routes
from service.bayes.text import Content
from service.usecases.core import contents
from service.usecases.train import documents, forgetting, learning
from service.usecases.train.documents import DocumentsPage, DocumentWithHistory, Search
from service.usecases.train.drafts import Draft
from service.usecases.train.forgetting import Forgotten
from service.usecases.train.learning import LearnedBatch
from service.usecases.train.planning import Learned

routes = Routes("Documents", per_model=True)


class AboutDocument(LabelledSchema):
    id = Id("Your own id. Sending it again replaces the document.", allow_none=True)
    source = Text(allow_none=True, metadata=about("Where it came from, to find or forget it by."))
    created_at = PastMoment("When it came about, if not now.", allow_none=True)


class NewDocument(AboutDocument):
    text = Text(required=True)
    format = Format()
    given_fields = Fields()


class NewDocuments(RequestSchema):
    documents = Batch(fields.Nested(NewDocument), required=True)


class Relabelling(LabelledSchema):
    source = Text(allow_none=True, metadata=about("Who relabelled it, to undo that by."))
    if_label = LabelName("Refuse with 409 if the document has another label by now.")
    if_labels = LabelNames("The same, for a multi-label model.")


class Filters(RequestSchema):
    label = Text()
    source = Text()
    since = Moment("Created at this time or later.")
    until = Moment("Created before this time.")
    contains = Text(metadata=about("The text holds this, in any case."))


class ListQuery(Filters):
    limit, cursor = paged(100, maximum=10_000)
    count = fields.Boolean(metadata=about("Add `total`. With `contains` it reads every text."))


class ForgetQuery(Filters):
    dry_run = fields.Boolean(load_default=False, metadata=about("Only count."))


@routes(
    "POST /documents", role="learn", body=NewDocument, mail_query=AboutDocument, statuses=(201, 200)
)
def learn(request: ApiRequest) -> Learned:
    """Learn a document. Without an id every call counts, but a raw mail is its own id."""
    content = request.take_content()
    draft = _draft(content, mail_id=request.mail_id(content), **request.body)
    learned = learning.learn(request.service, request.model_name, draft, request.settings)
    request.status = 201 if learned.status == "created" else 200
    return learned


@routes("POST /documents/batch", role="learn", body=NewDocuments)
def learn_batch(request: ApiRequest) -> LearnedBatch:
    """Learn many documents: all of them, or none."""
    drafts, usual = [], request.format(None)
    for at, each in enumerate(request.body["documents"]):
        sent = each.pop("text"), each.pop("format", usual), each.pop("fields", None)
        drafts.append(_draft(contents.received(*sent, f"documents.{at}.text"), **each))
    return learning.learn_batch(request.service, request.model_name, drafts)


@routes("GET /documents", role="learn", query=ListQuery)
def list_documents(request: ApiRequest) -> DocumentsPage:
    """List documents, oldest first."""
    query = request.query
    limit, cursor = query.pop("limit"), query.pop("cursor", None)
    with_total, search = query.pop("count", False), Search(**query)
    listing = documents.page(request.service, request.model_name, search, limit, cursor)
    if with_total:
        listing.total = documents.count(request.service, request.model_name, search)
    return listing


@routes("DELETE /documents", role="admin", query=ForgetQuery)
def forget_documents(request: ApiRequest) -> Forgotten:
    """Forget the documents and review items that match. Of a source, only what it contributed."""
    dry_run, search = request.query.pop("dry_run"), Search(**request.query)
    return forgetting.forget_matching(request.service, request.model_name, search, dry_run=dry_run)


@routes("GET /documents/<id:id>", role="learn")
def read_document(request: ApiRequest) -> DocumentWithHistory:
    """Read a document and its history."""
    return documents.read(request.service, request.model_name, request.id)


@routes("PATCH /documents/<id:id>", role="learn", body=Relabelling)
def relabel_document(request: ApiRequest) -> Learned:
    """Give a document another label."""
    learned, _ = documents.relabel(request.service, request.model_name, request.id, **request.body)
    return learned


@routes("DELETE /documents/<id:id>", role="learn", statuses=(204,))
def forget_document(request: ApiRequest) -> None:
    """Forget a document and its history, exactly as though it had never been learned."""
    forgetting.forget(request.service, request.model_name, request.id)


def _draft(content: Content, created_at: datetime | None = None, **rest: Any) -> Draft:
    return Draft(content, created_at=clock.from_datetime(created_at), **rest)
