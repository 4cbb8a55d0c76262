"""Deciding about one label: thresholds, their curve, and retired labels."""

import pytest

from tests.support.corpus import topics

SPAMMY, HAMMY = "free money", "meeting tomorrow"  # 0.9 and 0.1 for spam, by the textbook.


@pytest.fixture
def textbook(taught):
    taught.put("/models/default", method="multinomial")
    return taught


def answer(api, text, **options):
    reply = api.classify(text, **options)
    return reply["label"] or reply["abstained"]


def test_a_label_is_answered_from_its_threshold_up_and_not_below(textbook):
    textbook.put("/models/default", thresholds={"SPAM": 0.09})

    reply = textbook.classify(HAMMY, top=1)

    assert (reply["label"], reply["probability"]) == ("spam", pytest.approx(0.1))
    assert [score["label"] for score in reply["scores"]] == ["ham"]
    assert answer(textbook, HAMMY, thresholds={"spam": 0.11}) == "ham"
    assert answer(textbook, SPAMMY, thresholds={"spam": 0.95}) == "ham"
    assert answer(textbook, HAMMY, thresholds={}) == "ham"


def test_a_threshold_replaces_min_probability_for_its_own_label_only(textbook):
    options = {"min_probability": 0.99, "thresholds": {"spam": 0.5}}

    assert answer(textbook, SPAMMY, **options) == "spam"
    assert answer(textbook, HAMMY, **options) == "below_min_probability"
    assert answer(textbook, "zzz", **options) == "no_known_terms"


def test_with_a_threshold_for_every_label_it_may_abstain(textbook):
    assert answer(textbook, SPAMMY, thresholds={"spam": 0.95, "ham": 0.95}) == "below_thresholds"
    assert answer(textbook, SPAMMY, thresholds={"spam": 0.05, "ham": 0.05}) == "spam"


def test_a_threshold_reaches_a_label_far_down_the_ranking(api):
    api.learn([(f"word{index} shared", f"label{index:02}") for index in range(40)])

    assert answer(api, "word1 shared", top=1, thresholds={"label39": 0.001}) == "label39"


def test_a_threshold_follows_a_rename_but_not_a_merge(taught):
    def thresholds():
        return taught.get("/models/default")["settings"]["thresholds"]

    taught.put("/models/default", thresholds={"spam": 0.1})
    taught.patch("/labels", label="spam", rename_to="junk")
    assert thresholds() == {"junk": 0.1}
    taught.patch("/labels", label="junk", rename_to="ham", merge=True)
    assert thresholds() == {}


def test_advice_names_a_threshold_for_a_missed_rare_label_and_the_curve_foretells_it(api):
    api.learn(topics(1500, ["usual"], clarity=0) + topics(60, ["rare"], seed=1, clarity=0.04))

    before = api.get("/evaluation", label="Rare")
    point = next(each for each in before["curve"] if each["threshold"] == 0.05)
    api.put("/models/default", thresholds={"rare": 0.05})
    after = api.get("/evaluation")["labels"][0]

    assert before["labels"][0]["recall"] < 0.5
    assert "“rare” is rare" in before["advice"][0]
    assert 'thresholds at {"rare":' in before["advice"][0]
    assert (after["precision"], after["recall"]) == pytest.approx(
        (point["precision"], point["recall"]), abs=1e-4
    )
    assert after["recall"] > before["labels"][0]["recall"]


def test_a_curve_needs_a_label_and_enough_documents(taught):
    assert "curve" not in taught.get("/evaluation")
    assert taught.get("/evaluation", label="spam")["curve"] is None
    taught.refused(404, "GET", "/evaluation?label=news")


@pytest.mark.parametrize("method", ["auto", "multinomial"])
def test_a_retired_label_is_not_answered_until_it_is_allowed_again(api, method):
    api.learn(topics(300))
    ((text, _),) = topics(1, ["cards"], seed=1, clarity=1)
    api.post("/feedback", text=text, label="cards")
    api.put("/models/default", allowed_labels=["Loans", "travel"], thresholds={"cards": 0.001})

    reply, evaluation = api.classify(text, method=method, explain=True), api.get("/evaluation")

    assert {score["label"] for score in reply["scores"]} == {"loans", "travel"}
    assert sum(score["probability"] for score in reply["scores"]) == pytest.approx(1)
    assert {reply["label"], reply["explanation"]["against"]} == {"loans", "travel"}
    assert {cell["predicted"] for cell in evaluation["confusion"]} == {"loans", "travel"}
    assert evaluation["sample"] == 200
    assert "cards" not in {suspect["suggested"] for suspect in api.get("/suspects")["suspects"]}
    api.put("/models/default", allowed_labels=None)
    assert answer(api, text, method=method) == "cards"


def test_a_model_with_one_or_none_of_its_labels_allowed(taught):
    taught.post("/review", texts=[SPAMMY])
    for allowed, expected in [(["ham"], "ham"), (["news"], "untrained")]:
        taught.put("/models/default", allowed_labels=allowed)

        assert answer(taught, SPAMMY, explain=True) == expected
        assert len(taught.get("/review")["items"]) == 1
        assert "allowed_labels" in taught.get("/evaluation")["advice"][0]
