"""Messages in the shapes that Label Studio sends. tests/label_studio checks the real thing."""

import base64
import io
import json

import pytest

from service.clock import DAY, now, to_rfc3339
from service.store.schema import tombstones
from service.usecases.admin import housekeeping

TEXT = '<Text name="body" value="$text"/>'
TOPIC = (
    '<Choices name="topic" toName="body"><Choice value="Spam"/>'
    '<Choice value="Wanted mail" alias="ham"/></Choices>'
)
STARS = '<Rating name="stars" toName="body" maxRating="3"/>'
CONFIG = f"<View>{TEXT}{TOPIC}</View>"


def task(id_, text):
    return {"id": id_, "project": 3, "data": {"text": text}, "meta": {}, "is_labeled": False}


def chosen(*labels):
    value = {"choices": list(labels)}
    return [{"from_name": "topic", "to_name": "body", "type": "choices", "value": value}]


def annotation(id_, task_id, *labels, second=0, **more):
    return {
        "id": id_,
        "task": task_id,
        "project": 3,
        "completed_by": 1,
        "result": chosen(*labels) if labels else [],
        "was_cancelled": False,
        "parent_prediction": None,
        "created_at": "2026-01-01T10:00:00.000000Z",
        "updated_at": f"2026-01-01T10:00:{second:02}.000000Z",
        **more,
    }


def send(api, action, project=3, config=CONFIG, **payload):
    project = {"id": project, "title": "Mail", "label_config": config}
    return api.post("/label-studio/webhook", action=action, project=project, **payload)


def annotate(api, given, text="cheap pills", action="ANNOTATION_UPDATED", **options):
    return send(api, action, annotation=given, task=task(given["task"], text), **options)


def predict(api, *tasks, config=CONFIG, root=""):
    params = {"login": None, "password": None, "context": None}
    body = {"tasks": tasks, "project": "3.1750000000", "label_config": config, "params": params}
    return api.post(f"{root}/label-studio/predict", **body)["results"]


def setup(config=CONFIG):
    return {"project": "3.1750000000", "schema": config, "access_token": "t0k3n-of-theirs"}


def learned(api):
    """The labels by `project:task:annotation`."""
    documents = api.get("/documents")["documents"]
    return {each["id"].removeprefix("label-studio:"): each["label"] for each in documents}


def import_export(api, tasks, query=""):
    file = io.BytesIO(json.dumps(tasks).encode())
    return api.succeed("POST", f"/documents/import{query}", data={"file": (file, "export.json")})


def delete_tasks(api, *ids, **counts):
    project, tasks = {"id": 3, **counts}, [{"id": id_} for id_ in ids]
    return api.post("/label-studio/webhook", action="TASKS_DELETED", project=project, tasks=tasks)


def test_each_task_gets_an_entry_in_the_spelling_of_the_configuration(make_api, taught):
    taught.put("/models/default", method="multinomial")
    texts = ["free money", "zzz", "noon meeting", None, "free money " * 20]
    tasks = [task(number, text) for number, text in enumerate(texts, 1)]

    results = predict(make_api(max_text_bytes=100), *tasks)

    assert [each["result"] for each in results] == [chosen("Spam"), [], chosen("ham"), [], []]
    assert [each["score"] for each in results] == pytest.approx([0.9, 0, 0.9, 0, 0])


def test_tasks_are_read_in_the_models_format(taught):
    taught.put("/models/default", format="html")
    page = '<p title="free money offer win prize">noon</p>'

    assert predict(taught, task(1, page))[0]["result"] == chosen("ham")
    annotate(taught, annotation(1, 1, "ham"), page)
    assert taught.get("/documents/label-studio:3:1:1")["format"] == "html"


def test_an_untrained_model_abstains(api):
    assert [each["result"] for each in predict(api, task(1, "free money"))] == [[]]


def test_a_label_that_the_configuration_lacks_is_not_predicted(taught):
    taught.learn([("vote today", "news")])
    assert predict(taught, task(1, "vote today"))[0]["result"] == []


