"""Models in which a text has any number of labels."""

import math

import numpy as np
import pytest
import sqlalchemy as sa
from sklearn.feature_extraction.text import CountVectorizer
from sklearn.multiclass import OneVsRestClassifier
from sklearn.naive_bayes import BernoulliNB, ComplementNB, MultinomialNB
from sklearn.preprocessing import MultiLabelBinarizer

from service.store import schema
from service.usecases.admin import backups, verify
from service.usecases.quality.multi_label import sampling
from service.usecases.train import reencoding
from tests.support.backlog import on_both_write_paths
from tests.support.client import AppClient, GatewayClient, labelled, upload
from tests.support.corpus import TOPICS, tickets

FEW = [
    ("I was charged twice on my invoice", ["billing"]),
    ("please refund my last payment", ["billing"]),
    ("the app crashes when I log in", ["bug"]),
    ("I get an error on the settings page", ["bug"]),
    ("where is my parcel", ["delivery"]),
    ("the courier lost my parcel and I want a refund", ["billing", "delivery"]),
    ("thanks, have a nice day", []),
]


@pytest.fixture
def client_type():
    return GatewayClient


@pytest.fixture
def tags(api):
    api.put("/models/default", multi_label=True)
    return api


@pytest.fixture
def few(tags):
    tags.learn(FEW)
    return tags


@pytest.fixture
def tuned(tags):
    tags.learn(tickets(300))
    tags.post("/tune")
    return tags


def probabilities(api, text, model="default", **options):
    scores = api.classify(text, model, top=1000, **options)["scores"]
    return {each["label"]: each["probability"] for each in scores}


def label_counts(api):
    return {each["label"]: each["documents"] for each in api.get("/labels")["labels"]}


def test_a_few_examples_answer_both_of_two_topics(few):
    answer = few.classify("the app crashes and I was charged twice")

    assert sorted(answer["labels"]) == ["billing", "bug"]
    assert (answer["abstained"], answer["calibrated"]) == (None, False)
    assert "label" not in answer
    assert few.classify("my parcel, where is it")["labels"] == ["delivery"]
    assert few.classify("have a nice day")["labels"] == []


def test_a_document_counts_once_and_under_each_label(few):
    assert few.get("/models/default")["documents"] == len(FEW)
    assert label_counts(few) == {"billing": 3, "bug": 2, "delivery": 2}
    listed = few.get("/documents", label="delivery")["documents"]
    assert [each["labels"] for each in listed] == [["delivery"], ["billing", "delivery"]]
    counts = few.get("/terms", word="refund")["labels"]
    assert [(x["label"], x["documents"]) for x in counts] == [("billing", 2), ("delivery", 1)]
    assert few.get("/terms", label="delivery")["terms"][0]["term"] == "parcel"


def test_order_case_and_repeats_in_a_list_do_not_matter(tags):
    tags.post("/documents", id="1", text="late refund", labels=["delivery", "billing"])

    again = tags.post("/documents", id="1", text="late refund", labels=["Billing", "delivery "] * 2)

    assert (again["status"], again["labels"]) == ("unchanged", ["billing", "delivery"])


def test_it_answers_once_any_label_is_missing_from_a_document(tags):
    tags.learn([("refund my invoice", ["billing"]), ("refund my payment", ["billing"])])
    assert tags.classify("refund my invoice")["abstained"] == "untrained"

    tags.learn([("nice weather today", [])])

    assert tags.classify("refund my invoice")["labels"] == ["billing"]
    assert tags.classify("nice weather")["labels"] == []
    unknown = tags.classify("zzz")
    assert (unknown["labels"], unknown["abstained"]) == ([], "no_known_terms")


