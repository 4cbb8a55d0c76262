"""What each worker does between requests: backlogs, tuning, expiry, and keys' last use."""

import logging
import threading
import time
from collections.abc import Callable

from service import memory
from service.errors import BayesdError
from service.store import changes, review_items, tunings
from service.usecases.admin import keys
from service.usecases.core import backlog
from service.usecases.core.edit import editing
from service.usecases.core.service import Service
from service.usecases.feedback import feedback
from service.usecases.quality import tuning

_log = logging.getLogger(__name__)

_TRIM_SECONDS, _EXPIRY_SECONDS = 2, 60
_PATIENCE_SECONDS = 15
# After tuning, rest so many times as long, so that a stream of writes cannot keep a core on it.
_REST, _MAX_REST_SECONDS = 2, 30


def start(service: Service) -> None:
    """Call once in each serving process, after it has forked."""
    if seconds := service.config.housekeeping_seconds:
        service.is_keeping_house = True
        chores: dict[Callable[[Service], None], int] = {
            backlog.settle: seconds,
            Tuner().tune_due_models: seconds,
            keys.record_uses: seconds,
            give_memory_back: _TRIM_SECONDS,
            expire: _EXPIRY_SECONDS,
        }
        for chore, pause in chores.items():
            threading.Thread(target=_repeat, args=(chore, service, pause), daemon=True).start()


def expire(service: Service) -> None:
    oldest = feedback.oldest_kept(service)
    with service.database.snapshot() as connection:
        has_old_changes = changes.any_expired(connection)
        models_with_old_items = review_items.models_with_older(connection, oldest)
    if has_old_changes:
        with service.database.transaction() as connection:
            changes.delete_expired(connection)
    for name in models_with_old_items:
        with editing(service, name) as edit:
            review_items.delete_older(edit.connection, edit.model, oldest)


def give_memory_back(service: Service) -> None:
    memory.give_back()


class Tuner:
    """Waits a while for writes to pause, since a fit made in the thick of them is soon stale."""

    def __init__(self) -> None:
        # By model: its count of edits at the last look, and when it was first seen to be due.
        self._seen: dict[str, tuple[int, float]] = {}

    def tune_due_models(self, service: Service) -> None:
        with service.database.snapshot() as connection:
            due = tunings.due(connection)
        seen, self._seen = self._seen, {}
        for name, edits in due:
            started = time.monotonic()
            last_edits, due_since = seen.get(name, (None, started))
            if edits != last_edits and started < due_since + _PATIENCE_SECONDS:
                self._seen[name] = edits, due_since
            elif tuning.tune_under_lease(service, name):
                service.closed.wait(min(_REST * (time.monotonic() - started), _MAX_REST_SECONDS))


def _repeat(chore: Callable[[Service], None], service: Service, pause: float) -> None:
    while not service.closed.wait(pause):
        try:
            chore(service)
        except BayesdError as error:
            _log.warning("%s was put off: %s", chore.__name__, error.detail)
        except Exception:
            _log.exception("%s failed", chore.__name__)
