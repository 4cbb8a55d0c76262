"""Models with an encoder, on the real `english` one."""

import io
import itertools
import shutil
import threading
from pathlib import Path

import pytest

from service import encoders
from service.config import Config
from service.errors import InvalidError
from service.store import packing, schema
from service.usecases.admin import backups, housekeeping, verify
from service.usecases.train import reencoding
from tests.support.backlog import on_both_write_paths
from tests.support.client import GatewayClient
from tests.support.postgres import free_port

FEW = [
    ("my parcel has not arrived", "a"),
    ("where is the package that I ordered", "a"),
    ("I was charged twice", "b"),
    ("the amount on my invoice is wrong", "b"),
]
THINGS = {
    "a": [
        "dog",
        "cat",
        "horse",
        "rabbit",
        "tiger",
        "sheep",
        "goat",
        "wolf",
        "bear",
        "mouse",
        "cow",
        "pig",
    ],
    "b": [
        "piano",
        "violin",
        "guitar",
        "drum",
        "flute",
        "trumpet",
        "cello",
        "harp",
        "banjo",
        "oboe",
        "organ",
        "tuba",
    ],
    "c": [
        "bread",
        "cheese",
        "soup",
        "pasta",
        "rice",
        "salad",
        "cake",
        "butter",
        "pizza",
        "steak",
        "pie",
        "stew",
    ],
}
FRAMES = ["the {}", "look at this {}", "what a {} that is", "have you seen my {}"]
MANY = [(x.format(thing), label) for label in THINGS for thing in THINGS[label] for x in FRAMES]


@pytest.fixture
def client_type():
    return GatewayClient


@pytest.fixture
def encoded(api):
    api.put("/models/default", encoder="english")
    for index, (text, label) in enumerate(FEW):
        api.post("/documents", id=str(index), text=text, label=label)
    return api


@pytest.fixture(scope="session")
def folders(tmp_path_factory):
    """Two encoders that are alike, but have different files."""
    made = [tmp_path_factory.mktemp(name) for name in ("one", "two")]
    for folder, path in itertools.product(made, encoders.files_of(Config().english_encoder)):
        shutil.copyfile(path, folder / path.name)
    with (made[1] / "tokenizer.json").open("a") as file:
        file.write("\n")
    return made


def scores(api, text="courier lost shipment", model="default"):
    return api.classify(text, model)["scores"]


def tags(api):
    with api.service.database.snapshot() as connection:
        return {packing.tag_of(row.vector) for row in connection.execute(schema.documents.select())}


def test_a_text_with_no_known_word_is_answered_by_its_meaning(encoded):
    answers = [encoded.classify(text) for text in ("courier lost shipment", "overbilled fees")]

    assert [(x["label"], x["coverage"], x["method"]) for x in answers] == [
        ("a", 0, "tuned"),
        ("b", 0, "tuned"),
    ]
    assert encoded.classify("overbilled fees", min_coverage=0.1)["abstained"]
    assert encoded.classify("?!")["abstained"] == "no_known_terms"


def test_a_batch_answers_as_its_texts_do_alone(encoded):
    texts = ["courier lost shipment", "你好", "", "overbilled fees " * 500]

    results = encoded.post("/classify/batch", texts=texts)["results"]

    assert [x["scores"][0]["probability"] for x in results] == pytest.approx(
        [scores(encoded, text)[0]["probability"] for text in texts], abs=1e-5
    )


def test_the_textbook_methods_and_other_scripts_go_by_words_alone(api):
    for model, encoder in (("plain", None), ("encoded", "english")):
        api.put(f"/models/{model}", encoder=encoder)
        api.learn([*FEW, ("包裹还没有到", "a"), ("账单金额不对", "b")], model)

    for text, method in (("my invoice", "multinomial"), ("包裹到了吗", "tuned")):
        plain, encoded = (api.classify(text, x, method=method) for x in ("plain", "encoded"))
        assert plain["scores"] == encoded["scores"]