@pytest.mark.parametrize("alpha", [1.0, 0.3])
@pytest.mark.parametrize(
    ("method", "estimator"),
    [("multinomial", MultinomialNB), ("bernoulli", BernoulliNB), ("complement", ComplementNB)],
)
def test_textbook_methods_equal_scikit_learn_one_against_the_rest(tags, method, estimator, alpha):
    learned, asked = tickets(80), [f"{text} unheard" for text, _ in tickets(20, seed=1)]
    tags.learn(tickets(10, seed=2), source="mistake")
    tags.learn(learned)
    tags.post("/undo", source="mistake")
    vectorizer, binarizer = CountVectorizer(), MultiLabelBinarizer()
    theirs = OneVsRestClassifier(estimator(alpha=alpha)).fit(
        vectorizer.fit_transform([text for text, _ in learned]),
        binarizer.fit_transform([labels for _, labels in learned]),
    )

    results = tags.post("/classify/batch", texts=asked, method=method, alpha=alpha)["results"]

    ours = [
        [x["probability"] for x in sorted(r["scores"], key=lambda x: x["label"])] for r in results
    ]
    np.testing.assert_allclose(ours, theirs.predict_proba(vectorizer.transform(asked)), atol=1e-10)
    expected = binarizer.inverse_transform(theirs.predict(vectorizer.transform(asked)))
    assert [tuple(sorted(each["labels"])) for each in results] == expected


def test_a_tuned_model_finds_each_label_and_says_how_well(tuned):
    asked = tickets(100, seed=1)

    batch = tuned.post("/classify/batch", texts=[text for text, _ in asked])

    right = [
        sorted(x["labels"]) == labels
        for x, (_, labels) in zip(batch["results"], asked, strict=True)
    ]
    assert batch["calibrated"]
    assert sum(right) >= 95
    evaluation = tuned.get("/evaluation", label="bug")
    assert evaluation["micro_f1"] > 0.95
    assert 0 < evaluation["cut"] < 1
    assert {x["label"]: x["sample"] for x in evaluation["labels"]} == pytest.approx(
        label_counts(tuned), abs=2
    )
    assert evaluation["methods"].keys() == {"tuned", "multinomial", "bernoulli", "complement"}
    assert evaluation["curve"][0]["recall"] == 1


def test_the_evaluation_is_not_flattered_by_random_labels_or_duplicates(tags):
    texts, labels = (
        [text for text, _ in tickets(200)],
        [labels for _, labels in tickets(200, seed=1)],
    )
    tags.learn(list(zip(texts, labels, strict=True)) * 3)

    # Answering every label always would score 0.46.
    assert tags.post("/tune")["micro_f1"] < 0.52


def test_a_rare_label_is_sampled_beyond_its_share_and_many_labels_are_sampled(tags, monkeypatch):
    monkeypatch.setattr(sampling, "_MAX_PAIRS", sampling.MAX_CANDIDATES * 700)
    documents = [
        (f"topic{n % 70} {text}", [f"t{n % 70}"]) for n, (text, _) in enumerate(tickets(7000))
    ]
    tags.learn([*documents, *((f"unicorn {text}", ["rare"]) for text, _ in tickets(3, seed=1))])

    evaluation = tags.post("/tune")

    assert evaluation["sample"] == 700
    assert evaluation["micro_f1"] > 0.95
    assert next(x["sample"] for x in evaluation["labels"] if x["label"] == "rare") >= 2


def test_thresholds_override_the_cut_for_their_labels_and_min_probability_for_the_rest(few):
    text = "the app crashes and I was charged twice"
    of_delivery = probabilities(few, text)["delivery"]

    def labels(**options):
        return sorted(few.classify(text, **options)["labels"])

    assert labels(thresholds={"bug": 1}) == ["billing"]
    assert labels(thresholds={"delivery": of_delivery}) == ["billing", "bug", "delivery"]
    assert labels(min_probability=1, thresholds={"bug": 0.01}) == ["bug"]
    assert len(few.classify(text, top=1)["scores"]) == 2


def test_however_low_the_cut_an_answer_has_no_more_labels_than_a_document_may(tags):
    names = [f"a rather long name for the label number {n}" for n in range(60)]
    tags.learn([(f"word{n} common", [name]) for n, name in enumerate(names)])

    answer = tags.classify("word7 common", min_probability=1e-9, explain=True, remember=True)

    assert (len(answer["labels"]), answer["labels"][0]) == (50, names[7])
    assert list(answer["explanations"]) == answer["labels"][:10]
    headers = {"Content-Type": "message/rfc822", "Accept": "message/rfc822"}
    sent = {"params": "min_probability=1e-9", "data": b"Subject: x\n\ncommon", "headers": headers}
    lines = tags.send("POST", "/classify", **sent).content.splitlines()
    assert max(map(len, lines)) < 998
    assert b"".join(lines).count(b"rather") == 50


