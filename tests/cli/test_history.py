"""Undoing, copying and restoring under another name, and the history that goes with a model."""

import pytest

from tests.support.corpus import MESSAGES, topics


def test_a_file_with_the_wrong_labels_is_undone_as_its_report_says(bayesd, csv_file):
    bayesd("learn", csv_file(MESSAGES), "--model", "mail", "--create")
    before = bayesd.documents("--model", "mail")
    wrong = csv_file([(text, "open") for text, _ in MESSAGES], "wrong.csv")

    command = bayesd("learn", wrong, "--model", "mail").split("bayesd ")[-1].split()

    assert bayesd(*command, "--dry-run").startswith("Would remove 0, restore 6")
    assert bayesd(*command).startswith("Removed 0, restored 6")
    assert bayesd.documents("--model", "mail") == before
    assert bayesd.json("undo", "--model", "mail", "--since", "2h")["removed"] == 6
    assert "Say what to undo" in bayesd.refusal("undo")
    assert bayesd.run("undo", "--since", "monday").exit_code == 2


@pytest.mark.parametrize("format", ["csv", "jsonl"])
def test_an_export_learned_into_another_model_keeps_its_times(bayesd, taught, tmp_path, format):
    bayesd("export", "--output", file := tmp_path / f"all.{format}")

    bayesd("learn", file, "--model", "again", "--create")

    times = [
        [x["created_at"] for x in bayesd.documents("--model", m)] for m in ("default", "again")
    ]
    assert times[0] == times[1]


def test_a_backup_restored_under_another_name_has_its_history(bayesd, api, tickets, tmp_path):
    import_id = bayesd.json("learn", tickets)["import"]
    first = api.get("/documents")["documents"][0]
    api.post("/documents", id=first["id"], text="replaced \0", label="new", source="edit")
    api.put("/models/monday")
    bayesd("keys", "create", "--role", "admin", "--model", "monday")
    bayesd("backup", file := tmp_path / "all.backup")
    assert "--model" in bayesd.refusal("restore", file, "--as", "monday")

    restored = bayesd.json("restore", file, "--model", "default", "--as", "monday")

    assert (restored["keys"], len(restored["revoked_keys"])) == (0, 1)
    assert bayesd.documents("--model", "monday") == bayesd.documents()
    assert bayesd.json("undo", "--model", "monday", "--source", "edit")["restored"] == 1
    assert bayesd.documents("--model", "monday")[0]["text"] == first["text"]
    assert bayesd.json("undo", "--model", "monday", "--import", import_id)["removed"] == 120
    assert len(bayesd.documents()) == 120
    assert bayesd.json("check")["ok"]


def test_a_copy_answers_as_the_original_and_keeps_its_own_keys_and_queue(make_api):
    api = make_api(api_key="the-operators-key")
    api.put("/models/staging", min_probability=0.4)
    api.learn(topics(150), "staging")
    api.post("/models/staging/review", texts=["for staging only"])
    evaluation = api.post("/models/staging/tune")
    api.learn(topics(60, ["travel", "loans"]))
    app = api.with_key(api.post("/keys", role="admin", model="default")["key"])
    ((text, _),) = topics(1, ["loans"], seed=1, clarity=1)
    before = app.classify(text, remember=True, id="open")

    copied = api.post("/models/default/copy", **{"from": "staging"})

    assert (copied["documents"], copied["review_items"]) == (150, 1)
    assert copied["version"] > before["version"]
    assert {**app.classify(text), "version": 0} == {**api.classify(text, "staging"), "version": 0}
    assert app.get("/evaluation") == evaluation
    assert (
        app.post("/feedback", id="open", label="loans")["predicted"] == before["label"] == "loans"
    )
    app.refused(403, "POST", "/models/default/copy", {"from": "staging"})
    api.refused(404, "POST", "/models/default/copy", {"from": "missing"})
    api.refused(422, "POST", "/models/default/copy", {"from": "default"})
    assert api.send("POST", "/models/new/copy", {"from": "staging"}).status == 201


def test_the_copy_command_overwrites_documents_only_when_told(bayesd, taught):
    assert bayesd("copy", "default", "other") == "Copied 6 documents from default to other.\n"
    assert "--replace" in bayesd.refusal("copy", "default", "other")
    assert bayesd.json("copy", "default", "other", "--replace")["documents"] == 6