def test_allowed_labels_are_answered_by_name_before_they_have_examples(api):
    names = ["card_lost", "exchange_rate", "close_account"]
    api.put("/models/default", encoder="english", allowed_labels=names)
    api.post("/review", texts=["how many euros do I get for a dollar"])

    assert api.get("/review")["items"][0]["scores"][0]["label"] == "exchange_rate"
    api.learn([("someone stole my wallet", "card_lost")])
    assert api.classify("please shut my account down")["label"] == "close_account"
    assert api.classify("my wallet is gone")["label"] == "card_lost"

    api.put("/models/default", allowed_labels=names[1:], thresholds={"Close_Account": 1})
    answer = api.classify("my wallet is gone, so shut my account", priors="uniform", explain=True)
    assert {each["label"] for each in answer["scores"]} == set(names[1:])
    assert answer["label"] == "exchange_rate"


@pytest.mark.parametrize("documents", [FEW, MANY], ids=["unfitted", "fitted"])
def test_an_explanation_has_the_share_of_meaning_and_adds_up(api, documents):
    api.put("/models/default", encoder="english")
    api.learn(documents)
    api.post("/tune")

    found = api.classify("where is my lion parcel", explain=True)["explanation"]
    other = api.classify("where is my zebra parcel", explain=True)["explanation"]

    terms = sum(each["log_odds"] for each in found["terms"]) + found["other_terms"]
    assert found["baseline"] + terms + found["meaning"] == pytest.approx(found["log_odds"])
    assert found["meaning"] > 0
    assert found["meaning"] != other["meaning"]
    if found["against"] == other["against"]:
        assert found["baseline"] == pytest.approx(other["baseline"], abs=1e-4)


def test_tuning_evaluates_with_meaning_and_suspects_use_it(api):
    api.put("/models/default", encoder="english")
    api.learn([*MANY, ("a saxophone", "c")])

    assert api.post("/tune")["accuracy"] > 0.97
    answer = api.classify("the giraffe")
    assert (answer["label"], answer["calibrated"]) == ("a", True)
    worst = api.get("/suspects")["suspects"][0]
    assert (worst["text"], worst["suggested"]) == ("a saxophone", "b")


@on_both_write_paths
def test_every_change_is_taken_back_exactly(encoded, make_api):
    follower = make_api()
    before = scores(follower)

    encoded.post("/documents", id="0", text="refund my fee", label="b", source="bad")
    encoded.post("/documents", text="a stray text", label="c", source="bad")
    encoded.patch("/documents/2", label="a", source="bad")
    encoded.post("/documents", text="expired", label="a", created_at="2001-01-01T00:00:00Z")
    encoded.patch("/labels", label="c", rename_to="b", merge=True)
    assert scores(follower) != before
    assert verify.check(encoded.service, "default").ok
    encoded.post("/undo", source="bad")
    encoded.put("/models/default", retention_days=30)
    housekeeping.expire_documents(encoded.service)
    assert encoded.get("/models/default")["unencoded"] == 1
    housekeeping.encode_documents(encoded.service)

    assert scores(follower) == scores(make_api()) == before
    assert verify.check(encoded.service, "default").ok


def test_a_copy_and_a_restore_answer_alike_without_encoding_again(api, tmp_path):
    api.put("/models/default", encoder="english")
    api.learn(MANY)
    api.post("/tune")
    backups.back_up(api.service, backup := io.BytesIO(), "default")
    (tmp_path / "backup").write_bytes(backup.getvalue())

    api.post("/models/copy/copy", **{"from": "default"})
    backups.restore(api.service, tmp_path / "backup", rename_to="restored")

    assert scores(api, model="copy") == scores(api, model="restored") == scores(api)
    assert [each["unencoded"] for each in api.get("/models")["models"]] == [0, 0, 0]


def test_the_default_model_keeps_its_encoder_when_it_is_emptied(encoded):
    before = scores(encoded)
    encoded.delete("/models/default")
    encoded.learn(FEW)

    assert scores(encoded) == before


