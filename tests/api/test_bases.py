"""Models that start from a base."""

import math
import threading
from concurrent.futures import ThreadPoolExecutor

import pytest

from service import mirrors
from service.store import examples
from service.usecases.core import bases, edit
from tests.support.client import GatewayClient, upload
from tests.support.corpus import MESSAGES, topics

TENANT = "/models/acme"
TEXTS = ["free money", "lunch tomorrow", "win a meeting", "zzz"]
BILLS = [("invoice overdue please pay", "bill"), ("please pay this invoice", "bill")]


@pytest.fixture
def api(make_api):
    api = make_api(api_key="operator")
    api.put("/models/global")
    api.learn(MESSAGES, "global")
    api.put(TENANT, base="global")
    return api


@pytest.fixture
def large(api):
    """A tuned base with ten labels. Returns texts that it has not learned, by label."""
    names = tuple(f"topic{number}" for number in range(10))
    api.delete("/models/global/documents", label="spam")
    api.delete("/models/global/documents", label="ham")
    api.learn(topics(600, names, clarity=0.7), "global")
    api.post("/models/global/tune")
    new = topics(400, names, seed=1, clarity=0.7)
    return {name: [text for text, label in new if label == name] for name in names}


def answers(api, texts, model="acme", **options):
    results = api.post(f"/models/{model}/classify/batch", texts=texts, **options)["results"]
    return [result["label"] for result in results]


def scores(api, text, model="acme", **options):
    return {x["label"]: x["probability"] for x in api.classify(text, model, **options)["scores"]}


def labels(api):
    return {each["label"]: each["documents"] for each in api.get(f"{TENANT}/labels")["labels"]}


@pytest.mark.parametrize(
    "settings",
    [
        {},
        {"method": "bernoulli", "priors": {"spam": 0.1}},
        {"thresholds": {"spam": 0.99}},
        {"min_probability": 0.9},
        {"min_coverage": 0.9},
        {"allowed_labels": ["spam", "ham"]},
        {"allowed_labels": ["spam"]},
    ],
    ids=str,
)
def test_with_no_documents_it_answers_as_its_base(api, settings):
    api.learn(BILLS, "global")
    api.post("/models/global/feedback", text="win a meeting", label="ham")
    api.put("/models/global", **settings)

    for text in [*TEXTS, "free qqq zzz", "pay invoice"]:
        own, theirs = api.classify(text, "acme"), api.classify(text, "global")
        assert (own["label"], own["abstained"]) == (theirs["label"], theirs["abstained"])
        assert scores(api, text) == pytest.approx(scores(api, text, "global"))


def test_its_labels_add_to_the_bases_and_change_nothing_there(api):
    before = api.get("/models/global"), scores(api, "please pay money", "global")

    api.learn([*BILLS, ("cheap pills", "SPAM")], "acme")

    assert answers(api, ["please pay invoice", *TEXTS[:2], "zzz"]) == ["bill", "spam", "ham", None]
    assert labels(api) == {"bill": 2, "ham": 0, "spam": 1}
    assert api.get(TENANT)["labels"] == 3
    assert (api.get("/models/global"), scores(api, "please pay money", "global")) == before


def test_forgetting_its_documents_brings_the_bases_answers_back(api):
    before = scores(api, "free money offer")
    api.post(f"{TENANT}/documents", id="a", text="free money offer today", label="ham")
    assert answers(api, ["free money offer", "win a prize"]) == ["ham", "spam"]

    api.delete(f"{TENANT}/documents/a")

    assert scores(api, "free money offer") == before


def test_five_examples_move_a_topic_to_a_new_label_and_leave_the_rest(api, large):
    api.learn([(text, "ours") for text in large["topic0"][:5]], "acme")

    assert answers(api, large["topic0"][5:]).count("ours") >= 30
    assert answers(api, large["topic1"]) == answers(api, large["topic1"], "global")


def test_corrections_alone_do_not_turn_it_upside_down(api, large):
    swapped = [(text, "topic1") for text in large["topic0"][:10]]
    api.learn(swapped + [(text, "topic0") for text in large["topic1"][:10]], "acme")

    assert answers(api, large["topic0"][:10]).count("topic1") >= 8
    assert answers(api, large["topic0"][10:]).count("topic0") >= 28


