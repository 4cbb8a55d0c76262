"""Feedback on predictions, and the queue of texts waiting for a label."""

from service.api import shapes
from service.api.fields import (
    Batch,
    Cursor,
    Id,
    LabelName,
    RequestSchema,
    Text,
    about,
    page_of,
    page_size,
)
from service.api.resources.documents import LEARNED, learned_reply
from service.api.routing import ApiRequest, Routes
from service.api.shapes import integer, many, page, shape, string
from service.usecases.core.service import Json
from service.usecases.feedback import feedback, review
from service.web.replies import Reply

routes = Routes("Feedback", per_model=True)


class Feedback(RequestSchema):
    label = LabelName("The right label.", required=True)
    id = Id("From a classification with `remember`, or a review item's.", allow_none=True)
    text = Text(allow_none=True, metadata=about("Needed unless the id is remembered."))
    source = Text(allow_none=True, metadata=about("Where it came from, to find or forget it by."))


class TextsToReview(RequestSchema):
    texts = Batch(Text(), required=True)
    ids = Batch(Id(), metadata=about("An id for each text."))
    source = Text(allow_none=True, metadata=about("Where they came from."))


class ReviewQuery(RequestSchema):
    limit = page_size(20, most=1000)
    cursor = Cursor()


LearnedFeedback = shape(
    "LearnedFeedback", **LEARNED, predicted=string("What the model had said.", null=True)
)
Queued = shape(
    "Queued",
    queued=integer(),
    ids=many(string(null=True), "In the order sent, with null for those skipped."),
    skipped=many(shapes.Skipped),
    dropped=integer("Older items that went, to keep the queue within its limit."),
)
_Item = shape("ReviewItem", id=string(), text=string(), scores=many(shapes.Score))
ReviewItems = page("ReviewItems", "items", _Item, waiting=integer("Items in the whole queue."))


@routes(
    "POST /feedback",
    role="learn",
    body=Feedback,
    replies={201: LearnedFeedback, 200: LearnedFeedback},
)
def give_feedback(request: ApiRequest) -> Reply:
    """Confirm or correct a prediction. Repeating it counts once."""
    return learned_reply(feedback.give(request.service, request.model, **request.body))


@routes("POST /review", role="learn", body=TextsToReview, replies={200: Queued})
def queue_for_review(request: ApiRequest) -> Json:
    """Queue texts for someone to label."""
    return review.enqueue(request.service, request.model, **request.body)


@routes("GET /review", role="learn", query=ReviewQuery, replies={200: ReviewItems})
def list_review_items(request: ApiRequest) -> Json:
    """List the waiting texts, the most useful to label first."""
    wanted = request.query.get("cursor", 0) + request.query["limit"] + 1
    queue = review.ranked(request.service, request.model, wanted)
    return {**queue, **page_of("items", queue["items"], request.query)}


@routes("DELETE /review/<id:id>", role="learn", replies={204: None})
def dismiss_review_item(request: ApiRequest) -> None:
    """Take a text out of the queue without learning it."""
    review.dismiss(request.service, request.model, request.id)
