import numpy as np
import pytest
from sklearn.feature_extraction.text import CountVectorizer
from sklearn.model_selection import LeaveOneOut, cross_val_score
from sklearn.naive_bayes import BernoulliNB, ComplementNB, MultinomialNB
from sklearn.pipeline import make_pipeline

from service.usecases.admin import housekeeping
from service.usecases.core.edit import editing
from service.usecases.quality import fit, tuning
from tests.support.corpus import essays, topics


def accuracy(api, pairs):
    results = api.post("/classify/batch", texts=[text for text, _ in pairs])["results"]
    return np.mean(
        [result["label"] == label for result, (_, label) in zip(results, pairs, strict=True)]
    )


def is_tuned(api):
    return api.classify("any", method="tuned")["calibrated"]


def test_with_little_data_it_says_so_and_does_not_fit(api):
    api.learn(topics(99)[:1])
    assert "two labels" in api.get("/evaluation")["advice"][0]
    api.learn(topics(99)[1:])

    evaluation = api.get("/evaluation")

    assert (evaluation["sample"], evaluation["accuracy"], evaluation["methods"]) == (0, None, None)
    assert "1 more distinct document." in evaluation["advice"][0]
    assert (is_tuned(api), api.classify("any")["version"]) == (False, 2)


def test_the_background_fits_from_the_hundredth_document_and_again_after_a_tenth_more(api):
    def versions_after(pairs):
        version = api.learn(pairs)["version"]
        tuning.tune_under_lease(api.service, "default")
        return api.get("/models/default")["version"] - version

    pairs = topics(110)

    assert [
        versions_after(some) for some in (pairs[:99], pairs[99:100], pairs[100:109], pairs[109:])
    ] == [0, 1, 0, 1]
    assert is_tuned(api)


def test_auto_answers_with_the_method_that_was_evaluated(api):
    api.learn(topics(600, clarity=0.15))

    evaluation = api.post("/tune")

    assert api.classify("any")["method"] == evaluation["method"]
    assert evaluation["accuracy"] == evaluation["methods"][evaluation["method"]]
    assert evaluation["accuracy"] == pytest.approx(
        accuracy(api, topics(900, seed=1, clarity=0.15)), abs=0.05
    )
    assert evaluation["calibration_error"] < 0.07
    assert sum(cell["documents"] for cell in evaluation["confusion"]) == evaluation["sample"] == 600
    assert [label["sample"] for label in evaluation["labels"]] == [200] * 3
    assert [each["precision"] for each in evaluation["thresholds"]] == [0.9, 0.95, 0.99]


def test_leave_one_out_equals_retraining_without_each_document(api):
    pairs = topics(103, clarity=0.2)
    api.learn(pairs)

    methods = api.post("/tune")["methods"]

    for name, peer in [
        ("multinomial", MultinomialNB),
        ("bernoulli", BernoulliNB),
        ("complement", ComplementNB),
    ]:
        pipeline = make_pipeline(CountVectorizer(analyzer=str.split), peer())
        retrained = cross_val_score(pipeline, *zip(*pairs, strict=True), cv=LeaveOneOut())
        assert methods[name] == pytest.approx(
            retrained.mean(), abs=0.01
        )  # One tie may go either way.


def test_tuning_leaves_the_counts_alone(api):
    api.learn(topics(150))
    text = topics(1, seed=4)[0][0]
    before = api.classify(text, method="bernoulli")["scores"]

    api.post("/tune")

    assert api.classify(text, method="bernoulli")["scores"] == before


def test_twins_do_not_flatter_the_evaluation(api):
    noise = topics(200, clarity=0)
    api.learn(noise * 2)

    evaluation = api.post("/tune")

    assert evaluation["sample"] == 200
    assert evaluation["accuracy"] < 0.5


def test_a_fit_does_not_flatter_a_small_sample(api):
    accuracies = []
    for seed in range(5):
        api.delete("/models/default")
        api.learn(topics(100, ["heads", "tails"], seed, clarity=0))
        accuracies.append(api.post("/tune")["methods"]["tuned"])

    assert np.mean(accuracies) < 0.57


def test_twins_do_not_count_as_data(api):
    api.learn(topics(30) * 5)

    assert api.post("/tune")["accuracy"] is None


def test_a_label_whose_documents_are_all_twins_does_no_harm(api):
    api.learn(topics(120) + [("one of a kind", "odd")] * 3)
    api.put("/models/default", priors="uniform")

    assert api.post("/tune")["accuracy"] > 0.6
    assert api.classify("one of a kind")["label"] == "odd"


def test_many_labels_are_tuned_on_the_likeliest(api):
    many = [f"label {n}" for n in range(200)]
    api.learn(topics(1600, many, clarity=0.7))
    api.put("/models/default", method="tuned")

    evaluation = api.post("/tune")

    assert evaluation["accuracy"] == pytest.approx(
        accuracy(api, topics(600, many, seed=1, clarity=0.7)), abs=0.05
    )
    assert evaluation["calibration_error"] < 0.05


def test_a_tuned_model_learns_a_new_label_at_once_and_forgets_it_exactly(api):
    api.learn(topics(150))
    api.put("/models/default", method="tuned")
    api.post("/tune")
    text = topics(1, seed=7)[0][0]
    before = api.classify(text)["scores"]

    api.post("/documents", text="where is my parcel", label="delivery", id="new")
    assert api.classify("where is my parcel")["label"] == "delivery"
    api.delete("/documents/new")

    assert api.classify(text)["scores"] == before