def test_a_renamed_label_is_still_predicted_under_its_old_name(taught):
    taught.patch("/labels", label="spam", rename_to="junk")
    assert predict(taught, task(1, "free money"))[0]["result"] == chosen("Spam")


def test_a_merged_label_is_predicted_under_its_present_name(taught):
    taught.learn([("vote today", "news")])
    taught.patch("/labels", label="spam", rename_to="ham", merge=True)
    assert predict(taught, task(1, "free money"))[0]["result"] == chosen("ham")


@pytest.mark.parametrize(
    ("value", "data"),
    [
        ("$text", {"$undefined$": "free money"}),
        ("$mail.body", {"mail": {"body": "free money"}, "text": "noon"}),
        ("$subject: $body", {"subject": "free", "body": "money"}),
    ],
)
def test_the_text_is_where_the_configuration_says(taught, value, data):
    taught.put("/models/default", method="multinomial")
    (result,) = predict(taught, {"id": 1, "data": data}, config=CONFIG.replace("$text", value))
    assert (result["result"], result["score"]) == (chosen("Spam"), pytest.approx(0.9))


@pytest.mark.parametrize(
    ("value", "data"),
    [
        ("$messages[1].text", {"messages": [{"text": "noon"}, {"text": "free money"}]}),
        ("$messages.1.text", {"messages": [{"text": "noon"}, {"text": "free money"}]}),
        ("$mail[parts][0][1]", {"mail": {"parts": [["noon", "free money"]]}}),
        ("$mail[a.b]", {"mail": {"a.b": "free money", "a": {"b": "noon"}}}),
        ("$parts[0]", {"parts": {"0": "free money"}}),
        ("$parts[0]", {"parts[0]": "free money", "parts": ["noon"]}),
        ("$lines", {"lines": ["free", "money"]}),
        ("$text.", {"text": "free money"}),
    ],
)
def test_a_path_gives_one_text_to_predict_the_webhook_and_an_import(taught, value, data):
    whole, config = {"id": 41, "project": 3, "data": data}, CONFIG.replace("$text", value)
    given = annotation(5, 41, "Spam")

    assert predict(taught, whole, config=config)[0]["result"] == chosen("Spam")
    send(taught, "ANNOTATION_CREATED", config=config, annotation=given, task=whole)
    assert taught.get("/documents/label-studio:3:41:5")["text"].split() == ["free", "money"]
    reply = import_export(taught, [{**whole, "annotations": [given]}], f"?text_column={value}")
    assert reply["unchanged"] == 1


@pytest.mark.parametrize(
    "path", ["chat[1].text", "chat[0]", "chat", "chat[00].text", "chat.text", "chat[0].text.x"]
)
def test_a_text_that_is_not_found_is_reported_and_logged(api, caplog, path):
    whole = {"id": 41, "data": {"chat": [{"text": "a secret"}]}}
    config, given = CONFIG.replace("$text", f"${path}"), annotation(5, 41, "Spam")
    message = f"no text at '${path}'"

    reply = send(api, "ANNOTATION_CREATED", config=config, annotation=given, task=whole)
    predict(api, whole, {**whole, "id": 42}, config=config)

    assert message in reply["skipped"][0]["reason"]
    assert caplog.text.count(message) == 2
    assert "secret" not in caplog.text


def test_the_version_changes_as_the_model_learns(taught):
    before = taught.post("/label-studio/setup", **setup())["model_version"]
    assert predict(taught, task(1, "money"))[0]["model_version"] == before
    annotate(taught, annotation(5, 41, "Spam"))
    assert taught.post("/label-studio/setup", **setup())["model_version"] != before


