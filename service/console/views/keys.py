"""Keys: make, list and revoke API keys. As in the API, a key that is limited to a model cannot."""

from werkzeug.wrappers import Response

from service.api.resources.keys import NewKey
from service.console import auth
from service.console.pages import PREFIX, PageRequest, Routes
from service.usecases.admin import keys, sessions

routes = Routes(f"{PREFIX}/keys")

_OWNERS_KEY_NAME = "Owner"


@routes("GET", role="admin")
def show(page: PageRequest) -> Response:
    page.caller.require_model(None)
    newest_first = keys.read_all(page.service)[::-1]
    has_operator = bool(page.service.config.api_key)
    return page.render("keys.html", keys=newest_first, has_operator=has_operator)


@routes("POST", role="admin")
def create(page: PageRequest) -> Response:
    """The first key ends access without one, so its maker is signed in with it."""
    page.caller.require_model(None)
    given = {name: page.field(f"key_{name}").strip() or None for name in ("role", "model", "name")}
    wanted = NewKey().checked(given, page.service.config)
    is_first = not page.caller.has_key
    locks_out = is_first and not keys.manages_keys(wanted["role"], wanted["model"])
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


def _command(page: PageRequest) -> str:
    return keys.command_to_make_a_key(page.service.config)
