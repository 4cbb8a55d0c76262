"""The tuned method with a fit, against the formula in docs/formulas.md written in plain Python."""

import json
import math
from collections import Counter, defaultdict

import pytest

from tests.support.corpus import essays, topics
from tests.support.reference import reference_terms
from tests.support.server import sql

# No number is zero or equal to another, so one that is ignored or misplaced changes the scores.
WEIGHTS = [
    *(0.31, 0.83, -0.27, 0.52, 1.21, 0.14),  # a to f for words,
    *(-0.12, 0.64, 0.45, 0.23, 0.97, -0.36),  # for pairs,
    *(0.18, 0.41, 0.09, -0.22, 0.73, 0.58),  # and for stems.
    0.37,  # p
]
BIAS_AND_SLOPE = {"1": (0.6, -0.45), "2": (-0.35, 0.8), "3": (0.15, 0.25)}
LENGTHS = [1.9, 2.4, 2.9]  # The lowest, the mean and the highest.


def documented_scores(pairs, text, weights, bias_and_slope, lengths, ordinal):
    counts, documents = defaultdict(Counter), Counter(str(label) for _, label in pairs)
    for learned, label in pairs:
        for term in reference_terms(learned):
            counts[term][str(label)] += 1
    sizes = sum(counts.values(), Counter())
    mean_size = sizes.total() / len(sizes)

    if ordinal:
        vocabulary = {word for learned, _ in pairs for word in learned.split()}
        text = " ".join(word for word in text.split() if word in vocabulary)
    terms, sums = reference_terms(text), Counter()
    known = [term for term in terms if term in counts]
    for term in known:
        rates = {label: n * mean_size / sizes[label] for label, n in counts[term].items()}
        shares = [rate / sum(rates.values()) for rate in rates.values()]
        focus = 1 + sum(share * math.log(share) for share in shares) / math.log(len(documents))
        rarity = 1 - math.log(counts[term].total()) / math.log(documents.total() + 1)
        kind = (term >> 60) - 1
        a, b, c, d, e, f = weights[6 * kind : 6 * kind + 6]
        for label, rate in rates.items():
            sums[label] += (a + b * focus + c * rarity) * math.log(1 + rate / 0.1)
            sums[label] += (d + e * focus + f * rarity) * math.log(1 + rate / 2)

    lowest, mean, highest = lengths
    length = min(max(math.log(len(known) + 1), lowest), highest) - mean
    damping = math.sqrt(len(known if ordinal else terms) + 1)
    scores = {}
    for label, count in documents.items():
        bias, slope = bias_and_slope.get(label, (0, 0))
        prior = weights[-1] * math.log(count + 0.5)
        scores[label] = sums[label] / damping + prior + bias + slope * length
    return scores


def assert_documented(api, pairs, texts, *fit, ordinal):
    for text in texts:
        scores = documented_scores(pairs, text, *fit, ordinal)
        total = sum(map(math.exp, scores.values()))

        answer = api.classify(text, method="tuned")

        assert answer["calibrated"]
        assert {each["label"]: each["probability"] for each in answer["scores"]} == pytest.approx(
            {label: math.exp(score) / total for label, score in scores.items()}, rel=1e-6
        )


def stored_fit(database_url):
    ((fit,),) = sql(database_url, "SELECT CAST(fit AS TEXT) FROM tunings")
    return json.loads(fit)


def label_names(database_url):
    return dict(sql(database_url, "SELECT id, name FROM labels"))


@pytest.mark.parametrize("ordinal", [False, True])
def test_every_number_of_a_fit_counts_as_documented(api, make_api, database_url, ordinal):
    """The label 4 is not in the fit, as when it was first learned after tuning."""
    pairs = topics(90, ["3", "1", "2"]) + topics(25, ["2"], seed=1) + topics(7, ["4"], seed=2)
    api.put("/models/default", ordinal=ordinal)
    api.learn(pairs)
    api.post("/tune")
    ids = {name: label_id for label_id, name in label_names(database_url).items()}
    fit = {
        **stored_fit(database_url),
        "weights": WEIGHTS,
        "label_ids": [ids[name] for name in BIAS_AND_SLOPE],
        "biases": [bias for bias, _ in BIAS_AND_SLOPE.values()],
        "slopes": [slope for _, slope in BIAS_AND_SLOPE.values()],
        "lengths": LENGTHS,
    }
    sql(database_url, f"UPDATE tunings SET fit = '{json.dumps(fit)}'")
    words = " ".join(text for text, _ in pairs[:4]).split()
    # From shorter than the lowest length to longer than the highest.
    texts = [" ".join([*words[:count], "unheard"]) for count in (1, 3, 5, len(words))]

    assert_documented(make_api(), pairs, texts, WEIGHTS, BIAS_AND_SLOPE, LENGTHS, ordinal=ordinal)


@pytest.mark.parametrize("ordinal", [False, True])
def test_every_worker_serves_the_fit_that_tuning_stored(api, make_api, database_url, ordinal):
    pairs, texts = essays(110), [f"{text} unheard" for text, _ in essays(4, seed=1)]
    api.put("/models/default", ordinal=ordinal)
    api.learn(pairs)
    other_worker = make_api()
    assert not other_worker.classify(texts[0], method="tuned")["calibrated"]

    api.post("/tune")

    fit, names = stored_fit(database_url), label_names(database_url)
    assert all(fit["biases"] + fit["slopes"])
    bias_and_slope = {
        names[label_id]: (bias, slope)
        for label_id, bias, slope in zip(
            fit["label_ids"], fit["biases"], fit["slopes"], strict=True
        )
    }
    for worker in (api, other_worker):
        assert_documented(
            worker, pairs, texts, fit["weights"], bias_and_slope, fit["lengths"], ordinal=ordinal
        )
