"""The compiled multi-label method equals its formula, and its fit finds the minimum."""

from collections import Counter
from math import log, log1p, sqrt

import numpy as np
import pytest
from scipy.optimize import minimize
from scipy.special import expit, logit

from service.bayes.counts.counts import ALL_LABELS, Counts, entries_of
from service.bayes.one_vs_rest import fitting
from service.bayes.one_vs_rest.tuned import STARTING_WEIGHTS, LeftOut, TunedOneVsRest
from service.bayes.text.terms import KIND_SHIFT, extract
from tests.support.corpus import TOPICS, tickets
from tests.support.reference import reference_terms

IDS = {name: number for number, name in enumerate(TOPICS, 1)}
# The first text is there three times, once with other labels.
DOCUMENTS = [*tickets(40), tickets(1)[0], (tickets(1)[0][0], ["bug"]), ("unheard of", ["bug"])]


@pytest.fixture
def method():
    counts = Counts()
    for text, labels in DOCUMENTS:
        for label_id in (ALL_LABELS, *map(IDS.get, labels)):
            counts.apply(entries_of(extract([text]), np.array([label_id]), np.array([1])))
    return TunedOneVsRest(counts, np.array(list(IDS.values())), None)


def formula(text, label, documents):
    share = (sum(label in labels for _, labels in DOCUMENTS) + 0.5) / (len(DOCUMENTS) + 1)
    in_all = Counter(key for each, _ in documents for key in reference_terms(each))
    with_label = Counter(
        key for x, labels in documents if label in labels for key in reference_terms(x)
    )
    terms, features = reference_terms(text), []
    known = [key for key in terms if in_all[key]]
    for kind in (1, 2, 3):
        for s in (1, 8):
            evidence = [
                logit((with_label[key] + s * share) / (in_all[key] + s)) - logit(share)
                if with_label[key]
                else -log1p(in_all[key] / s)
                for key in known
                if key >> KIND_SHIFT == kind
            ]
            greatest, norm = max([0, *evidence]), sqrt(len(terms) + 1)
            odds = greatest + logit(share)
            features += [
                sum(each for each in evidence if each > 0) / norm,
                sum(each for each in evidence if each < 0) / norm,
                greatest,
                (odds + sqrt(odds**2 + 2)) / 2 if greatest else 0,
            ]
    return [*features, logit(share), log(len(known) + 1)]


def test_log_odds_follow_the_formula_whether_cached_or_not(method):
    texts = [text for text, _ in tickets(5, seed=1)] + ["novel words only"]
    features = [[formula(text, label, DOCUMENTS) for label in IDS] for text in texts]

    for _ in range(2):
        found = method.score(extract(texts)).log_scores
        np.testing.assert_allclose(
            found, features @ STARTING_WEIGHTS[:-1] + STARTING_WEIGHTS[-1], atol=1e-4
        )


@pytest.mark.parametrize("index", [0, 1, len(DOCUMENTS) - 1])
def test_a_text_is_left_out_with_all_of_its_copies(method, index):
    text = DOCUMENTS[index][0]
    copies = np.zeros((1, len(IDS) + 1), np.int32)
    for labels in (labels for each, labels in DOCUMENTS if each == text):
        copies[0, [ALL_LABELS, *map(IDS.get, labels)]] += 1
    before = method.score(extract([text])).log_scores

    (found,), _ = method.features_left_out(LeftOut(extract([text]), copies))

    rest = [each for each in DOCUMENTS if each[0] != text]
    np.testing.assert_allclose(found, [formula(text, label, rest) for label in IDS], atol=1e-4)
    np.testing.assert_array_equal(method.score(extract([text])).log_scores, before)


def test_the_fit_reaches_the_minimum_that_a_general_optimiser_finds():
    random, start = np.random.default_rng(0), np.array([1.0, 0, 0])
    features, columns = random.normal(size=(600, 2)), np.repeat(np.arange(3), 200)
    features = (features - features.mean(axis=0)) / features.std(axis=0) * 0.99
    truths = random.random(600) < expit(features[:, 0] * (1 + columns) - columns)
    weights, design = random.random(600), np.column_stack([features, np.ones(600)])

    def loss(vector):
        shared, departures = vector[:3], vector[3:].reshape(3, 3)
        log_odds = np.vecdot(design, (shared + departures)[columns])
        penalty = 5 * np.sum((shared - start) ** 2) + np.sum([30, 30, 1] * departures**2)
        return weights @ (np.logaddexp(0, log_odds) - truths * log_odds) + penalty / 2

    pairs = fitting.Pairs(np.arange(600) % 200, columns, truths, weights, np.float32(features))
    fitted, _ = fitting.fit(pairs, 3, start)

    best = minimize(loss, np.zeros(12)).x
    rows = fitted.rows(np.array([7, 8, 9, 10]), [7, 8, 9])
    np.testing.assert_allclose(rows[:3], best[:3] + best[3:].reshape(3, 3), atol=1e-3)
    assert rows[3].tolist() == fitted.shared
