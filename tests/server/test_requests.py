"""Requests that gunicorn, Flask or a database driver would get wrong if left to themselves."""

import gzip
import json
from urllib.parse import quote

import pytest
from openapi_spec_validator import validate

from service.config import MIB
from tests.server import wire

JSON = {"Content-Type": "application/json"}
DOCUMENT = b'{"text": "cheap pills", "label": "spam"}'


def test_a_chunked_body_is_read_whole(live):
    pieces = iter([DOCUMENT[:9], DOCUMENT[9:]])
    learned = live.succeed("POST", "/documents", data=pieces, headers=JSON)
    assert live.get(f"/documents/{learned['id']}")["text"] == "cheap pills"


def test_a_chunked_body_over_the_limit_is_not_cut_to_fit(untouched):
    pieces = iter([DOCUMENT, *[b" " * MIB] * 32])
    untouched.refused(413, "POST", "/documents", data=pieces, headers=JSON)


@pytest.mark.parametrize(
    ("framing", "body"),
    [
        (f"Content-Length: {len(DOCUMENT) + 1}", DOCUMENT),
        ("Transfer-Encoding: chunked", b"%x\r\n%s\r\n" % (len(DOCUMENT), DOCUMENT)),
        ("Transfer-Encoding: chunked", b"%x\r\n%s\r\nxyz\r\n" % (len(DOCUMENT), DOCUMENT)),
    ],
    ids=["short", "no last chunk", "bad chunk size"],
)
def test_a_body_that_breaks_off_is_not_learned(untouched, framing, body):
    reply = wire.exchange(untouched, wire.head(untouched, "/documents", framing) + body)
    wire.assert_problem(reply, 400)


@pytest.mark.parametrize(
    ("body", "status"),
    [
        pytest.param(b"", 400, id="empty"),
        pytest.param(b"[]", 400, id="not an object"),
        pytest.param(b'{"text": ' + b"[" * 2000 + b"]" * 2000 + b"}", 400, id="deep"),
        pytest.param(b'{"text": "a", "top": ' + b"9" * 5000 + b"}", 400, id="long integer"),
        pytest.param(b'{"text": "a", "alpha": NaN}', 400, id="NaN"),
        pytest.param(b'{"text": "caf\xe9"}', 400, id="not UTF-8"),
        pytest.param(b'{"text": "a", "top": 1.9}', 422, id="fraction"),
        pytest.param(
            b'{"text": "a", "priors": ' + b"[" * 500 + b"]" * 500 + b"}",
            422,
            id="fairly deep",
        ),
    ],
)
def test_odd_json_is_refused(untouched, body, status):
    untouched.refused(status, "POST", "/classify", data=body, headers=JSON)


@pytest.mark.parametrize("headers", [{}, {"Content-Type": "text/plain"}])
def test_another_content_type_is_not_taken_for_an_empty_object(untouched, headers):
    untouched.refused(415, "PUT", "/models/other", data=b"{}", headers=headers)
    untouched.refused(404, "GET", "/models/other")


def test_a_wrong_method_is_told_the_right_ones(untouched):
    reply = untouched.send("GET", "/classify")
    wire.assert_problem(reply, 405)
    assert reply.headers["Allow"] == "POST"


def test_the_document_lists_errors_as_problems(untouched):
    responses = untouched.get("/openapi.json")["paths"]["/classify"]["post"]["responses"]
    types = {
        name for status in responses if status >= "400" for name in responses[status]["content"]
    }
    assert types == {"application/problem+json"}


def test_nul_is_kept_in_a_text(live):
    live.post("/documents", id="nul", text="before\0after", label="ham")
    assert [each["text"] for each in live.get("/documents", contains="e\0a")["documents"]] == [
        "before\0after"
    ]


@pytest.mark.parametrize("field", ["label", "id", "source"])
def test_nul_is_refused_elsewhere(untouched, field):
    document = {"text": "hello", "label": "ham", field: "a\0b"}
    assert field in untouched.refused(422, "POST", "/documents", document)["errors"]


@pytest.mark.parametrize(
    "path", ["/documents/a%00b", "/documents/%FF", "/models/a%00b", "/models/%ED%A0%80/labels"]
)
def test_an_impossible_path_is_not_found(untouched, path):
    untouched.refused(404, "GET", path)


