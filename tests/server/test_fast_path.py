"""Which requests are answered on the event loop, and that none of them waits there."""

import threading

import pytest

from tests.support.client import GatewayClient


@pytest.fixture
def client_type():
    return GatewayClient


@pytest.fixture
def flask_paths(taught, monkeypatch):
    """The paths of the requests that reach Flask from now on."""
    wsgi_app, paths = taught.app.wsgi_app, []

    def recording(environ, start_response):
        paths.append(environ["PATH_INFO"])
        return wsgi_app(environ, start_response)

    monkeypatch.setattr(taught.app, "wsgi_app", recording)
    return paths


def test_one_text_is_encoded_without_flask(taught, flask_paths):
    taught.put("/models/names", encoder="english", allowed_labels=["music", "weather"])

    assert taught.classify("will it rain", "names")["label"] == "weather"
    assert flask_paths == ["/models/names"]


def test_a_small_classify_skips_flask_even_if_the_mirror_is_behind(taught, flask_paths):
    assert taught.classify("free money", explain=True)["label"] == "spam"
    taught.post("/documents", text="vote vote vote", label="news")

    assert taught.post("/classify", text="vote")["label"] == "news"
    assert len(taught.post("/classify/batch", texts=["vote"] * 500)["results"]) == 500
    taught.refused(422, "POST", "/classify", {"text": 1})
    taught.refused(404, "POST", "/models/missing/classify", {"text": "a"})
    assert flask_paths == ["/documents"]


@pytest.mark.parametrize(
    ("path", "body"),
    [
        ("/classify", {"text": "free " * 20_000}),
        ("/classify", {"text": "free", "remember": True}),
        ("/classify/batch", {"texts": ["free"], "remember": True}),
        ("/classify/batch", {"texts": ["a"] * 10_000}),
        ("/classify/batch", {"texts": ["free"] * 100, "explain": True}),
    ],
)
def test_a_classify_that_is_large_or_writes_goes_to_flask(taught, flask_paths, path, body):
    assert taught.post(path, **body)["method"] == "tuned"
    assert set(flask_paths) == {path}


def test_the_loop_opens_no_transaction(taught, monkeypatch):
    engine, threads = taught.service.database.engine, set()
    connect = engine.connect
    monkeypatch.setattr(engine, "connect", lambda: threads.add(threading.get_ident()) or connect())

    taught.classify("free")
    taught.classify("free", remember=True)

    assert threads
    assert threading.get_ident() not in threads


def test_the_fast_path_holds_callers_to_their_keys(taught):
    taught.put("/models/other")
    limited = GatewayClient(taught.app, taught.post("/keys", role="classify", model="other")["key"])

    assert limited.classify("free", "other")["abstained"] == "untrained"
    taught.refused(401, "POST", "/classify", {"text": "free"})
    limited.refused(403, "POST", "/classify", {"text": "free"})
    limited.refused(403, "POST", "/models/other/classify", {"text": "free", "explain": True})


def test_with_no_key_the_fast_path_serves_only_this_machine(taught):
    headers = {"X-Forwarded-For": "192.0.2.1"}
    taught.refused(403, "POST", "/classify", {"text": "free"}, headers=headers)
