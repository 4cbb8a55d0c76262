"""When a model is tuned, by which process, and how the result is saved."""

from collections.abc import Iterator
from contextlib import contextmanager
from typing import NamedTuple

import msgspec
import sqlalchemy as sa
from msgspec.structs import asdict

from service import prometheus, store
from service.bayes.methods.tuned import Fit
from service.clock import SECOND, now
from service.errors import UnavailableError
from service.mirrors import Mirror
from service.store.engine import write_queue
from service.store.models import ModelRow
from service.usecases.core import Service, editing, reading
from service.usecases.feedback import feedback
from service.usecases.quality import fit, report

LEASE = 60 * SECOND
# A model is tuned again once one in this many of its documents has changed.
_REFIT_AFTER_ONE_IN = 10
_LIVE_UNKNOWN = "Most feedback is corrections, so live accuracy is unknown. Send confirmations too."


class StoredEvaluation(report.Figures, kw_only=True):
    advice: list[str]


class Evaluation(StoredEvaluation, kw_only=True):
    live: feedback.Live


class _Tuning(NamedTuple):
    model: ModelRow  # As it was when the tuning began.
    fit: Fit | None
    evaluation: StoredEvaluation
    edits_until_next: int


def tune(service: Service, model_name: str) -> Evaluation:
    """Fit now, and return the evaluation."""
    with _one_at_a_time(service, model_name):
        _take_lease(service, model_name)  # Only so that other processes do not do the same.
        _save(service, tuning := _compute(service, model_name))
    return _with_live_accuracy(service, model_name, tuning.evaluation)


def evaluate(service: Service, model_name: str) -> Evaluation:
    """The latest evaluation. It is made afresh if that is due and the model can be written to."""
    try:
        evaluation = tune_if_due(service, model_name, wait_briefly=True)
    except UnavailableError:
        evaluation = _latest(service, model_name, even_if_due=True) or _unsaved(service, model_name)
    return _with_live_accuracy(service, model_name, evaluation)


def tune_if_due(service: Service, model_name: str, wait_briefly: bool = False) -> StoredEvaluation:
    if evaluation := _latest(service, model_name):
        return evaluation
    with _one_at_a_time(service, model_name):
        # The thread that we waited for may have tuned it.
        if evaluation := _latest(service, model_name):
            return evaluation
        _take_lease(service, model_name, wait_briefly=wait_briefly)
        _save(service, tuning := _compute(service, model_name))
    return tuning.evaluation


def tune_under_lease(service: Service, model_name: str) -> bool:
    """Tune a due model, unless another process has the lease. Says whether it did."""
    with _one_at_a_time(service, model_name):
        if has_lease := _take_lease(service, model_name, wait_briefly=True):
            _save(service, _compute(service, model_name))
    return has_lease


def _latest(
    service: Service, model_name: str, even_if_due: bool = False
) -> StoredEvaluation | None:
    """None if the model has to be tuned first."""
    with reading(service, model_name) as view:
        connection, model = view.connection, view.model
        missing = _documents_missing(connection, model)
        if missing and store.tunings.fit(connection, model.id) is None:
            # There is nothing to fit yet, and the advice changes with every document.
            advice = report.advice_on_data(view.labels.in_use(), model.settings.rule, missing)
            return StoredEvaluation(**asdict(report.no_figures(model)), advice=advice)
        is_stale = model.is_due_for_tuning and not even_if_due
        stored = None if is_stale else store.tunings.evaluation(connection, model.id)
    return None if stored is None else msgspec.convert(stored, StoredEvaluation)


def _unsaved(service: Service, model_name: str) -> StoredEvaluation:
    with _one_at_a_time(service, model_name):
        return _compute(service, model_name).evaluation


def _take_lease(service: Service, model_name: str, *, wait_briefly: bool = False) -> bool:
    """False if tuning is not due, or another process has the lease."""
    with editing(service, model_name, wait_briefly=wait_briefly) as edit:
        if is_taken := edit.model.is_due_for_tuning and edit.model.lease_ends_at <= now():
            edit.model.lease_ends_at = now() + LEASE
    return is_taken


@contextmanager
def _one_at_a_time(service: Service, model_name: str) -> Iterator[None]:
    """Each tuning loads its own copy of a model, so a process runs only one at a time."""
    with write_queue.blocking_section():
        if not service.tuning_lock.acquire(timeout=service.config.statement_timeout_seconds):
            raise UnavailableError("Another tuning is under way. Try again shortly.")
    try:
        with service.budget.job():
            fit.reserve_memory(service, model_name)
            yield
    finally:
        service.tuning_lock.release()


def _with_live_accuracy(service: Service, model_name: str, stored: StoredEvaluation) -> Evaluation:
    live = feedback.live_accuracy(service, model_name)
    evaluation = Evaluation(**asdict(stored), live=live)
    if live.feedback and live.accuracy is None:
        evaluation.advice = [*stored.advice, _LIVE_UNKNOWN]
    return evaluation


@prometheus.tuning_seconds.time()
def _compute(service: Service, model_name: str) -> _Tuning:
    with service.database.snapshot() as connection:
        # Loaded again, since copying the shared mirror would hold up its readers.
        mirror = Mirror(connection, store.models.get(connection, model_name))
        missing = _documents_missing(connection, mirror.model)
        sample = [] if missing or len(mirror.in_use) < 2 else fit.draw_sample(connection, mirror)
    new_fit, figures, advice = fit.fit_and_evaluate(mirror, sample)
    advice = report.advice_on_data(mirror.in_use, mirror.rule, missing) + advice
    wait = missing or max(mirror.labels.documents // _REFIT_AFTER_ONE_IN, 1)
    return _Tuning(mirror.model, new_fit, StoredEvaluation(**asdict(figures), advice=advice), wait)


def _documents_missing(connection: sa.Connection, model: ModelRow) -> int:
    needed = model.settings.rule.min_documents
    return needed - store.documents.count_distinct(connection, model.id, needed)


def _save(service: Service, tuning: _Tuning) -> None:
    then = tuning.model
    with editing(service, then.name) as edit:
        model = edit.model
        if model.id != then.id or not model.tuned_version <= then.version <= model.version:
            return  # A newer fit is there, or the model was emptied or restored meanwhile.
        edit.save_tuning(tuning.fit, msgspec.to_builtins(tuning.evaluation))
        model.tuned_version, model.lease_ends_at = then.version, 0
        # A change that was made meanwhile, such as a merge, may have asked for another tuning.
        if model.tune_at <= then.edits or model.tune_at == then.tune_at:
            model.tune_at = then.edits + tuning.edits_until_next
