"""API keys. A key that is limited to some models cannot manage them."""

from marshmallow import validate

from service.api.fields import Moment, RequestSchema, Text, about, page_of, paged
from service.api.routing import ApiRequest, Routes
from service.usecases.admin import keys

routes = Routes("Keys")


class NewKey(RequestSchema):
    role = Text(required=True, validate=validate.OneOf(keys.ROLES))
    model = Text(
        allow_none=True,
        metadata=about("Limit the key to this model, or to a prefix such as `acme-*`."),
    )
    name = Text(allow_none=True, metadata=about("A note on who holds it."))
    expires_at = Moment("When the key stops working. Never, unless given.", allow_none=True)


class KeysQuery(RequestSchema):
    limit, cursor = paged(None, maximum=100_000)
    prefix = Text(metadata=about("Only the keys whose `model` starts with this."))


@routes("POST /keys", role="admin", body=NewKey, statuses=(201,))
def create_key(request: ApiRequest) -> keys.CreatedKey:
    """Make a key. From the first one on, every caller needs a key."""
    request.caller.require_model(None)
    return keys.create(request.service, **request.body)


@routes("GET /keys", role="admin", query=KeysQuery)
def list_keys(request: ApiRequest) -> keys.KeysPage:
    """List the keys, revoked and expired ones too."""
    request.caller.require_model(None)
    listed = keys.read_all(request.service, request.query.get("prefix", ""))
    return keys.KeysPage(*page_of(listed, request.query))


@routes("DELETE /keys/<id>", role="admin", statuses=(204,))
def revoke_key(request: ApiRequest) -> None:
    """Revoke a key, at once and on every replica."""
    request.caller.require_model(None)
    keys.revoke(request.service, request.id)
