"""API keys: making and revoking them, and finding out what a caller's key allows."""

import hashlib
import hmac
import secrets
from collections.abc import Callable
from datetime import datetime
from functools import cache
from typing import Annotated, NamedTuple

from msgspec import Struct
from msgspec.structs import asdict

from service import store
from service.clock import DAY, SECOND, from_datetime, now, to_rfc3339
from service.config import Config
from service.errors import ForbiddenError, InvalidError, NotFoundError, UnauthenticatedError
from service.results import NextCursor, Timestamp, doc
from service.store.filters import Row
from service.store.models import WILDCARD, matches
from service.usecases.core import Service, inputs

# Each role may do all that those before it may.
ROLES = ("classify", "feedback", "learn", "admin")

_LAST_USE_PRECISION = 60 * SECOND
_MAX_LIFETIME = 100 * 365 * DAY


class Key(Struct):
    id: str
    name: str | None
    role: str
    model: Annotated[str | None, doc("A name, a prefix such as `acme-*`, or null for all.")]
    created_at: Timestamp
    last_used_at: Annotated[Timestamp | None, doc("To within a minute.")]
    revoked_at: Timestamp | None
    expires_at: Timestamp | None

    @property
    def has_expired(self) -> bool:
        return self.expires_at is not None and self.expires_at <= to_rfc3339(now())

    @property
    def is_live(self) -> bool:
        return not (self.revoked_at or self.has_expired)

    @property
    def scope(self) -> str:
        return describe_scope(self.model)


class CreatedKey(Key):
    key: Annotated[str, doc("The key itself, shown only this once.")]


class KeysPage(Struct):
    keys: list[Key]
    next: NextCursor


class Caller(NamedTuple):
    role: str
    only_model: str | None = None  # A name, or a prefix such as `acme-*`.
    has_key: bool = True
    key_id: str | None = None  # Only a stored key has one.
    advice: str = ""  # For a caller without a key: how to make the first.

    def may(self, role: str) -> bool:
        return ROLES.index(self.role) >= ROLES.index(role)

    @property
    def manages_keys(self) -> bool:
        return manages_keys(self.role, self.only_model)

    @property
    def has_one_model(self) -> bool:
        return self.only_model is not None and not self.only_model.endswith(WILDCARD)

    def require(self, role: str, what: str = "This") -> None:
        if not self.may(role):
            raise ForbiddenError(f"{what} needs a key with the role {role}; yours has {self.role}.")

    def require_model(self, model_name: str | None, consequence: str = "") -> None:
        """None stands for the whole service."""
        only = self.only_model
        if only is not None and not (model_name and matches(only, model_name)):
            reason = f"Your key is limited to {describe_scope(only, repr)}{consequence}."
            raise ForbiddenError(reason, "model_not_allowed")

    def require_base(self, name: str) -> None:
        self.require_model(name, f", so it cannot give a model the base {name!r}")


_OPERATOR = Caller("admin")


def manages_keys(role: str, only_model: str | None) -> bool:
    return role == "admin" and only_model is None


def describe_scope(only_model: str | None, quote: Callable[[str], str] = str) -> str:
    if only_model is None:
        return "all models"
    if only_model.endswith(WILDCARD):
        return f"the models whose names start with {quote(only_model[:-1])}"
    return f"the model {quote(only_model)}"


def identify(
    service: Service, secret: str | None, model_name: str | None
) -> tuple[Caller, int | None]:
    """Who holds this key, and the model's stamp if it exists, both from one query.

    While no key exists, every caller is an admin without one. The interface must then check
    that the caller is local.
    """
    return identify_by_digest(service, digest_of(secret) if secret else "", model_name)


def identify_by_digest(
    service: Service, digest: str, model_name: str | None
) -> tuple[Caller, int | None]:
    """As `identify`. An empty digest means that no key was given."""
    operators_key = service.config.api_key
    if operators_key and hmac.compare_digest(digest, _operators_digest(operators_key)):
        return _OPERATOR, store.keys.stamp_of(service.database, model_name) if model_name else None
    stamp, key, keys_exist = store.keys.lookup_key_and_stamp(
        service.database, model_name or "", digest
    )
    if key is not None:
        time = now()
        if 0 < key.expires_at <= time:
            reason = f"The key expired at {to_rfc3339(key.expires_at)[:19]}Z."
            raise UnauthenticatedError(reason, "key_expired")
        if time - key.last_used_at > _LAST_USE_PRECISION:
            service.key_uses[key.id] = time
        return Caller(key.role, key.model, key_id=key.id), stamp
    if not (keys_exist or operators_key):
        return Caller("admin", has_key=False, advice=how_to_make_a_key(service.config)), stamp
    if digest:
        raise UnauthenticatedError("The key is not valid, or has been revoked.", "key_invalid")
    raise UnauthenticatedError("Send an API key in the header Authorization: Bearer <key>.")


