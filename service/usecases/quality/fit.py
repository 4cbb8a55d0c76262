"""Fitting the tuned method to a sample of a model's documents, and evaluating every method."""

from collections.abc import Sequence
from functools import partial
from typing import NamedTuple, Protocol

import numpy as np
from msgspec.structs import replace

from service.bayes.compiled import Floats, Integers
from service.bayes.counts.hash_table import HashTable
from service.bayes.counts.vectors import Sums
from service.bayes.methods.base import Method
from service.bayes.methods.meaning import Duplicates, MeaningFit, Whitening
from service.bayes.methods.textbook import TEXTBOOK
from service.bayes.methods.tuned import STARTING_FIT, Fit, Tuned
from service.bayes.methods.typicality import MeaningTopic, Topic, Typicality
from service.bayes.tuning import fitting, leave_one_out, stacking
from service.bayes.tuning.fitting import Parameters, Start
from service.bayes.tuning.leave_one_out import Evidence, Predictions
from service.bayes.tuning.metrics import Booleans
from service.config import MIB
from service.decision.rules import DecisionRule
from service.mirrors import Mirror
from service.usecases.classify.scorer import score_shift, textbook_method, thresholds_by_column
from service.usecases.core import Service, budget, reading
from service.usecases.quality import advice, report, sampling
from service.usecases.quality.sampling import Sampled

_WORKING_BYTES, _BYTES_PER_COUNTED_TERM = 96 * MIB, 24
# Feedback counts as unbiased if it confirms two thirds as often as the weakest working model would,
# and is about as easy as the other documents.
_MIN_CONFIRMED, _MAX_ACCURACY_GAP = 2 / 3, 0.10
# Corrections pull the counts away from the documents that caused the mistakes, so those documents
# look harder when left out. Beyond this share of corrections, accuracy is several points too low.
_MAX_CORRECTIONS = 0.15


class Arrived(Protocol):
    @property
    def arrival(self) -> str: ...
    @property
    def confirmed(self) -> bool | None: ...


class Outcome(NamedTuple):
    fit: Fit | None
    figures: report.Figures
    curves: dict[str, report.Curve]
    advice: list[str]
    coverage: float | None = None  # The mean, of documents that are left out.


def reserve_memory(service: Service, model_name: str) -> None:
    """For a private copy of the model's counts, and the work on it."""
    with reading(service, model_name) as view:
        counted = view.labels.size
    budget.reserve(_WORKING_BYTES + _BYTES_PER_COUNTED_TERM * counted)


def fit_and_evaluate(mirror: Mirror, sample: list[Sampled]) -> Outcome:
    """The mirror must be a private one, as it is destroyed."""
    model, rule, unknown = mirror.model, mirror.rule, report.no_figures(mirror.model)
    columns = np.array([each.example.column for each in sample], np.int64)
    if not _suffices(columns, rule):
        return Outcome(None, unknown, {}, [advice.on_scarce_sample(rule)])
    evidence, by_method, typicality = _leave_one_out(mirror, sample)
    sums = mirror.sums if mirror.is_encoded else None
    mirror.counts.terms = HashTable()  # Frees memory for fitting, which needs only the totals.
    right_unfitted = fitting.predict_unfitted(evidence, len(mirror.names)) == columns
    chosen = unbiased(sample, right_unfitted, rule)
    left_out = len(sample) - len(chosen)
    sentences = advice_on_bias(sample, chosen)
    if not _suffices(columns[chosen], rule):
        return Outcome(None, unknown, {}, [advice.CANNOT_TELL, *sentences])
    if left_out:
        evidence, columns = evidence[chosen], columns[chosen]
        by_method = {name: predictions[chosen] for name, predictions in by_method.items()}

    topic = None if typicality is None else Topic.fitted_to(typicality)
    parameters = fitting.fit(evidence, len(mirror.names), rule.penalties)
    fit = _as_fit(mirror, parameters, float(right_unfitted[chosen].mean()), topic)
    by_method["tuned"] = _predictions(mirror, evidence, parameters)
    if sums:
        examples = [sample[index] for index in chosen]
        fit = _with_meaning(mirror, fit, examples, (evidence, parameters), sums, by_method["tuned"])
    if has_many_corrections(mirror, left_out):
        # Corrections can bias the sample and invert the weights. So if the accuracy of the starting
        # weights has fallen, the old fit is kept.
        majority_share = np.bincount(columns).max() / len(columns)
        before = mirror.fit.unfitted_accuracy if mirror.fit else majority_share
        safe_fit = fit if fit.unfitted_accuracy >= before else mirror.fit
        return Outcome(safe_fit, unknown, {}, [advice.CANNOT_TELL, *sentences])
    method = "tuned" if model.settings.method == "auto" else model.settings.method
    thresholds = thresholds_by_column(mirror, model.settings)
    truths = report.Truths(mirror.names, columns, evidence.weights, thresholds)
    figures = report.figures(model.version, rule, truths, by_method, method)
    curves = report.curves(truths, by_method[method])
    sentences += advice.on_figures(figures, curves, rule)
    coverage = float(np.average(evidence.coverage, weights=evidence.weights))
    return Outcome(fit, figures, curves, sentences, coverage)


