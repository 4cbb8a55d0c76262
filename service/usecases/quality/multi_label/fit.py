"""Fitting the tuned method of a multi-label model, and evaluating every method."""

from collections.abc import Sequence
from dataclasses import replace

import msgspec
import numpy as np
from more_itertools import sliced

from service.bayes.compiled import Floats, Integers
from service.bayes.methods.base import MIN_DOCUMENTS_PER_LABEL
from service.bayes.methods.meaning import Centroids
from service.bayes.methods.regressions import Regression, Regressions
from service.bayes.methods.tuned import Fit
from service.bayes.one_vs_rest import fitting, meaning, tuned
from service.bayes.one_vs_rest.base import sigmoid, unfitted_cut
from service.bayes.one_vs_rest.fitting import Pairs
from service.bayes.tuning.leave_one_out import held_out
from service.bayes.tuning.metrics import Booleans
from service.bayes.tuning.stacking import FOLDS
from service.mirrors import Mirror
from service.usecases.classify.scorer import textbook_method, thresholds_by_column
from service.usecases.quality import advice, report
from service.usecases.quality.fit import Outcome, advice_on_bias, has_many_corrections, unbiased
from service.usecases.quality.multi_label import report as pair_report
from service.usecases.quality.multi_label import sampling
from service.usecases.quality.multi_label.report import Answers, Cases
from service.usecases.quality.multi_label.sampling import MAX_CANDIDATES, Example
from service.usecases.quality.sampling import vectors_of

_SAMPLED_LABELS = 12
# Bernoulli passes over the vocabulary after each change, so the sample is left out in parts.
_TEXTBOOK_PARTS = 50
# With fewer cases of a label, or fewer without one, a fit learns to give one answer always.
_MIN_OF_EACH_TRUTH = 10


def fit_and_evaluate(mirror: Mirror, sample: list[Example]) -> Outcome:
    """The mirror must be a private one."""
    model, rule, unknown = mirror.model, mirror.rule, report.no_figures(mirror.model)
    if len(sample) < rule.min_sample or not mirror.answerable:
        return Outcome(None, unknown, {}, [])
    pairs, multiples, coverages = _leave_one_out(mirror, sample)
    cases = _cases(mirror, sample, pairs, multiples, np.arange(len(sample)))
    unfitted = pairs.features @ tuned.STARTING_WEIGHTS[:-1] + tuned.STARTING_WEIGHTS[-1]
    are_right = cases.are_right(sigmoid(unfitted) >= unfitted_cut(len(sample)))
    chosen = unbiased(sample, are_right, rule)
    left_out = len(sample) - len(chosen)
    sentences = advice_on_bias(sample, chosen)
    cases = _cases(mirror, sample, pairs, multiples, chosen)
    # Leaving out a label's only document leaves nothing to recognise it by.
    is_learnable = mirror.method.documents >= MIN_DOCUMENTS_PER_LABEL
    pairs.weights = cases.weights * is_learnable[pairs.columns]
    of_each_truth = np.bincount(pairs.truths[pairs.weights > 0], minlength=2)
    if len(chosen) < rule.min_sample or of_each_truth.min() < _MIN_OF_EACH_TRUTH:
        scarce = advice.CANNOT_TELL if left_out else advice.on_scarce_cases(_MIN_OF_EACH_TRUTH)
        return Outcome(None, unknown, {}, [scarce, *sentences])

    regressions, log_odds = _fit(mirror, sample, pairs, multiples)
    accuracy = float(are_right[chosen].mean())
    fit = Fit([], mirror.label_ids.tolist(), [], [], [], accuracy, regressions=regressions)
    if has_many_corrections(mirror, left_out):
        is_safe = mirror.fit is None or accuracy >= mirror.fit.unfitted_accuracy
        return Outcome(
            fit if is_safe else mirror.fit, unknown, {}, [advice.CANNOT_TELL, *sentences]
        )
    cut = (regressions.of_meaning or regressions.of_rivals).cut
    by_method = _textbook_answers(mirror, sample, pairs)
    by_method["tuned"] = _answers(mirror, pairs, log_odds, cut)
    method = "tuned" if model.settings.method == "auto" else model.settings.method
    figures = pair_report.figures(model.version, cases, by_method, method)
    curves = pair_report.curves(cases, by_method[method].probabilities)
    sentences += advice.on_figures(figures, curves, rule)
    coverage = float(np.average(coverages, weights=cases.text_weights))
    return Outcome(fit, figures, curves, sentences, coverage)


