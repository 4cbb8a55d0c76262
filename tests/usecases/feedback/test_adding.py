"""Adding texts that may be waiting already."""

import pytest

from service.bayes.text import Content
from service.usecases.feedback import adding

LONG = " ".join(f"word{number}" for number in range(30))
MAIL = "From: ann@example.com\nSubject: Hello\n\nMy card is lost."


@pytest.mark.parametrize("read_in_full", [0, 100], ids=["long queue", "short queue"])
@pytest.mark.parametrize(
    ("content", "id_", "is_waiting"),
    [
        (Content(LONG), None, True),
        (Content("  \N{SOFT HYPHEN}" + LONG.upper().replace(" ", "\n ")), None, True),
        (Content(f"<p>{LONG}</p>", "html"), None, True),
        (Content(f"{LONG} more"), None, False),
        (Content(LONG, fields={"plan": "gold"}), None, False),
        (Content(MAIL, "email"), None, True),
        (Content(f"X-Spam: no\n{MAIL}", "email"), "mail", True),
        (Content(MAIL.replace("lost", "found"), "email"), "mail", False),
    ],
)
def test_a_text_that_waits_is_left_out(api, monkeypatch, read_in_full, content, id_, is_waiting):
    monkeypatch.setattr(adding, "_MAX_QUEUE_READ_IN_FULL", read_in_full)
    api.post("/review", texts=[LONG, "something else"])
    api.post("/review", texts=[MAIL], ids=["mail"], format="email")
    counts = adding.count(api.app.service, "default", [adding.Text(content, "test", id_)])
    assert (counts.waiting, counts.queued) == (is_waiting, not is_waiting)
