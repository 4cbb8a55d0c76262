"""Stateless sign-in sessions for the console.

A session is an API key, masked with a pad that only the service can make: one drawn from the
key's stored digest, a nonce and the time at which the session ends. So a session is no use as a
key, the database alone cannot forge one, and any change to it unmasks to a key that is not valid.
"""

import hashlib
import re
import secrets

from service import store
from service.clock import SECOND, now
from service.usecases.admin import keys
from service.usecases.core import Service

LIFETIME_SECONDS = 7 * 24 * 3600

_OPERATOR = "operator"
_SESSION = re.compile(r"(\w+)\.(\d{1,12})\.([0-9a-f]{32})\.((?:[0-9a-f]{2})+)", re.ASCII)


def start(service: Service, secret: str) -> str:
    """A session for this key, or an error if the key is not valid."""
    keys.identify(service, secret, None)
    digest = keys.digest_of(secret)
    _, stored, _ = store.keys.lookup_key_and_stamp(service.database, "", digest)
    ends_at, nonce = now() // SECOND + LIFETIME_SECONDS, secrets.token_hex(16)
    masked = _mask(secret.encode(), f"{digest}.{ends_at}.{nonce}")
    return f"{stored.id if stored else _OPERATOR}.{ends_at}.{nonce}.{masked.hex()}"


def key_in(service: Service, session: str) -> str | None:
    """The key that the session holds. `keys.identify` then checks that it is valid."""
    parts = _SESSION.fullmatch(session)
    if parts is None:
        return None
    key_id, ends_at, nonce, masked = parts.groups()
    digest = _stored_digest(service, key_id)
    if digest is None or int(ends_at) <= now() // SECOND:
        return None
    return _mask(bytes.fromhex(masked), f"{digest}.{ends_at}.{nonce}").decode(errors="replace")


def _stored_digest(service: Service, key_id: str) -> str | None:
    if key_id == _OPERATOR:
        return keys.digest_of(service.config.api_key) if service.config.api_key else None
    with service.database.snapshot() as connection:
        return next(
            (key.digest for key in store.keys.read_all(connection) if key.id == key_id), None
        )


def _mask(content: bytes, seed: str) -> bytes:
    """XOR with a pad made from the seed, so that masking again unmasks."""
    pad = hashlib.shake_256(seed.encode()).digest(len(content))
    return bytes(byte ^ other for byte, other in zip(content, pad, strict=True))