def test_a_retired_label_is_not_answered_even_if_taught(few):
    few.post("/feedback", text="charged for a crash", labels=["billing", "bug"])

    few.put("/models/default", allowed_labels=["bug", "delivery"])

    assert few.classify("charged for a crash")["labels"] == ["bug"]
    assert probabilities(few, "refund my invoice").keys() == {"bug", "delivery"}
    problem = few.refused(422, "POST", "/documents", {"text": "a", "labels": ["bug", "billing"]})
    assert problem["code"] == "label_not_allowed"


@pytest.mark.parametrize("method", ["tuned", "multinomial", "bernoulli"])
def test_each_answered_label_is_explained_by_its_own_words(tuned, method):
    answer = tuned.classify("hello réfund invoice please crash error", explain=True, method=method)

    assert answer["explanations"].keys() == {"billing", "bug"}
    assert answer["explanation"] == answer["explanations"][answer["labels"][0]]
    for score in answer["scores"][:2]:
        found = answer["explanations"][score["label"]]
        assert 1 / (1 + math.exp(-found["log_odds"])) == pytest.approx(score["probability"])
        assert any(word[:4] in found["terms"][0]["term"] for word in TOPICS[score["label"]])


def test_an_explanations_terms_are_all_that_the_text_adds(few):
    # Before a fit, only the prior and the number of known terms are in the baseline.
    first, second = (
        few.classify(text, explain=True, thresholds={"bug": 1e-9})["explanations"]["bug"]
        for text in ("crashes zzz", "réfund zzz")
    )

    assert first["log_odds"] > second["log_odds"]
    assert first["baseline"] == pytest.approx(second["baseline"], abs=1e-5)


def test_feedback_replaces_all_labels_and_is_answered_from_then_on(few, make_api):
    other_worker, text = make_api(), "please refund my invoice"
    item = other_worker.classify(text, remember=True)

    learned = few.post("/feedback", id=item["id"], labels=[])

    assert (learned["labels"], learned["predicted"]) == ([], ["billing"])
    for worker in (other_worker, make_api()):
        answer = worker.classify(text)
        assert (answer["labels"], answer["taught"]) == ([], True)
    body = {"id": item["id"], "labels": ["bug"], "if_labels": ["billing"]}
    assert "no labels" in few.refused(409, "POST", "/feedback", body)["detail"]
    few.post("/feedback", id=item["id"], labels=["billing"], if_labels=[])
    assert few.get("/evaluation")["live"]["confirmed"] == 1


@on_both_write_paths
def test_forgetting_is_exact(few):
    before = probabilities(few, "refund for a crash")
    few.post("/documents", id="x", text="refund for a crash", labels=["bug", "new"])
    assert probabilities(few, "refund for a crash") != before
    assert verify.check(few.service, "default").ok

    few.delete("/documents/x")

    assert probabilities(few, "refund for a crash") == before


def test_a_merge_joins_labels_in_documents_histories_and_predictions(few):
    few.post("/documents", id="x", text="late parcel", labels=["delivery", "bug"])
    few.patch("/documents/x", labels=["bug"], source="mistake")
    item = few.classify("where is my parcel", remember=True)

    few.patch("/labels", label="delivery", rename_to="billing", merge=True)

    assert label_counts(few) == {"billing": 4, "bug": 3}
    assert few.post("/undo", source="mistake")["restored"] == 1
    assert few.get("/documents/x")["labels"] == ["billing", "bug"]
    late = few.post("/feedback", id=item["id"], labels=["delivery"])
    assert (late["labels"], late["predicted"]) == (["billing"], ["billing"])
    assert verify.check(few.service, "default").ok


def test_removing_a_label_leaves_a_model_that_was_never_given_it(few):
    few.put("/models/default", thresholds={"billing": 0.5, "bug": 0.5})
    few.put("/models/never", multi_label=True)
    few.learn([(text, [x for x in labels if x != "billing"]) for text, labels in FEW], "never")

    assert few.delete("/labels", label="Billing")["documents"] == 3

    assert probabilities(few, "refund my parcel") == probabilities(few, "refund my parcel", "never")
    assert few.get("/models/default")["settings"]["thresholds"] == {"bug": 0.5}
    assert verify.check(few.service, "default").ok


TAGGED = [("a", "refund my invoice", "billing|bug|old"), ("b", "it crashes", "bug|old")]