def test_an_impossible_id_is_not_blamed_on_the_method(untouched):
    untouched.refused(404, "PATCH", "/documents/a%05b", {"label": "ham"})


@pytest.mark.parametrize("mark", ["\u0316\u0301", "\uff9e\u0301", "\uff9f\u0301"])
def test_a_long_run_of_combining_marks_is_answered(untouched, mark):
    """Normalising all of this would outlast the client."""
    assert untouched.classify("money a" + mark * 200_000)["label"] == "spam"


def test_a_trademark_sign_does_not_join_its_word(untouched):
    assert untouched.classify("money™")["coverage"] == 1


@pytest.mark.parametrize("name", ["a/b", "/leading", "trailing/", "a//b", "100%2F", "a?b#c", "é ü"])
def test_any_id_can_be_addressed(live, name):
    live.post("/documents", id=name, text="hello", label="ham")
    reply = live.send("GET", f"/documents/{quote(name, safe='')}", allow_redirects=False)
    assert reply.json["id"] == name


@pytest.mark.parametrize("host", ["[::1]:8000", "my_service", "10.1.2.3:8000"])
def test_any_host_header_is_served(untouched, host):
    for path in ("/healthz", "/labels", "/openapi.json"):
        assert untouched.send("GET", path, headers={"Host": host}).status == 200


def test_swagger_ui_calls_no_validator(untouched):
    assert b'"validatorUrl": null' in untouched.send("GET", "/docs").content


@pytest.mark.parametrize(
    ("data", "status"),
    [
        pytest.param(b"private nonsense\r\n\r\n", 400, id="first line"),
        pytest.param(b"GET / HTTP/1.1\r\nHost: a\r\nBearer private\r\n\r\n", 400, id="header"),
        pytest.param(b"GET /" + b"private" * 10_000, 414, id="endless URL"),
        pytest.param(b"GET / HTTP/1.1\r\nA: " + b"private" * 10_000, 431, id="endless header"),
        pytest.param(b"GET / HTTP/1.1\r\n" + b"A: private\r\n" * 10_000, 431, id="many headers"),
        pytest.param(b"GET /" + b"private" * 2000 + b" HTTP/1.1\r\n\r\n", 414, id="long URL"),
        pytest.param(
            b"GET / HTTP/1.1\r\nHost: a\r\nA: " + b"private" * 2000 + b"\r\n\r\n",
            431,
            id="long header",
        ),
        pytest.param(
            b"POST / HTTP/1.1\r\nHost: a\r\nTransfer-Encoding: private\r\n\r\n", 400, id="coding"
        ),
    ],
)
def test_what_the_parser_refuses_is_a_problem_too_and_is_not_quoted(untouched, data, status):
    reply = wire.exchange(untouched, data)
    wire.assert_problem(reply, status)
    assert reply.headers["X-Request-Id"] in untouched.log
    assert "private" not in untouched.log + reply.json["detail"]


@pytest.mark.parametrize("afterwards", ["Connection: keep-alive", "Connection: close"])
@pytest.mark.parametrize(("key", "size", "status"), [("wrong", 20, 401), (None, 40, 413)])
def test_an_early_refusal_reaches_a_client_that_sends_before_it_reads(
    untouched, key, size, status, afterwards
):
    sender = untouched.with_key(key or untouched.key)
    with wire.connect(untouched) as connection:
        connection.sendall(wire.request(sender, "/documents", b" " * (size * MIB), afterwards))
        reply = wire.answer(connection)
    wire.assert_problem(reply, status)


def test_a_connection_outlives_a_small_refusal_and_a_large_success(untouched):
    large = json.dumps({"text": "money " * 50_000}).encode()
    with wire.connect(untouched) as connection:
        for path, body, status in [
            ("/nowhere", DOCUMENT, 404),
            ("/classify", large, 200),
            ("/classify", b'{"text": "noon"}', 200),
        ]:
            connection.sendall(wire.request(untouched, path, body))
            assert wire.answer(connection).status == status


def test_a_file_comes_back_whole(untouched):
    rows = b"text\n" + b"free money\n" * 3000
    reply = untouched.send("POST", "/classify/file", files={"file": ("rows.csv", rows)})
    assert reply.content.count(b"free money,spam") == 3000


