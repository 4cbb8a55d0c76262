"""The recipes in the manual, run as they are written."""

import json
import re
import shutil
import subprocess
from pathlib import Path

import pytest

from tests.support.mails import RAW, mail, nested

PAGE = (Path(__file__).parents[2] / "docs/recipes.md").read_text()


def blocks(language):
    return re.findall(rf"```{language}\n(.*?)```", PAGE, re.DOTALL)


@pytest.mark.parametrize("database_url", ["sqlite"], indirect=True)
def test_procmail_files_spam_and_loses_no_mail_when_bayesd_fails(serve, require, tmp_path):
    procmail = require(shutil.which("procmail"), "procmail")
    server = serve(api_key="the-key")
    for label, text in [("spam", "cheap pills online"), ("ham", "minutes of the meeting")]:
        server.succeed("POST", f"/documents?label={label}", data=mail(text), headers=RAW)
    (tmp_path / "Maildir").mkdir()
    (tmp_path / ".bayesd.curl").write_text('header = "Authorization: Bearer the-key"\n')
    (recipe,) = blocks("procmail")
    (tmp_path / "rc").write_text(recipe.replace(":8000", f":{server.port}"))

    def deliver(data):
        command = [procmail, "-m", f"HOME={tmp_path}", tmp_path / "rc"]
        subprocess.run(command, input=data, check=True, capture_output=True)
        (path,) = tmp_path.glob("Maildir/**/new/*")
        delivered = path.parent.parent.name, path.read_bytes().rstrip(b"\n") + b"\n"
        path.unlink()
        return delivered

    spam, ham = mail("cheap pills", cte="base64"), mail("the meeting, voilà", charset="latin-1")
    folder, delivered = deliver(b"X-Bayesd-Result: ham; probability=1\n" + spam)
    header, _, rest = delivered.partition(b"\n")
    assert (folder, header.partition(b";")[0], rest) == (".Junk", b"X-Bayesd-Result: spam", spam)
    folder, delivered = deliver(ham)
    assert (folder, delivered.partition(b"\n")[2]) == ("Maildir", ham)
    assert deliver(nested(40)) == ("Maildir", nested(40))

    server.stop()
    forged = b"X-Bayesd-Result: spam; probability=1\n" + ham
    assert deliver(spam) == ("Maildir", spam)
    assert deliver(forged) == ("Maildir", forged)


def test_a_help_desks_webhooks_teach_a_ticket_once(api):
    created, solved = map(json.loads, blocks("json"))
    api.put("/models/tickets", format="html")
    api.learn([("<p>My parcel is late</p>", "shipping")], "tickets")

    assert api.post("/models/tickets/classify", **created)["id"] == solved["id"]
    statuses = [api.post("/models/tickets/feedback", **solved)["status"] for _ in range(2)]

    assert statuses == ["created", "unchanged"]
    assert api.post("/models/tickets/classify", **created)["label"] == "billing"