def any_exist(service: Service) -> bool:
    return (
        bool(service.config.api_key) or store.keys.lookup_key_and_stamp(service.database, "", "")[2]
    )


def command_to_make_a_key(config: Config) -> str:
    return f"{config.command} keys create --role admin"


def how_to_make_a_key(config: Config) -> str:
    return f"Make a key with: {command_to_make_a_key(config)}"


def create(
    service: Service,
    role: str,
    model: str | None = None,
    name: str | None = None,
    expires_at: datetime | None = None,
) -> CreatedKey:
    """The reply is the only place where the key itself ever appears."""
    inputs.source(name, "name")
    expiry = from_datetime(expires_at)
    if expiry is not None and not 0 < expiry - now() < _MAX_LIFETIME:
        raise InvalidError.of("expires_at", "Must be in the future, and within 100 years.")
    is_prefix = model is not None and model.endswith(WILDCARD)
    if is_prefix and not inputs.model_prefix(model or "", "model"):
        raise InvalidError.of("model", "Give a prefix such as acme-*, or leave it out for all.")
    secret = f"bayesd_{secrets.token_urlsafe(32)}"
    with service.database.transaction(None if is_prefix else model) as connection:
        if model is not None and not is_prefix:
            # Locked, or a deletion or restore under way would miss this key as it revokes them.
            store.models.get(connection, inputs.model_name(model, "model"), lock=True)
        row = store.keys.insert(
            connection,
            id=secrets.token_hex(6),
            digest=digest_of(secret),
            name=name,
            role=role,
            model=model,
            expires_at=expiry,
        )
    return CreatedKey(**asdict(to_key(row)), key=secret)


def read_all(service: Service, prefix: str = "") -> list[Key]:
    """With a prefix, only the keys that are limited to a name or a prefix that starts with it."""
    prefix = inputs.model_prefix(prefix)
    record_uses(service)
    with service.database.snapshot() as connection:
        rows = store.keys.read_all(connection)
    return [to_key(row) for row in rows if (row.model or "").startswith(prefix)]


def read(service: Service, key_id: str) -> Key:
    for key in read_all(service):
        if key.id == key_id:
            return key
    raise _not_found(key_id)


def limited_to(service: Service, model_name: str) -> list[Key]:
    """Without those that are revoked or have expired."""
    return [key for key in read_all(service) if key.model == model_name and key.is_live]


def is_last_to_manage_keys(service: Service, key_id: str) -> bool:
    """Whether, without this key, only the command line could make another."""
    live = (key for key in read_all(service) if key.is_live)
    managers = [key.id for key in live if manages_keys(key.role, key.model)]
    return managers == [key_id] and not service.config.api_key


def revoke(service: Service, key_id: str) -> None:
    with service.database.transaction() as connection:
        if not (key_id.isalnum() and store.keys.revoke(connection, key_id)):
            raise _not_found(key_id)


def _not_found(key_id: str) -> NotFoundError:
    return NotFoundError(f"No key has the id {key_id!r}.", "key_not_found")


def record_uses(service: Service) -> None:
    """Save when keys were last used. It runs in the background, so that no request has to write."""
    if service.key_uses:
        uses, service.key_uses = service.key_uses, {}
        with service.database.transaction() as connection:
            for key_id, time in sorted(uses.copy().items()):
                store.keys.record_use(connection, key_id, time)


def digest_of(secret: str) -> str:
    """A fast hash is enough, since a key is 256 random bits and not a password."""
    return hashlib.sha256(secret.encode(errors="replace")).hexdigest()


_operators_digest = cache(digest_of)


def to_key(row: Row) -> Key:
    later = (
        time and to_rfc3339(time) for time in (row.last_used_at, row.revoked_at, row.expires_at)
    )
    return Key(row.id, row.name, row.role, row.model, to_rfc3339(row.created_at), *later)
