"""Labels, and the words counted for them."""

from typing import Annotated

from msgspec import UNSET, Struct, UnsetType

from service.api.fields import Flag, LabelName, RequestSchema, Text, about, page_of, paged
from service.api.routing import ApiRequest, Routes
from service.errors import InvalidError
from service.results import NextCursor, doc
from service.usecases.quality import top_words
from service.usecases.quality.top_words import TellingWord, WordCounts
from service.usecases.train import labels
from service.usecases.train.labels import Label

routes = Routes("Labels", per_model=True)


class LabelsQuery(RequestSchema):
    limit, cursor = paged(None, maximum=100_000)


class Renaming(RequestSchema):
    label = LabelName(required=True)
    rename_to = LabelName("Its new name.", required=True)
    merge = Flag(metadata=about("Allow the new name to be another label's, and merge the two."))


class RemovalQuery(RequestSchema):
    label = Text(required=True)


class TermsQuery(RequestSchema):
    label = Text(metadata=about("List this label's most telling words: 20 unless `limit` is set."))
    word = Text(metadata=about("List this word's counts per label."))
    limit, cursor = paged(None, maximum=10_000)


class LabelsPage(Struct):
    labels: list[Label]
    next: NextCursor


class TermsPage(Struct, kw_only=True):
    label: str | UnsetType = UNSET
    terms: Annotated[list[TellingWord], doc("With `label`.")] | UnsetType = UNSET
    word: str | UnsetType = UNSET
    labels: Annotated[list[WordCounts], doc("With `word`.")] | UnsetType = UNSET
    next: NextCursor


@routes("GET /labels", role="classify", query=LabelsQuery)
def list_labels(request: ApiRequest) -> LabelsPage:
    """List the labels that have documents."""
    return LabelsPage(*page_of(labels.in_use(request.service, request.model_name), request.query))


@routes("PATCH /labels", role="admin", body=Renaming)
def rename_label(request: ApiRequest) -> labels.Renamed:
    """Rename a label, or merge it into another. The old name still reaches it."""
    return labels.rename(request.service, request.model_name, **request.body)


@routes("DELETE /labels", role="admin", query=RemovalQuery)
def remove_label(request: ApiRequest) -> labels.Removed:
    """Take a label off every document of a multi-label model, for good. The documents stay."""
    return labels.remove(request.service, request.model_name, **request.query)


@routes("GET /terms", role="learn", query=TermsQuery)
def list_terms(request: ApiRequest) -> TermsPage:
    """A label's most telling words, or a word's counts per label."""
    service, model_name, query = request.service, request.model_name, request.query
    if ("label" in query) == ("word" in query):
        raise InvalidError("Give either ?label= or ?word=.")
    if "word" in query:
        word, counts = top_words.counts_of_word(service, model_name, query["word"])
        counts, cursor = page_of(counts, query)
        return TermsPage(word=word, labels=counts, next=cursor)
    query.setdefault("limit", 20)
    wanted = query.get("cursor", 0) + query["limit"] + 1
    ((label, words),) = top_words.by_label(service, model_name, wanted, query["label"]).items()
    words, cursor = page_of(words, query)
    return TermsPage(label=label, terms=words, next=cursor)