def test_a_model_that_shrinks_loses_its_fit(api):
    api.learn(topics(30))
    api.learn(topics(120, seed=1), source="bulk")
    api.post("/tune")

    api.delete("/documents", source="bulk")

    assert api.get("/evaluation")["accuracy"] is None
    assert not is_tuned(api)


def test_a_lease_keeps_others_off_until_it_runs_out(api):
    def lease_until(time):
        with editing(api.service, "default") as edit:
            edit.model.lease_ends_at = time

    api.learn(topics(120))
    lease_until(2**62)
    assert not tuning.tune_under_lease(api.service, "default")
    assert not is_tuned(api)

    lease_until(1)
    tuner = housekeeping.Tuner()
    tuner.tune_due_models(api.service)
    assert not is_tuned(api), "It first looks whether writes have paused."
    tuner.tune_due_models(api.service)
    assert is_tuned(api)


@pytest.fixture
def while_tuning(api, make_api, monkeypatch):
    """Tunes, and lets another worker act between the snapshot and the storing of the fit."""

    def tune(meanwhile, model="default"):
        other_worker, real = make_api(), fit.fit_and_evaluate

        def interrupted(*arguments):
            monkeypatch.undo()
            meanwhile(other_worker)
            return real(*arguments)

        monkeypatch.setattr(fit, "fit_and_evaluate", interrupted)
        api.post(f"/models/{model}/tune")

    api.learn(topics(120))
    return tune


def test_an_older_fit_never_replaces_a_newer(api, while_tuning):
    while_tuning(lambda other: (other.learn(topics(5, seed=1)), other.post("/tune")))

    assert api.get("/evaluation")["sample"] == 125


def test_a_fit_does_not_outlive_its_documents(api, while_tuning):
    while_tuning(lambda other: other.delete("/models/default"))

    assert not is_tuned(api)
    api.learn(topics(120))
    assert tuning.tune_under_lease(api.service, "default")


def test_a_fit_does_not_pass_to_the_next_model_of_that_name(api, while_tuning):
    def replace_model(other):
        other.delete("/models/mail")
        other.put("/models/mail")
        other.learn(topics(6, ["spam", "ham"]), "mail")

    api.put("/models/mail")
    api.learn(topics(120), "mail")

    while_tuning(replace_model, "mail")

    assert not api.classify("any", "mail", method="tuned")["calibrated"]


def test_a_merge_during_a_tuning_gets_one_of_its_own(api, while_tuning):
    while_tuning(lambda other: other.patch("/labels", label="loans", rename_to="cards", merge=True))

    assert [label["label"] for label in api.get("/evaluation")["labels"]] == ["cards", "travel"]


@pytest.fixture
def marked(api):
    api.put("/models/default", ordinal=True)
    api.learn(essays(80))
    api.post("/tune")
    return api


def test_an_ordinal_model_gives_the_mean_mark(marked):
    text, mark = essays(4, seed=1)[3]

    answer = marked.classify(text)

    assert answer["expected"] == pytest.approx(
        sum(int(each["label"]) * each["probability"] for each in answer["scores"])
    )
    assert answer["expected"] == pytest.approx(mark, abs=1)
    evaluation = marked.get("/evaluation")
    assert evaluation["kappa"] > 0.7
    assert evaluation["adjacent_agreement"] > 0.9


def test_an_ordinal_model_marks_no_off_topic_text_unless_told_to(marked):
    off_topic = essays(1)[0][0][:20] + " the quick brown fox jumps over a lazy dog"

    assert marked.classify(off_topic)["abstained"] == "below_min_coverage"
    assert marked.classify(off_topic, min_coverage=0)["abstained"] is None


def test_padding_with_nonsense_does_not_raise_a_mark(marked):
    for text, _ in essays(8, seed=2):
        plain, padded = (
            marked.classify(f"{text} {padding}", method="tuned")["expected"]
            for padding in ("", " ".join(f"{word}x" for word in text.split()))
        )
        assert padded == pytest.approx(plain)


def test_an_ordinal_model_takes_only_numbers(marked):
    assert marked.post("/documents", text="words", label="03.0")["label"] == "3"
    assert marked.post("/documents", text="words", label="10.50")["label"] == "10.5"
    for label in ("good", "nan", "1e400"):
        marked.refused(422, "POST", "/documents", {"text": "words", "label": label})
    marked.refused(422, "PATCH", "/labels", {"label": 1, "rename_to": "poor"})


def test_a_model_with_word_labels_cannot_become_ordinal(taught):
    assert "'ham'" in taught.refused(422, "PUT", "/models/default", {"ordinal": True})["detail"]


def test_a_model_too_small_to_fit_is_not_tuned_after_each_write(api):
    pairs = topics(100)
    api.learn(pairs[:10])
    tuning.tune_under_lease(api.service, "default")

    for missing, (text, label) in zip(range(89, 84, -1), pairs[10:15], strict=True):
        api.post("/documents", text=text, label=label)
        assert not tuning.tune_under_lease(api.service, "default")
        assert f"Learn {missing} more" in api.get("/evaluation")["advice"][0]

    api.learn(pairs[15:])
    assert tuning.tune_under_lease(api.service, "default")
    assert is_tuned(api)
