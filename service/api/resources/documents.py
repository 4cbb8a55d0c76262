"""Learning, reading, relabelling and forgetting documents."""

from marshmallow import fields

from service.api import shapes
from service.api.fields import (
    Batch,
    Cursor,
    Id,
    LabelName,
    Moment,
    RequestSchema,
    Text,
    about,
    page_size,
)
from service.api.routing import ApiRequest, Routes
from service.api.shapes import integer, many, page, shape, string, time
from service.usecases.core.service import Json
from service.usecases.train import documents, learning
from service.web.replies import Reply, json_reply

routes = Routes("Documents", per_model=True)


class NewDocument(RequestSchema):
    text = Text(required=True, metadata={"example": "win money now"})
    label = LabelName(required=True)
    id = Id("Your own id. Sending it again replaces the document.", allow_none=True)
    source = Text(allow_none=True, metadata=about("Where it came from, to find or forget it by."))


class NewDocuments(RequestSchema):
    documents = Batch(fields.Nested(NewDocument), required=True)


class Relabelling(RequestSchema):
    label = LabelName(required=True)


class Filters(RequestSchema):
    label = Text()
    source = Text()
    since = Moment("First learned at this time or later.")
    until = Moment("First learned before this time.")
    contains = Text(metadata=about("The text holds this, in any case."))


class ListQuery(Filters):
    limit = page_size(100, most=10_000)
    cursor = Cursor()


class ForgetQuery(Filters):
    dry_run = fields.Boolean(load_default=False, metadata=about("Only count."))


LEARNED = {
    "id": string(),
    "label": string("As the model spells it."),
    "status": string("`created`, `updated` or `unchanged`."),
    "version": integer(shapes.VERSION),
}
Learned = shape("Learned", **LEARNED)
LearnedBatch = shape(
    "LearnedBatch",
    **{status: integer() for status in learning.STATUSES},
    skipped=many(shapes.Skipped),
    ids=many(string(null=True), "In the order sent, with null for those skipped."),
    version=integer(shapes.VERSION),
)
Document = shape(
    "Document",
    id=string(),
    text=string(),
    label=string(),
    source=string(null=True),
    created_at=time(),
    arrival=string("`direct`, `feedback` or `review`."),
)
Forgotten = shape(
    "Forgotten",
    deleted=integer("Documents."),
    deleted_review_items=integer("If there were any.", optional=True),
)


def learned_reply(learned: Json) -> Reply:
    return json_reply(learned, 201 if learned["status"] == "created" else 200)


@routes("POST /documents", role="learn", body=NewDocument, replies={201: Learned, 200: Learned})
def learn(request: ApiRequest) -> Reply:
    """Learn a document. Without an id, every call counts."""
    return learned_reply(
        learning.learn(request.service, request.model, learning.Draft(**request.body))
    )


@routes("POST /documents/batch", role="learn", body=NewDocuments, replies={200: LearnedBatch})
def learn_batch(request: ApiRequest) -> Json:
    """Learn many documents: all of them, or none."""
    return learning.learn_batch(request.service, request.model, request.body["documents"])


@routes(
    "GET /documents",
    role="learn",
    query=ListQuery,
    replies={200: page("Documents", "documents", Document)},
)
def list_documents(request: ApiRequest) -> Json:
    """List documents, oldest first."""
    limit, cursor = request.query.pop("limit"), request.query.pop("cursor", None)
    return documents.page(request.service, request.model, request.query, limit, cursor)


@routes("DELETE /documents", role="admin", query=ForgetQuery, replies={200: Forgotten})
def forget_documents(request: ApiRequest) -> Json:
    """Forget the documents and review items that match every filter. One is required."""
    dry_run = request.query.pop("dry_run")
    return documents.forget_matching(request.service, request.model, request.query, dry_run=dry_run)


@routes("GET /documents/<id:id>", role="learn", replies={200: Document})
def read_document(request: ApiRequest) -> Json:
    """Read a document."""
    return documents.read(request.service, request.model, request.id)


@routes("PATCH /documents/<id:id>", role="learn", body=Relabelling, replies={200: Learned})
def relabel_document(request: ApiRequest) -> Json:
    """Give a document another label."""
    return documents.relabel(request.service, request.model, request.id, request.body["label"])


@routes("DELETE /documents/<id:id>", role="learn", replies={204: None})
def forget_document(request: ApiRequest) -> None:
    """Forget a document, exactly as though it had never been learned."""
    documents.forget(request.service, request.model, request.id)
