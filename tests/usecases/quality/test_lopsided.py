"""Young and lopsided models, and fits that their data has left behind."""

import pytest

from service.usecases.core.edit import editing
from service.usecases.quality import sampling, tuning
from tests.support.corpus import essays, topics


def answers(api, pairs, **options):
    results = api.post("/classify/batch", texts=[text for text, _ in pairs], **options)["results"]
    return [result["label"] for result in results]


def background_tunes(api):
    return tuning.tune_under_lease(api.service, "default")


def test_a_young_model_is_not_sure_of_long_texts_that_say_nothing(api):
    def long_texts(count, seed):
        pairs = topics(20 * count, clarity=0, seed=seed)
        texts = (" ".join(text for text, _ in pairs[at::count]) for at in range(count))
        return [(text, f"label{at % 4}") for at, text in enumerate(texts)]

    api.learn(long_texts(12, seed=0))
    unseen = long_texts(100, seed=1)

    assert any(answers(api, unseen, min_probability=0.95, method="multinomial"))
    assert not any(answers(api, unseen, min_probability=0.95))


def test_two_examples_among_hundreds_are_recognised_and_not_reported_as_perfect(api):
    rare = topics(2, ["spam"], clarity=0.6)
    api.learn(topics(600, ["ham"]) + rare)

    evaluation = api.get("/evaluation")

    assert evaluation["accuracy"] is None
    assert "other labels than the commonest" in evaluation["advice"][-1]
    assert answers(api, rare) == ["spam"] * 2
    assert set(answers(api, topics(100, ["ham"], seed=1))) == {"ham"}


@pytest.mark.parametrize("each", [1, 2])
def test_many_small_labels_beside_a_large_one_are_recognised(api, each):
    pairs = topics(20 * each, [f"label{index}" for index in range(20)], clarity=0.6)
    small = [(f"{text} about {label[::-1]}", label) for text, label in pairs]
    api.learn(topics(200, ["other"]) + small)
    background_tunes(api)

    assert answers(api, small) == [label for _, label in small]


def test_a_rare_label_is_sampled_beyond_its_share_and_weighted_back(api, monkeypatch):
    monkeypatch.setattr(sampling, "MAX_DOCUMENTS", 200)
    api.learn(topics(3000, ["usual"], clarity=0) + topics(30, ["rare"], seed=1, clarity=0))

    evaluation = api.post("/tune")

    assert evaluation["labels"][0]["sample"] >= 25
    assert evaluation["labels"][0]["recall"] < 0.1
    assert evaluation["accuracy"] == pytest.approx(0.99, abs=0.006)


def test_it_refits_when_a_label_appears_grows_by_half_or_goes(api):
    api.learn(topics(900))
    assert (background_tunes(api), background_tunes(api)) == (True, False)
    new = topics(16, ["news"])

    refits = []
    for some in (new[:10], new[10:15], new[15:]):
        api.learn(some)
        refits.append(background_tunes(api))
    api.post("/documents", id="only", text="one of a kind", label="odd")
    background_tunes(api)
    api.delete("/documents/only")

    assert [*refits, background_tunes(api)] == [True, False, True, True]


def test_it_refits_after_a_deletion_by_filter_or_many_single_ones(api):
    ids = api.learn(topics(900))["ids"]
    api.learn(topics(2, seed=1), source="bad")
    background_tunes(api)

    api.delete("/documents", source="bad")
    refits = [background_tunes(api)]
    for some in (ids[:8], ids[8:9]):
        for document_id in some:
            api.delete(f"/documents/{document_id}")
        refits.append(background_tunes(api))

    assert refits == [True, False, True]


def test_an_evaluation_counts_the_changes_that_it_has_not_seen(api):
    ids = api.learn(topics(900))["ids"]
    assert api.get("/evaluation")["unseen_changes"] == 0

    api.learn(topics(3, seed=1))
    api.post("/documents", id=ids[0], text="replaced", label="cards")
    api.patch(f"/documents/{ids[1]}", label="cards")
    api.delete(f"/documents/{ids[2]}")

    assert api.get("/evaluation")["unseen_changes"] == 6
    assert api.post("/tune")["unseen_changes"] == 0


def test_an_evaluation_names_no_label_that_is_gone_even_while_the_model_is_locked(api, make_api):
    api.learn(topics(300) + topics(4, ["typo"]))
    assert "typo" in str(api.get("/evaluation"))
    api.delete("/documents", label="typo")

    with editing(make_api().service, "default"):
        evaluation = api.get("/evaluation")

    assert "typo" not in str(evaluation)
    assert evaluation["sample"] == 300


def test_an_essay_in_known_words_but_on_another_topic_gets_no_mark(api):
    def about(topic, pairs):
        return [(" ".join(f"{w} {topic}" for w in text.split()), mark) for text, mark in pairs]

    api.put("/models/default", ordinal=True)
    api.learn([*about("computers", essays(120)), (f"{essays(1)[0][0]} libraries", 1)])
    background_tunes(api)
    own, other = (about(topic, essays(40, seed=1)) for topic in ("computers", "libraries"))

    assert answers(api, own).count(None) <= 1
    assert not any(answers(api, other))
    assert all(answers(api, other, min_coverage=0))