def _leave_one_out(mirror: Mirror, sample: list[Example]) -> tuple[Pairs, Floats, Floats]:
    """The pairs, how many labels each stands for, and each text's coverage."""
    method = tuned.TunedOneVsRest(mirror.counts, mirror.label_ids, None)
    labels, random = len(mirror.names), np.random.default_rng(0)
    width, strong = min(labels, MAX_CANDIDATES), MAX_CANDIDATES - _SAMPLED_LABELS
    columns = np.tile(np.arange(width), (len(sample), 1))
    truths, coverages = np.empty(columns.shape, np.bool_), np.empty(len(sample))
    features, multiples = np.empty((*columns.shape, tuned.FEATURES), np.float32), np.ones(width)
    rows = slice(0, 0)
    for examples in sampling.in_chunks(mirror, sample):
        rows = slice(rows.stop, rows.stop + len(examples))
        found, scores = method.features_left_out(sampling.as_left_out(mirror, examples))
        applies = sampling.truths_of(mirror, [each.label_ids for each in examples])
        if labels > MAX_CANDIDATES:
            order = np.argsort(np.where(applies, -np.inf, -scores.log_scores))
            rest = random.permuted(order[:, strong:], axis=1)
            columns[rows] = np.hstack([order[:, :strong], rest[:, :_SAMPLED_LABELS]])
            multiples[strong:] = rest.shape[1] / _SAMPLED_LABELS
        at = np.arange(len(examples))[:, None], columns[rows]
        features[rows], truths[rows], coverages[rows] = found[at], applies[at], scores.coverage
    order = np.argsort(columns.ravel(), kind="stable")
    at = np.divmod(order, width)
    pairs = Pairs(at[0], columns[at], truths[at], multiples[at[1]], features[at])
    return pairs, multiples[at[1]], coverages


def _cases(
    mirror: Mirror, sample: list[Example], pairs: Pairs, multiples: Floats, chosen: Integers
) -> Cases:
    """A rare label that was sampled beyond its share is weighted back down to that share."""
    is_chosen = np.isin(np.arange(len(sample)), chosen)
    is_drawn = is_chosen & [not each.is_top_up for each in sample]
    applies, drawn, labels = (
        pairs.truths & is_chosen[pairs.texts],
        is_drawn[pairs.texts],
        mirror.names,
    )
    in_all, by_chance = (
        np.bincount(pairs.columns[counted], minlength=len(labels))
        for counted in (applies, applies & drawn)
    )
    expected = mirror.method.documents * is_drawn.sum() / mirror.labels.documents
    shares = np.where(in_all > by_chance, np.minimum(expected / np.maximum(in_all, 1), 1), 1)
    weights = np.where(applies, shares[pairs.columns], drawn * multiples)
    # Retired labels take no part in the figures, as they take none in the answers.
    is_open = ~mirror.is_retired[pairs.columns]
    truths = applies & is_open
    return Cases(
        labels, is_drawn.astype(np.float64), pairs.texts, pairs.columns, truths, weights * is_open
    )


