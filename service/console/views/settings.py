"""Settings: how a model answers and how long it keeps documents, and replacing or deleting it."""

from datetime import UTC, datetime, timedelta

from werkzeug.wrappers import Response

from service.api.resources.models import ModelSettingsSchema
from service.console.pages import PER_MODEL, PageRequest, Routes
from service.usecases.admin import copying
from service.usecases.core import DEFAULT_MODEL, Json, inputs
from service.usecases.train import forgetting, models
from service.usecases.train.documents import Search

routes = Routes(f"{PER_MODEL}/settings")
routes.add_template("", "settings.html", role="admin")


@routes("POST", role="admin")
def save(page: PageRequest) -> Response:
    given = ModelSettingsSchema().checked(_as_json(page), page.service.config)
    days = given["retention_days"]
    if not page.field("confirmed") and (expired := _newly_expired(page, days)):
        fields = {name: value for name, value in page.fields.items() if name != "csrf"}
        return page.render("settings_retention.html", days=days, expired=expired, fields=fields)
    models.put(page.service, page.model_name, given)
    return page.go_to("settings_show", "Settings saved.")


@routes("POST /copy/confirm", role="admin")
def confirm_copy(page: PageRequest) -> Response:
    return page.render("model_copy.html", original=models.read(page.service, _original(page)))


@routes("POST /copy", role="admin")
def copy(page: PageRequest) -> Response:
    copying.copy(page.service, page.model_name, original := _original(page))
    return page.go_to("settings_show", f"“{page.model_name}” is now a copy of “{original}”.")


@routes("GET /delete", role="admin")
def confirm_delete(page: PageRequest) -> Response:
    return page.render("model_delete.html", is_default=page.model_name == DEFAULT_MODEL)


@routes("POST /delete", role="admin")
def delete(page: PageRequest) -> Response:
    models.delete(page.service, page.model_name)
    done = "Emptied" if page.model_name == DEFAULT_MODEL else "Deleted"
    return page.go_to("models_show", f"{done} the model “{page.model_name}”.", name=None)


def _original(page: PageRequest) -> str:
    page.caller.require_model(page.field("original"))
    return inputs.model_name(page.field("original"), "original")


def _newly_expired(page: PageRequest, days: int | None) -> int:
    """How many documents are older than that, unless the model already keeps them no longer."""
    if days is None or days >= (page.model.settings.retention_days or days + 1):
        return 0
    older = Search(until=datetime.now(UTC) - timedelta(days=days))
    return forgetting.forget_matching(page.service, page.model_name, older, dry_run=True).deleted


def _as_json(page: PageRequest) -> Json:
    """The form's values as the JSON body that the API takes."""
    allowed = [line for line in page.field("allowed_labels").split("\n") if line.strip()]
    days = page.number("retention_days")
    return {
        # The form cannot show priors set for each label. It sends a blank, so that they are kept.
        **page.filled("method", "unknown_words", "priors", "format"),
        "alpha": page.number("alpha"),
        "min_probability": page.number("min_probability", out_of=100) or 0.0,
        "min_coverage": page.number("min_coverage", out_of=100),
        "ordinal": bool(page.field("ordinal")),
        "allowed_labels": allowed or None,
        "retention_days": int(days) if days is not None and days.is_integer() else days,
    }
