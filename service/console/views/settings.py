"""Settings: how a model answers, and deleting it."""

from werkzeug.wrappers import Response

from service.api.resources.models import ModelSettings
from service.console import responses
from service.console.routing import PER_MODEL, Pages
from service.console.templating import address
from service.console.visit import Visit
from service.errors import InvalidError
from service.usecases.core.service import DEFAULT_MODEL, Json
from service.usecases.train import models

pages = Pages(f"{PER_MODEL}/settings")


@pages("GET", role="admin")
def show(visit: Visit) -> Response:
    return visit.render("settings.html", settings=visit.model["settings"])


@pages("POST", role="admin")
def save(visit: Visit) -> Response:
    given = ModelSettings().checked(_given(visit), visit.service.config)
    models.put(visit.service, visit.name, given)
    return visit.go_to("settings_show", "Settings saved.")


@pages("GET /delete", role="admin")
def confirm_delete(visit: Visit) -> Response:
    return visit.render("model_delete.html", stays=visit.name == DEFAULT_MODEL)


@pages("POST /delete", role="admin")
def delete(visit: Visit) -> Response:
    models.delete(visit.service, visit.name)
    done = "Emptied" if visit.name == DEFAULT_MODEL else "Deleted"
    return responses.go_to(address("models_show"), f"{done} the model “{visit.name}”.")


def _given(visit: Visit) -> Json:
    """The form as the API would be sent it."""
    allowed = [line for line in visit.field("allowed_labels").split("\n") if line.strip()]
    # Priors that were set label by label have no value here, and stay as they are.
    chosen = [name for name in ("method", "unknown_words", "priors") if visit.field(name)]
    return {
        **{name: visit.field(name) for name in chosen},
        "alpha": _number(visit, "alpha"),
        "min_probability": _share(visit, "min_probability") or 0.0,
        "min_coverage": _share(visit, "min_coverage"),
        "ordinal": bool(visit.field("ordinal")),
        "allowed_labels": allowed or None,
    }


def _share(visit: Visit, name: str) -> float | None:
    percentage = _number(visit, name)
    return None if percentage is None else percentage / 100


def _number(visit: Visit, name: str) -> float | None:
    try:
        return float(visit.field(name)) if visit.field(name).strip() else None
    except ValueError:
        raise InvalidError.of(name, "Must be a number.") from None
