"""Counting stored texts again under new term rules."""

import subprocess
import sys
import time

import pytest

from service.bayes.text import Content
from service.errors import ConflictError
from service.store import schema
from service.usecases.admin import recount, verify
from service.usecases.core.edit import editing
from service.usecases.train import learning
from service.usecases.train.drafts import Draft, tokenise
from tests.support.corpus import topics


def learn_by_other_rules(api, pairs):
    """As though accents had split words."""
    drafts = [Draft(Content(text.replace("é", " ")), label) for text, label in pairs]
    spellings = tokenise(drafts)
    for draft, (text, _) in zip(drafts, pairs, strict=True):
        draft.content = Content(text)
    with editing(api.service, "default") as edit:
        learning.write(edit, drafts, spellings)
        edit.model.term_rules = 1


def state(api, model):
    word = api.get(f"/models/{model}/terms", word="café")["labels"]
    return word, api.get(f"/models/{model}/labels"), api.get(f"/models/{model}")["vocabulary"]


def test_other_spellings_are_known_after_the_upgrade(upgraded, recorded):
    for model, then in recorded["models"].items():
        upgraded.put(f"/models/{model}-again")
        if pairs := [(each["text"], each["label"]) for each in then["documents"]]:
            upgraded.learn(pairs, f"{model}-again")

        with (
            upgraded.service.mirrors.using(model, None) as old,
            upgraded.service.mirrors.using(f"{model}-again", None) as new,
        ):
            keys = [set(each.counts.terms.entries()["key"].tolist()) for each in (old, new)]
        assert keys[0] == keys[1]


def test_it_shows_progress_and_goes_on_after_a_kill(api, database_url, monkeypatch):
    pairs = [(f"{text} café", label) for text, label in topics(3000)]
    learn_by_other_rules(api, pairs)
    api.put("/models/fresh")
    api.learn(pairs, "fresh")
    script = (
        "from service.usecases.admin import recount; recount._MAX_STEP_DOCUMENTS = 20\n"
        "from service.cli import main; main(['migrate'])"
    )
    monkeypatch.setenv("DATABASE_URL", database_url)

    with subprocess.Popen([sys.executable, "-c", script], stderr=subprocess.PIPE) as process:
        first_line = process.stderr.readline().decode()
        time.sleep(0.02)
        process.kill()
    assert verify.check(api.service, "default").ok
    assert state(api, "default") != state(api, "fresh")
    monkeypatch.setattr(recount, "_MAX_STEP_DOCUMENTS", 20)
    progress = []
    assert recount.recount_outdated(api.service, lambda *told: progress.append(told))

    assert first_line == "Upgrading the model default: 32 of 3,000 documents counted again.\n"
    assert progress[0][1] > 32
    assert progress[-1] == ("default", 3000, 3000)
    assert state(api, "default") == state(api, "fresh")
    assert verify.check(api.service, "default").ok
    assert not recount.recount_outdated(api.service)


def test_the_terms_of_a_later_release_are_refused(taught):
    with taught.service.database.transaction() as connection:
        connection.execute(schema.models.update().values(term_rules=99))

    with pytest.raises(ConflictError, match="newer release"):
        recount.recount_outdated(taught.service)