def test_labels_without_examples_take_priors_and_thresholds_also_once_emptied(api):
    api.put("/models/default", encoder="english", allowed_labels=["card_lost", "close_account"])
    api.delete("/models/default")
    text = "what time is it"

    for name in ("Card_Lost", "Close_Account"):
        assert api.classify(text, priors={name: 0.9999})["label"] == name.lower()
        assert api.classify(text, thresholds={name: 0.0001})["label"] == name.lower()
    api.refused(422, "POST", "/classify", {"text": text, "priors": {"typo": 0.5}})
    api.patch("/labels", label="card_lost", rename_to="lost_card")


def test_with_no_example_and_no_name_that_it_can_read_it_abstains(api):
    api.put("/models/default", encoder="english", allowed_labels=["1", "2", "你好"])

    assert api.classify("hello there")["abstained"] == "no_known_terms"


def test_check_finds_and_repairs_a_wrong_sum(encoded):
    before, term = scores(encoded), schema.term_counts.c.term
    with encoded.service.database.transaction() as connection:
        wrong = schema.term_counts.update().where(term > 5 << 60, term % 100 == 0)
        connection.execute(wrong.values(occurrence_count=7))

    (result,) = verify.check_models(encoded.service, "default", repair=True)

    assert (result.wrong_counts > 0, result.repaired) == (True, True)
    assert scores(encoded) == before


def test_turning_it_on_and_off_goes_on_in_steps_while_the_model_answers(api, monkeypatch):
    monkeypatch.setattr(reencoding, "_DOCUMENTS_PER_STEP", 100)
    api.learn(MANY)
    by_words = scores(api, "the giraffe")

    assert api.put("/models/default", encoder="english")["unencoded"] == 144
    reencoding.step(api.service, "default")
    assert api.get("/models/default")["unencoded"] == 44
    assert scores(api, "the giraffe") == by_words
    housekeeping.encode_documents(api.service)
    assert api.get("/models/default")["unencoded"] == 0
    assert scores(api, "the giraffe")[0]["probability"] > 0.6 > by_words[0]["probability"]

    api.put("/models/default", encoder=None)
    assert scores(api, "the giraffe") == by_words
    housekeeping.encode_documents(api.service)
    assert tags(api) == {None}
    assert verify.check(api.service, "default").ok


def test_a_text_that_comes_back_during_a_step_gets_its_own_vector(encoded, monkeypatch):
    before = scores(encoded)
    encoded.post("/documents", id="1", text="another text", label="a", source="bad")
    encoded.put("/models/default", encoder=None)
    housekeeping.encode_documents(encoded.service)
    encoded.put("/models/default", encoder="english")
    encode = encoders.Encoder.encode

    def undo_and_encode(encoder, texts):
        monkeypatch.undo()
        encoded.post("/undo", source="bad")
        return encode(encoder, texts)

    monkeypatch.setattr(encoders.Encoder, "encode", undo_and_encode)
    housekeeping.encode_documents(encoded.service)

    assert scores(encoded) == before


def test_encoding_is_off_the_event_loop_and_holds_no_lock(encoded, make_api, monkeypatch):
    encode, threads, other = encoders.Encoder.encode, [], make_api(lock_timeout_seconds=1)

    def encode_if_free(encoder, texts):
        threads.append(threading.current_thread())
        with other.service.database.transaction("default"):
            stamp = encoded.service.mirrors.catch_up("default", None)
        assert stamp
        return encode(encoder, texts)

    monkeypatch.setattr(encoders.Encoder, "encode", encode_if_free)
    encoded.post("/feedback", text="a late delivery", label="a new label")
    encoded.classify("hello")

    assert len(threads) >= 3
    assert threading.main_thread() not in threads


def test_a_service_loads_its_libraries_only_when_a_model_needs_them(serve):
    server = serve(workers=1)
    server.learn(FEW)
    server.classify("my parcel")
    (libraries,) = (Path(f"/proc/{pid}/maps") for pid in server.workers())

    assert "onnxruntime" not in libraries.read_text()
    server.put("/models/default", encoder="english")
    assert "onnxruntime" in libraries.read_text()


