"""Labels, and the words counted for them."""

from service.api import shapes
from service.api.fields import (
    Cursor,
    Flag,
    LabelName,
    RequestSchema,
    Text,
    about,
    page_of,
    page_size,
)
from service.api.routing import ApiRequest, Routes
from service.api.shapes import integer, many, number, page, shape, string
from service.errors import InvalidError
from service.usecases.core.service import Json
from service.usecases.quality import terms
from service.usecases.train import labels

routes = Routes("Labels", per_model=True)


class LabelsQuery(RequestSchema):
    limit = page_size(None, most=100_000)
    cursor = Cursor()


class Renaming(RequestSchema):
    label = LabelName(required=True)
    rename_to = LabelName("Its new name.", required=True)
    merge = Flag(metadata=about("Allow the new name to be another label's, and merge the two."))


class TermsQuery(RequestSchema):
    label = Text(metadata=about("List this label's most telling words."))
    word = Text(metadata=about("List this word's counts per label."))
    limit = page_size(None, most=10_000)
    cursor = Cursor()


_LABEL = {"label": string(), "documents": integer(), "words": integer("Total occurrences.")}
_COUNTS = {"documents": integer(), "occurrences": integer()}
_TellingWord = shape(
    "TellingWord", term=string(), **_COUNTS, log_odds=number("How much likelier it is here.")
)
Terms = shape(
    "Terms",
    label=string(optional=True),
    terms=many(_TellingWord, "With `label`: 20 unless `limit` is given.", optional=True),
    word=string(optional=True),
    labels=many(shape("WordCounts", label=string(), **_COUNTS), "With `word`.", optional=True),
    next=string(null=True),
)
Labels = page("Labels", "labels", shape("Label", **_LABEL))
Renamed = shape("Renamed", **_LABEL, version=integer(shapes.VERSION))


@routes("GET /labels", role="classify", query=LabelsQuery, replies={200: Labels})
def list_labels(request: ApiRequest) -> Json:
    """List the labels that have documents."""
    return page_of("labels", labels.in_use(request.service, request.model), request.query)


@routes("PATCH /labels", role="admin", body=Renaming, replies={200: Renamed})
def rename_label(request: ApiRequest) -> Json:
    """Rename a label, or merge it into another. The old name still reaches it."""
    return labels.rename(request.service, request.model, **request.body)


@routes("GET /terms", role="learn", query=TermsQuery, replies={200: Terms})
def list_terms(request: ApiRequest) -> Json:
    """A label's most telling words, or a word's counts per label."""
    query = request.query
    if ("label" in query) == ("word" in query):
        raise InvalidError("Give either ?label= or ?word=.")
    if "word" in query:
        found = terms.counts_of_word(request.service, request.model, query["word"])
        return {**found, **page_of("labels", found["labels"], query)}
    query["limit"] = query["limit"] or 20
    wanted = query.get("cursor", 0) + query["limit"] + 1
    ((label, words),) = terms.telling(
        request.service, request.model, wanted, query["label"]
    ).items()
    return {"label": label, **page_of("terms", words, query)}
