"""Documents: search, read, relabel, delete and export what the model has learned."""

from datetime import UTC, datetime
from functools import partial

from werkzeug.wrappers import Response

from service.api.resources.documents import Filters, ListQuery
from service.console import excerpts, outcomes, relabelling
from service.console.pages import PER_MODEL, PageRequest, Routes
from service.formats import EXPORT_MEDIA_TYPES
from service.usecases.train import documents, forgetting

routes = Routes(f"{PER_MODEL}/documents")

_SEARCH = ("words", "label", "source")
_PAGE_SIZE, _MAX_COUNTED = 25, 10_000


@routes("GET", role="learn")
def show(page: PageRequest) -> Response:
    search = _search(page)
    cursor = ListQuery().checked(page.filled("cursor")).get("cursor")
    read_page = partial(documents.page, page.service, page.model_name, _filters(page), _PAGE_SIZE)
    listing = read_page(cursor, newest_first=True)
    if cursor is not None and not listing.documents:
        # The last page has been emptied, so show the oldest documents that are left.
        oldest = read_page()
        cursor = int(oldest.next) + 1 if oldest.next else None
        listing = read_page(cursor, newest_first=True)
    excerpt = partial(excerpts.of, words=search.get("words", ""))
    return page.render(
        "documents.html", listing=listing, search=search, cursor=cursor, excerpt=excerpt
    )


@routes("GET /count", role="learn")
def count(page: PageRequest) -> Response:
    """Loaded after the list, which does not have to read beyond its own page."""
    search = _filters(page)
    found = documents.count(page.service, page.model_name, search, _MAX_COUNTED)
    is_capped = search.contains is not None and found > _MAX_COUNTED
    shown = _MAX_COUNTED if is_capped else found
    return page.render("document_count.html", count=shown, is_capped=is_capped)


@routes("GET /one", role="learn")
def read(page: PageRequest) -> Response:
    return page.render("document_dialog.html", document=_document(page))


@routes("POST /relabel", role="learn")
def relabel(page: PageRequest) -> Response:
    result = relabelling.relabel(page)
    if isinstance(result, relabelling.Clash):
        outcome, target = "clashed", result.target
    else:
        outcome, target = "saved", result[0].target
    document = {"id": page.id, "target": target}
    return page.render("document_label.html", document=document, outcome=outcome)


@routes("GET /delete-one", role="learn")
def confirm_delete(page: PageRequest) -> Response:
    search = page.filled(*_SEARCH, "cursor")
    return page.render("document_delete.html", document=_document(page), search=search)


@routes("POST /delete-one", role="learn")
def delete(page: PageRequest) -> Response:
    forgetting.forget(page.service, page.model_name, page.id)
    return page.go_to("documents_show", "Deleted 1 document.", **page.filled(*_SEARCH, "cursor"))


@routes("GET /delete", role="admin")
def confirm_delete_matching(page: PageRequest) -> Response:
    search = _search(page)
    # Documents learned after this count is shown must survive the deletion.
    until = datetime.now(UTC).isoformat()
    counts = forgetting.forget_matching(page.service, page.model_name, _filters(page), dry_run=True)
    return page.render("documents_delete.html", counts=counts, search=search, until=until)


@routes("POST /delete", role="admin")
def delete_matching(page: PageRequest) -> Response:
    filters = _filters(page, "until")
    counts = forgetting.forget_matching(page.service, page.model_name, filters)
    notice = outcomes.summary(counts.deleted, counts.restored or 0, counts.kept or 0)
    return page.go_to("documents_show", notice)


@routes("GET /export", role="learn")
def export(page: PageRequest) -> Response:
    """Written to a temporary file first, so that a slow download holds no database connection."""
    format = page.field("format")
    pieces = documents.export(page.service, page.model_name, _filters(page), format)
    name = f"{page.model_name}.{format}"
    return page.download(name, EXPORT_MEDIA_TYPES[format], lambda file: file.writelines(pieces))


def _document(page: PageRequest) -> documents.DocumentWithHistory:
    return documents.read(page.service, page.model_name, page.id)


def _search(page: PageRequest) -> dict[str, str]:
    """Phones and pasting add spaces around the words. A source comes from a link, and is exact."""
    given = page.filled(*_SEARCH)
    return {name: value if name == "source" else value.strip() for name, value in given.items()}


def _filters(page: PageRequest, *more: str) -> documents.Search:
    given = _search(page) | page.filled(*more)
    # The input is not named `contains`, which would shadow the form's DOM method of that name.
    if "words" in given:
        given["contains"] = given.pop("words")
    return documents.Search(**Filters().checked(given))