@pytest.mark.parametrize(
    ("config", "advice"),
    [
        ("<View>", "well-formed"),
        (f'<!DOCTYPE View [<!ENTITY a "b">]>{CONFIG}', "DOCTYPE"),
        (f"<View>{TEXT}</View>", "needs a <Choices>"),
        (CONFIG.replace("<Text", "<Image"), "needs a <Choices>"),
        (CONFIG.replace("<Text", '<Text valueType="url"'), "the text itself"),
        (f"<View>{TEXT}{TOPIC}{STARS}</View>", "'topic', 'stars'"),
        (f'<View><Repeater on="$texts">{TEXT}{TOPIC}</Repeater></View>', "<Repeater>"),
    ],
    ids=range(7),
)
def test_setup_refuses_a_configuration_that_cannot_be_served(api, config, advice):
    assert advice in api.refused(422, "POST", "/label-studio/setup", setup(config))["detail"]


def test_of_several_controls_a_model_takes_the_one_with_its_name(api):
    api.put("/models/stars", ordinal=True)
    config = f"<View>{TEXT}{TOPIC}{STARS}</View>"
    rating = {"from_name": "stars", "to_name": "body", "type": "rating", "value": {"rating": 3}}
    api.learn([("awful", 1)], "stars")
    api.post(
        "/models/stars/label-studio/webhook",
        action="ANNOTATION_CREATED",
        project={"id": 3, "label_config": config},
        annotation=annotation(5, 41, result=[*chosen("Spam"), rating]),
        task=task(41, "superb"),
    )

    (result,) = predict(api, task(42, "superb"), config=config, root="/models/stars")

    assert result["result"] == [rating]


def test_creating_editing_and_deleting_leaves_the_counts_as_they_began(taught):
    def state():
        return taught.get("/labels"), taught.classify("free money pills")["scores"]

    before = state()
    assert annotate(taught, annotation(5, 41, "Spam"), action="ANNOTATION_CREATED")["created"] == 1
    assert taught.classify("pills")["label"] == "spam"
    assert annotate(taught, annotation(5, 41, "ham", second=1))["updated"] == 1
    assert taught.classify("pills")["label"] == "ham"
    assert send(taught, "ANNOTATIONS_DELETED", annotations=[{"id": 5}])["deleted"] == 1
    assert state() == before


def test_a_repeated_event_counts_once(api):
    annotate(api, annotation(5, 41, "Spam"))
    version = api.get("/models/default")["version"]
    assert annotate(api, annotation(5, 41, "Spam"))["unchanged"] == 1
    assert api.get("/models/default")["version"] == version


@pytest.mark.parametrize(
    ("edited", "text", "reason"),
    [
        (annotation(5, 41, "Spam", was_cancelled=True), "pills", "cancelled"),
        (annotation(5, 41), "pills", "exactly one label"),
        (annotation(5, 41, "Spam", "ham"), "pills", "exactly one label"),
        (annotation(5, 41, "news"), "pills", "allowed_labels"),
        (annotation(5, 41, "a\nb"), "pills", "control character"),
        (annotation(5, 41, "Spam"), "...", "no words"),
    ],
    ids=range(6),
)
def test_an_edit_that_teaches_nothing_takes_back_what_was_taught(api, edited, text, reason):
    api.put("/models/default", allowed_labels=["spam", "ham"])
    annotate(api, annotation(5, 41, "Spam"))

    reply = annotate(api, edited, text)

    assert (reply["deleted"], learned(api)) == (1, {})
    assert reason in reply["skipped"][0]["reason"]


@pytest.mark.parametrize("late", [{}, {"was_cancelled": True}])
def test_an_edit_that_arrives_after_a_newer_one_is_ignored(api, late):
    annotate(api, annotation(5, 41, "Spam", second=1))
    annotate(api, annotation(5, 41, "Spam", second=3))
    assert annotate(api, annotation(5, 41, "ham", second=2, **late))["unchanged"] == 1
    assert learned(api) == {"3:41:5": "Spam"}


def test_an_imported_annotation_follows_edits_whatever_the_clocks_say(api):
    import_export(api, [{**task(41, "cheap pills"), "annotations": [annotation(5, 41, "Spam")]}])
    annotate(api, annotation(5, 41, "ham", updated_at="2020-01-01T00:00:00Z"))
    assert learned(api) == {"3:41:5": "ham"}


