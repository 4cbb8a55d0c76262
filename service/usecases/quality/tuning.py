"""When a model is tuned, by which process, and how the result is saved."""

from collections.abc import Callable, Iterator
from contextlib import contextmanager, suppress
from functools import partial
from typing import Annotated, Any, NamedTuple

import msgspec
import sqlalchemy as sa
from msgspec import UNSET, UnsetType
from msgspec.structs import asdict

from service import prometheus, store
from service.bayes.compiled import Integers
from service.bayes.methods.tuned import Fit
from service.clock import now, to_rfc3339
from service.errors import EncoderUnavailableError, UnavailableError
from service.mirrors import Mirror
from service.results import doc
from service.store.engine import write_queue
from service.store.models import ModelRow
from service.usecases.core import ModelView, Service, editing, encoding, inputs, reading
from service.usecases.feedback import live
from service.usecases.feedback.live import Live
from service.usecases.quality import advice, english, fit, report, sampling
from service.usecases.quality.multi_label import fit as multi_label_fit
from service.usecases.quality.multi_label import sampling as multi_label_sampling
from service.word_mix import WordMix

# A model is tuned again once one in this many of its documents has changed.
_REFIT_AFTER_ONE_IN = 10


class StoredEvaluation(report.Figures, kw_only=True):
    advice: list[str]
    edits: int = 0  # The model's, at the time.
    coverage: float | None = None
    words: WordMix | None = None
    measured_at: str | None = None
    # By label. They are most of it and a request needs at most one, so they stay as they were read.
    curves: dict[str, Any] = msgspec.field(default_factory=dict)


class Evaluation(report.Figures, kw_only=True):
    measured_at: Annotated[str | None, doc("When the figures were made, if that is known.")]
    unseen_changes: Annotated[int, doc("Documents learned, relabelled or deleted since.")]
    curve: report.OptionalCurve | UnsetType = UNSET
    advice: list[str]
    live: Live


class _Tuning(NamedTuple):
    model: ModelRow  # As it was when the tuning began.
    documents: dict[int, int]  # By label id.
    fit: Fit | None
    evaluation: StoredEvaluation
    edits_until_next: int


def tune(service: Service, model_name: str) -> Evaluation:
    """Fit now, and return the evaluation."""
    with _one_at_a_time(service, model_name):
        _take_lease(service, model_name)  # Only so that other processes do not do the same.
        _save(service, tuning := _compute(service, model_name))
    with reading(service, model_name) as view:
        return _as_of_now(view, tuning.evaluation)


def evaluate(service: Service, model_name: str, label: str | None = None) -> Evaluation:
    """The latest evaluation. It is made afresh if that is due and can be done.

    With a `label`, it has that label's curve.
    """
    if label is not None:
        with reading(service, model_name) as view:
            label = view.labels.require(
                inputs.label(label, service.config), view.unseen_labels
            ).name
    try:
        stored = tune_if_due(service, model_name, wait_briefly=True)
    except UnavailableError, EncoderUnavailableError:
        stored = _latest(service, model_name, even_if_due=True) or _unsaved(service, model_name)
    with reading(service, model_name) as view:
        evaluation = _as_of_now(view, stored)
    if label is not None:
        evaluation.curve = msgspec.convert(stored.curves.get(label), report.Curve | None)
    return evaluation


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


def catch_up(service: Service, model_name: str) -> None:
    """For work that may follow an import before the background has fitted the model."""
    with suppress(UnavailableError, EncoderUnavailableError):
        tune_if_due(service, model_name, wait_briefly=True)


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
            return StoredEvaluation(
                **asdict(report.no_figures(model)), advice=[], edits=model.edits
            )
        is_stale = model.is_due_for_tuning and not even_if_due
        stored = None if is_stale else store.tunings.evaluation(connection, model.id)
    if stored is None:
        return None
    evaluation = msgspec.convert(stored, StoredEvaluation)
    in_use = {label.name for label in view.labels.in_use()}
    return evaluation if all(each.label in in_use for each in evaluation.labels or ()) else None


def _unsaved(service: Service, model_name: str) -> StoredEvaluation:
    with _one_at_a_time(service, model_name):
        return _compute(service, model_name).evaluation


