"""Settings: how a model answers, and deleting it."""

from werkzeug.wrappers import Response

from service.api.resources.models import ModelSettingsSchema
from service.console.pages import PER_MODEL, PageRequest, Routes
from service.usecases.core import DEFAULT_MODEL, Json
from service.usecases.train import models

routes = Routes(f"{PER_MODEL}/settings")
routes.add_template("", "settings.html", role="admin")


@routes("POST", role="admin")
def save(page: PageRequest) -> Response:
    given = ModelSettingsSchema().checked(_as_json(page), page.service.config)
    models.put(page.service, page.model_name, given)
    return page.go_to("settings_show", "Settings saved.")


@routes("GET /delete", role="admin")
def confirm_delete(page: PageRequest) -> Response:
    return page.render("model_delete.html", is_default=page.model_name == DEFAULT_MODEL)


@routes("POST /delete", role="admin")
def delete(page: PageRequest) -> Response:
    models.delete(page.service, page.model_name)
    done = "Emptied" if page.model_name == DEFAULT_MODEL else "Deleted"
    return page.go_to("models_show", f"{done} the model “{page.model_name}”.", name=None)


def _as_json(page: PageRequest) -> Json:
    """The form's values as the JSON body that the API takes."""
    allowed = [line for line in page.field("allowed_labels").split("\n") if line.strip()]
    return {
        # The form cannot show priors set for each label. It sends a blank, so that they are kept.
        **page.filled("method", "unknown_words", "priors"),
        "alpha": page.number("alpha"),
        "min_probability": page.number("min_probability", out_of=100) or 0.0,
        "min_coverage": page.number("min_coverage", out_of=100),
        "ordinal": bool(page.field("ordinal")),
        "allowed_labels": allowed or None,
    }