def _fit(
    mirror: Mirror, sample: list[Example], pairs: Pairs, multiples: Floats
) -> tuple[Regressions, Floats]:
    """Also returns each pair's held-out log odds."""
    labels = len(mirror.names)
    of_terms, log_odds = fitting.fit(pairs, labels, tuned.STARTING_WEIGHTS)
    probabilities = sigmoid(log_odds)
    rivals = np.bincount(pairs.texts, probabilities * multiples)[pairs.texts] - probabilities
    features = np.column_stack([log_odds, *tuned.rival_features(rivals)]).astype(np.float32)
    of_rivals, log_odds = fitting.fit(
        replace(pairs, features=features), labels, tuned.STARTING_RIVAL_WEIGHTS
    )
    regressions = Regressions(of_terms, of_rivals)
    if mirror.is_encoded and (fitted := _fit_meaning(mirror, sample, pairs, log_odds)):
        of_meaning, whitening, log_odds = fitted
        regressions = msgspec.structs.replace(
            regressions,
            of_meaning=of_meaning,
            encoder_tag=mirror.model.encoder_tag,
            whitening=whitening,
        )
    return regressions, log_odds


def _fit_meaning(
    mirror: Mirror, sample: list[Example], pairs: Pairs, log_odds: Floats
) -> tuple[Regression, bytes, Floats] | None:
    """To the examples that the encoder could read. The others keep their log odds."""
    assert mirror.name_vectors is not None
    vectors = vectors_of(mirror, [each.vector for each in sample])
    was_read: Booleans = np.any(vectors, axis=1)
    if was_read.sum() < mirror.rule.min_sample:
        return None
    features = np.empty((len(log_odds), len(meaning.STARTING_WEIGHTS) - 1), np.float32)
    features[:, 0], folds, by_text = log_odds, np.arange(len(sample)) % FOLDS, _by_text(pairs)
    for fold in range(FOLDS):
        whitening = meaning.whitening_of(vectors[was_read & (folds != fold)])
        centroids = Centroids(mirror.sums, mirror.name_vectors, whitening)
        for texts in sliced(np.flatnonzero(folds == fold).tolist(), sampling.chunk_size(mirror)):
            duplicates = sampling.duplicates_of(mirror, [sample[text] for text in texts])
            found = meaning.cosines(centroids, vectors[texts], duplicates)
            columns = pairs.columns[by_text[texts], None]
            features[by_text[texts], 1:] = np.take_along_axis(found, columns, axis=1)
    counts = was_read[pairs.texts]
    read = replace(pairs, features=features, weights=pairs.weights * counts)
    fitted, combined = fitting.fit(read, len(mirror.names), meaning.STARTING_WEIGHTS)
    whitening = meaning.whitening_of(vectors[was_read])
    return fitted, whitening.packed(), np.where(counts, combined, log_odds)


def _textbook_answers(
    mirror: Mirror, sample: Sequence[Example], pairs: Pairs
) -> dict[str, Answers]:
    methods, by_text = mirror.rule.textbook_methods, _by_text(pairs)
    log_odds = {name: np.empty(len(pairs.texts)) for name in methods}
    step = -(-len(sample) // _TEXTBOOK_PARTS)
    for start in range(0, len(sample), step):
        places = by_text[start : start + step]
        with held_out(mirror.counts, sample[start : start + step]) as terms:
            for name in methods:
                scores = textbook_method(mirror, mirror.model.settings, name).score(terms)
                log_odds[name][places] = np.take_along_axis(scores[0], pairs.columns[places], 1)
    return {name: _answers(mirror, pairs, log_odds[name], methods[name].cut) for name in methods}


def _by_text(pairs: Pairs) -> Integers:
    """A row for each text, with the places of its pairs."""
    return np.argsort(pairs.texts, kind="stable").reshape(pairs.texts.max() + 1, -1)


def _answers(mirror: Mirror, pairs: Pairs, log_odds: Floats, cut: float) -> Answers:
    settings, probabilities = mirror.model.settings, sigmoid(log_odds)
    cut = settings.min_probability or cut
    limits = np.nan_to_num(thresholds_by_column(mirror, settings), nan=cut)
    return Answers(probabilities, probabilities >= limits[pairs.columns], cut)
