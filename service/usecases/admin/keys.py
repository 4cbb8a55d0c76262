"""API keys: making and revoking them, and finding out what a caller's key allows."""

import hashlib
import hmac
import secrets
from functools import cache
from typing import NamedTuple

from service.clock import SECOND, now
from service.errors import ForbiddenError, NotFoundError, UnauthenticatedError
from service.store import keys, models
from service.store.filters import Row
from service.usecases.core import inputs
from service.usecases.core.service import Json, Service

# Each role may do all that those before it may.
ROLES = ("classify", "learn", "admin")
HOW_TO_MAKE_A_KEY = "Set BAYESD_API_KEY, or make a key with: bayesd keys create --role admin"

_LAST_USE_PRECISION = 60 * SECOND


class Caller(NamedTuple):
    role: str
    only_model: str | None = None
    has_key: bool = True

    def may(self, role: str) -> bool:
        return ROLES.index(self.role) >= ROLES.index(role)

    def require(self, role: str, what: str = "This") -> None:
        if not self.may(role):
            raise ForbiddenError(f"{what} needs a key with the role {role}; yours has {self.role}.")

    def require_model(self, model: str | None) -> None:
        """None stands for the whole service."""
        if self.only_model not in (None, model):
            raise ForbiddenError(f"Your key is limited to the model {self.only_model!r}.")


_OPERATOR = Caller("admin")
_KEYLESS = Caller("admin", has_key=False)


def identify(service: Service, secret: str | None, model: str | None) -> tuple[Caller, int | None]:
    """Who holds this key, and the model's stamp if it exists, both from one query.

    While no key exists, every caller is an admin without one. The door must vouch for them.
    """
    digest, operators_key = digest_of(secret or ""), service.config.api_key
    if operators_key and hmac.compare_digest(digest, _operators_digest(operators_key)):
        return _OPERATOR, keys.stamp_of(service.database, model) if model else None
    stamp, key, keys_exist = keys.glance(service.database, model or "", digest)
    if key is not None:
        if now() - key.last_used_at > _LAST_USE_PRECISION:
            service.key_uses[key.id] = now()
        return Caller(key.role, key.model), stamp
    if not (keys_exist or operators_key):
        return _KEYLESS, stamp
    if secret:
        raise UnauthenticatedError("The key is not valid, or has been revoked.")
    raise UnauthenticatedError("Send an API key in the header Authorization: Bearer <key>.")


def any_exist(service: Service) -> bool:
    return bool(service.config.api_key) or keys.glance(service.database, "", "")[2]


def create(service: Service, role: str, model: str | None = None, name: str | None = None) -> Json:
    """The reply is the only place where the key itself ever appears."""
    inputs.source(name, "name")
    secret = f"bayesd_{secrets.token_urlsafe(32)}"
    with service.database.transaction() as connection:
        if model is not None:
            models.get(connection, inputs.model_name(model, "model"))
        row = keys.insert(
            connection,
            id=secrets.token_hex(6),
            digest=digest_of(secret),
            name=name,
            role=role,
            model=model,
        )
    return {**_shown(row), "key": secret}


def every(service: Service) -> list[Json]:
    record_uses(service)
    with service.database.snapshot() as connection:
        return [_shown(row) for row in keys.every(connection)]


def revoke(service: Service, key_id: str) -> None:
    with service.database.transaction() as connection:
        if not (key_id.isalnum() and keys.revoke(connection, key_id)):
            raise NotFoundError(f"No key has the id {key_id!r}.")


def record_uses(service: Service) -> None:
    """Write down the uses seen since the last call, so that no request waits for a write."""
    if service.key_uses:
        uses, service.key_uses = service.key_uses, {}
        with service.database.transaction() as connection:
            for key_id, time in sorted(uses.copy().items()):
                keys.record_use(connection, key_id, time)


def digest_of(secret: str) -> str:
    """A fast hash is enough, since a key is 256 random bits and not a password."""
    return hashlib.sha256(secret.encode(errors="replace")).hexdigest()


_operators_digest = cache(digest_of)


def _shown(row: Row) -> Json:
    times = ("created_at", "last_used_at", "revoked_at")
    return {
        **{name: getattr(row, name) for name in ("id", "name", "role", "model")},
        **{name: inputs.timestamp(getattr(row, name)) for name in times},
    }
