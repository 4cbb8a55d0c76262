"""From a sample of a model's documents to a fit, and an evaluation that can be believed."""

from functools import partial

import numpy as np

from service.bayes.compiled import Integers
from service.bayes.counts.hash_table import HashTable
from service.bayes.methods.textbook import TEXTBOOK
from service.bayes.methods.tuned import Fit
from service.bayes.tuning import fitting
from service.bayes.tuning.leave_one_out import Evidence, Predictions, leave_one_out
from service.bayes.tuning.metrics import Booleans
from service.mirrors import Mirror
from service.usecases.classify.scoring import given_priors, label_values
from service.usecases.core.service import Json
from service.usecases.quality import advice, evaluation, sampling
from service.usecases.quality.sampling import Sampled

# Feedback looks unselected if it often confirms, and is about as easy as the other documents.
_MIN_CONFIRMED, _MAX_ACCURACY_GAP = 1 / 3, 0.10
# Corrections were picked to outweigh the documents before them, so leaving one of those out makes
# it look harder than it is. Beyond this share of corrections that misleads by several points.
_MAX_CORRECTIONS = 0.15


def fit_and_judge(mirror: Mirror, sample: list[Sampled]) -> tuple[Fit | None, Json]:
    """The mirror must be the caller's own, and is used up."""
    _, least = sampling.least_documents(mirror)
    if len(sample) < least:
        return None, evaluation.blank(mirror, [])
    evidence, by_method = _leave_out(mirror, sample)
    mirror.counts.terms = (
        HashTable()
    )  # Only the totals are needed now, and fitting wants the memory.
    truths = np.array([each.example.column for each in sample])
    right_unfitted = fitting.unfitted_columns(evidence, len(mirror.names)) == truths
    chosen = _unselected(sample, right_unfitted, least)
    left_out = len(sample) - len(chosen)
    notes = advice.on_sample([sample[index] for index in chosen], left_out)
    cannot_tell = evaluation.blank(mirror, [advice.CANNOT_TELL, *notes])
    if len(chosen) < least:
        return None, cannot_tell
    if left_out:
        evidence, truths = evidence[chosen], truths[chosen]
        by_method = {name: predictions[chosen] for name, predictions in by_method.items()}

    fit = _fit(mirror, evidence, float(right_unfitted[chosen].mean()), by_method)
    if left_out > _MAX_CORRECTIONS * mirror.counts.totals.documents.sum():
        # If that has made the sample look harder than before, a fit could turn the evidence round.
        by_guessing = np.bincount(truths).max() / len(truths)
        before = mirror.fit.unfitted_accuracy if mirror.fit else by_guessing
        return fit if fit.unfitted_accuracy >= before else mirror.fit, cannot_tell
    settings = mirror.model.settings
    answering = fit.best_method if settings["method"] == "auto" else settings["method"]
    scale = label_values(mirror) if settings["ordinal"] else None
    evaluated = evaluation.report(
        mirror.model.version, mirror.names, scale, truths, by_method, answering
    )
    return fit, {**evaluated, "advice": notes + advice.on_results(evaluated)}


def _leave_out(mirror: Mirror, sample: list[Sampled]) -> tuple[Evidence, dict[str, Predictions]]:
    settings = mirror.model.settings
    smooth = settings["unknown_words"] == "smooth"
    textbook = [
        partial(method, mirror.counts, mirror.label_ids, settings["alpha"], smooth)
        for method in TEXTBOOK.values()
    ]
    examples, priors = [each.example for each in sample], given_priors(mirror, settings["priors"])
    return leave_one_out(
        mirror.counts, examples, mirror.weigh_afresh, textbook, priors, label_values(mirror)
    )


def _unselected(sample: list[Sampled], right: Booleans, least: int) -> Integers:
    """Which of the sample to go by. People report mistakes, and such feedback would mislead."""
    is_feedback = np.array([each.arrival == "feedback" for each in sample])
    verdicts = [
        each.confirmed
        for each in sample
        if each.arrival == "feedback" and each.confirmed is not None
    ]
    looks_unselected = sum(verdicts) >= _MIN_CONFIRMED * len(verdicts)
    if looks_unselected and verdicts and (~is_feedback).sum() >= least:
        looks_unselected = (
            right[~is_feedback].mean() - right[is_feedback].mean() <= _MAX_ACCURACY_GAP
        )
    return np.flatnonzero(~is_feedback | looks_unselected)


def _fit(
    mirror: Mirror, evidence: Evidence, unfitted_accuracy: float, by_method: dict[str, Predictions]
) -> Fit:
    """Adds the tuned method's predictions to the others."""
    settings, values = mirror.model.settings, label_values(mirror)
    fitted = fitting.fit(evidence, len(values), settings["ordinal"])
    priors = given_priors(mirror, settings["priors"])
    shift = np.zeros(len(values)) if priors is None else mirror.tuned.shift_to(priors)
    by_method["tuned"] = fitting.fair_predictions(
        evidence, fitted, settings["ordinal"], shift, values
    )
    return Fit(
        weights=fitted.weights.tolist(),
        label_ids=mirror.label_ids.tolist(),
        biases=fitted.biases.tolist(),
        slopes=fitted.slopes.tolist(),
        lengths=list(fitted.lengths),
        best_method=min(by_method, key=lambda name: by_method[name].losses.mean()),
        unfitted_accuracy=unfitted_accuracy,
        least_coverage=fitting.least_coverage(evidence),
    )