def test_pipelined_requests_are_all_answered(untouched):
    first = wire.request(untouched, "/classify", b'{"text": "noon"}')
    last = wire.request(untouched, "/classify", b'{"text": "money"}', "Connection: close")
    with wire.connect(untouched) as connection, connection.makefile("rb") as replies:
        connection.sendall(first + first + last)
        assert replies.read().count(b"HTTP/1.1 200 OK") == 3


def test_a_large_body_is_not_asked_for_until_its_sender_is_known(untouched):
    expecting = f"Content-Length: {MIB}", "Expect: 100-continue"
    with wire.connect(untouched) as stranger, wire.connect(untouched) as known:
        stranger.sendall(wire.head(untouched.with_key("wrong"), "/documents", *expecting))
        known.sendall(wire.head(untouched, "/documents", *expecting))

        refusal = wire.answer(stranger)
        assert (refusal.status, refusal.headers["Connection"]) == (401, "close")
        assert known.recv(100).startswith(b"HTTP/1.1 100")


@pytest.mark.parametrize(
    "junk", [b"\0junk\r\n", b"POST / HTTP/1.1\r\nTransfer-Encoding: chunked\r\n\r\nxyz\r\n"]
)
def test_a_write_is_not_blamed_for_junk_that_follows_it(live, junk):
    assert wire.exchange(live, wire.request(live, "/documents", DOCUMENT) + junk).status == 201


def test_a_length_may_have_leading_zeros(untouched):
    body = b'{"text": "money"}'
    head = wire.head(untouched, "/classify", f"Content-Length: {len(body):05000}")
    assert wire.exchange(untouched, head + body).status == 200


def test_an_offer_of_http_2_is_ignored(untouched):
    """Java's own client makes one with every request."""
    offer = "Connection: Upgrade, HTTP2-Settings", "Upgrade: h2c", "HTTP2-Settings: AAMAAABk"
    request = wire.request(untouched, "/classify", b'{"text": "money"}', *offer)

    assert wire.exchange(untouched, request).json["label"] == "spam"


def test_an_underscore_does_not_pass_for_a_hyphen_in_a_header(untouched):
    reply = untouched.send("GET", "/labels", headers={"X_Request_Id": "forged"})
    assert reply.headers["X-Request-Id"] != "forged"


def test_half_an_emoji_is_read_as_the_replacement_character(live):
    texts = ["cut \ud83d", "\ude00 cut \U0001f600", "a backslash \\ud83d", "\ud83d\ud83d\ude00 x"]

    ids = live.learn([(text, "ham") for text in texts])["ids"]

    assert [live.get(f"/documents/{each}")["text"] for each in ids] == [
        "cut \ufffd",
        "\ufffd cut \U0001f600",
        "a backslash \\ud83d",
        "\ufffd\U0001f600 x",
    ]
    assert live.classify("money \ud83d")["coverage"] == 1


def test_a_gzipped_body_is_read(untouched):
    body, headers = gzip.compress(b'{"text": "money"}'), {**JSON, "Content-Encoding": "gzip"}
    assert untouched.succeed("POST", "/classify", data=body, headers=headers)["label"] == "spam"


@pytest.mark.parametrize(
    ("body", "encoding", "status", "cause"),
    [
        (gzip.compress(DOCUMENT), None, 400, "is gzipped"),
        (gzip.compress(DOCUMENT)[:-5], "gzip", 400, "gzip stream"),
        (DOCUMENT, "gzip", 400, "gzip stream"),
        (gzip.compress(DOCUMENT.ljust(33 * MIB), 1), "gzip", 413, "larger than"),
        (DOCUMENT, "br", 415, "Content-Encoding"),
        (DOCUMENT.decode().encode("utf-16"), None, 400, "not UTF-8"),
    ],
    ids=["undeclared", "cut short", "not gzip", "too large", "another kind", "UTF-16"],
)
def test_a_body_that_cannot_be_decoded_is_told_why(untouched, body, encoding, status, cause):
    headers = {**JSON, "Content-Encoding": encoding}
    assert (
        cause
        in untouched.refused(status, "POST", "/documents", data=body, headers=headers)["detail"]
    )


def test_the_openapi_document_is_valid_and_offers_basic_auth_to_label_studio(untouched):
    document = untouched.get("/openapi.json")

    validate(document)
    assert {"basic": []} in document["paths"]["/label-studio/predict"]["post"]["security"]
    assert document["paths"]["/classify"]["post"]["security"] == [{"key": []}]