@pytest.mark.parametrize(
    ("action", "key", "ids", "left"),
    [
        ("ANNOTATIONS_DELETED", "annotations", [5], {"3:4:15", "3:5:6", "3:41:7"}),
        ("ANNOTATIONS_DELETED", "annotations", [5, 7, 99], {"3:4:15", "3:5:6"}),
        ("TASKS_DELETED", "tasks", [4], {"3:5:6", "3:41:7"}),
        ("TASKS_DELETED", "tasks", [4, 5, 99], {"3:41:7"}),
    ],
)
def test_a_deletion_takes_only_what_it_names(api, action, key, ids, left):
    for task_id, id_ in [(4, 5), (4, 15), (5, 6), (41, 7)]:
        annotate(api, annotation(id_, task_id, "Spam"), f"text {task_id}")
    annotate(api, annotation(5, 4, "Spam"), project=31)
    api.post("/documents", id="LABEL-STUDIO:3:4:5", text="another's", label="ham")

    send(api, action, **{key: [{"id": id_} for id_ in ids]})

    assert set(learned(api)) == {*left, "31:4:5", "LABEL-STUDIO:3:4:5"}


def test_an_organisations_webhook_deletes_tasks_without_naming_their_project(api):
    annotate(api, annotation(5, 41, "Spam"))
    annotate(api, annotation(6, 42, "Spam"))
    api.post("/label-studio/webhook", action="TASKS_DELETED", tasks=[{"id": 41}])
    assert learned(api) == {"3:42:6": "Spam"}


@pytest.mark.parametrize("was_learned", [True, False])
@pytest.mark.parametrize(
    "deletion",
    [
        {"action": "ANNOTATIONS_DELETED", "project": {"id": 3}, "annotations": [{"id": 5}]},
        {"action": "ANNOTATIONS_DELETED", "annotations": [{"id": 5}]},
        {"action": "TASKS_DELETED", "project": {"id": 3}, "tasks": [{"id": 41}]},
        {"action": "TASKS_DELETED", "tasks": [{"id": 41}]},
    ],
    ids=range(4),
)
def test_an_edit_that_arrives_after_the_deletion_is_ignored(api, deletion, was_learned):
    if was_learned:
        annotate(api, annotation(5, 41, "Spam"))
    for _ in range(2):
        api.post("/label-studio/webhook", **deletion)

    annotate(api, annotation(5, 41, "Spam", second=1, was_cancelled=True))
    assert annotate(api, annotation(5, 41, "ham", second=2))["unchanged"] == 1
    annotate(api, annotation(41, 5, "ham"))

    assert learned(api) == {"3:5:41": "ham"}


def test_a_new_annotation_may_reuse_the_ids_of_deleted_ones(api):
    send(api, "ANNOTATIONS_DELETED", annotations=[{"id": 5}])
    delete_tasks(api, 41)
    time = to_rfc3339(now())

    annotate(api, annotation(5, 41, "ham", created_at=time, updated_at=time))
    annotate(api, annotation(6, 41, "Spam"))

    assert learned(api) == {"3:41:5": "ham"}


def test_a_deletion_does_not_hold_back_another_project_or_model(api):
    api.put("/models/other")
    deletion = {"action": "TASKS_DELETED", "tasks": [{"id": 41}]}
    api.post("/models/other/label-studio/webhook", **deletion)
    send(api, "TASKS_DELETED", project=31, tasks=[{"id": 41}])
    assert annotate(api, annotation(5, 41, "Spam"))["created"] == 1


@pytest.mark.parametrize("emptied", [{"was_cancelled": True}, {"result": []}])
def test_only_a_newer_edit_brings_back_a_cancelled_annotation(api, emptied):
    for second in (2, 4, 1):
        annotate(api, annotation(5, 41, "Spam", second=second, **emptied))

    assert annotate(api, annotation(5, 41, "Spam", second=3))["unchanged"] == 1
    assert learned(api) == {}
    assert annotate(api, annotation(5, 41, "ham", second=5))["created"] == 1


