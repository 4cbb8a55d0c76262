"""Feedback on predictions, and the queue of texts waiting for a label."""

from typing import Annotated

from msgspec import Struct

from service.api.fields import (
    Batch,
    Fields,
    Flag,
    Format,
    Id,
    LabelledSchema,
    LabelName,
    LabelNames,
    RequestSchema,
    Text,
    about,
    fields_of_each_text,
    page_of,
    paged,
)
from service.api.routing import ApiRequest, Routes
from service.errors import InvalidError
from service.results import NextCursor, doc
from service.usecases.feedback import feedback, ranking, review_queue

routes = Routes("Feedback", per_model=True)


class FeedbackQuery(LabelledSchema):
    id = Id("From a classification with `remember`, or a review item's.", allow_none=True)
    source = Text(allow_none=True, metadata=about("Where it came from, to find or forget it by."))
    if_label = LabelName(
        "Refuse with 409 if the text is a document with another label. With null, with any.",
        allow_none=True,
    )
    if_labels = LabelNames("The same, for a multi-label model.", allow_none=True)


class Feedback(FeedbackQuery):
    text = Text(allow_none=True, metadata=about("Needed unless the id is remembered."))
    format = Format()
    given_fields = Fields()
    dry_run = Flag(metadata=about("Only check it, and say what would happen."))


class TextsToReview(RequestSchema):
    texts = Batch(Text(), required=True)
    ids = Batch(Id(), metadata=about("An id for each text."))
    source = Text(allow_none=True, metadata=about("Where they came from."))
    format = Format()
    given_fields = fields_of_each_text()


class ReviewQuery(RequestSchema):
    limit, cursor = paged(20, maximum=1000)


class ReviewItemsPage(Struct):
    items: list[ranking.ReviewItem]
    next: NextCursor
    waiting: Annotated[int, doc("Items in the whole queue.")]


@routes(
    "POST /feedback", role="feedback", body=Feedback, mail_query=FeedbackQuery, statuses=(201, 200)
)
def give_feedback(request: ApiRequest) -> feedback.LearnedFeedback:
    """Confirm or correct a prediction. Repeating it counts once."""
    body, content = request.body, None
    if body.get("text") is not None:
        content = request.take_content()
        body["id"] = request.mail_id(content) or body.get("id")
    for name in ("text", "format", "fields"):
        if body.pop(name, None):
            raise InvalidError.of(name, "Has no effect without `text`.")
    learned = feedback.give(
        request.service,
        request.model_name,
        content=content,
        may_replace=request.caller.may("learn"),
        **request.body,
    )
    request.status = 201 if learned.status == "created" and not body.get("dry_run") else 200
    return learned


@routes("POST /review", role="learn", body=TextsToReview)
def queue_for_review(request: ApiRequest) -> review_queue.Queued:
    """Queue texts for someone to label."""
    contents = request.take_contents()
    return review_queue.enqueue(request.service, request.model_name, contents, **request.body)


@routes("GET /review", role="learn", query=ReviewQuery)
def list_review_items(request: ApiRequest) -> ReviewItemsPage:
    """List the waiting texts, the most useful to label first."""
    wanted = request.query.get("cursor", 0) + request.query["limit"] + 1
    items, waiting = ranking.ranked(request.service, request.model_name, wanted)
    return ReviewItemsPage(*page_of(items, request.query), waiting)


@routes("DELETE /review/<id:id>", role="learn", statuses=(204,))
def dismiss_review_item(request: ApiRequest) -> None:
    """Take a text out of the queue without learning it."""
    review_queue.dismiss(request.service, request.model_name, request.id)
