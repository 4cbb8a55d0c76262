"""The scoring methods, against scikit-learn and against their formulas."""

import math
from collections import Counter, defaultdict

import numpy as np
import pytest
from sklearn.feature_extraction.text import CountVectorizer
from sklearn.naive_bayes import BernoulliNB, ComplementNB, MultinomialNB
from sklearn.pipeline import make_pipeline

from tests.support.corpus import topics
from tests.support.reference import reference_terms

PEERS = {"multinomial": MultinomialNB, "bernoulli": BernoulliNB, "complement": ComplementNB}
METHODS = [*PEERS, "tuned"]
QUERIES = [f"{text} unheard" for text, _ in topics(12, seed=9)]


def probabilities(api, model="default", **options):
    """A row per query, and a column per label in alphabetical order."""
    results = api.post(f"/models/{model}/classify/batch", texts=QUERIES, **options)["results"]
    by_label = (sorted(result["scores"], key=lambda score: score["label"]) for result in results)
    return np.array([[score["probability"] for score in scores] for scores in by_label])


def assert_equal_to_scikit_learn(api, pairs):
    for method, peer in PEERS.items():
        for alpha in (1, 0.01, 30):
            fitted = make_pipeline(CountVectorizer(analyzer=str.split), peer(alpha=alpha))
            expected = fitted.fit(*zip(*pairs, strict=True)).predict_proba(QUERIES)
            found = probabilities(api, method=method, alpha=alpha)
            np.testing.assert_allclose(found, expected, rtol=1e-9, atol=1e-12)


def test_the_textbook_methods_equal_scikit_learn_through_relabels_and_deletes(api):
    pairs = topics(80)
    stored = dict(zip(api.learn(pairs)["ids"], pairs, strict=True))
    assert_equal_to_scikit_learn(api, stored.values())

    for document_id in list(stored)[:10]:
        api.patch(f"/documents/{document_id}", label="other")
        stored[document_id] = (stored[document_id][0], "other")
    for document_id in list(stored)[5:40]:
        api.delete(f"/documents/{document_id}")
        del stored[document_id]

    assert_equal_to_scikit_learn(api, stored.values())


def test_untuned_tuned_is_the_documented_formula(api):
    pairs = topics(31)
    api.learn(pairs)
    counts, documents = defaultdict(Counter), Counter(label for _, label in pairs)
    for text, label in pairs:
        for key in reference_terms(text):
            counts[key][label] += 1
    sizes = sum(counts.values(), Counter())
    mean_size = np.mean([size**-0.5 for size in sizes.values()]) ** -2

    def scores(text):
        terms, sums = reference_terms(text), Counter()
        for key in terms:
            rates = {label: n * mean_size / sizes[label] for label, n in counts[key].items()}
            shares = [rate / sum(rates.values()) for rate in rates.values()]
            focus = 1 + sum(share * math.log(share) for share in shares) / math.log(3)
            for label, rate in rates.items():
                sums[label] += focus * math.log1p(rate / 0.1) + (0.4 + 1.5 * focus) * math.log1p(
                    rate / 2
                )
        caution = 1.7 * 31 / (31 + 12) / (len(terms) + 1) ** 0.75
        return [
            caution * (mean_size / sizes[label]) ** 0.1 * sums[label]
            + 0.2 * math.log(documents[label] + 0.5)
            for label in sorted(documents)
        ]

    odds = np.exp([scores(text) for text in QUERIES])
    np.testing.assert_allclose(
        probabilities(api, method="tuned"), odds / odds.sum(axis=1, keepdims=True)
    )


@pytest.mark.parametrize("method", METHODS)
def test_order_and_batching_are_irrelevant_and_forgetting_is_exact(api, method):
    pairs = topics(20)
    api.learn(pairs)
    api.put("/models/other")
    for text, label in reversed(pairs):
        api.post("/models/other/documents", text=text, label=label)
    api.learn(topics(9, labels=["cards", "junk"], seed=5), "other", source="bad")
    assert probabilities(api, "other", method=method).shape == (12, 4)

    api.delete("/models/other/documents", source="bad")

    np.testing.assert_allclose(
        probabilities(api, "other", method=method), probabilities(api, method=method), rtol=1e-12
    )


@pytest.mark.parametrize("method", METHODS)
def test_priors_scale_the_odds(api, method):
    api.learn(topics(30) + topics(30, labels=["cards"], seed=1))
    learned = np.ones(3) if method == "complement" else np.array([40, 10, 10])

    for priors, wanted in [("uniform", [1, 1, 1]), ({"LOANS": 0.5}, [0.4, 0.5, 0.1])]:
        odds = probabilities(api, method=method) * wanted / learned
        found = probabilities(api, method=method, priors=priors)
        np.testing.assert_allclose(found, odds / odds.sum(axis=1, keepdims=True))


@pytest.mark.parametrize("method", METHODS)
def test_an_explanation_adds_up(api, method):
    api.learn(topics(150))
    api.post("/tune")
    text = " ".join(text for text, label in topics(30, seed=3) if label == "loans")

    answer = api.classify(text, method=method, explain=True, priors={"cards": 0.1})

    best, second, _ = answer["scores"]
    explanation = answer["explanation"]
    strengths = [abs(term["log_odds"]) for term in explanation["terms"]]
    assert (best["label"], explanation["against"]) == ("loans", second["label"])
    assert explanation["log_odds"] == pytest.approx(best["log_score"] - second["log_score"])
    assert explanation["log_odds"] == pytest.approx(
        math.log(best["probability"] / second["probability"])
    )
    assert strengths == sorted(strengths, reverse=True)
    assert len(strengths) == 20
    parts = [explanation["baseline"], explanation["other_terms"]]
    assert explanation["log_odds"] == pytest.approx(
        sum(parts) + sum(term["log_odds"] for term in explanation["terms"])
    )


def test_an_explanation_gives_each_word_its_own_odds(taught):
    explanation = taught.classify("free money money at zzz", method="multinomial", explain=True)[
        "explanation"
    ]

    assert explanation["baseline"] == pytest.approx(0)
    assert {term["term"]: term["log_odds"] for term in explanation["terms"]} == pytest.approx(
        {"money": math.log(9), "free": math.log(3), "at": -math.log(3)}
    )