def test_a_deletion_outlasts_the_cancellation_before_it(api):
    annotate(api, annotation(5, 41, "Spam", was_cancelled=True))
    send(api, "ANNOTATIONS_DELETED", annotations=[{"id": 5}])
    annotate(api, annotation(5, 41, "Spam", second=1))
    assert learned(api) == {}


def test_a_deletion_is_remembered_for_a_day(api):
    delete_tasks(api, 41)
    with api.service.database.transaction() as connection:
        connection.execute(tombstones.update().values(created_at=tombstones.c.created_at - DAY - 1))
    delete_tasks(api, 42)

    housekeeping.expire(api.service)

    annotate(api, annotation(5, 41, "Spam"))
    annotate(api, annotation(6, 42, "Spam"))
    assert learned(api) == {"3:41:5": "Spam"}


@pytest.fixture
def duplicated(api):
    """The API, after the tasks 41 and 42 were annotated. They have the same text."""
    annotate(api, annotation(5, 41, "Spam"))
    annotate(api, annotation(6, 42, "ham", second=2))
    return api


@pytest.mark.parametrize("counts", [{}, *({"total_annotations_number": n} for n in (2, 9))])
def test_removing_duplicated_tasks_keeps_their_annotations(duplicated, counts):
    before = duplicated.get("/labels")["labels"]

    reply = delete_tasks(duplicated, 42, **counts)

    assert (reply["updated"], reply["deleted"]) == (1, 0)
    assert learned(duplicated) == {"3:41:5": "Spam", "3:41:6": "ham"}
    assert duplicated.get("/labels")["labels"] == before
    assert delete_tasks(duplicated, 41)["deleted"] == 2


def test_a_duplicate_that_was_deleted_with_its_annotations_is_forgotten(duplicated):
    delete_tasks(duplicated, 42, total_annotations_number=1)
    assert learned(duplicated) == {"3:41:5": "Spam"}


def test_only_a_surviving_task_of_the_project_with_the_very_text_takes_annotations(duplicated):
    annotate(duplicated, annotation(7, 43, "Spam"), "Cheap pills")
    annotate(duplicated, annotation(8, 44, "Spam"), project=31)
    duplicated.post("/documents", id="label-studio:3:notes:9", text="cheap pills", label="ham")
    delete_tasks(duplicated, 41, 42)
    assert set(learned(duplicated)) == {"3:43:7", "31:44:8", "3:notes:9"}


@pytest.mark.parametrize("is_removal_heard", [True, False])
@pytest.mark.parametrize("text", ["cheap pills", "rewritten since"])
def test_an_edit_finds_its_annotation_under_another_task(duplicated, is_removal_heard, text):
    if is_removal_heard:
        delete_tasks(duplicated, 42)

    reply = annotate(duplicated, annotation(6, 40, "Spam", second=3), text)

    assert (reply["created"], reply["updated"]) == (0, 1)
    assert learned(duplicated) == {"3:41:5": "Spam", "3:40:6": "Spam"}


def test_a_cancellation_finds_its_annotation_under_another_task(duplicated):
    annotate(duplicated, annotation(6, 41, "ham", second=3, was_cancelled=True))
    assert learned(duplicated) == {"3:41:5": "Spam"}


@pytest.mark.parametrize(("second", "label"), [(1, "ham"), (3, "Spam")])
def test_a_late_edit_that_names_the_removed_task_goes_by_its_time(duplicated, second, label):
    delete_tasks(duplicated, 42)
    annotate(duplicated, annotation(6, 42, "Spam", second=second))
    assert learned(duplicated) == {"3:41:5": "Spam", "3:41:6": label}


def test_an_annotation_already_imported_under_the_surviving_task_counts_once(duplicated):
    export = [{**task(41, "cheap pills"), "annotations": [annotation(6, 41, "ham")]}]
    import_export(duplicated, export)
    assert delete_tasks(duplicated, 42, total_annotations_number=2)["deleted"] == 1
    assert learned(duplicated) == {"3:41:5": "Spam", "3:41:6": "ham"}


