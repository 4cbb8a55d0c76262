"""bayesd connected to a real Label Studio, as docs/label-studio.md says to do it."""

import json
import subprocess

import pytest

from tests.support.corpus import MESSAGES
from tests.support.server import BAYESD, clean_environment, wait_until

pytestmark = pytest.mark.slow

CONFIG = """<View>
  <Text name="body" value="$text"/>
  <Choices name="topic" toName="body">
    <Choice value="Spam"/><Choice value="Wanted mail" alias="ham"/>
  </Choices>
</View>"""


def chosen(*labels):
    value = {"choices": list(labels)}
    return [{"from_name": "topic", "to_name": "body", "type": "choices", "value": value}]


class Project:
    def __init__(self, studio, config=CONFIG):
        self._studio = studio
        self.id = studio.post("/api/projects", title="Mail", label_config=config)["id"]

    def connection(self, server, key):
        return {
            "project": self.id,
            "title": "bayesd",
            "url": f"{server.url}/models/mail/label-studio",
            "auth_method": "BASIC_AUTH",
            "basic_auth_user": "bayesd",
            "basic_auth_pass": key,
        }

    def connect(self, server):
        key = server.post("/keys", role="learn", model="mail")["key"]
        self.backend = self._studio.post("/api/ml", **self.connection(server, key))
        (webhook,) = self._studio.get("/api/webhooks/", project=self.id)
        headers = {"Authorization": f"Bearer {key}"}
        self._studio.patch(f"/api/webhooks/{webhook['id']}/", headers=headers)
        return self

    def add(self, *texts):
        path = f"/api/projects/{self.id}/import?return_task_ids=true"
        return self._studio.succeed("POST", path, [{"text": text} for text in texts])["task_ids"]

    def upload(self, name, content):
        path = f"/api/projects/{self.id}/import?return_task_ids=true"
        return self._studio.succeed("POST", path, files={"file": (name, content)})["task_ids"]

    def annotate(self, task, label, **more):
        return self._studio.post(f"/api/tasks/{task}/annotations", result=chosen(label), **more)

    def act(self, action, tasks):
        selected = {"all": False, "included": tasks}
        self._studio.post(f"/api/dm/actions?id={action}&project={self.id}", selectedItems=selected)

    def export(self):
        path = f"/api/projects/{self.id}/export?exportType=JSON&download_all_tasks=true"
        return self._studio.send("GET", path).content


@pytest.fixture
def database_url(sqlite_url):
    return sqlite_url


@pytest.fixture
def server(serve):
    server = serve(api_key="secret")
    server.put("/models/mail")
    server.learn(MESSAGES, "mail")
    return server


@pytest.fixture
def project(studio, server):
    return Project(studio).connect(server)


def counts(server):
    return server.get("/models/mail/labels"), server.classify("free money pills", "mail")["scores"]


def await_labels(server, source, expected):
    def labels():
        documents = server.get("/models/mail/documents", source=source)["documents"]
        return sorted(document["label"] for document in documents)

    wait_until(lambda: labels() == expected)


def test_a_prediction_appears_and_an_abstention_suggests_nothing(studio, project):
    known, unknown = project.add("free money", "zzz")
    project.act("retrieve_tasks_predictions", [known, unknown])

    (prediction,) = studio.get("/api/predictions", task=known)
    (abstention,) = studio.get("/api/predictions", task=unknown)

    assert (prediction["result"], prediction["score"]) == (
        chosen("Spam"),
        pytest.approx(0.9, abs=0.05),
    )
    assert abstention["result"] == []


def test_the_next_task_is_predicted_from_the_annotation_before_it(studio, server, project):
    first, _ = project.add("cheap pills", "pills")
    project.annotate(first, "Spam")
    await_labels(server, f"label-studio:{project.id}", ["spam"])

    (prediction,) = studio.get(f"/api/projects/{project.id}/next")["predictions"]

    assert prediction["result"] == chosen("Spam")


def test_creating_editing_and_deleting_leaves_the_counts_as_they_began(studio, server, project):
    before, source = counts(server), f"label-studio:{project.id}"
    (task,) = project.add("cheap pills")

    path = f"/api/annotations/{project.annotate(task, 'Spam')['id']}"
    await_labels(server, source, ["spam"])
    studio.patch(path, result=chosen("ham"))
    await_labels(server, source, ["ham"])
    assert counts(server) != before
    studio.delete(path)
    await_labels(server, source, [])

    assert counts(server) == before


def test_accepted_predictions_are_kept_apart_and_bulk_deletions_followed(studio, server, project):
    before, source = counts(server), f"label-studio:{project.id}:predictions"
    tasks = project.add("free money", "noon meeting", "win money", "lunch", "zzz")
    project.act("retrieve_tasks_predictions", tasks)

    project.act("predictions_to_annotations", tasks)
    await_labels(server, source, ["ham", "ham", "spam", "spam"])
    studio.delete(f"/api/tasks/{tasks[0]}")
    await_labels(server, source, ["ham", "ham", "spam"])
    project.act("delete_tasks_annotations", tasks[1:2])
    await_labels(server, source, ["ham", "spam"])
    project.act("delete_tasks", tasks[2:])
    await_labels(server, source, [])

    assert counts(server) == before


