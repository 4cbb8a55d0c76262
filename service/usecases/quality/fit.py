"""Sampling a model's documents, fitting the tuned method to them, and evaluating every method."""

from collections.abc import Iterator, Sequence
from functools import partial
from typing import NamedTuple

import numpy as np
import sqlalchemy as sa

from service import store
from service.bayes.compiled import Integers
from service.bayes.counts.hash_table import HashTable
from service.bayes.methods.textbook import TEXTBOOK
from service.bayes.methods.tuned import Fit
from service.bayes.tuning import fitting, leave_one_out
from service.bayes.tuning.leave_one_out import MAX_CANDIDATES, Evidence, Example, Predictions
from service.bayes.tuning.metrics import Booleans
from service.config import MIB
from service.mirrors import Mirror
from service.store import packing
from service.store.documents import DocumentRow
from service.usecases.classify.scorer import given_priors, textbook_method
from service.usecases.core import Service, budget, reading
from service.usecases.quality import report

# These bound the memory of a tuning. A cell is one document's evidence for one label.
_MAX_DOCUMENTS, _MAX_CELLS, _MAX_BYTES = 10_000, 800_000, 32 * MIB
_WORKING_BYTES, _BYTES_PER_COUNTED_TERM = 96 * MIB, 24
# Feedback counts as unbiased if it often confirms, and is about as easy as the other documents.
_MIN_CONFIRMED, _MAX_ACCURACY_GAP = 1 / 3, 0.10
# Corrections pull the counts away from the documents that caused the mistakes, so those documents
# look harder when left out. Beyond this share of corrections, accuracy is several points too low.
_MAX_CORRECTIONS = 0.15

_CORRECTIONS_ONLY = (
    "The feedback looks like corrections only. It is learned, but left out of tuning. "
    "Send confirmations too, and seed every label with ordinary examples."
)
_CANNOT_TELL = "With so many corrections, the model cannot tell how accurate it is."


class Sampled(NamedTuple):
    example: Example
    arrival: str
    confirmed: bool | None  # Whether its label is the predicted one, if there was a prediction.


def reserve_memory(service: Service, model_name: str) -> None:
    """For a private copy of the model's counts, and the work on it."""
    with reading(service, model_name) as view:
        counted = sum(label.size for label in view.labels.in_use())
    budget.reserve(_WORKING_BYTES + _BYTES_PER_COUNTED_TERM * counted)


