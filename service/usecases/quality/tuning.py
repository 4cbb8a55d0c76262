"""When a model is tuned, by whom, and how the result is published."""

from collections.abc import Iterator
from contextlib import contextmanager
from dataclasses import asdict

import sqlalchemy as sa

from service import prometheus
from service.bayes.methods.tuned import Fit
from service.clock import SECOND, now
from service.errors import NotFoundError, UnavailableError
from service.mirrors import Mirror
from service.store import models, tunings
from service.store.engine import write_queue
from service.usecases.core.edit import editing
from service.usecases.core.service import Json, Service
from service.usecases.feedback import feedback
from service.usecases.quality import advice, judging, sampling

LEASE = 60 * SECOND
_REFIT_SHARE = 10


def tune(service: Service, name: str) -> Json:
    """Fit now, and return the evaluation."""
    with _one_at_a_time(service):
        _take_lease(service, name)  # Only so that the background does not do the same.
        return _with_live_accuracy(service, name, _tune(service, name))


def evaluate(service: Service, name: str) -> Json:
    """The latest evaluation, made afresh if the model has changed enough since."""
    tune_if_due(service, name)
    with service.database.snapshot() as connection:
        model = models.get(connection, name)
        stored = tunings.evaluation(connection, model.id)
    return _with_live_accuracy(service, name, stored) if stored else tune(service, name)


def tune_if_due(service: Service, name: str) -> None:
    if _is_due(service, name):
        with _one_at_a_time(service):
            if _is_due(service, name):  # The thread we waited for may have done it.
                _take_lease(service, name)
                _tune(service, name)


def tune_under_lease(service: Service, name: str) -> bool:
    """Tune a due model unless another process is at it. If that one dies, its lease runs out."""
    try:
        with _one_at_a_time(service):
            if is_ours := _take_lease(service, name):
                _tune(service, name)
    except NotFoundError:
        return False
    return is_ours


def _take_lease(service: Service, name: str) -> bool:
    """False if tuning is not due, or someone else is at it."""
    with editing(service, name) as edit:
        model = edit.model
        if is_free := model.edits >= model.tune_at and model.lease_ends_at <= now():
            model.lease_ends_at = now() + LEASE
    return is_free


@contextmanager
def _one_at_a_time(service: Service) -> Iterator[None]:
    """Each tuning takes a copy of its model. Others wait as writers do, holding up no reader."""
    with write_queue.place():
        if not service.tuning_lock.acquire(timeout=service.config.statement_timeout_seconds):
            raise UnavailableError("Another tuning is under way. Try again shortly.")
    try:
        yield
    finally:
        service.tuning_lock.release()


def _is_due(service: Service, name: str) -> bool:
    with service.database.snapshot() as connection:
        model = models.get(connection, name)
    return model.edits >= model.tune_at


def _with_live_accuracy(service: Service, name: str, evaluated: Json) -> Json:
    live = feedback.live_accuracy(service, name)
    return {
        **evaluated,
        "live": live,
        "advice": evaluated["advice"] + advice.on_live_accuracy(live),
    }


@prometheus.tuning_seconds.time()
def _tune(service: Service, name: str) -> Json:
    with service.database.snapshot() as connection:
        # Loaded afresh, since copying the shared mirror would hold up its readers.
        mirror = Mirror(connection, models.get(connection, name), None)
        missing = _documents_missing(connection, mirror)
        sample = [] if missing or len(mirror.in_use) < 2 else sampling.draw(connection, mirror)
    fit, evaluated = judging.fit_and_judge(mirror, sample)
    evaluated["advice"] = advice.on_data(mirror, missing) + evaluated["advice"]
    documents = sum(label.documents for label in mirror.in_use)
    # While documents are missing, each one changes the advice.
    wait = 1 if missing else max(documents // _REFIT_SHARE, 1)
    _publish(service, mirror, fit, evaluated, wait)
    return evaluated


def _documents_missing(connection: sa.Connection, mirror: Mirror) -> int:
    needed, _ = sampling.least_documents(mirror)
    return needed - tunings.count_distinct(connection, mirror.model.id, needed)


def _publish(service: Service, mirror: Mirror, fit: Fit | None, evaluated: Json, wait: int) -> None:
    """Tuning is due again once `wait` more documents have changed."""
    tuned = mirror.model
    with editing(service, tuned.name) as edit:
        model = edit.model
        if model.id != tuned.id or not model.tuned_version <= tuned.version <= model.version:
            return  # A newer fit is there, or the model was emptied or put back meanwhile.
        stored_fit = asdict(fit) if fit else None
        if stored_fit != tunings.fit(edit.connection, model.id):
            edit.raise_version()
        tunings.save(edit.connection, model.id, stored_fit, evaluated)
        model.tuned_version, model.lease_ends_at = tuned.version, 0
        if model.tune_at <= tuned.edits or model.tune_at == tuned.tune_at:
            model.tune_at = tuned.edits + wait  # Else something since has asked for another.