def test_with_thousands_of_documents_its_own_fit_takes_over(api, large):
    swap = {"topic0": "topic1", "topic1": "topic0"}
    own = topics(3000, tuple(swap), seed=2, clarity=0.7)
    api.learn([(text, swap[label]) for text, label in own] + BILLS, "acme")
    evaluation = api.post(f"{TENANT}/tune")

    assert answers(api, large["topic0"]).count("topic1") >= 38
    assert answers(api, large["topic2"]).count("topic2") >= 38
    assert answers(api, [BILLS[0][0]]) == ["bill"]
    assert evaluation["accuracy"] is None
    assert api.get(f"{TENANT}/suspects")["suspects"] == []
    many = [text for text, _ in own[:1500]]
    assert answers(api, many)[1000:] == answers(api, many[1000:])


def test_each_label_gets_a_share_of_the_examples_newest_first(api, monkeypatch):
    monkeypatch.setattr(examples, "MAX_EXAMPLES", 4)
    api.learn([BILLS[0], *((f"text {number}", "ham") for number in range(9))], "acme")

    with api.service.mirrors.using("acme", None) as mirror:
        texts = [content.text for content in mirror.examples.contents]

    assert texts == [BILLS[0][0], "text 6", "text 7", "text 8"]


def test_it_follows_its_base_at_once_on_every_worker(api, make_api):
    other = make_api(api_key="operator")
    workers = [api, other, GatewayClient(make_api(api_key="operator").app, "operator")]
    api.learn([("cheap pills", "spam")], "acme")
    assert [each.classify("pay invoice", "acme")["label"] for each in workers] == [None] * 3

    api.learn(BILLS, "global")
    assert [each.classify("pay invoice", "acme")["label"] for each in workers] == ["bill"] * 3

    api.learn([("invoice", "new"), ("other", "old")])
    api.post("/models/global/copy", **{"from": "default"})
    assert [each.classify("pay invoice", "acme")["label"] for each in workers] == ["new"] * 3


def test_on_the_event_loop_it_takes_one_query_and_one_lock_at_a_time(api, monkeypatch):
    gateway, service = GatewayClient(api.app, "operator"), api.service
    api.learn(BILLS, "acme")
    gateway.classify("money", "acme")
    queries, held = [], []
    fetch, locked = service.database.fetch_one_raw, mirrors.Mirrors._locked_entry

    def watched(self, *given):
        held.append((any(x.lock.locked() for x in self._entries.values()), threading.get_ident()))
        return locked(self, *given)

    with monkeypatch.context() as patch:
        patch.setattr(service.database, "fetch_one_raw", lambda *x: queries.append(x) or fetch(*x))
        patch.setattr(service.database, "snapshot", None)
        patch.setattr(mirrors.Mirrors, "_locked_entry", watched)
        assert gateway.classify("money", "acme")["label"] == "spam"

    assert (len(queries), held) == (1, [(False, threading.get_ident())] * 2)


def test_tenants_stay_within_the_mirror_budget(api, make_api):
    worker = make_api(api_key="operator", mirror_bytes=100_000)
    for number in range(12):
        api.put(f"/models/t{number}", base="global")
        api.learn(BILLS, f"t{number}")
        assert worker.classify("please pay invoice", f"t{number}")["label"] == "bill"
        assert worker.service.mirrors.nbytes <= 100_000


def test_its_key_reads_nothing_of_the_bases_texts_or_words(api):
    api.post("/models/global/feedback", text="project meeting tomorrow", label="ham")
    own = api.with_key(api.post("/keys", role="admin", model="acme")["key"])
    own.learn(BILLS, "acme")

    answer = own.classify("please win money", "acme", explain=True)

    explanation = answer["explanation"]
    assert {word for x in explanation["terms"] for word in x["term"].split()} <= {
        "please",
        "plea…",
        "^",
    }
    assert answer["coverage"] == pytest.approx(1 / 3)
    parts = [explanation["baseline"], *(each["log_odds"] for each in explanation["terms"])]
    assert sum(parts) == pytest.approx(explanation["log_odds"])
    assert "taught" not in own.classify("project meeting tomorrow", "acme")
    assert own.get(f"{TENANT}/terms", word="money")["labels"] == []
    own.refused(404, "GET", f"{TENANT}/terms", params={"label": "spam"})
    for path in ("", "/documents", "/labels", "/evaluation", "/suspects", "/traffic"):
        assert "money" not in str(own.get(TENANT + path))
        own.refused(403, "GET", f"/models/global{path}")


