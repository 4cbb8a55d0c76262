"""Dealing waiting texts so that reviewers who work at the same time get different ones."""

import zlib
from collections.abc import Collection, Sequence
from contextlib import suppress

from service import store
from service.clock import SECOND, now
from service.errors import UnavailableError
from service.store.review_items import MAX_HOLDERS, Lease
from service.usecases.core import Service, reading
from service.usecases.feedback import ranking

_LEASE_SECONDS = 600
_MAX_WAIT_SECONDS = 1
# For texts that others take or label between the ranking and the lease.
_SPARE_CANDIDATES = 5


def deal(service: Service, model_name: str, reviewer: str, skipped: Collection[str]) -> str | None:
    """The id of the hardest text that nobody else has. If there is none, one is shared."""
    with reading(service, model_name) as view:
        leased = store.review_items.leases(view.connection, view.model.id)
    items, _ = ranking.ranked(service, model_name, len(skipped) + len(leased) + _SPARE_CANDIDATES)
    candidates = [item.id for item in items if item.id not in skipped]
    return lease_first(service, model_name, reviewer, candidates) or next(iter(candidates), None)


def lease_first(
    service: Service, model_name: str, reviewer: str, candidates: Sequence[str]
) -> str | None:
    """Lease the first that is free, in place of the reviewer's last. A lease blocks no write."""
    mine = Lease(now() // SECOND, zlib.crc32(reviewer.encode()) % MAX_HOLDERS)
    # While a long write holds the lock, it is better to risk a collision than to show nothing.
    with (
        suppress(UnavailableError),
        service.database.transaction(model_name, _MAX_WAIT_SECONDS) as connection,
    ):
        model = store.models.get(connection, model_name, lock=True)
        taken = set()
        for item_id, lease in store.review_items.leases(connection, model.id).items():
            if lease.holder == mine.holder or lease.since < mine.since - _LEASE_SECONDS:
                store.review_items.set_lease(connection, model.id, item_id, None)
            else:
                taken.add(item_id)
        for item_id in (each for each in candidates if each not in taken):
            if store.review_items.set_lease(connection, model.id, item_id, mine):
                return item_id
    return None
