"""Whatever an edit changes, the version rises and other workers see it, with no further call."""

import dataclasses

import pytest
from msgspec.structs import replace

from service.usecases.core.edit import editing
from tests.support.server import sql


def forget_spam(edit):
    edit.forget(list(edit.documents(["spam"]).values()))


def relabel_spam(edit):
    old = edit.documents(["spam"])["spam"]
    edit.add([dataclasses.replace(old, label_id=edit.labels.id_of("ham"))], replacing=[old])


def merge_spam(edit):
    edit.merge_label(edit.labels.find("spam"), edit.labels.find("ham"))


def rename_spam(edit):
    label = edit.labels.find("spam")
    label.name = "junk"
    edit.save_labels([label])


def demand_certainty(edit):
    edit.model.settings = replace(edit.model.settings, min_probability=1.0)


@pytest.fixture
def follower(api, make_api):
    for label, text in [("spam", "prize"), ("ham", "lunch"), ("news", "vote")]:
        api.post("/documents", id=label, label=label, text=text)
    other_worker = make_api()
    assert other_worker.classify("prize")["label"] == "spam"
    return other_worker


@pytest.mark.parametrize(
    "change", [forget_spam, relabel_spam, merge_spam, rename_spam, demand_certainty]
)
def test_a_change_raises_the_version_once_and_reaches_other_workers(api, follower, change):
    with editing(api.service, "default") as edit:
        change(edit)

    answer = follower.classify("prize")
    assert answer["version"] == 4
    assert answer["label"] != "spam"


def test_an_edit_that_changes_nothing_keeps_the_version(api, follower):
    with editing(api.service, "default") as edit:
        edit.forget([])
        edit.add([])
        edit.model.settings = replace(edit.model.settings)
        edit.settle_backlog()

    assert follower.classify("prize")["version"] == 3


def test_a_setting_that_a_stored_model_lacks_takes_its_default(api, database_url):
    defaults = api.get("/models/default")["settings"]
    sql(database_url, """UPDATE models SET settings = '{"alpha": 0.5}'""")

    assert api.get("/models/default")["settings"] == {**defaults, "alpha": 0.5}
