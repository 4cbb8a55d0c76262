"""Each worker's background jobs: backlogs, encoding, tuning, expiry, memory, traffic and keys."""

import logging
import math
import threading
import time
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from functools import partial

from service import memory, store
from service.clock import DAY, now
from service.errors import BayesdError, NotFoundError
from service.usecases.admin import keys
from service.usecases.core import Service, editing
from service.usecases.core.staging import Staging
from service.usecases.feedback import review_queue
from service.usecases.quality import traffic, tuning
from service.usecases.train import forgetting, reencoding

_log = logging.getLogger(__name__)

_RELEASE_SECONDS, _EXPIRY_SECONDS = 2, 60
_PAUSES_PER_RETENTION, _PAUSES_PER_TRAFFIC_SAVE = 5, 2
# Between the pieces of a long deletion, so that waiting writers get the lock.
_PAUSE_SECONDS = 0.01
_MAX_TUNING_DELAY_SECONDS = 15
# After a tuning, rest for twice as long, so that a stream of writes cannot keep a core tuning.
_REST_FACTOR, _MAX_REST_SECONDS = 2, 30
# The work of some jobs grows with the number of models. Their pauses then stretch up to a minute,
# to keep them within these shares of a core.
_TRAFFIC_SHARE, _MIRRORS_SHARE, _MAX_PAUSE_SECONDS = 0.03, 0.001, 60


def start(service: Service) -> None:
    """Call once in each serving process, after it has forked."""
    if seconds := service.config.housekeeping_seconds:
        service.has_housekeeping = True
        jobs: dict[Callable[[Service], None], int] = {
            settle_backlogs: seconds,
            encode_documents: seconds,
            Tuner().tune_due_models: seconds,
            keys.record_uses: seconds,
            traffic.save: _PAUSES_PER_TRAFFIC_SAVE * seconds,
            release_memory: _RELEASE_SECONDS,
            drop_unusable_mirrors: _RELEASE_SECONDS,
            expire: _EXPIRY_SECONDS,
            expire_documents: _PAUSES_PER_RETENTION * seconds,
            expire_history: _EXPIRY_SECONDS,
            delete_abandoned_models: _EXPIRY_SECONDS,
        }
        shares: dict[object, float] = {
            traffic.save: _TRAFFIC_SHARE,
            drop_unusable_mirrors: _MIRRORS_SHARE,
        }
        for job, pause in jobs.items():
            given = job, service, pause, shares.get(job, math.inf)
            thread = threading.Thread(target=_repeat, args=given, daemon=True)
            thread.start()
            service.housekeeping_threads.append(thread)


def settle_backlogs(service: Service) -> None:
    with service.database.snapshot() as connection:
        names = store.models.with_backlog(connection)
    for name in names:
        with _isolated("settling"), editing(service, name, wait_briefly=True) as edit:
            edit.settle_backlog()


def encode_documents(service: Service) -> None:
    """The models take turns, so that a large one does not keep a small one waiting."""
    has_progressed = True
    while has_progressed and not service.closed.wait(_PAUSE_SECONDS):
        with service.database.snapshot() as connection:
            names, has_progressed = store.models.due_for_encoding(connection), False
        for name in names:
            with _isolated("encoding"):
                has_progressed |= reencoding.step_under_lease(service, name)


def expire(service: Service) -> None:
    oldest = review_queue.oldest_kept(service)
    with service.database.snapshot() as connection:
        has_old_changes = store.changes.any_expired(connection)
        has_old_sessions = store.sessions.any_expired(connection)
        has_old_tombstones = store.tombstones.any_expired(connection)
        names = store.review_items.models_with_older(connection, oldest)
    for name in names:
        with _isolated("expiry"), editing(service, name) as edit:
            store.review_items.delete_older(edit.connection, edit.model, oldest)
    if has_old_changes or has_old_sessions or has_old_tombstones:
        with service.database.transaction() as connection:
            store.changes.delete_expired(connection)
            store.sessions.delete_expired(connection)
            store.tombstones.delete_expired(connection)


def expire_documents(service: Service) -> None:
    with service.database.snapshot() as connection:
        names = [
            model.name
            for model in store.models.with_retention(connection)
            if forgetting.expired_positions(connection, model, limit=1)
        ]
    for name in names:
        _in_pieces(service, partial(forgetting.forget_expired, service, name))


def expire_history(service: Service) -> None:
    oldest = now() - service.config.history_days * DAY
    with service.database.snapshot() as connection:
        has_old_imports = store.imports.any_older(connection, oldest)
        names = store.revisions.models_with_superseded_before(connection, oldest)
    for name in names:
        _in_pieces(service, partial(forgetting.forget_old_history, service, name, oldest))
    if has_old_imports:
        with service.database.transaction() as connection:
            store.imports.delete_older(connection, oldest)


def delete_abandoned_models(service: Service) -> None:
    """Those left hidden by a restore or a deletion that was killed."""
    with service.database.snapshot() as connection:
        are_any = store.stagings.any_expired(connection)
    if are_any:
        Staging(service).clear()


def release_memory(service: Service) -> None:
    memory.give_back()


def drop_unusable_mirrors(service: Service) -> None:
    service.mirrors.drop_unusable()


class Tuner:
    """Waits a while for writes to pause, since a fit made during a bulk load is soon stale."""

    def __init__(self) -> None:
        # By model: its count of edits at the last look, and when it was first seen to be due.
        self._seen: dict[str, tuple[int, float]] = {}

    def tune_due_models(self, service: Service) -> None:
        with service.database.snapshot() as connection:
            due = store.models.due_for_tuning(connection)
        seen, self._seen = self._seen, {}
        for name, edits in due:
            started = time.monotonic()
            last_edits, due_since = seen.get(name, (None, started))
            if edits != last_edits and started < due_since + _MAX_TUNING_DELAY_SECONDS:
                self._seen[name] = edits, due_since
                continue
            with _isolated("tuning"):
                if tuning.tune_under_lease(service, name):
                    rest = _REST_FACTOR * (time.monotonic() - started)
                    service.closed.wait(min(rest, _MAX_REST_SECONDS))


def _in_pieces(service: Service, expire_some: Callable[[], bool]) -> None:
    with _isolated("expiry"):
        while expire_some() and not service.closed.wait(_PAUSE_SECONDS):
            pass


def _repeat(job: Callable[[Service], None], service: Service, pause: float, share: float) -> None:
    stretched = 0.0
    while not service.closed.wait(max(pause, stretched)):
        started = time.thread_time()
        with _isolated(job.__name__):
            job(service)
        stretched = min((time.thread_time() - started) / share, _MAX_PAUSE_SECONDS)


@contextmanager
def _isolated(job: str) -> Iterator[None]:
    """Log a failure and go on, so that one locked or broken model does not stop the others."""
    try:
        yield
    except NotFoundError:
        pass  # The model was deleted meanwhile.
    except BayesdError as error:
        _log.warning("%s was put off: %s", job, error.detail, exc_info=error.__cause__)
    except Exception:
        _log.exception("%s failed", job)
