"""How good a model is, and which of its documents look wrong."""

from msgspec import Struct

from service.api.fields import (
    Flag,
    Id,
    LabelledSchema,
    LabelName,
    LabelNames,
    RequestSchema,
    Text,
    about,
    page_of,
    paged,
)
from service.api.routing import ApiRequest, Routes
from service.results import NextCursor
from service.usecases.quality import suspects, tuning
from service.usecases.quality.suspects import Suspect

routes = Routes("Quality", per_model=True)


class EvaluationQuery(RequestSchema):
    label = Text(metadata=about("Add this label's precision and recall at each threshold."))


class SuspectsQuery(RequestSchema):
    limit, cursor = paged(100, maximum=suspects.MAX_SUSPECTS)


class SuspectConfirmation(LabelledSchema):
    id = Id("The document's id.", required=True)
    label = LabelName("Its label. Refused with 409 if it has another by now.")
    labels = LabelNames("The same, for a multi-label model.")
    source = Text(allow_none=True, metadata=about("Who confirmed it, to undo that by."))
    confirmed = Flag(metadata=about("False takes a confirmation back.", example=True))


class SuspectsPage(Struct):
    suspects: list[Suspect]
    next: NextCursor


@routes("GET /evaluation", role="learn", query=EvaluationQuery)
def read_evaluation(request: ApiRequest) -> tuning.Evaluation:
    """How accurate the model is, judged by leaving out one document at a time."""
    return tuning.evaluate(request.service, request.model_name, **request.query)


@routes("POST /tune", role="learn")
def tune(request: ApiRequest) -> tuning.Evaluation:
    """Tune now, instead of in the background."""
    return tuning.tune(request.service, request.model_name)


@routes("GET /suspects", role="learn", query=SuspectsQuery)
def list_suspects(request: ApiRequest) -> SuspectsPage:
    """List the documents that the rest of the data contradicts, worst first."""
    worst = suspects.worst(request.service, request.model_name)
    return SuspectsPage(*page_of(worst, request.query))


@routes("POST /suspects/confirm", role="learn", body=SuspectConfirmation)
def confirm_suspect(request: ApiRequest) -> suspects.Confirmation:
    """Say that a document's label is right. It is no suspect while it has that text and label."""
    confirmation, _ = suspects.confirm(request.service, request.model_name, **request.body)
    return confirmation
