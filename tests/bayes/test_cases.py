"""Small inputs that classifiers often get wrong. The answers are worked out by hand."""

import pytest

from tests.support.corpus import MESSAGES

PILLS = [("buy pills now", "spam"), ("lunch meeting now", "ham")]
COLOURS = [("red green blue pink", "big")] * 9 + [("cat", "small")]
REPEATS = [("buy buy buy", "a"), ("lunch", "b")]
TEST_RESULTS = (
    [("positive", "sick")] * 90
    + [("negative", "sick")] * 10
    + [("positive", "healthy")] * 9
    + [("negative", "healthy")] * 91
)


def either(first, second):
    return [(first, "a"), (second, "b")]


ANSWERED = {
    "spam": (MESSAGES, "free money", {}, "spam", 9 / 10),
    "ham": (MESSAGES, "meeting tomorrow at noon", {}, "ham", 81 / 82),
    "base rates matter": (
        TEST_RESULTS,
        "positive",
        {"alpha": 1e-9, "priors": {"sick": 0.01, "healthy": 0.99}},
        "healthy",
        99 / 109,
    ),
    "capitals in any script": (either("купи таблетки", "обед завтра"), "ТАБЛЕТКИ", {}, "a", 2 / 3),
    "no spaces": (either("免费领取奖品", "明天下午开会"), "领取奖品", {}, "a", 16 / 17),
    "vowel signs": (either("किताब", "कुतुब"), "किताब", {}, "a", 2 / 3),
    "emoji": (either("ok 👍", "ok 👎"), "👍", {}, "a", 2 / 3),
    "invisible characters": (PILLS, "pi\u200blls", {}, "spam", 2 / 3),
    "decomposed accents": (either("caf\u00e9", "tea"), "CAFE\u0301", {}, "a", 2 / 3),
    "one letter": (either("vitamin c", "vitamin d"), "c", {}, "a", 2 / 3),
    "NUL": ([("buy\0pills now", "spam"), PILLS[1]], "pills", {}, "spam", 2 / 3),
    "odd labels": (
        [("constructor", "a/b 50%"), ("tea", "null")],
        "constructor",
        {},
        "a/b 50%",
        2 / 3,
    ),
    "no underflow": (PILLS, "buy " * 1101 + "lunch " * 1100, {}, "spam", 2 / 3),
    "an unknown word": (PILLS, "buy zzz", {}, "spam", 2 / 3),
    "unknown words favour nobody": (COLOURS, "red xa xb xc", {}, "big", 540 / 581),
    "unless they are smoothed": (
        COLOURS,
        "red xa xb xc",
        {"unknown_words": "smooth"},
        "small",
        6**-4 / (6**-4 + 90 * 41**-4),
    ),
    "uniform priors": (
        [("hello team", "ham")] * 20 + [("hello prize", "spam")],
        "hello prize",
        {"priors": "uniform"},
        "spam",
        (4 / 25) / (4 / 25 + 21 / 43**2),
    ),
    "absent words count": (PILLS, "buy", {"method": "bernoulli"}, "spam", 4 / 5),
    "repeats do not": (REPEATS, "buy", {"method": "bernoulli"}, "a", 4 / 5),
    "repeats do": (REPEATS, "buy", {}, "a", 12 / 17),
    "a late label": ([*PILLS, ("vote today now", "news")], "vote", {}, "news", 1 / 2),
}


@pytest.mark.parametrize("case", ANSWERED)
def test_the_answer_is_exact(api, case):
    documents, text, options, label, probability = ANSWERED[case]
    api.learn(documents)

    answer = api.classify(text, **{"method": "multinomial", **options})

    assert (answer["label"], answer["abstained"]) == (label, None)
    assert answer["probability"] == pytest.approx(probability, abs=1e-9)


@pytest.mark.parametrize("method", ["auto", "multinomial", "bernoulli", "complement", "tuned"])
def test_it_says_when_it_does_not_know(api, method):
    def abstention(text, **options):
        answer = api.classify(text, method=method, **options)
        assert (answer["label"], answer["probability"]) == (None, None)
        return answer["abstained"], len(answer["scores"]), answer["coverage"]

    assert abstention("hello") == ("untrained", 0, 0)
    api.learn(PILLS[:1])
    assert abstention("buy") == ("untrained", 0, 1)
    api.learn(PILLS[1:])
    assert abstention("zzz") == ("no_known_terms", 2, 0)
    assert abstention("") == ("no_known_terms", 2, 0)
    assert abstention("buy", min_probability=0.99) == ("below_min_probability", 2, 1)
    assert abstention("buy zzz zzz zzz", min_coverage=0.5) == ("below_min_coverage", 2, 0.25)