def test_removing_duplicates_keeps_annotations_and_deleting_one_does_not(studio, server, project):
    source = f"label-studio:{project.id}"
    first, second, third = project.add(*["cheap pills"] * 3)
    kept, moved, _ = (project.annotate(task, "Spam")["id"] for task in (first, second, third))
    await_labels(server, source, ["spam"] * 3)

    def ids():
        documents = server.get("/models/mail/documents", source=source)["documents"]
        return {document["id"] for document in documents}

    studio.delete(f"/api/tasks/{third}")
    await_labels(server, source, ["spam"] * 2)
    project.act("remove_duplicates", [first, second])

    assert studio.get(f"/api/annotations/{moved}")["task"] == first
    wait_until(lambda: ids() == {f"{source}:{first}:{id_}" for id_ in (kept, moved)})
    studio.patch(f"/api/annotations/{moved}", result=chosen("ham"))
    await_labels(server, source, ["ham", "spam"])

    (again,) = project.add("cheap pills")
    assert again == second  # On SQLite, Label Studio gives a deleted task's id to the next import.
    project.annotate(again, "ham")
    await_labels(server, source, ["ham", "ham", "spam"])
    project.act("delete_tasks", [again])
    await_labels(server, source, ["ham", "spam"])


def test_an_export_adds_only_what_the_webhook_missed(studio, server, database_url, tmp_path):
    project = Project(studio)
    missed, twice, cancelled, _ = project.add("missed", " Café\n👍 pills", "cancelled", "waiting")
    (line,) = project.upload("lines.txt", "a line of a text file\n")
    project.annotate(missed, "ham")
    project.connect(server)
    project.annotate(cancelled, "Spam", was_cancelled=True)
    for task, label in [(twice, "Spam"), (twice, "ham"), (line, "Spam")]:
        project.annotate(task, label)
    await_labels(server, f"label-studio:{project.id}", ["ham", "spam", "spam"])
    (export := tmp_path / "export.json").write_bytes(project.export())

    printed = subprocess.check_output(
        [BAYESD, "learn", export, "--model", "mail", "--json"],
        env=clean_environment(DATABASE_URL=database_url),
    )

    reply = json.loads(printed)
    assert (reply["created"], reply["updated"], reply["unchanged"]) == (1, 0, 3)
    (added,) = server.get("/models/mail/documents", source="export.json")["documents"]
    assert (added["text"], added["label"]) == ("missed", "ham")


def test_multiple_choices_are_suggested_learned_and_exported(studio, serve):
    server = serve(api_key="secret")
    server.put("/models/mail", multi_label=True)
    pairs = [("free money", ["spam"]), ("noon meeting", ["ham"]), ("nice weather", [])]
    server.learn(pairs, "mail")
    config = CONFIG.replace('toName="body"', 'toName="body" choice="multiple"')
    project = Project(studio, config).connect(server)
    both, none, unknown = project.add("free money noon meeting", "weather", "zzz")

    def learned():
        documents = server.get("/models/mail/documents", source=f"label-studio:{project.id}")
        return sorted(each["labels"] for each in documents["documents"])

    project.act("retrieve_tasks_predictions", [both, unknown])
    (prediction,) = studio.get("/api/predictions", task=both)
    assert prediction["result"] in (chosen("Spam", "ham"), chosen("ham", "Spam"))
    project.act("predictions_to_annotations", [unknown])
    studio.post(f"/api/tasks/{both}/annotations", result=chosen("Spam", "ham"))
    studio.post(f"/api/tasks/{none}/annotations", result=[])
    wait_until(lambda: learned() == [[], ["ham", "spam"]])

    file = {"file": ("export.json", project.export())}
    reply = server.succeed("POST", "/models/mail/documents/import", files=file)
    assert (reply["created"], reply["updated"], reply["unchanged"]) == (0, 0, 2)


def test_the_text_may_be_in_a_list(studio, server):
    project = Project(studio, CONFIG.replace("$text", "$messages[0].text")).connect(server)
    path = f"/api/projects/{project.id}/import?return_task_ids=true"
    messages = [{"text": "free money"}, {"text": "noon meeting"}]
    (task,) = studio.succeed("POST", path, [{"data": {"messages": messages}}])["task_ids"]

    project.act("retrieve_tasks_predictions", [task])
    project.annotate(task, "Spam")

    assert studio.get("/api/predictions", task=task)[0]["result"] == chosen("Spam")
    await_labels(server, f"label-studio:{project.id}", ["spam"])


def test_start_training_is_acknowledged(studio, project):
    path = f"/api/ml/{project.backend['id']}"
    studio.post(f"{path}/train")
    assert studio.get(path)["error_message"] is None


def test_a_wrong_key_or_configuration_is_refused_on_connecting(studio, server):
    images = Project(studio, CONFIG.replace("<Text", "<Image"))
    refusals = [(Project(studio), "wrong", b"authentication"), (images, "secret", b"422")]
    for project, key, reason in refusals:
        answer = studio.send("POST", "/api/ml", project.connection(server, key))
        assert answer.status == 400
        assert reason in answer.content