def test_an_explanation_gives_its_examples_terms_all_that_they_add(api):
    api.learn([("free money offer today", "ham"), ("money talks", "ham")], "acme")
    text = "free money offer"

    explanation = api.classify(text, "acme", explain=True)["explanation"]

    theirs = scores(api, text, "global")
    odds = (theirs["ham"] + 0.001) / theirs["spam"]
    assert math.exp(explanation["baseline"]) == pytest.approx(odds)


def test_setting_a_base_takes_a_key_that_may_read_it(api):
    own = api.with_key(api.post("/keys", role="admin", model="acme*")["key"])

    for base in ("global", "absent"):
        own.refused(403, "PUT", "/models/acme-new", {"base": base})
    own.refused(403, "POST", "/models/acme-new/copy", {"from": "acme"})
    own.refused(404, "GET", "/models/acme-new")

    own.put(TENANT, **own.get(TENANT)["settings"])
    api.put("/models/acme-new", base="global")
    own.post("/models/acme-new/copy", **{"from": "acme"})
    own.put(TENANT, base=None)
    own.refused(403, "PUT", TENANT, {"base": "global"})
    assert own.classify("money", "acme")["abstained"] == "untrained"


@pytest.mark.parametrize(
    ("status", "name", "settings"),
    [
        (422, "new", {"base": "acme"}),
        (422, "new", {"base": "new"}),
        (422, "new", {"base": "absent"}),
        (422, "new", {"base": ""}),
        (422, "new", {"base": "a\0"}),
        (422, "new", {"base": "marks"}),
        (422, "marks", {"base": "global"}),
        (422, "acme", {"method": "bernoulli"}),
        (422, "acme", {"min_coverage": 0.5}),
        (422, "acme", {"encoder": "english"}),
        (409, "global", {"base": "default"}),
    ],
    ids=str,
)
def test_what_does_not_combine_is_refused_and_changes_nothing(api, status, name, settings):
    api.put("/models/marks", ordinal=True)
    before = api.get("/models")

    api.refused(status, "PUT", f"/models/{name}", settings)

    assert api.get("/models") == before


@pytest.mark.parametrize(
    "options",
    [{"method": "multinomial"}, {"alpha": 2}, {"min_coverage": 1}, {"priors": {"absent": 0.5}}],
    ids=str,
)
def test_a_request_cannot_ask_for_it_either(api, options):
    refusal = api.refused(422, "POST", f"{TENANT}/classify", {"text": "money", **options})
    assert refusal["errors"].keys() == options.keys()


def test_a_base_in_use_stays_a_base(api):
    api.put("/models/other", base="default")

    for name in ("global", "default"):
        assert api.refused(409, "DELETE", f"/models/{name}")["code"] == "base_in_use"
    api.refused(409, "PUT", "/models/default", {"ordinal": True})
    api.refused(409, "POST", "/models/global/copy", {"from": "other"})
    api.refused(422, "POST", "/models/global/copy", {"from": "acme"})

    assert [each["name"] for each in api.get("/models", base="global")["models"]] == ["acme"]
    api.delete(TENANT)
    api.delete("/models/global")


def test_a_base_cannot_be_deleted_while_it_is_being_set(api, monkeypatch):
    check_links, deleting = bases.check_links, []
    with ThreadPoolExecutor(1) as pool:

        def check_then_delete(*given):
            check_links(*given)
            deleting.append(pool.submit(api.send, "DELETE", "/models/spare"))
            with pytest.raises(TimeoutError):
                deleting[0].result(timeout=0.3)

        api.put("/models/spare")
        monkeypatch.setattr(bases, "check_links", check_then_delete)
        api.put(TENANT, base="spare")

    assert deleting[0].result().status == 409


def test_its_own_settings_apply_to_the_bases_labels(api):
    api.learn(BILLS, "acme")
    assert answers(api, ["free money"], thresholds={"spam": 0.999}) == ["ham"]
    assert answers(api, ["free money"], priors={"spam": 0.001}) == ["ham"]
    assert answers(api, ["free money"], min_probability=0.999) == [None]

    api.put(TENANT, allowed_labels=["ham", "bill"])

    assert scores(api, "free money").keys() == {"ham", "bill"}
    api.refused(422, "POST", f"{TENANT}/documents", {"text": "x", "label": "spam"})