def test_callers_choose_only_among_the_operators_names(make_api, folders):
    api = make_api(encoders=f"ours={folders[0]}")

    for name in (str(folders[0]), "Xenova/all-MiniLM-L6-v2", ""):
        refusal = api.refused(422, "PUT", "/models/new", {"encoder": name})
        assert "english, ours" in refusal["detail"]
    api.refused(404, "GET", "/models/new")
    assert api.put("/models/new", encoder="ours")["settings"]["encoder"] == "ours"


@pytest.mark.parametrize("given", ["ours", "english=/x", "a=/x,a=/y", "a="])
def test_a_wrong_list_of_encoders_stops_start_up(make_api, given):
    with pytest.raises(InvalidError, match="BAYESD_ENCODERS"):
        make_api(encoders=given)


def test_two_encoders_vectors_are_never_mixed(make_api, folders):
    old, new = (make_api(encoders=f"ours={folder}") for folder in folders)
    old.put("/models/default", encoder="ours")
    old.learn(FEW)
    before, old_tags = scores(old), tags(old)

    refusal = new.refused(503, "POST", "/classify", {"text": "hello"})
    assert "no longer the one" in refusal["detail"]
    assert new.put("/models/default", encoder="ours")["unencoded"] == len(FEW)
    assert new.classify("courier lost shipment")["abstained"] == "no_known_terms"
    housekeeping.encode_documents(new.service)

    assert scores(new) == before
    assert not tags(new) & old_tags


def test_with_no_network_the_error_is_clear_and_nothing_changes(
    encoded, serve, tmp_path, monkeypatch
):
    before = encoded.get("/models")
    monkeypatch.setenv("HF_HUB_CACHE", str(tmp_path / "hub"))
    monkeypatch.setenv("HF_ENDPOINT", f"http://127.0.0.1:{free_port()}")
    api = serve()

    for method, path, body in [
        ("PUT", "/models/new", {"encoder": "english"}),
        ("POST", "/documents", {"text": "late", "label": "a"}),
        ("POST", "/classify", {"text": "late"}),
    ]:
        refusal = api.refused(503, method, path, body)
        assert (refusal["code"], "huggingface.co" in refusal["detail"]) == (
            "encoder_unavailable",
            True,
        )
    assert api.get("/models") == before
    assert api.classify("my parcel", method="multinomial")["label"] == "a"
    api.put("/models/default", encoder=None)
    assert api.classify("my parcel")["label"] == "a"


def test_an_essay_model_refuses_another_subject_in_its_own_words_and_marks_as_before(api):
    essays = [
        (f"My {pet} is a pet that I {verb} each day, but not with money or on interest.", mark)
        for pet in THINGS["a"]
        for verb, mark in [("feed", "1"), ("walk", "2"), ("groom", "3")]
    ]
    own, other = essays[0][0], "Money is on interest each day, but not with a that I feed my."
    for model, encoder in (("plain", None), ("encoded", "english")):
        api.put(f"/models/{model}", ordinal=True, encoder=encoder)
        api.learn(essays, model)
        api.post(f"/models/{model}/tune")

    assert api.classify(own, "encoded")["expected"] == api.classify(own, "plain")["expected"]
    assert api.classify(own, "encoded")["label"] == "1"
    assert api.classify(other, "encoded")["abstained"] == "below_min_coverage"


def test_advice_suggests_it_only_to_small_english_models_without_one(api):
    def suggests(model, documents, **settings):
        api.put(f"/models/{model}", **settings)
        api.learn(documents, model)
        return any("encoder" in x for x in api.get(f"/models/{model}/evaluation")["advice"])

    assert suggests("english", FEW)
    assert not suggests("has-one", FEW, encoder="english")
    assert not suggests("large", FEW * 51)
    assert not suggests("german", [("wo ist mein Paket", "a"), ("die Rechnung ist falsch", "b")])


def test_a_subject_is_read_in_any_case(encoded):
    answers = [encoded.classify("", fields={x: "overbilled fees"}) for x in ("subject", " Subject")]

    assert [each["label"] for each in answers] == ["b", "b"]
