"""Keys: make, list and revoke API keys. As in the API, only a key for all models can."""

from datetime import UTC, datetime, timedelta

from werkzeug.wrappers import Response

from service.api.resources.keys import NewKey
from service.console import auth
from service.console.pages import PREFIX, PageRequest, Routes
from service.errors import InvalidError
from service.usecases.admin import keys, sessions
from service.usecases.core import Json, inputs

routes = Routes(f"{PREFIX}/keys")

_OWNERS_KEY_NAME = "Owner"
# By the number of days that the form sends.
_LIFETIMES = {
    "": "Never",
    "1": "In a day",
    "30": "In 30 days",
    "90": "In 90 days",
    "365": "In a year",
}


@routes("GET", role="admin")
def show(page: PageRequest) -> Response:
    page.caller.require_model(None)
    newest_first = keys.read_all(page.service, page.prefix)[::-1]
    has_operator = bool(page.service.config.api_key)
    return page.render(
        "keys.html", keys=newest_first, has_operator=has_operator, lifetimes=_LIFETIMES
    )


@routes("POST", role="admin")
def create(page: PageRequest) -> Response:
    """The first key ends access without one, so its maker is signed in with it."""
    page.caller.require_model(None)
    wanted = _wanted(page)
    is_first = not page.caller.has_key
    is_owners = keys.manages_keys(wanted["role"], wanted["model"]) and not wanted["expires_at"]
    locks_out = is_first and not is_owners
    if locks_out and not page.field("owner"):
        return page.render("keys_lockout.html", command=_command(page))
    made = [keys.create(page.service, **wanted)]
    if locks_out and page.field("owner") == "admin":
        made.insert(0, keys.create(page.service, "admin", name=_OWNERS_KEY_NAME))
    if is_first:
        token = sessions.start(page.service, made[0].key)
        auth.set_cookie(auth.SESSION_COOKIE, token, sessions.LIFETIME_SECONDS)
    is_admin = not is_first or keys.manages_keys(made[0].role, made[0].model)
    return page.render("keys_made.html", made=made, is_first=is_first, is_admin=is_admin)


@routes("GET /revoke", role="admin")
def confirm_revoke(page: PageRequest) -> Response:
    page.caller.require_model(None)
    key = keys.read(page.service, page.field("id"))
    is_last = keys.is_last_to_manage_keys(page.service, key.id)
    return page.render("key_revoke.html", key=key, is_last=is_last, command=_command(page))


@routes("POST /revoke", role="admin")
def revoke(page: PageRequest) -> Response:
    page.caller.require_model(None)
    key = keys.read(page.service, page.field("id"))
    # Another admin key may have been revoked since the question was asked.
    if keys.is_last_to_manage_keys(page.service, key.id) and not page.field("last"):
        return confirm_revoke(page)
    keys.revoke(page.service, key.id)
    notice = f"Revoked the key “{key.name or key.id}”."
    return page.go_to("keys_show", notice, model=page.current_model or None)


def _wanted(page: PageRequest) -> Json:
    given = {name: page.field(f"key_{name}").strip() or None for name in ("role", "model", "name")}
    if prefix := page.field("key_prefix").strip().lower():
        if given["model"]:
            raise InvalidError("Choose a model or give the start of their names, but not both.")
        given["model"] = inputs.model_prefix(prefix) + "*"
    if (days := page.field("key_days")) not in _LIFETIMES:
        raise InvalidError.of("expires_at", "Choose one from the list.")
    expires_at = datetime.now(UTC) + timedelta(int(days)) if days else None
    return {**NewKey().checked(given, page.service.config), "expires_at": expires_at}


def _command(page: PageRequest) -> str:
    return keys.command_to_make_a_key(page.service.config)
