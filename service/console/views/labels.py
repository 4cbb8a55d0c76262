"""Labels: list, rename and merge."""

from werkzeug.wrappers import Response

from service.console.pages import PER_MODEL, PageRequest, Routes
from service.console.rendering import cut
from service.errors import ConflictError, NotFoundError
from service.results import counted
from service.usecases.train import labels

routes = Routes(f"{PER_MODEL}/labels")
routes.add_template("", "labels.html", role="classify")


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
    size = counted(renamed.documents, "document")
    notice = f"“{cut(label.label)}” is now “{cut(renamed.label)}”, with {size}."
    return page.go_to("labels_show", notice)


def _label(page: PageRequest) -> labels.Label:
    for label in page.labels:
        if label.label == page.field("label"):
            return label
    raise NotFoundError("That label is gone. Reload the page.", "label_not_found")
