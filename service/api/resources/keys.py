"""API keys. A key that is limited to one model cannot manage them."""

from marshmallow import validate

from service.api.fields import Cursor, RequestSchema, Text, about, page_of, page_size
from service.api.routing import ApiRequest, Routes
from service.api.shapes import page, shape, string, time
from service.usecases.admin import keys
from service.usecases.core.service import Json

routes = Routes("Keys")


class NewKey(RequestSchema):
    role = Text(required=True, validate=validate.OneOf(keys.ROLES))
    model = Text(allow_none=True, metadata=about("Limit the key to this model."))
    name = Text(allow_none=True, metadata=about("A note on who holds it."))


class KeysQuery(RequestSchema):
    limit = page_size(None, most=100_000)
    cursor = Cursor()


_KEY = {
    "id": string(),
    "name": string(null=True),
    "role": string(),
    "model": string(null=True),
    "created_at": time(),
    "last_used_at": time("To within a minute.", null=True),
    "revoked_at": time(null=True),
}
CreatedKey = shape("CreatedKey", **_KEY, key=string("The key itself, shown only this once."))
Keys = page("Keys", "keys", shape("Key", **_KEY))


@routes("POST /keys", role="admin", body=NewKey, replies={201: CreatedKey})
def create_key(request: ApiRequest) -> Json:
    """Make a key. From the first one on, every caller needs a key."""
    request.caller.require_model(None)
    return keys.create(request.service, **request.body)


@routes("GET /keys", role="admin", query=KeysQuery, replies={200: Keys})
def list_keys(request: ApiRequest) -> Json:
    """List the keys, revoked ones too."""
    request.caller.require_model(None)
    return page_of("keys", keys.every(request.service), request.query)


@routes("DELETE /keys/<id>", role="admin", replies={204: None})
def revoke_key(request: ApiRequest) -> None:
    """Revoke a key, at once and on every replica."""
    request.caller.require_model(None)
    keys.revoke(request.service, request.id)