def learn_file(api, rows):
    return api.succeed("POST", "/documents/import", **upload(rows))


@pytest.mark.parametrize("client_type", [AppClient])
@pytest.mark.parametrize("removed_first", [False, True])
@pytest.mark.parametrize("corrected", [["vip"], [], ["billing"], ["billing", "bug", "vip"]])
def test_learning_a_file_again_for_a_removed_label_keeps_corrections(few, removed_first, corrected):
    learn_file(few, TAGGED)
    steps = [
        lambda: few.post("/feedback", id="a", labels=corrected),
        lambda: few.delete("/labels", label="old"),
    ]
    for step in steps[:: -1 if removed_first else 1]:
        step()

    reports = [learn_file(few, TAGGED) for _ in range(2)]

    assert [(each["updated"], each["kept"]) for each in reports] == [(1, 1), (0, 1)]
    assert [few.get(f"/documents/{x}")["labels"] for x in "ab"] == [corrected, ["bug", "old"]]
    assert verify.check(few.service, "default").ok


@pytest.mark.parametrize("client_type", [AppClient])
def test_learning_a_file_again_for_a_removed_label_keeps_a_redacted_text(few):
    learn_file(few, TAGGED)
    few.post("/documents", id="a", text="refund my […]", labels=["billing", "bug", "old"])
    few.delete("/labels", label="old")

    assert learn_file(few, TAGGED)["kept"] == 1
    assert few.get("/documents/a")["text"] == "refund my […]"


@pytest.mark.parametrize("client_type", [AppClient])
@pytest.mark.parametrize("cell", ["billing|bug|old|urgent|vip", "billing|urgent"])
def test_a_row_that_includes_a_correction_or_drops_a_label_updates_its_document(few, cell):
    learn_file(few, TAGGED)
    few.post("/feedback", id="a", labels=["billing", "bug", "old", "vip"])

    assert learn_file(few, [("a", "refund my invoice", cell)])["updated"] == 1
    assert few.get("/documents/a")["labels"] == cell.split("|")


@pytest.mark.parametrize("client_type", [AppClient])
@pytest.mark.parametrize("cell", ['"billing, bug"', "billing bug"])
def test_a_small_file_is_split_into_the_labels_that_the_model_has(few, cell):
    learn_file(few, [("a", "refund for the crash", cell), ("b", "no parcel", "delivery")])

    assert few.get("/documents/a")["labels"] == ["billing", "bug"]


def test_a_single_label_model_says_what_to_do_instead_of_removing_a_label(taught):
    assert "Merge it" in taught.refused(422, "DELETE", "/labels?label=spam")["detail"]


def test_suspects_are_a_missing_label_and_a_stray_one_until_confirmed(tuned):
    tuned.post("/documents", id="lacks", text="refund invoice crash error", labels=["billing"])
    tuned.post("/documents", id="stray", text="parcel courier hello", labels=["delivery", "bug"])

    found = {x["id"]: x["suggested"] for x in tuned.get("/suspects")["suspects"][:2]}

    assert found == {"lacks": ["billing", "bug"], "stray": ["delivery"]}
    tuned.post("/suspects/confirm", id="stray", labels=["bug", "delivery"])
    assert "stray" not in {each["id"] for each in tuned.get("/suspects")["suspects"]}


def test_the_review_queue_puts_a_doubtful_label_first(tuned):
    tuned.post(
        "/review",
        texts=["refund invoice hello thanks my", "the team is about crash"],
        ids=["sure", "unsure"],
    )

    items = tuned.get("/review")["items"]

    assert [each["id"] for each in items] == ["unsure", "sure"]
    assert items[1]["labels"] == ["billing"]


def test_traffic_counts_each_label_of_an_answer(few):
    few.post("/classify/batch", texts=["the app crashes and I was charged twice", "nice day"])

    (day,) = few.get("/traffic")["days"]

    assert (day["texts"], day["abstentions"], day["labels"]) == (2, 0, {"billing": 1, "bug": 1})


def test_ordinary_traffic_is_not_compared_with_a_coverage_of_one(tags):
    def with_own_word(documents, word):
        return [(f"{text} {word}{n}x", labels) for n, (text, labels) in enumerate(documents)]

    tags.learn(with_own_word(tickets(300), "old"))
    tags.post("/tune")

    tags.post("/classify/batch", texts=[x for x, _ in with_own_word(tickets(300, seed=1), "old0")])

    assert not any("of their words" in each for each in tags.get("/traffic")["advice"])