@pytest.mark.parametrize("label", ["Spam", "ham"])
def test_deleting_the_predictions_keeps_one_that_a_person_has_edited(api, label):
    guesses = [annotation(id_, 40 + id_, "Spam", parent_prediction=id_) for id_ in (1, 2)]
    send(api, "ANNOTATIONS_CREATED", annotation=guesses, task=[task(41, "one"), task(42, "two")])
    annotate(api, annotation(2, 42, label, second=1, parent_prediction=2), "two")

    api.succeed("DELETE", "/documents?source=label-studio:3:predictions")

    assert learned(api) == {"3:42:2": label}
    assert api.get("/documents/label-studio:3:42:2")["text"] == "two"


def test_predictions_made_into_annotations_have_their_own_source_until_edited(api):
    guesses = [annotation(id_, 40 + id_, "Spam", parent_prediction=id_) for id_ in (1, 2)]
    send(api, "ANNOTATIONS_CREATED", annotation=guesses, task=[task(42, "two"), task(41, "one")])
    annotate(api, guesses[1], "two")
    annotate(api, annotation(3, 43, "ham", parent_prediction=3), action="ANNOTATION_CREATED")

    (guess,) = api.get("/documents", source="label-studio:3:predictions")["documents"]

    assert guess["text"] == "one"
    assert len(api.get("/documents", source="label-studio:3")["documents"]) == 2


@pytest.mark.parametrize(
    ("field", "data"),
    [
        ("text", {"text": " Café\0 pills\n", "label": "guess"}),
        ("text", {"text": 1.0}),
        ("body", {"subject": "not shown", "body": "cheap pills"}),
    ],
)
def test_importing_an_export_after_the_webhooks_changes_nothing(api, field, data):
    given = [annotation(5, 41, " Spam"), annotation(6, 41, "1.0"), annotation(7, 41)]
    whole, config = {"id": 41, "project": 3, "data": data}, CONFIG.replace("$text", f"${field}")
    for each in given:
        send(api, "ANNOTATION_CREATED", config=config, annotation=each, task=whole)

    reply = import_export(api, [{**whole, "annotations": given}])

    assert (reply["created"], reply["updated"], reply["unchanged"]) == (0, 0, 2)


@pytest.mark.parametrize("action", ["START_TRAINING", "TASKS_CREATED", "LABEL_LINK_CREATED"])
def test_other_events_are_acknowledged(api, action):
    annotate(api, annotation(5, 41, "Spam"))
    assert not any(send(api, action, tasks=[task(41, "cheap pills")]).values())
    assert learned(api) == {"3:41:5": "Spam"}


def test_an_event_without_its_payload_says_what_to_turn_on(api):
    problem = api.refused(422, "POST", "/label-studio/webhook", {"action": "ANNOTATION_CREATED"})
    assert "Send payload" in problem["detail"]


def test_every_route_needs_a_key_which_may_be_the_basic_password(make_api):
    admin = make_api(api_key="secret")
    reader, nobody = admin.post("/keys", role="classify")["key"], admin.with_key(None)
    body = {"action": "START_TRAINING", "tasks": [], "label_config": CONFIG}

    def statuses(password):
        basic = base64.b64encode(f"anyone:{password}".encode()).decode()
        headers = {"Authorization": f"Basic {basic}"} if password else {}
        return [nobody.send("GET", "/label-studio/health", headers=headers).status] + [
            nobody.send("POST", f"/label-studio/{name}", body, headers).status
            for name in ("setup", "predict", "webhook")
        ]

    assert statuses(None) == statuses("wrong") == [401] * 4
    assert statuses(reader) == [200, 200, 200, 403]
    assert statuses("secret") == [200] * 4


def test_the_token_that_setup_carries_is_neither_logged_nor_echoed(api, capfd):
    replies = [api.send("POST", "/label-studio/setup", setup(each)) for each in (CONFIG, "<")]
    log = capfd.readouterr().err
    assert "/label-studio/setup" in log
    assert "t0k3n" not in log + "".join(reply.content.decode() for reply in replies)


