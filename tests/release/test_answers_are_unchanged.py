"""What holds only while words are split as the release did, and a fit comes out much the same.

A change to either may narrow these tests on purpose, and says so in the changelog. What must
hold even then is in `test_data_survives.py`.
"""

from tests.release import reading
from tests.release.comparing import assert_matches, only


def test_the_term_rules_give_the_same_counts_in_every_script(upgraded, recorded):
    for model, then in recorded["models"].items():
        assert upgraded.get(f"/models/{model}")["vocabulary"] == then["summary"]["vocabulary"]
        assert_matches(reading.read_labels(upgraded, model), then["labels"], model)
        words = then["word_counts"]
        assert_matches(reading.read_word_counts(upgraded, model, words), words, model)
        assert_matches(reading.read_top_words(upgraded, model), then["top_words"], model)


def test_the_textbook_methods_answer_as_they_did(upgraded, recorded):
    for model, then in recorded["models"].items():
        texts = recorded["questions"][model]["texts"]
        for method in reading.TEXTBOOK_METHODS:
            found = reading.classify(upgraded, model, texts, method)["results"]
            answers = then["answers"][method]["results"]
            assert_matches(found, only(["scores", "coverage"], answers), f"{model}.{method}")


def test_fitted_models_are_fitted_again_at_once_and_are_as_accurate(upgraded, recorded):
    for model in ("tickets", "essays"):
        then = recorded["models"][model]

        assert upgraded.classify("any", model)["calibrated"]
        version = upgraded.get(f"/models/{model}")["version"]
        evaluation = upgraded.post(f"/models/{model}/tune")
        assert upgraded.get(f"/models/{model}")["version"] == version
        assert evaluation["accuracy"] >= then["evaluation"]["accuracy"] - 0.03


def test_texts_that_came_as_feedback_keep_their_label(upgraded, recorded):
    documents = recorded["models"]["tickets"]["documents"]
    assert {each["arrival"] for each in documents} >= {"direct", "feedback"}

    for document in documents:
        answer = upgraded.classify(document["text"], "tickets")
        assert ("taught" in answer) == (document["arrival"] != "direct")
        assert "taught" not in answer or answer["label"] == document["label"]