def test_honest_feedback_tunes_the_model_though_few_answers_are_wholly_right(tags):
    for n, (text, labels) in enumerate(tickets(90)):
        # Four labels that nothing in the text foretells.
        noise = [name for bit, name in enumerate("wxyz") if n * 37 % 16 >> bit & 1]
        tags.post("/feedback", text=text, labels=labels + noise)

    evaluation = tags.post("/tune")

    assert evaluation["live"]["accuracy"] < 1 / 3
    assert evaluation["micro_f1"] is not None


def test_corrections_alone_are_left_out_of_the_evaluation(tuned):
    for text, labels in tickets(30, seed=1):
        tuned.post("/feedback", text=text, labels=[*labels, "other"])

    assert any("corrections only" in each for each in tuned.post("/tune")["advice"])


def test_a_document_may_keep_a_retired_label_that_it_has(few):
    few.post("/documents", id="x", text="it crashes now", labels=["bug", "urgent"])
    few.put("/models/default", allowed_labels=["bug", "billing"])

    assert few.patch("/documents/x", labels=["urgent", "billing"])["labels"] == [
        "billing",
        "urgent",
    ]
    assert few.post("/feedback", id="x", labels=["urgent"])["labels"] == ["urgent"]
    few.refused(422, "PATCH", "/documents/x", {"labels": ["urgent", "delivery"]})


def test_a_copy_forgets_a_prediction_of_a_label_that_it_lacks(few):
    lost, kept = (few.classify(x, remember=True)["id"] for x in ("the app crashes", "my parcel"))
    few.put("/models/other", multi_label=True)
    few.learn([("parcel", ["delivery"])], "other")

    few.post("/models/default/copy", **{"from": "other"})

    assert few.post("/feedback", id=lost, labels=[])["predicted"] is None
    assert few.post("/feedback", id=kept, labels=[])["predicted"] == ["delivery"]


def test_a_raw_mail_gives_its_labels_in_the_query_and_gets_them_in_a_header(few):
    mail = b"Subject: help\n\nthe app crashes and I was charged twice\n"
    headers = {"Content-Type": "message/rfc822"}

    def send(path, query="", **more):
        return few.send("POST", path, params=query, data=mail, headers=headers | more)

    assert send("/feedback", "labels=").json["labels"] == []
    assert send("/feedback", "labels=bug&labels=billing").json["labels"] == ["billing", "bug"]
    filtered = send("/classify", Accept="message/rfc822").content
    assert filtered == b"X-Bayesd-Result: billing, bug\n" + mail
    send("/feedback", "labels=a,b&labels=c")
    assert send("/classify", Accept="message/rfc822").content.startswith(
        b'X-Bayesd-Result: "a,b", c\n'
    )


@pytest.mark.parametrize("query", ["labels=[]", 'labels=["bug","billing"]', "labels=&if_labels=[]"])
def test_a_json_list_in_the_query_is_not_taken_for_one_label(few, query):
    mail = {"data": b"Subject: help\n\nit crashes\n", "headers": {"Content-Type": "message/rfc822"}}

    reply = few.send("POST", "/feedback", params=query, **mail)

    assert "Repeat the parameter for each label" in reply.json.get("detail", "")
    assert few.send("POST", "/feedback", params="labels=[bug]", **mail).json["labels"] == ["[bug]"]


def test_a_backup_and_a_copy_answer_alike_and_keep_history(tuned, tmp_path):
    tuned.post("/documents", id="x", text="late parcel", labels=["delivery", "urgent"])
    tuned.patch("/documents/x", labels=[], source="mistake")
    with (tmp_path / "backup").open("wb") as file:
        backups.back_up(tuned.service, file)

    backups.restore(tuned.service, tmp_path / "backup", rename_to="restored")
    tuned.post("/models/copied/copy", **{"from": "default"})

    for name in ("restored", "copied"):
        assert probabilities(tuned, "late refund", name) == probabilities(tuned, "late refund")
        tuned.post(f"/models/{name}/undo", source="mistake")
        assert tuned.get(f"/models/{name}/documents/x")["labels"] == ["delivery", "urgent"]
        tuned.post(f"/models/{name}/documents", text="hello", labels=["new"])
        assert verify.check(tuned.service, name).ok