def test_either_side_may_rename_a_label(api):
    api.learn([("cheap pills", "spam")], "acme")
    api.patch("/models/global/labels", label="spam", rename_to="junk")
    api.patch("/models/global/labels", label="ham", rename_to="good")
    assert answers(api, TEXTS[:2]) == ["spam", "good"]

    api.refused(422, "PATCH", f"{TENANT}/labels", {"label": "good", "rename_to": "fine"})
    api.refused(409, "PATCH", f"{TENANT}/labels", {"label": "spam", "rename_to": "good"})
    api.patch(f"{TENANT}/labels", label="spam", rename_to="unwanted")
    api.learn([("buy watches", "junk"), ("see you", "ham")], "acme")

    assert answers(api, TEXTS[:2]) == ["unwanted", "good"]
    assert labels(api) == {"good": 1, "unwanted": 2}


def test_feedback_knows_what_the_base_predicted_and_is_a_lesson(api):
    first, second = (api.classify(text, "acme", remember=True)["id"] for text in TEXTS[:2])

    assert api.post(f"{TENANT}/feedback", id=first, label="bill")["predicted"] == "spam"
    assert api.post(f"{TENANT}/feedback", id=second, label="ham")["predicted"] == "ham"

    assert api.classify("free money", "acme")["taught"]
    assert api.get(f"{TENANT}/evaluation")["live"]["accuracy"] == 0.5
    assert api.get(f"{TENANT}/traffic")["days"][0]["labels"] == {"spam": 1, "ham": 1, "bill": 1}
    assert api.get("/models/global/traffic")["days"] == []


def test_review_ranks_and_suggests_from_the_start(api):
    api.post(f"{TENANT}/review", texts=["win free money now", "free meeting"])

    items = api.get(f"{TENANT}/review")["items"]

    assert [item["text"] for item in items] == ["free meeting", "win free money now"]
    assert items[1]["scores"][0]["label"] == "spam"


def test_a_file_is_classified_and_label_studio_gets_the_bases_labels(api):
    sent = upload([(1, "free money")], header="id,text")
    assert b"spam" in api.send("POST", f"{TENANT}/classify/file", **sent).content
    config = (
        '<View><Text name="t" value="$text"/><Choices name="c" toName="t">'
        '<Choice value="Spam"/><Choice value="Ham"/></Choices></View>'
    )
    asked = {"tasks": [{"id": 1, "data": {"text": "free money"}}], "label_config": config}

    (before,) = api.post(f"{TENANT}/label-studio/predict", **asked)["results"]
    api.learn(BILLS, "global")
    (after,) = api.post(f"{TENANT}/label-studio/predict", **asked)["results"]

    assert before["result"][0]["value"]["choices"] == ["Spam"]
    assert before["model_version"] != after["model_version"]


def test_on_a_base_that_cannot_answer_it_answers_alone(api):
    api.put(TENANT, base="default")
    assert api.classify("money", "acme")["abstained"] == "untrained"

    api.learn(MESSAGES, "acme")

    assert answers(api, TEXTS[:2] + TEXTS[3:]) == ["spam", "ham", None]
    assert answers(api, []) == []


def test_it_starts_with_its_bases_format(api):
    api.put("/models/global", format="html")
    assert api.put("/models/new", base="global")["settings"]["format"] == "html"
    assert api.put("/models/plain", base="global", format="text")["settings"]["format"] == "text"


def test_a_base_with_an_encoder_lends_its_meaning(api):
    api.put("/models/desk", encoder="english", allowed_labels=["billing", "delivery", "login"])
    api.put(TENANT, base="desk")
    gateway, text = GatewayClient(api.app, "operator"), "I forgot my password"
    assert scores(gateway, text) == pytest.approx(scores(api, text, "desk"))
    assert labels(api) == {"billing": 0, "delivery": 0, "login": 0}

    api.learn([("my parcel is late", "late"), ("my parcel is very late", "late")], "acme")
    api.post(f"{TENANT}/review", texts=[text])

    assert answers(gateway, [text, "the parcel is late"]) == ["login", "late"]
    assert api.get(f"{TENANT}/review")["items"][0]["scores"][0]["label"] == "login"


