"""Labels: list, rename, merge and delete."""

from datetime import UTC, datetime

import msgspec
from werkzeug.wrappers import Response

from service.api.resources.documents import Filters
from service.console.pages import PER_MODEL, PageRequest, Routes
from service.console.rendering import cut
from service.errors import ConflictError, InvalidError, NotFoundError
from service.results import counted
from service.usecases.train import documents, forgetting, labels

routes = Routes(f"{PER_MODEL}/labels")
routes.add_template("", "labels.html", role="classify")


@routes("GET /names", role="learn")
def list_names(page: PageRequest) -> Response:
    """What picker.js offers."""
    names = labels.names(page.service, page.model_name)
    return Response(msgspec.json.encode(names), mimetype="application/json")


@routes("GET /rename", role="admin")
def ask_name(page: PageRequest) -> Response:
    return page.render("label_rename.html", label=_label(page))


@routes("POST /rename", role="admin")
def rename(page: PageRequest) -> Response:
    """Renaming to another label's name merges the two, so it asks for confirmation first."""
    label, new_name = _label(page), page.field("typed_label")
    merge = bool(page.field("merge"))
    try:
        renamed = labels.rename(page.service, page.model_name, label.label, new_name, merge)
    except ConflictError:
        return page.render("label_merge.html", label=label, target=new_name)
    if renamed.label == label.label:
        raise InvalidError("That is its name already. Type another.")
    size = counted(renamed.documents, "document")
    notice = f"“{cut(label.label)}” is now “{cut(renamed.label)}”, with {size}."
    return page.go_to("labels_show", notice)


@routes("GET /delete", role="admin")
def confirm_delete(page: PageRequest) -> Response:
    if page.is_multi_label:
        return page.render("label_remove.html", label=_label(page))
    # Documents learned after this count is shown must survive the deletion.
    label, until = _label(page), datetime.now(UTC).isoformat()
    search = documents.Search(label.label)
    counts = forgetting.forget_matching(page.service, page.model_name, search, dry_run=True)
    return page.render("label_delete.html", label=label, counts=counts, until=until)


@routes("POST /delete", role="admin")
def delete(page: PageRequest) -> Response:
    name = _label(page).label
    if page.is_multi_label:
        size = counted(labels.remove(page.service, page.model_name, name).documents, "document")
        return page.go_to("labels_show", f"Took the label “{cut(name)}” off {size}.")
    search = documents.Search(name, **Filters().checked(page.filled("until")))
    counts = forgetting.forget_matching(page.service, page.model_name, search)
    size = counted(counts.deleted, "document")
    notice = f"Deleted the label “{cut(name)}” and its {size}."
    if any(x.label == name and x.documents for x in labels.in_use(page.service, page.model_name)):
        notice = f"Deleted {size}. The label “{cut(name)}” stays, since it has newer ones."
    elif name in labels.names(page.service, page.model_name).in_use:
        notice = f"Deleted {size}. The label “{cut(name)}” stays, since the base has it."
    return page.go_to("labels_show", notice)


def _label(page: PageRequest) -> labels.Label:
    for label in page.labels:
        if label.label == page.field("label") and label.documents:
            return label
    raise NotFoundError("That label is gone. Reload the page.", "label_not_found")
