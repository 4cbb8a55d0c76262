import email
import email.policy
import os

import pytest

from tests.support.client import AppClient, GatewayClient
from tests.support.mails import RAW, mail, nested, with_attachment

FILTER = {**RAW, "Accept": "message/rfc822"}
SPAM = mail("Win cheap pills now", cte="base64", Subject="Prize", Message_ID="<1@example.net>")
HAM = mail("The meeting is at noon", Message_ID="<2@example.org>")


@pytest.fixture(params=[AppClient, GatewayClient])
def client_type(request):
    return request.param


def send(api, path, data, **params):
    return api.succeed("POST", path, data=data, headers=RAW, params=params)


def documents(api):
    return {each["id"]: each["label"] for each in api.get("/documents")["documents"]}


@pytest.fixture
def filter_(api):
    send(api, "/documents", SPAM, label="spam")
    send(api, "/documents", HAM, label="ham")
    return api


def test_spam_in_base64_is_caught_and_explained_by_field(filter_):
    new = mail("cheap pills", cte="base64", Subject="A prize")
    answer = send(filter_, "/classify", new, explain="true")
    assert answer["label"] == "spam"
    assert {"pills", "subject:prize"} <= {each["term"] for each in answer["explanation"]["terms"]}
    assert (
        filter_.classify(new.decode(), format="email")["scores"]
        == send(filter_, "/classify", new)["scores"]
    )


@pytest.mark.parametrize("first", ["/documents", "/feedback"])
@pytest.mark.parametrize("second", ["/documents", "/feedback"])
@pytest.mark.parametrize("data", [SPAM, mail("It has no id")])
def test_marking_a_mail_twice_counts_once(api, first, second, data):
    created = send(api, first, data, label="spam")
    moved = b"Received: by imap.example.com\r\nX-Spam: yes\r\n" + data.replace(b"\n", b"\r\n")
    assert send(api, second, moved, label="spam")["status"] == "unchanged"
    assert send(api, second, moved, label="ham")["status"] == "updated"
    assert documents(api) == {created["id"]: "ham"}
    assert api.get(f"/documents/{created['id']}")["text"] == data.decode()


@pytest.mark.parametrize("route", ["/documents", "/feedback"])
def test_a_forged_message_id_replaces_nothing(filter_, route):
    forged = mail("Send your password", Message_ID="<2@example.org>")
    own_id = send(filter_, route, forged, label="spam")["id"]
    assert documents(filter_) == {
        "<1@example.net>": "spam",
        "<2@example.org>": "ham",
        own_id: "spam",
    }
    filter_.delete("/documents/<2@example.org>")
    assert send(filter_, route, forged, label="spam")["id"] == own_id


def test_a_remembered_mail_takes_feedback_by_id_or_as_itself(filter_):
    new, forged = (mail(text, Message_ID="<3@example.net>") for text in ("cheap pills", "noon"))
    assert send(filter_, "/classify", new, remember="true")["id"] == "<3@example.net>"
    other_id = send(filter_, "/classify", forged, remember="true")["id"]
    assert send(filter_, "/feedback", b"Status: RO\n" + new, label="ham")["id"] == "<3@example.net>"
    assert filter_.post("/feedback", id=other_id, label="spam")["predicted"] == "ham"
    assert filter_.get("/review")["waiting"] == 0
    assert send(filter_, "/classify", new, remember="true")["taught"]


@pytest.mark.parametrize("line_end", [b"\n", b"\r\n"])
@pytest.mark.parametrize("start", [b"", b"From ann@example.org Mon Jan  4 09:00:00 2027\n"])
def test_the_filter_adds_one_header_and_drops_a_forged_one(filter_, start, line_end):
    body = "cheap pills, voilà\nX-Bayesd-Result: in the body"
    data = mail(body, charset="iso-8859-1", cte="8bit", Subject="Prize").replace(b"\n", line_end)
    forged = b"x-bayesd-result: ham;" + line_end + b" probability=1" + line_end
    answer = filter_.send("POST", "/classify", data=start + forged + data, headers=FILTER)
    probability = send(filter_, "/classify", data)["probability"]
    header = f"X-Bayesd-Result: spam; probability={probability:.4f}".encode()
    assert answer.headers["Content-Type"] == "message/rfc822"
    assert answer.content == start + header + line_end + data


def test_the_header_says_when_there_is_no_answer_and_encodes_a_label(api):
    def header():
        content = api.send("POST", "/classify", data=SPAM, headers=FILTER).content
        assert content.isascii()
        return email.message_from_bytes(content, policy=email.policy.default)["X-Bayesd-Result"]

    assert header() == "(none); abstained=untrained"
    send(api, "/documents", SPAM, label="спам")
    send(api, "/documents", HAM, label="ham")
    assert header().startswith("спам ; probability=")


def test_a_mail_with_a_large_attachment_works(filter_):
    data = with_attachment(os.urandom(20 << 20), body="The meeting notes")
    assert filter_.send("POST", "/classify", data=data, headers=FILTER).content.endswith(data)
    learned = send(filter_, "/documents", data, label="ham")
    assert len(filter_.get(f"/documents/{learned['id']}")["text"]) < 1000


@pytest.mark.parametrize(
    ("status", "path", "data", "detail"),
    [
        (422, "/documents", SPAM, "label"),
        (422, "/classify?labl=x", SPAM, "labl: Unknown field"),
        (422, "/feedback?label=x", b"", "no words"),
        (413, "/feedback?label=x", nested(31), "nested more than 30 deep"),
        (413, "/classify", mail("word " * 300_000), "1,048,576 bytes without its attachments"),
        (415, "/classify/batch", SPAM, "Send JSON"),
    ],
    ids=lambda value: str(value)[:20],
)
def test_a_bad_request_names_its_cause_and_changes_nothing(api, status, path, data, detail):
    assert detail in api.refused(status, "POST", path, data=data, headers=RAW)["detail"]
    assert documents(api) == {}


def test_forgetting_the_content_type_is_explained(api):
    problem = api.refused(415, "POST", "/feedback?label=spam", data=SPAM)
    assert "message/rfc822" in problem["detail"]


def test_a_search_looks_in_the_decoded_mail_and_not_in_its_markup(filter_):
    body = '<font>Hi</font><blockquote>Call Zoë</blockquote><a href="mailto:z@example.org">me</a>'
    found = send(
        filter_, "/documents", mail(body, "html", cte="base64", Bcc="x@y.test"), label="ham"
    )
    for words, ids in [("zoë", 1), ("z@example.org", 1), ("x@y.test", 1), ("font", 0)]:
        listed = filter_.get("/documents", contains=words)["documents"]
        assert [each["id"] for each in listed] == [found["id"]] * ids
    assert filter_.delete("/documents", contains="CHEAP PILLS")["deleted"] == 1
