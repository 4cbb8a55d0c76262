"""How good a model is, and which of its documents look wrong."""

from marshmallow import fields

from service.api.fields import Cursor, RequestSchema, about, page_of, page_size
from service.api.routing import ApiRequest, Routes
from service.api.shapes import integer, many, number, one, page, shape, string
from service.usecases.core.service import Json
from service.usecases.quality import suspects, tuning

routes = Routes("Quality", per_model=True)


class SuspectsQuery(RequestSchema):
    limit = page_size(100, most=suspects.MOST)
    cursor = Cursor()


_LabelQuality = shape(
    "LabelQuality",
    label=string(),
    sample=integer(),
    precision=number(null=True),
    recall=number(null=True),
    f1=number(null=True),
)
_Confusion = shape("Confusion", label=string(), predicted=string(), documents=integer())
_Threshold = shape(
    "Threshold",
    precision=number(),
    min_probability=number("Null where no threshold reaches it.", null=True),
    answered=number("The share of texts still answered."),
)
_Bin = shape("ReliabilityBin", documents=integer(), probability=number(), accuracy=number())
_Day = shape("LiveDay", day=string("In UTC."), feedback=integer(), accuracy=number(null=True))
_Live = shape(
    "Live",
    feedback=integer(),
    accuracy=number("Null where feedback is mostly corrections.", null=True),
    days=many(_Day),
)
Evaluation = shape(
    "Evaluation",
    version=integer("The version that was judged."),
    sample=integer("How many documents it was judged on, each left out in turn."),
    method=string("The method that the figures are for.", null=True),
    accuracy=number("This and the other figures are null while data is too scarce.", null=True),
    macro_f1=number(null=True),
    calibration_error=number(null=True),
    kappa=number("Quadratic weighted, for an ordinal model.", null=True, optional=True),
    adjacent_agreement=number("For an ordinal model.", null=True, optional=True),
    labels=many(_LabelQuality, null=True),
    confusion=many(_Confusion, "The cells that are not zero.", null=True),
    methods=fields.Dict(
        values=fields.Float(), required=True, allow_none=True, metadata=about("Accuracy by method.")
    ),
    thresholds=many(_Threshold, null=True),
    reliability=many(_Bin, null=True),
    live=one(_Live),
    advice=many(string()),
)
_Suspect = shape(
    "Suspect",
    id=string(),
    text=string(),
    label=string(),
    suggested=string(),
    probability=number("Of the suggested label."),
)


@routes("GET /evaluation", role="learn", replies={200: Evaluation})
def read_evaluation(request: ApiRequest) -> Json:
    """How accurate the model is, judged by leaving out one document at a time."""
    return tuning.evaluate(request.service, request.model)


@routes("POST /tune", role="learn", replies={200: Evaluation})
def tune(request: ApiRequest) -> Json:
    """Tune now, instead of in the background."""
    return tuning.tune(request.service, request.model)


@routes(
    "GET /suspects",
    role="learn",
    query=SuspectsQuery,
    replies={200: page("Suspects", "suspects", _Suspect)},
)
def list_suspects(request: ApiRequest) -> Json:
    """List the documents that the rest of the data contradicts, worst first."""
    return page_of("suspects", suspects.worst(request.service, request.model), request.query)
