"""The console's sessions. The browser holds a random token, and the database only a digest of it.

`BAYESD_API_KEY` has no row that could be revoked, so it is mixed into the digests of its sessions,
which then match nothing once it changes. It may be weak, but a guess at it cannot be tested
against a digest without the token.
"""

import hmac
import secrets

from service import store
from service.clock import SECOND, now
from service.errors import UnauthenticatedError
from service.usecases.admin import keys
from service.usecases.core import Service

LIFETIME_SECONDS = 7 * 24 * 3600
# For each key, so that the holder of one cannot push out the sessions of another.
MAX_PER_KEY = 100


def start(service: Service, secret: str, previous_token: str = "") -> str:
    """A new token for this key, in place of the previous one. Raises if the key is not valid."""
    caller, _ = keys.identify(service, secret, None)
    if not caller.has_key:
        raise UnauthenticatedError("No API key exists yet.", "key_invalid")
    token = secrets.token_urlsafe(32)
    digest = _digest(token, "" if caller.key_id else secret)
    with service.database.transaction() as connection:
        store.sessions.delete(connection, _possible_digests(service, previous_token))
        store.sessions.insert(connection, digest, caller.key_id, now() + LIFETIME_SECONDS * SECOND)
        store.sessions.keep_newest(connection, caller.key_id, MAX_PER_KEY)
    return token


def identify(
    service: Service, token: str, model_name: str | None
) -> tuple[keys.Caller, int | None]:
    """As `keys.identify`, for the key that started this session."""
    return keys.identify_by_digest(service, _key_digest(service, token), model_name)


def is_live(service: Service, token: str) -> bool:
    try:
        return identify(service, token, None)[0].has_key
    except UnauthenticatedError:
        return False


def end(service: Service, token: str) -> None:
    with service.database.transaction() as connection:
        store.sessions.delete(connection, _possible_digests(service, token))


def _key_digest(service: Service, token: str) -> str:
    """Empty if there is no such session."""
    if not token:
        return ""
    with service.database.snapshot() as connection:
        session = store.sessions.find(connection, _possible_digests(service, token))
    if session is None:
        return ""
    return session.key_digest if session.key_id else keys.digest_of(service.config.api_key or "")


def _possible_digests(service: Service, token: str) -> list[str]:
    """A token does not say whether a stored key or the operator's started its session."""
    return [_digest(token, ""), _digest(token, service.config.api_key or "")]


def _digest(token: str, operators_key: str) -> str:
    return hmac.digest(token.encode(), operators_key.encode(errors="replace"), "sha256").hex()
