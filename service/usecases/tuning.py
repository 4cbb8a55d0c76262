"""Tuning: fit the tuned method on a snapshot, judge every method, and publish both."""

from dataclasses import asdict
from functools import partial

import numpy as np
import sqlalchemy as sa

from service import metrics
from service.bayes import fitting
from service.bayes.leave_one_out import Evidence, Predictions, leave_one_out
from service.bayes.metrics import Booleans
from service.bayes.textbook import TEXTBOOK
from service.bayes.tuned import Fit
from service.errors import NotFoundError
from service.mirrors import Mirror
from service.store import models, tunings
from service.store.tables import SECOND, now
from service.usecases import advice, evaluation, feedback, sampling
from service.usecases.edit import editing
from service.usecases.sampling import Sampled
from service.usecases.scoring import given_priors, label_values
from service.usecases.service import Json, Service

LEASE = 60 * SECOND
_REFIT_SHARE = 10
# Feedback joins the sample if it is about as easy as the rest, or failing that, often confirms.
_MOST_ACCURACY_GAP, _LEAST_CONFIRMED = 0.10, 1 / 3


def tune(service: Service, name: str) -> Json:
    """Fit now, and return the evaluation."""
    with service.tuning_lock:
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
        with service.tuning_lock:
            if _is_due(service, name):  # The thread we waited for may have done it.
                _tune(service, name)


def tune_under_lease(service: Service, name: str) -> bool:
    """Tune a due model unless another process is at it. If that one dies, its lease runs out."""
    try:
        with editing(service, name) as edit:
            model = edit.model
            if model.edits < model.tune_at or model.lease_ends_at > now():
                return False
            model.lease_ends_at = now() + LEASE
        tune_if_due(service, name)
    except NotFoundError:
        return False
    return True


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


@metrics.tuning_seconds.time()
def _tune(service: Service, name: str) -> Json:
    with service.mirrors.private_copy(name) as (connection, mirror):
        missing = _documents_missing(connection, mirror)
        sample = [] if missing or len(mirror.in_use) < 2 else sampling.draw(connection, mirror)
    fit, evaluated = _fit_and_judge(mirror, sample)
    evaluated["advice"] = advice.on_data(mirror, missing) + evaluated["advice"]
    documents = sum(label.documents for label in mirror.in_use)
    _publish(service, mirror, fit, evaluated, missing or max(documents // _REFIT_SHARE, 1))
    return evaluated


def _documents_missing(connection: sa.Connection, mirror: Mirror) -> int:
    needed, _ = sampling.least_documents(mirror)
    return needed - tunings.count_distinct(connection, mirror.model.id, needed)


def _fit_and_judge(mirror: Mirror, sample: list[Sampled]) -> tuple[Fit | None, Json]:
    _, least = sampling.least_documents(mirror)
    if len(sample) < least:
        return None, {**evaluation.blank(mirror), "advice": []}
    settings, values = mirror.model.settings, label_values(mirror)
    priors = given_priors(mirror, settings["priors"], strict=False)
    smooth = settings["unknown_words"] == "smooth"
    textbook = [
        partial(method, mirror.counts, mirror.label_ids, settings["alpha"], smooth)
        for method in TEXTBOOK.values()
    ]
    examples = [each.example for each in sample]
    evidence, by_method = leave_one_out(
        mirror.counts, examples, mirror.weigh_afresh, textbook, priors, values
    )

    admitted = _admitted(sample, evidence, len(values), least)
    chosen = np.flatnonzero(admitted)
    notes = advice.on_sample([sample[index] for index in chosen], left_out=int((~admitted).sum()))
    if len(chosen) < least:
        return None, {**evaluation.blank(mirror), "advice": notes}
    if len(chosen) < len(sample):
        evidence = evidence[chosen]
        by_method = {name: predictions[chosen] for name, predictions in by_method.items()}

    fitted = fitting.fit(evidence, len(values), settings["ordinal"])
    shift = np.zeros(len(values)) if priors is None else mirror.tuned.shift_to(priors)
    by_method["tuned"] = fitting.predictions(evidence, fitted, shift, values)
    fit = _fit(mirror, fitted, evidence, by_method)
    answering = fit.best_method if settings["method"] == "auto" else settings["method"]
    truths = np.array([examples[index].column for index in chosen])
    evaluated = evaluation.report(
        mirror.model.version,
        mirror.names,
        values if settings["ordinal"] else None,
        truths,
        by_method,
        answering,
    )
    return fit, {**evaluated, "advice": notes + advice.on_results(evaluated)}


def _admitted(sample: list[Sampled], evidence: Evidence, width: int, least: int) -> Booleans:
    """People report mistakes, not successes. Feedback that looks so selected would mislead."""
    is_feedback = np.array([each.arrival == "feedback" for each in sample])
    if not is_feedback.any():
        return ~is_feedback
    if (~is_feedback).sum() >= least:
        nothing = np.zeros(width)
        predicted = fitting.predictions(evidence, fitting.unfitted(width), nothing, nothing)
        right = predicted.columns == [each.example.column for each in sample]
        unselected = right[is_feedback].mean() >= right[~is_feedback].mean() - _MOST_ACCURACY_GAP
    else:
        confirmed = np.array([each.confirmed for each in sample])
        unselected = confirmed[is_feedback].mean() >= _LEAST_CONFIRMED
    admitted: Booleans = ~is_feedback | unselected
    return admitted


def _fit(
    mirror: Mirror, fitted: fitting.Fitted, evidence: Evidence, by_method: dict[str, Predictions]
) -> Fit:
    return Fit(
        weights=fitted.weights.tolist(),
        label_ids=mirror.label_ids.tolist(),
        biases=fitted.biases.tolist(),
        slopes=fitted.slopes.tolist(),
        lengths=list(fitted.lengths),
        best_method=min(by_method, key=lambda name: by_method[name].losses.mean()),
        least_coverage=fitting.least_coverage(evidence),
    )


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