MULTIPLE = CONFIG.replace('toName="body"', 'toName="body" choice="multiple"')


@pytest.fixture
def tags(api):
    api.put("/models/default", multi_label=True)
    return api


def learned_lists(api):
    return [each["labels"] for each in api.get("/documents")["documents"]]


def test_a_multi_label_model_suggests_each_choice_that_applies(tags):
    pairs = [("free money", ["spam"]), ("noon meeting", ["ham"]), ("vote today", ["news"])]
    tags.learn([*pairs, ("nice weather", [])])
    tasks = [task(1, "free money noon meeting vote today"), task(2, "weather"), task(3, "zzz")]

    both, none, abstained = predict(tags, *tasks, config=MULTIPLE)

    assert both["result"] in (chosen("Spam", "ham"), chosen("ham", "Spam"))
    assert (none["result"], abstained["result"]) == ([], [])
    assert min(both["score"], none["score"]) >= 0.5 > abstained["score"]
    assert predict(tags, tasks[0])[0]["result"] in (chosen("Spam"), chosen("ham"))


def test_a_multi_label_model_learns_all_choices_and_none(tags):
    annotate(tags, annotation(5, 41, "ham", "Spam"), config=MULTIPLE)
    assert learned_lists(tags) == [["Spam", "ham"]]

    annotate(tags, annotation(5, 41, second=1), config=MULTIPLE)
    assert learned_lists(tags) == [[]]

    annotate(tags, annotation(5, 41, second=2, was_cancelled=True), config=MULTIPLE)
    assert learned_lists(tags) == []


@pytest.mark.parametrize("config", [CONFIG, MULTIPLE.replace("choice=", 'required="true" choice=')])
def test_no_choice_is_no_answer_where_the_control_expects_one(tags, config):
    annotate(tags, annotation(5, 41, "ham"), config=config)
    annotate(tags, annotation(6, 41), config=config)

    assert learned_lists(tags) == [["ham"]]


@pytest.mark.parametrize("config", [CONFIG, MULTIPLE.replace("choice=", 'required="true" choice=')])
def test_no_label_is_no_suggestion_where_the_control_expects_one(tags, config):
    tags.learn([("free money", ["spam"]), ("noon meeting", ["ham"]), ("nice weather", [])])

    (none,) = predict(tags, task(1, "weather"), config=config)

    assert (none["result"], none["score"]) == ([], 0)


def test_a_single_choice_is_scored_by_its_own_probability(tags):
    tags.learn([("free money", ["spam"]), ("noon meeting", ["ham"]), ("nice weather", [])])
    best = tags.classify("free money noon")["scores"][0]

    (one,) = predict(tags, task(1, "free money noon"))

    assert (one["result"], one["score"]) == (chosen("Spam"), best["probability"])


def test_an_export_agrees_with_the_webhook_and_neither_learns_an_abstention(tags):
    by_people = [
        annotation(5, 41, "ham", "Spam"),
        annotation(6, 41, parent_prediction=1, lead_time=2),
    ]
    in_bulk, text = [annotation(7, 41, parent_prediction=1)], task(41, "cheap pills")
    for each in by_people:
        annotate(tags, each, config=MULTIPLE)
    send(tags, "ANNOTATIONS_CREATED", config=MULTIPLE, annotation=in_bulk, task=[text])

    reply = import_export(tags, [text | {"annotations": [*in_bulk, *by_people[::-1]]}])

    assert (reply["created"], reply["updated"], reply["unchanged"]) == (0, 0, 2)
    assert sorted(learned_lists(tags)) == [[], ["Spam", "ham"]]


def test_a_model_of_one_label_points_to_the_setting(api, caplog):
    reply = annotate(api, annotation(5, 41, "Spam", "ham"), config=MULTIPLE)

    assert "multi_label" in reply["skipped"][0]["reason"]
    assert "multi_label" in caplog.text
