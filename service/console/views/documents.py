"""Documents: search, read, relabel, delete and export what the model has learned."""

from datetime import UTC, datetime

from flask import request
from werkzeug.wrappers import Response

from service.api.resources.documents import Filters, ListQuery
from service.console.routing import PER_MODEL, Pages
from service.console.templating import counted
from service.console.visit import Visit
from service.formats import EXPORT_MEDIA_TYPES
from service.usecases.core.service import Json
from service.usecases.train import documents, exporting
from service.web import uploads

pages = Pages(f"{PER_MODEL}/documents")

_SEARCH = ("words", "label", "source")
_PAGE_SIZE = 25


@pages("GET", role="learn")
def show(visit: Visit) -> Response:
    search = _given(visit, *_SEARCH)
    cursor = ListQuery().checked(_given(visit, "cursor")).get("cursor")
    page = documents.page(
        visit.service, visit.name, _wanted(visit), _PAGE_SIZE, cursor, newest_first=True
    )
    return visit.render("documents.html", page=page, search=search, cursor=cursor)


@pages("GET /one", role="learn")
def read(visit: Visit) -> Response:
    return visit.render("document_dialog.html", document=_document(visit))


@pages("POST /relabel", role="learn")
def relabel(visit: Visit) -> Response:
    changed = documents.relabel(visit.service, visit.name, visit.id, visit.chosen_label)
    return visit.render("document_label.html", document=changed, saved=True)


@pages("GET /delete-one", role="learn")
def confirm_delete(visit: Visit) -> Response:
    search = _given(visit, *_SEARCH, "cursor")
    return visit.render("document_delete.html", document=_document(visit), search=search)


@pages("POST /delete-one", role="learn")
def delete(visit: Visit) -> Response:
    documents.forget(visit.service, visit.name, visit.id)
    return visit.go_to("documents_show", "Deleted 1 document.", **_given(visit, *_SEARCH, "cursor"))


@pages("GET /delete", role="admin")
def confirm_delete_matching(visit: Visit) -> Response:
    search = _given(visit, *_SEARCH)
    # What is learned after the count was shown must not be deleted with the rest.
    until = datetime.now(UTC).isoformat()
    counts = documents.forget_matching(visit.service, visit.name, _wanted(visit), dry_run=True)
    return visit.render("documents_delete.html", counts=counts, search=search, until=until)


@pages("POST /delete", role="admin")
def delete_matching(visit: Visit) -> Response:
    wanted = _wanted(visit, "until")
    deleted = documents.forget_matching(visit.service, visit.name, wanted)["deleted"]
    return visit.go_to("documents_show", f"Deleted {counted(deleted, 'document')}.")


@pages("GET /export", role="learn")
def export(visit: Visit) -> Response:
    """By way of a file, so that a slow download does not hold a database connection."""
    format = visit.field("format")
    pieces = exporting.export(visit.service, visit.name, _wanted(visit), format)
    name = f"{visit.name}.{format}"
    return uploads.download(
        request.environ, name, EXPORT_MEDIA_TYPES[format], lambda output: output.writelines(pieces)
    )


def _document(visit: Visit) -> Json:
    return documents.read(visit.service, visit.name, visit.id)


def _wanted(visit: Visit, *more: str) -> Json:
    """The search as filters. A field named `contains` would hide its form's method of that name."""
    given = _given(visit, *_SEARCH, *more)
    if "words" in given:
        given["contains"] = given.pop("words")
    return Filters().checked(given)


def _given(visit: Visit, *names: str) -> Json:
    return {name: visit.field(name) for name in names if visit.field(name).strip()}