def test_tuning_deletes_the_label_sets_that_nothing_refers_to(tags):
    tags.post("/documents", id="gone", text="one", labels=["a", "b"])
    tags.post("/documents", id="changed", text="two", labels=["a"])
    tags.patch("/documents/changed", labels=["b"])
    tags.delete("/documents/gone")

    tags.post("/tune")

    with tags.service.database.snapshot() as connection:
        assert connection.scalar(sa.select(sa.func.count()).select_from(schema.label_sets)) == 2
    assert [x["labels"] for x in tags.get("/documents/changed")["history"]] == [["a"], ["b"]]


def test_an_encoder_answers_by_meaning_before_and_after_a_fit(few):
    few.put("/models/default", encoder="english")
    reencoding.catch_up(few.service, "default")

    assert few.classify("package shipment missing")["labels"] == ["delivery"]
    few.learn(tickets(100))
    assert few.post("/tune")["micro_f1"] > 0.9
    answer = few.classify("software bug and crash", explain=True)
    assert (answer["labels"], answer["calibrated"]) == (["bug"], True)
    assert answer["explanation"]["meaning"] > 0
    few.post("/documents", id="stray", text="my parcel is late", labels=["bug"])
    assert few.get("/suspects")["suspects"][0]["id"] == "stray"
    assert verify.check(few.service, "default").ok


@pytest.mark.parametrize("setting", [{"ordinal": True}, {"priors": "uniform"}, {"base": "other"}])
def test_settings_that_do_not_combine_are_refused(tags, setting):
    tags.put("/models/other")

    problem = tags.refused(422, "PUT", "/models/default", setting)

    assert problem["detail"].startswith(f"{next(iter(setting))}: A multi-label model")
    assert "multi-label" in tags.refused(422, "PUT", "/models/other", {"base": "default"})["detail"]


def test_the_setting_changes_only_while_the_model_is_empty(tuned):
    item = tuned.classify("refund invoice", remember=True)
    problem = tuned.refused(422, "PUT", "/models/default", {"multi_label": False})
    assert problem["code"] == "model_not_empty"
    for each in tuned.get("/documents", limit=1000)["documents"]:
        tuned.delete(f"/documents/{each['id']}")

    tuned.put("/models/default", multi_label=False)

    assert tuned.post("/feedback", id=item["id"], label="billing")["predicted"] is None
    tuned.learn([("crash error", "bug")])
    answer = tuned.classify("an error")
    assert (answer["label"], answer["calibrated"]) == ("bug", False)


@pytest.mark.parametrize(
    ("model", "given", "words"),
    [
        ("default", {"label": "a"}, "Send `labels`"),
        ("default", {}, "`labels`"),
        ("default", {"labels": "a"}, "Must be a list"),
        ("default", {"labels": ["a", " "]}, "labels: Must not be blank"),
        ("default", {"labels": list(range(51))}, "at most 50"),
        ("default", {"label": "a", "labels": ["a"]}, "not both"),
        ("single", {"labels": ["a", "b"]}, "multi_label"),
    ],
)
def test_labels_of_the_wrong_shape_are_refused_and_change_nothing(tags, model, given, words):
    tags.put("/models/single")

    for route in ("documents", "feedback"):
        problem = tags.refused(422, "POST", f"/models/{model}/{route}", {"text": "hi", **given})
        assert words in problem["detail"]
    assert tags.get(f"/models/{model}")["documents"] == 0


@pytest.mark.parametrize(("model", "target"), [("default", ["a"]), ("single", "a")])
def test_replies_have_every_field_that_the_openapi_document_requires(tags, model, target):
    tags.put("/models/single")
    path, schemas = f"/models/{model}", tags.get("/openapi.json")["components"]["schemas"]

    replies = {
        "Learned": tags.post(f"{path}/documents", id=1, text="hi", **labelled(target)),
        "DocumentWithHistory": tags.get(f"{path}/documents/1"),
        "Classification": tags.classify("hi", model),
    }

    for name, reply in replies.items():
        assert set(schemas[name]["required"]) <= reply.keys() <= schemas[name]["properties"].keys()
