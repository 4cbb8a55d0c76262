"""What holds only while the term rules, the tuned method and `auto` are those of the release.

A change to one of them may narrow these tests on purpose, and says so in the changelog. What must
hold even then is in `test_data_survives.py`.
"""

from tests.release import reading
from tests.release.comparing import assert_matches


def test_the_term_rules_give_the_same_counts_in_every_script(upgraded, recorded):
    for model, then in recorded["models"].items():
        assert upgraded.get(f"/models/{model}")["vocabulary"] == then["summary"]["vocabulary"]
        assert_matches(reading.read_labels(upgraded, model), then["labels"], model)
        words = then["word_counts"]
        assert_matches(reading.read_word_counts(upgraded, model, words), words, model)
        assert_matches(reading.read_top_words(upgraded, model), then["top_words"], model)


def test_every_method_answers_as_it_did_without_tuning_again(upgraded, recorded):
    for model, then in recorded["models"].items():
        texts = recorded["questions"][model]["texts"]
        for method, answers in then["answers"].items():
            found = reading.classify(upgraded, model, texts, method)
            assert_matches(found, answers, f"{model}.{method}")
        assert_matches(reading.read_review_items(upgraded, model), then["review_items"], model)


def test_the_stored_version_and_evaluation_are_served_without_tuning_again(upgraded, recorded):
    for model in ("tickets", "essays"):
        # Advice is prose, which a release is free to reword.
        then = dict(recorded["models"][model]["evaluation"])
        del then["advice"]

        assert_matches(upgraded.get(f"/models/{model}/evaluation"), then, model)
        version = recorded["models"][model]["summary"]["version"]
        assert upgraded.get(f"/models/{model}")["version"] == version