def _suffices(columns: Integers, rule: DecisionRule) -> bool:
    of_others = len(columns) - np.bincount(columns).max(initial=0)
    return bool(len(columns) >= rule.min_sample and of_others >= rule.min_outside_commonest)


def _leave_one_out(
    mirror: Mirror, sample: list[Sampled]
) -> tuple[Evidence, dict[str, Predictions], Typicality | None]:
    settings, examples = mirror.model.settings, [each.example for each in sample]
    others = [partial(textbook_method, mirror, settings, name) for name in TEXTBOOK]
    tuned = partial(
        Tuned, mirror.counts, mirror.label_ids, STARTING_FIT, mirror.rule.known_words_only
    )
    evidence, by_method, typicality = leave_one_out.leave_one_out(
        mirror.counts,
        examples,
        tuned,
        others,
        partial(_shift, mirror),
        mirror.label_values,
        with_typicality=mirror.rule.known_words_only,
    )
    # Retired labels take no part in the fit, as they take none in the answers.
    evidence.log_multiples[mirror.is_retired[evidence.candidates]] = -np.inf
    return evidence, by_method, typicality


def _shift(mirror: Mirror, method: Method) -> Floats:
    shift = score_shift(mirror, mirror.model.settings, method)
    return np.zeros(len(mirror.names)) if shift is None else shift


def has_many_corrections(mirror: Mirror, left_out: int) -> bool:
    return left_out > _MAX_CORRECTIONS * mirror.labels.documents


def unbiased(sample: Sequence[Arrived], right: Booleans, rule: DecisionRule) -> Integers:
    """The indices to use. Feedback is left out if people seem to have reported only mistakes."""
    is_feedback = np.array([each.arrival == "feedback" for each in sample])
    feedback = (each for each in sample if each.arrival == "feedback")
    verdicts = [each.confirmed for each in feedback if each.confirmed is not None]
    is_unbiased = sum(verdicts) >= _MIN_CONFIRMED * rule.least_accuracy * len(verdicts)
    if is_unbiased and verdicts and (~is_feedback).sum() >= rule.min_sample:
        is_unbiased = right[~is_feedback].mean() - right[is_feedback].mean() <= _MAX_ACCURACY_GAP
    return np.flatnonzero(~is_feedback | is_unbiased)


def advice_on_bias(sample: Sequence[Arrived], chosen: Integers) -> list[str]:
    reviewed = sum(sample[index].arrival == "review" for index in chosen)
    left_out = [advice.CORRECTIONS_ONLY] if len(chosen) < len(sample) else []
    return left_out + advice.on_review_share(reviewed, len(chosen))


def _as_fit(
    mirror: Mirror, parameters: Parameters, unfitted_accuracy: float, topic: Topic | None
) -> Fit:
    return Fit(
        weights=parameters.weights.tolist(),
        label_ids=mirror.label_ids.tolist(),
        biases=parameters.biases.tolist(),
        slopes=parameters.slopes.tolist(),
        lengths=list(parameters.lengths),
        unfitted_accuracy=unfitted_accuracy,
        topic=topic,
    )


def _predictions(
    mirror: Mirror, evidence: Evidence, parameters: Parameters, start: Start = fitting.OF_COUNTS
) -> Predictions:
    shift, penalties = _shift(mirror, mirror.tuned), mirror.rule.penalties
    return fitting.cross_validated_predictions(
        evidence, parameters, penalties, shift, mirror.label_values, start
    )


def _with_meaning(
    mirror: Mirror,
    fit: Fit,
    sample: list[Sampled],
    of_counts: tuple[Evidence, Parameters],
    sums: Sums,
    predictions: Predictions,
) -> Fit:
    """Fit to the examples that the encoder could read, and replace their `predictions`."""
    rule, tag, names = mirror.rule, mirror.model.encoder_tag, mirror.name_vectors
    assert tag is not None
    assert names is not None
    vectors = sampling.vectors_of(mirror, [each.vector for each in sample])
    rows = np.flatnonzero(vectors.any(axis=1))
    vectors, examples = vectors[rows], [sample[row].example for row in rows]
    columns = np.array([each.column for each in examples], np.int64)
    if not _suffices(columns, rule):
        return fit
    if not rule.scores_meaning:
        return replace(fit, meaning_topic=MeaningTopic.fitted_to(tag, vectors))
    duplicates = Duplicates.of([each.duplicates for each in examples], mirror.tuned.columns)
    evidence, parameters = of_counts
    evidence = stacking.evidence_of(
        evidence[rows], parameters, (vectors, columns, duplicates), sums, names
    )
    parameters = fitting.fit(evidence, len(mirror.names), rule.penalties, stacking.START)
    predictions[rows] = _predictions(mirror, evidence, parameters, stacking.START)
    whitening = Whitening.fitted_to(vectors, columns).packed()
    fitted = MeaningFit(tag, parameters.weights.tolist(), parameters.biases.tolist(), whitening)
    return replace(fit, meaning=fitted)
