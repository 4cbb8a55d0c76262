import pytest

from tests.support.client import AppClient, GatewayClient
from tests.support.corpus import MESSAGES, topics


@pytest.fixture(params=[AppClient, GatewayClient], ids=["flask", "fast path"])
def client_type(request):
    return request.param


def test_the_reply(taught):
    assert taught.post("/classify", text="free money", method="multinomial") == {
        "label": "spam",
        "probability": pytest.approx(0.9),
        "abstained": None,
        "scores": [
            {"label": "spam", "probability": pytest.approx(0.9)},
            {"label": "ham", "probability": pytest.approx(0.1)},
        ],
        "coverage": 1.0,
        "method": "multinomial",
        "calibrated": False,
        "version": 1,
    }


@pytest.mark.parametrize("option", [{"alpha": 1}, {"unknown_words": "ignore"}])
def test_auto_is_tuned_at_any_size_unless_a_request_gives_a_textbook_option(taught, option):
    def methods():
        return [taught.classify("free money", **given)["method"] for given in ({}, option)]

    assert methods() == ["tuned", "multinomial"]
    assert taught.classify("free money", **option)["probability"] == pytest.approx(0.9)
    taught.learn(topics(150))
    taught.post("/tune")
    assert methods() == ["tuned", "multinomial"]


def test_a_batch_answers_as_single_calls_do(taught):
    texts = ["free money", "", "noon zzz"]

    batch = taught.post("/classify/batch", texts=texts, explain=True, top=1)

    shared = {name: batch[name] for name in ("method", "calibrated", "version")}
    assert [{**result, **shared} for result in batch["results"]] == [
        taught.classify(text, explain=True, top=1) for text in texts
    ]
    assert taught.post("/classify/batch", texts=[])["results"] == []


def test_five_labels_are_listed_and_ties_go_by_label(api):
    api.learn([("same", label) for label in "gfedcba"])

    assert [score["label"] for score in api.classify("same")["scores"]] == list("abcde")
    assert len(api.classify("same", top=100)["scores"]) == 7


def test_a_request_overrides_the_models_settings_for_itself_alone(taught):
    taught.put("/models/default", method="bernoulli", min_probability=0.999)

    overridden = taught.classify("free money", method="multinomial", min_probability=0)
    plain = taught.classify("free money")

    assert (overridden["method"], overridden["label"]) == ("multinomial", "spam")
    assert (plain["method"], plain["abstained"]) == ("bernoulli", "below_min_probability")


def test_a_models_priors_may_name_a_label_yet_to_come(api):
    api.put("/models/default", priors={"spam": 0.1, "news": 0.5})
    api.learn(MESSAGES)

    assert api.classify("free money", method="multinomial")["probability"] == pytest.approx(0.5)


@pytest.mark.parametrize(
    ("given", "field"),
    [
        ({"text": None}, "text"),
        ({"text": 5}, "text"),
        ({"top": 0}, "top"),
        ({"top": 1.5}, "top"),
        ({"top": True}, "top"),
        ({"explain": "yes"}, "explain"),
        ({"method": "svm"}, "method"),
        ({"alpha": 0}, "alpha"),
        ({"alpha": "1"}, "alpha"),
        ({"alpha": 2, "method": "tuned"}, "alpha"),
        ({"unknown_words": "ignore", "method": "tuned"}, "unknown_words"),
        ({"unknown_words": "smooth", "method": "bernoulli"}, "unknown_words"),
        ({"thresholds": 0.5}, "thresholds"),
        ({"thresholds": {"spam": 0}}, "thresholds"),
        ({"thresholds": {"spam": "0.5"}}, "thresholds"),
        ({"thresholds": {"spam": 0.5, "SPAM": 0.6}}, "thresholds"),
        ({"thresholds": {"news": 0.5}}, "thresholds"),
        ({"priors": "flat"}, "priors"),
        ({"priors": {"spam": 0}}, "priors"),
        ({"priors": {"spam": 0.7, "ham": 0.7}}, "priors"),
        ({"priors": {"spam": 0.1, "SPAM": 0.2}}, "priors"),
        ({"priors": {"eggs": 0.1}}, "priors"),
        ({"min_probability": 1.1}, "min_probability"),
        ({"id": "7"}, "id"),
        ({"txet": "free"}, "txet"),
    ],
)
def test_a_bad_field_is_named(taught, given, field):
    problem = taught.refused(422, "POST", "/classify", {"text": "free money", **given})

    assert list(problem["errors"]) == [field]
    assert problem["detail"].startswith(field)


def test_a_bad_text_in_a_batch_is_named_by_its_index(make_api):
    api = make_api(max_text_bytes=10)

    assert list(api.refused(422, "POST", "/classify/batch", {"texts": ["a", 1]})["errors"]) == [
        "texts.1"
    ]
    assert list(
        api.refused(413, "POST", "/classify/batch", {"texts": ["a", "\ufdfa"]})["errors"]
    ) == ["texts.1"]