def _take_lease(service: Service, model_name: str, *, wait_briefly: bool = False) -> bool:
    """False if tuning is not due, or another process has the lease."""
    with editing(service, model_name, wait_briefly=wait_briefly) as edit:
        return edit.model.is_due_for_tuning and edit.take_lease()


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


def _as_of_now(view: ModelView, stored: StoredEvaluation) -> Evaluation:
    """Add what changes with every document."""
    feedback = live.read(view)
    missing = _documents_missing(view.connection, view.model)
    return Evaluation(
        **{name: getattr(stored, name) for name in report.Figures.__struct_fields__},
        measured_at=stored.measured_at,
        unseen_changes=max(view.model.edits - stored.edits, 0),
        advice=[
            *live.warnings(feedback, stored.accuracy, view.model.settings.rule),
            *advice.on_data(view.labels, view.model.settings, missing),
            *stored.advice,
            *([advice.TRY_THE_ENCODER] if english.is_small_and_english(view) else []),
        ],
        live=feedback,
    )


@prometheus.tuning_seconds.time()
def _compute(service: Service, model_name: str) -> _Tuning:
    time = to_rfc3339(now())
    with service.database.snapshot() as connection:
        # Loaded again, since copying the shared mirror would hold up its readers.
        mirror = Mirror(connection, store.models.get(connection, model_name))
        missing = _documents_missing(connection, mirror.model)
        keys, fit_and_evaluate = _draw_sample(connection, mirror, is_enough=not missing)
    if keys and mirror.is_encoded:
        encoding.prepare(service, mirror)
    new_fit, figures, curves, sentences, coverage = fit_and_evaluate()
    if mirror.model.settings.base is not None:  # Those figures are of its own fit alone.
        figures, curves, sentences, coverage = report.no_figures(mirror.model), {}, [], None
    sizes = [label.documents for label in mirror.answerable]
    if missing or not mirror.rule.can_answer(sizes, mirror.labels.documents):
        sentences = []  # The advice on the data says what is lacking.
    model, documents = mirror.model, {label.id: label.documents for label in mirror.in_use}
    stored = StoredEvaluation(
        **asdict(figures),
        advice=sentences,
        edits=model.edits,
        curves=curves,
        coverage=coverage,
        words=WordMix.of(len(keys), keys),
        measured_at=time,
    )
    wait = missing or max(mirror.labels.documents // _REFIT_AFTER_ONE_IN, 1)
    return _Tuning(model, documents, new_fit, stored, wait)


def _draw_sample(
    connection: sa.Connection, mirror: Mirror, is_enough: bool
) -> tuple[list[Integers], Callable[[], fit.Outcome]]:
    """Each sampled document's terms, and the rest of the work, which needs no connection."""
    if mirror.model.settings.multi_label:
        examples = multi_label_sampling.draw(connection, mirror) if is_enough else []
        keys = [each.terms.keys for each in examples]
        return keys, partial(multi_label_fit.fit_and_evaluate, mirror, examples)
    sample = sampling.draw(connection, mirror) if is_enough else []
    keys = [each.example.terms.keys for each in sample]
    return keys, partial(fit.fit_and_evaluate, mirror, sample)


def _documents_missing(connection: sa.Connection, model: ModelRow) -> int:
    needed = model.settings.rule.min_documents
    return needed - store.documents.count_distinct(connection, model.id, needed)


def _save(service: Service, tuning: _Tuning) -> None:
    then = tuning.model
    with editing(service, then.name) as edit:
        model = edit.model
        if model.id != then.id or not model.tuned_version <= then.version <= model.version:
            return  # A newer fit is there, or the model was emptied or restored meanwhile.
        model.tuned_version, model.lease_ends_at = then.version, 0
        # A change that was made meanwhile, such as a merge, may have asked for another tuning.
        if model.tune_at <= then.edits or model.tune_at == then.tune_at:
            model.tune_at = then.edits + tuning.edits_until_next
        edit.save_tuning(tuning.fit, msgspec.to_builtins(tuning.evaluation), tuning.documents)
