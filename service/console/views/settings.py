"""Settings: how a model answers and how long it keeps documents, and replacing or deleting it."""

from datetime import UTC, datetime, timedelta

from werkzeug.wrappers import Response

from service.api.resources.models import ModelSettingsSchema
from service.console import settings_form
from service.console.pages import PER_MODEL, PageRequest, Routes
from service.console.settings_form import CAPTIONS
from service.results import counted
from service.usecases.admin import copying, keys
from service.usecases.core import DEFAULT_MODEL, inputs
from service.usecases.train import forgetting, models
from service.usecases.train.documents import Search

routes = Routes(f"{PER_MODEL}/settings")


@routes("GET", role="admin")
def show(page: PageRequest) -> Response:
    values = settings_form.values(page.model.settings)
    shown = settings_form.as_shown(values)
    encoders = list(page.service.config.encoder_places())
    return page.render(
        "settings.html", values=values, shown=shown, captions=CAPTIONS, encoders=encoders
    )


@routes("POST", role="admin")
def save(page: PageRequest) -> Response:
    """Each question's answer posts the whole form again, until no question is left."""
    fields = {name: value for name, value in page.fields.items() if name != "csrf"}
    if not page.field("keep_commas") and (lists := settings_form.possible_lists(page)):
        split = settings_form.with_lists_split(page, lists)
        return page.render("settings_commas.html", lists=lists, split=split, fields=fields)
    given = ModelSettingsSchema().checked(settings_form.changes(page), page.service.config)
    if theirs := settings_form.clashes(page):
        fields |= settings_form.as_shown(theirs)
        return page.render("settings_clash.html", theirs=theirs, fields=fields, captions=CAPTIONS)
    days = given.get("retention_days")
    if not page.field("confirmed") and (expired := _newly_expired(page, days)):
        return page.render("settings_retention.html", days=days, expired=expired, fields=fields)
    models.put(page.service, page.model_name, given, page.caller.require_base)
    return page.go_to("settings_show", "Settings saved.")


@routes("POST /copy/confirm", role="admin")
def confirm_copy(page: PageRequest) -> Response:
    return page.render("model_copy.html", original=models.read(page.service, _original(page)))


@routes("POST /copy", role="admin")
def copy(page: PageRequest) -> Response:
    copying.copy(
        page.service, page.model_name, original := _original(page), page.caller.require_base
    )
    return page.go_to("settings_show", f"“{page.model_name}” is now a copy of “{original}”.")


@routes("GET /delete", role="admin")
def confirm_delete(page: PageRequest) -> Response:
    is_default = page.model_name == DEFAULT_MODEL
    return page.render("model_delete.html", is_default=is_default, keys=_keys_revoked_with(page))


@routes("POST /delete", role="admin")
def delete(page: PageRequest) -> Response:
    revoked = len(_keys_revoked_with(page))
    models.delete(page.service, page.model_name)
    done = "Emptied" if page.model_name == DEFAULT_MODEL else "Deleted"
    also = f" Revoked {counted(revoked, 'key')}." if revoked else ""
    return page.go_to("models_show", f"{done} the model “{page.model_name}”.{also}", name=None)


def _original(page: PageRequest) -> str:
    page.caller.require_model(page.field("original"))
    return inputs.model_name(page.field("original"), "original")


def _newly_expired(page: PageRequest, days: int | None) -> int:
    """How many documents are older than that, unless the model already keeps them no longer."""
    if days is None or days >= (page.model.settings.retention_days or days + 1):
        return 0
    older = Search(until=datetime.now(UTC) - timedelta(days=days))
    return forgetting.forget_matching(page.service, page.model_name, older, dry_run=True).deleted


def _keys_revoked_with(page: PageRequest) -> list[keys.Key]:
    """The default model is only emptied, and keeps its keys."""
    is_default = page.model_name == DEFAULT_MODEL
    return [] if is_default else keys.limited_to(page.service, page.model_name)
