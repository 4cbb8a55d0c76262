"""Labels: list, rename and merge."""

from werkzeug.wrappers import Response

from service.console.routing import PER_MODEL, Pages
from service.console.templating import counted, cut
from service.console.visit import Visit
from service.errors import ConflictError, NotFoundError
from service.usecases.core.service import Json
from service.usecases.train import labels

pages = Pages(f"{PER_MODEL}/labels")


@pages("GET", role="classify")
def show(visit: Visit) -> Response:
    return visit.render("labels.html")


@pages("GET /rename", role="admin")
def ask_name(visit: Visit) -> Response:
    return visit.render("label_rename.html", label=_label(visit))


@pages("POST /rename", role="admin")
def rename(visit: Visit) -> Response:
    """A name that is taken means a merge, which has to be confirmed."""
    label, new_name = _label(visit), visit.field("typed_label")
    merge = bool(visit.field("merge"))
    try:
        renamed = labels.rename(visit.service, visit.name, label["label"], new_name, merge)
    except ConflictError:
        return visit.render("label_merge.html", label=label, heir=new_name)
    size = counted(renamed["documents"], "document")
    notice = f"“{cut(label['label'])}” is now “{cut(renamed['label'])}”, with {size}."
    return visit.go_to("labels_show", notice)


def _label(visit: Visit) -> Json:
    for label in visit.labels:
        if label["label"] == visit.field("label"):
            return label
    raise NotFoundError("That label is gone. Reload the page.", "label_not_found")
