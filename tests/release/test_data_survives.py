"""What every later release owes to the data of an earlier one, whatever else it changes.

If one of these fails, mend the migration or the restore, and not the test or its data.
"""

from tests.release import reading
from tests.release.comparing import assert_matches, only

# Their texts are lower-case ASCII words between spaces, which any term rules must split alike.
PLAIN_MODELS = ["default", "tickets", "essays", "empty"]


def assert_textbook_answers_match(api, recorded, model):
    """Only the scores: an ordinal model's fit also decides when it abstains."""
    for method in reading.TEXTBOOK_METHODS:
        found = reading.classify(api, model, recorded["questions"][model]["texts"], method)
        then = recorded["models"][model]["answers"][method]["results"]
        assert_matches(found["results"], only(["scores", "coverage"], then), f"{model}.{method}")


def assert_word_counts_match(api, recorded, model):
    then = recorded["models"][model]["word_counts"]
    assert_matches(reading.read_word_counts(api, model, then), then, model)


def test_every_model_keeps_its_settings_documents_labels_and_review_items(upgraded, recorded):
    summaries = {model["name"]: model for model in upgraded.get("/models")["models"]}

    assert summaries.keys() == recorded["models"].keys()
    for model, then in recorded["models"].items():
        kept = {
            name: then["summary"][name]
            for name in ("settings", "documents", "labels", "review_items")
        }
        assert_matches(summaries[model], kept, model)
        assert summaries[model]["version"] >= then["summary"]["version"]
        assert_matches(reading.read_documents(upgraded, model), then["documents"], model)
        assert_matches(
            reading.read_labels(upgraded, model),
            only(["label", "documents"], then["labels"]),
            model,
        )
        assert_matches(
            reading.read_review_items(upgraded, model),
            only(["id", "text"], then["review_items"]),
            model,
        )


def test_plain_words_keep_their_counts_and_textbook_answers(upgraded, recorded):
    for model in PLAIN_MODELS:
        then = recorded["models"][model]

        assert upgraded.get(f"/models/{model}")["vocabulary"] == then["summary"]["vocabulary"]
        assert_matches(reading.read_labels(upgraded, model), then["labels"], model)
        assert_textbook_answers_match(upgraded, recorded, model)
        assert_word_counts_match(upgraded, recorded, model)


def test_each_key_opens_what_it_did_and_no_more(upgraded, recorded):
    limited, revoked = (upgraded.with_key(recorded["secrets"][n]) for n in ("limited", "revoked"))

    assert_matches(reading.read_keys(upgraded), recorded["keys"])
    assert limited.classify("card pin", "tickets")["label"] == "cards"
    limited.refused(403, "GET", "/models/default/labels")
    limited.refused(403, "GET", "/models/tickets/documents")
    revoked.refused(401, "GET", "/labels")
    upgraded.with_key(None).refused(401, "GET", "/labels")


def test_former_names_and_remembered_texts_still_take_feedback(upgraded, recorded):
    reply = upgraded.post("/models/tickets/feedback", id="remembered", label="loans")
    upgraded.post("/models/tickets/feedback", id="q1", label="cards")

    assert (reply["status"], reply["label"], reply["predicted"]) == ("created", "credit", "cards")
    assert_matches(
        reading.read_documents(upgraded, "tickets")[-2:],
        [
            {"text": "pin blocked again", "source": "app", "arrival": "feedback"},
            {"text": "hotel card stolen", "source": "inbox", "arrival": "review"},
        ],
    )
    live = upgraded.get("/models/tickets/evaluation")["live"]
    assert live["feedback"] == recorded["models"]["tickets"]["evaluation"]["live"]["feedback"] + 1


def test_what_is_learned_after_the_upgrade_is_forgotten_exactly(upgraded, recorded, bayesd):
    at, then = "/models/tickets", recorded["models"]["tickets"]
    assert bayesd("check")["ok"]

    first = upgraded.post(f"{at}/documents", text="overdraft card", label="new", source="later")
    upgraded.learn([("parcel interest", "cards")], "tickets", source="later")
    assert first["version"] > then["summary"]["version"]
    assert upgraded.get(f"{at}/labels")["labels"][3]["label"] == "new"
    assert upgraded.delete(f"{at}/documents", source="later") == {"deleted": 2}
    upgraded.put("/models/later")

    assert upgraded.get("/models/later")["documents"] == 0
    assert_textbook_answers_match(upgraded, recorded, "tickets")
    assert_word_counts_match(upgraded, recorded, "tickets")
    assert bayesd("check")["ok"]


def test_forgetting_every_old_document_leaves_no_count_behind(upgraded, recorded, bayesd):
    for model, then in recorded["models"].items():
        upgraded.delete(f"/models/{model}/documents", since="2000-01-01T00:00:00Z")

        emptied = upgraded.get(f"/models/{model}")
        assert [emptied[name] for name in ("documents", "labels", "vocabulary")] == [0, 0, 0]
        assert not any(reading.read_word_counts(upgraded, model, then["word_counts"]).values())
    assert bayesd("check")["ok"]
