"""The code on the Connect page is taken from the browser and run as it stands."""

import shutil
import subprocess
import sys

import pytest
from playwright.sync_api import expect

from tests.support.server import Server, clean_environment

AWKWARD = """!it's "50%"  $HOME `id` \\n ${x} {y} </pre>&amp; שלום 😀"""


@pytest.fixture
def run(require):
    require(shutil.which("curl"), "curl")
    commands = {
        "curl": ["sh"],
        "Python": [sys.executable, "-I", "-S", "-X", "utf8"],
        "JavaScript": [require(shutil.which("node"), "Node.js"), "--input-type=module"],
    }

    def outputs(page, task, **variables):
        """What the task's code prints, in each language."""
        printed = []
        for language, command in commands.items():
            code = page.locator(f'[aria-label="{task} in {language}"] pre').text_content()
            environment = clean_environment(no_proxy="*", **variables)
            done = subprocess.run(
                command, input=code, env=environment, capture_output=True, encoding="utf-8"
            )
            assert done.returncode == 0, done.stderr
            printed.append(done.stdout)
        return printed

    return outputs


@pytest.mark.parametrize(
    ("settings", "examples", "answer"),
    [
        ({}, [], "untrained"),
        ({"ordinal": True}, [], "untrained"),
        ({"allowed_labels": [AWKWARD, "b"]}, [("your text", AWKWARD), ("lunch", "b")], "שלום"),
    ],
    ids=["empty", "marks", "awkward"],
)
def test_the_code_runs_with_a_key_and_stores_nothing(
    page, server, model, run, settings, examples, answer
):
    at = f"/models/{model}"
    server.put(at, **settings)
    if examples:
        server.learn(examples, model)
    key, before = server.post("/keys", role="feedback", model=model)["key"], server.get(at)
    page.goto(f"/console{at}/connect")
    assert all(answer in each for each in run(page, "Classify", BAYESD_KEY=key))
    assert all("created" in each for each in run(page, "Feedback", BAYESD_KEY=key))
    assert server.get(at) == before


def test_the_code_runs_without_keys_under_a_prefix(browser, sqlite_url, tmp_path, monkeypatch, run):
    monkeypatch.setenv("SCRIPT_NAME", "/bayes")
    server = Server(sqlite_url, tmp_path)
    try:
        with browser.new_context(base_url=server.start().url) as context:
            page = context.new_page()
            page.goto("/bayes/console/models/default/connect")
            address = page.get_by_role("group", name="Address").locator("pre")
            expect(address).to_have_text(f"{server.url}/bayes/models/default")
            assert all("untrained" in each for each in run(page, "Classify"))
            assert all("created" in each for each in run(page, "Feedback"))
            assert server.get("/labels")["labels"] == []
    finally:
        server.kill()


def test_the_address_is_the_proxys(make_api, visit):
    visitor = visit(make_api(api_key="operator")).sign_in("operator")
    headers = {"X-Forwarded-Proto": "https", "X-Forwarded-Host": "ml.example"}
    shown = visitor.get("/console/models/default/connect", headers=headers).text
    assert ">https://ml.example/models/default<" in shown


@pytest.mark.parametrize("has_clipboard_api", [True, False])
def test_copy_takes_the_address_that_the_browser_used(page, server, model, has_clipboard_api):
    page.context.grant_permissions(["clipboard-read", "clipboard-write"])
    page.set_extra_http_headers({"X-Forwarded-Host": "inner.example"})
    page.goto(f"/console/models/{model}/connect")
    if not has_clipboard_api:
        page.evaluate("() => { navigator.clipboard.writeText = undefined }")
    button = page.get_by_role("group", name="Address").get_by_role("button")
    button.click()
    expect(button).to_have_text("Copied")
    assert page.evaluate("() => navigator.clipboard.readText()") == f"{server.url}/models/{model}"


def test_a_dry_run_of_feedback_answers_as_the_real_one_would_and_changes_nothing(taught):
    taught.post("/documents", text="free lunch", label="ham", id="learned")
    taught.post("/review", texts=["free money today"], ids=["waiting"])
    for about in ({"id": "learned"}, {"id": "waiting"}, {"text": "a new text"}):
        before = taught.get("/models/default")
        planned = taught.post("/feedback", **about, label="new", dry_run=True)
        assert taught.get("/models/default") == before
        done = taught.post("/feedback", **about, label="new")
        assert done == {**planned, "version": before["version"] + 1}
    taught.refused(422, "POST", "/feedback", json={"text": ":)", "label": "a", "dry_run": True})