def test_what_was_answered_follows_a_rename_in_the_base(api):
    item = api.classify("free money", "acme", remember=True)["id"]
    api.patch("/models/global/labels", label="spam", rename_to="junk")

    assert api.post(f"{TENANT}/feedback", id=item, label="junk")["predicted"] == "junk"
    assert api.get(f"{TENANT}/evaluation")["live"]["accuracy"] == 1
    assert api.get(f"{TENANT}/traffic")["days"][0]["labels"].keys() == {"junk"}


def test_a_rename_to_the_bases_name_for_another_label_is_a_merge(api):
    api.learn([("cheap pills", "spam"), *BILLS], "acme")
    api.patch("/models/global/labels", label="spam", rename_to="junk")
    rename = {"label": "bill", "rename_to": "junk"}

    assert api.refused(409, "PATCH", f"{TENANT}/labels", rename)["code"] == "label_exists"
    api.patch(f"{TENANT}/labels", **rename, merge=True)
    assert labels(api) == {"ham": 0, "spam": 3}

    api.patch(f"{TENANT}/labels", label="spam", rename_to="junk")
    assert labels(api) == {"ham": 0, "junk": 3}


@pytest.mark.parametrize("is_copied", [False, True])
def test_a_merge_in_the_base_does_not_give_all_of_it_the_tenants_name_for_a_part(api, is_copied):
    api.learn([("verify your password", "phishing")], "global")
    api.learn([("confirm your account login", "phishing")], "acme")

    api.patch("/models/global/labels", label="phishing", rename_to="spam", merge=True)
    if is_copied:
        api.post("/models/spare/copy", **{"from": "global"})
        api.post("/models/global/copy", **{"from": "spare"})

    assert api.classify("free money", "acme")["label"] == "spam"
    assert api.classify("confirm your account login", "acme")["label"] == "phishing"


def test_a_merge_into_a_label_of_the_base_drops_the_old_threshold(api):
    api.learn(BILLS, "acme")
    api.put(TENANT, thresholds={"ham": 0.6, "bill": 0.99})

    api.patch(f"{TENANT}/labels", label="bill", rename_to="ham", merge=True)

    assert api.get(TENANT)["settings"]["thresholds"] == {"ham": 0.6}


def test_predictions_of_the_bases_labels_outlast_the_purge_of_emptied_ones(api, monkeypatch):
    monkeypatch.setattr(edit, "MAX_EMPTIED_LABELS", 0)
    item = api.classify("free money", "acme", remember=True)["id"]
    api.learn(BILLS, "acme")

    api.delete(f"{TENANT}/documents", label="bill")

    assert api.post(f"{TENANT}/feedback", id=item, label="spam")["predicted"] == "spam"


def test_it_lists_no_label_that_its_base_cannot_answer(api):
    allowed = ["spam", "ham", "billing"]
    api.put("/models/global", encoder="english", allowed_labels=allowed, method="bernoulli")

    assert labels(api).keys() == scores(api, "free money").keys() == {"spam", "ham"}


def test_label_studio_is_not_told_how_often_the_base_has_changed(api):
    version = api.get("/models/global")["version"]

    name = api.post(f"{TENANT}/label-studio/setup")["model_version"]

    assert f"global-v{version}" not in name


def test_waiting_texts_keep_the_bases_predictions_through_a_copy(api):
    item = api.classify("free money", "acme", remember=True)["id"]
    api.put("/models/staging", base="global")

    api.post(f"{TENANT}/copy", **{"from": "staging"})
    api.learn(BILLS, "acme")

    assert api.post(f"{TENANT}/feedback", id=item, label="spam")["predicted"] == "spam"
    assert labels(api) == {"bill": 2, "ham": 0, "spam": 1}


def test_many_examples_of_a_new_label_leave_a_base_of_two_its_texts(api):
    api.put("/models/two")
    api.learn(topics(60, ("yes", "no")), "two")
    api.put(TENANT, base="two")
    texts = [text for text, _ in topics(100, ("yes", "no"), seed=1)]
    before = answers(api, texts)

    api.learn(topics(60, ("other",), clarity=1), "acme")

    assert answers(api, texts) == before
    assert answers(api, [topics(1, ("other",), seed=1, clarity=1)[0][0]]) == ["other"]


def test_a_copy_that_would_bring_another_owners_base_names_it(api):
    own = api.with_key(api.post("/keys", role="admin", model="acme*")["key"])

    refusal = own.refused(403, "POST", "/models/acme-2/copy", {"from": "acme"})

    assert "the base 'global'" in refusal["detail"]
