import numpy as np
import pytest
from sklearn.metrics import cohen_kappa_score, precision_recall_fscore_support

from service.bayes.methods.base import rank
from service.bayes.tuning import metrics

RANDOM = np.random.default_rng(0)
TRUTHS = RANDOM.integers(0, 5, 300)
PREDICTED = np.clip(TRUTHS + RANDOM.integers(-1, 2, 300), 0, 4)
WEIGHTS = RANDOM.uniform(0.1, 1, 300)


def test_precision_recall_and_f1_equal_scikit_learns():
    support, *shares = metrics.per_label(TRUTHS, PREDICTED, WEIGHTS, 5)

    expected = precision_recall_fscore_support(
        TRUTHS, PREDICTED, average=None, sample_weight=WEIGHTS
    )
    np.testing.assert_allclose(shares, expected[:3])
    assert support.tolist() == np.bincount(TRUTHS).tolist()


def test_a_curve_is_the_precision_and_recall_of_each_threshold():
    probabilities = RANDOM.dirichlet(np.ones(5), 300).round(2)
    columns = np.broadcast_to(np.arange(5), (300, 5))

    precisions, recalls = metrics.curves(TRUTHS, columns, probabilities, WEIGHTS, 5)

    for step, threshold in enumerate(metrics.CURVE_THRESHOLDS[:15]):
        expected = precision_recall_fscore_support(
            TRUTHS == 3, probabilities[:, 3] >= threshold, average="binary", sample_weight=WEIGHTS
        )
        assert (precisions[3, step], recalls[3, step]) == pytest.approx(expected[:2])


def test_kappa_equals_scikit_learns():
    expected = cohen_kappa_score(TRUTHS, PREDICTED, weights="quadratic", sample_weight=WEIGHTS)

    assert metrics.quadratic_kappa(TRUTHS, PREDICTED, WEIGHTS) == pytest.approx(expected)


def test_calibration_error_weighs_each_bins_gap():
    probabilities = np.array([1.0, 1.0, 1.0, 0.5])
    right = np.array([True, True, False, True])

    error = metrics.reliability(probabilities, right, np.ones(4)).calibration_error()

    assert error == pytest.approx(3 / 4 * 1 / 3 + 1 / 4 * 1 / 2)


def test_a_threshold_needs_more_than_a_lucky_run():
    assert metrics.threshold(np.linspace(1, 0.9, 5), np.ones(5, bool), np.ones(5), 0.95) is None


def test_a_threshold_never_splits_a_tie():
    probabilities = np.repeat([0.99, 0.8], 100)
    right = np.arange(200) < 150

    assert metrics.threshold(probabilities, right, np.ones(200), 0.9) == (0.99, 0.5)


def test_many_sure_answers_do_not_carry_unsure_ones_over_the_threshold():
    probabilities = np.repeat([0.999, 0.96, 0.4], [5000, 200, 200])
    right = np.concatenate([np.ones(5000), np.arange(200) < 192, np.arange(200) < 80]) > 0

    cut, _ = metrics.threshold(probabilities, right, np.ones(5400), 0.95)

    assert (right.mean() > 0.95, cut) == (True, 0.96)


@pytest.mark.parametrize("top", [1, 3, 16, 17, 40])
def test_ranking_is_a_stable_sort_of_the_softmax(top):
    scores = np.random.default_rng(top).integers(0, 8, (20, 40)).astype(float)
    softmax = np.exp(scores) / np.exp(scores).sum(axis=1, keepdims=True)

    best, probabilities, means = rank(scores - 5000, top, np.arange(40.0))

    assert best.tolist() == np.argsort(-scores, kind="stable")[:, :top].tolist()
    np.testing.assert_allclose(probabilities, np.take_along_axis(softmax, best, 1))
    np.testing.assert_allclose(means, softmax @ np.arange(40))