def draw_sample(connection: sa.Connection, mirror: Mirror) -> list[Sampled]:
    """A sample of the feedback and one of the rest, in the order of their fingerprints."""
    labels = [each.id for each in mirror.in_use if each.documents >= report.MIN_DOCUMENTS_PER_LABEL]
    size = min(_MAX_DOCUMENTS, _MAX_CELLS // min(len(mirror.in_use), MAX_CANDIDATES))
    drawn: dict[int, Sampled] = {}
    for kind in (False, True):
        positions = store.documents.sample(connection, mirror.model.id, labels, size, feedback=kind)
        term_bytes = 0
        for document, example in examples_at(connection, mirror, positions):
            predicted = document.predicted_label_id
            confirmed = None if predicted is None else predicted == document.label_id
            drawn.setdefault(document.fingerprint, Sampled(example, document.arrival, confirmed))
            if (term_bytes := term_bytes + len(document.terms)) > _MAX_BYTES:
                break
    return [drawn[fingerprint] for fingerprint in sorted(drawn)]


def examples_at(
    connection: sa.Connection, mirror: Mirror, positions: Sequence[int]
) -> Iterator[tuple[DocumentRow, Example]]:
    columns = {label.id: column for column, label in enumerate(mirror.in_use)}
    for found in store.documents.at_positions(connection, mirror.model.id, positions):
        fingerprints = [document.fingerprint for document in found]
        duplicates = store.documents.duplicates(connection, mirror.model.id, fingerprints)
        for each in found:
            terms = packing.unpack_terms([each.terms])
            yield each, Example(terms, columns[each.label_id], duplicates[each.fingerprint])


def fit_and_evaluate(
    mirror: Mirror, sample: list[Sampled]
) -> tuple[Fit | None, report.Figures, list[str]]:
    """The fit, the figures and advice. The mirror must be a private one, as it is destroyed."""
    model, rule, unknown = mirror.model, mirror.rule, report.no_figures(mirror.model)
    if len(sample) < rule.min_sample:
        return None, unknown, []
    evidence, by_method = _leave_one_out(mirror, sample)
    mirror.counts.terms = HashTable()  # Frees memory for fitting, which needs only the totals.
    truths = np.array([each.example.column for each in sample])
    right_unfitted = fitting.predict_unfitted(evidence, len(mirror.names)) == truths
    chosen = _unbiased(sample, right_unfitted, rule.min_sample)
    left_out = len(sample) - len(chosen)
    advice = _advice_on_sample([sample[index] for index in chosen], left_out)
    if len(chosen) < rule.min_sample:
        return None, unknown, [_CANNOT_TELL, *advice]
    if left_out:
        evidence, truths = evidence[chosen], truths[chosen]
        by_method = {name: predictions[chosen] for name, predictions in by_method.items()}

    fit = _fit(mirror, evidence, float(right_unfitted[chosen].mean()), by_method)
    if left_out > _MAX_CORRECTIONS * mirror.labels.documents:
        # Corrections can bias the sample and invert the weights. So if the accuracy of the starting
        # weights has fallen, the old fit is kept.
        majority_share = np.bincount(truths).max() / len(truths)
        before = mirror.fit.unfitted_accuracy if mirror.fit else majority_share
        safe_fit = fit if fit.unfitted_accuracy >= before else mirror.fit
        return safe_fit, unknown, [_CANNOT_TELL, *advice]
    method = fit.best_method if model.settings.method == "auto" else model.settings.method
    figures = report.figures(model.version, rule, mirror.names, truths, by_method, method)
    return fit, figures, advice + report.advice_on_figures(figures, rule)


def _leave_one_out(
    mirror: Mirror, sample: list[Sampled]
) -> tuple[Evidence, dict[str, Predictions]]:
    settings, examples = mirror.model.settings, [each.example for each in sample]
    others = [partial(textbook_method, mirror, settings, name) for name in TEXTBOOK]
    priors = given_priors(mirror, settings.priors)
    return leave_one_out.leave_one_out(
        mirror.counts, examples, mirror.new_tuned, others, priors, mirror.label_values
    )


def _unbiased(sample: list[Sampled], right: Booleans, min_sample: int) -> Integers:
    """The indices to use. Feedback is left out if people seem to have reported only mistakes."""
    is_feedback = np.array([each.arrival == "feedback" for each in sample])
    feedback = (each for each in sample if each.arrival == "feedback")
    verdicts = [each.confirmed for each in feedback if each.confirmed is not None]
    is_unbiased = sum(verdicts) >= _MIN_CONFIRMED * len(verdicts)
    if is_unbiased and verdicts and (~is_feedback).sum() >= min_sample:
        is_unbiased = right[~is_feedback].mean() - right[is_feedback].mean() <= _MAX_ACCURACY_GAP
    return np.flatnonzero(~is_feedback | is_unbiased)


def _advice_on_sample(sample: list[Sampled], left_out: int) -> list[str]:
    advice = [_CORRECTIONS_ONLY] if left_out else []
    reviewed = sum(each.arrival == "review" for each in sample)
    if reviewed > len(sample) / 10:
        advice.append(
            f"{reviewed / len(sample):.0%} of the sample came from the review queue, which picks "
            "hard texts. Expect better accuracy on ordinary texts than is shown here."
        )
    return advice


def _fit(
    mirror: Mirror, evidence: Evidence, unfitted_accuracy: float, by_method: dict[str, Predictions]
) -> Fit:
    """Also adds the tuned method's predictions to `by_method`."""
    values, penalties = mirror.label_values, mirror.rule.l2_penalties
    parameters = fitting.fit(evidence, len(values), penalties)
    priors = given_priors(mirror, mirror.model.settings.priors)
    shift = np.zeros(len(values)) if priors is None else mirror.tuned.shift_to(priors)
    by_method["tuned"] = fitting.cross_validated_predictions(
        evidence, parameters, penalties, shift, values
    )
    return Fit(
        weights=parameters.weights.tolist(),
        label_ids=mirror.label_ids.tolist(),
        biases=parameters.biases.tolist(),
        slopes=parameters.slopes.tolist(),
        lengths=list(parameters.lengths),
        best_method=min(by_method, key=lambda name: by_method[name].losses.mean()),
        unfitted_accuracy=unfitted_accuracy,
        min_coverage=fitting.min_coverage(evidence),
    )
