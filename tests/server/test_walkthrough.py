"""The walkthrough's commands, run as they are written.

Its data sets are not part of the project. Made-up files stand in for them, so the test compares
which fields a reply has, and not their values.
"""

import json
import os
import random
import re
import subprocess
from pathlib import Path

import openpyxl
import pytest

from tests.support.server import BAYESD, clean_environment

PAGE = (Path(__file__).parents[2] / "docs/walkthrough.md").read_text()
COMMANDS = re.findall(r"^(?:\$ |(?=bayesd keys))(.*)\n(\{.*)?", PAGE, re.MULTILINE)


def made_up(words_by_label):
    """Sixty texts for each label, drawn from its words."""
    draw = random.Random(0)
    return [
        (" ".join(draw.choices(words.split(), k=8)), label)
        for label, words in words_by_label.items()
        for _ in range(60)
    ]


def write_workbook(path, rows):
    workbook = openpyxl.Workbook()
    for row in rows:
        workbook.active.append(row)
    workbook.save(path)


def write_files(folder):
    messages = made_up({"spam": "won a prize call to claim", "ham": "your parcel is here now"})
    tickets = made_up(
        {
            "transaction_charged_twice": "I was charged twice for one thing",
            "declined_card_payment": "my card payment was declined today",
        }
    )
    essays = made_up({2: "computers are good and fun", 3: "computers help people to learn"})
    (folder / "SMSSpamCollection").write_text(
        "".join(f"{label}\t{text}\n" for text, label in messages)
    )
    (folder / "tickets.csv").write_text(
        "text,category\n" + "".join(f"{text},{label}\n" for text, label in tickets)
    )
    write_workbook(folder / "marked.xlsx", [("Essay", "Mark"), *essays])
    write_workbook(folder / "unmarked.xlsx", [("Student", "Essay"), ("Ann", essays[0][0])])


@pytest.mark.parametrize("database_url", ["sqlite"], indirect=True)
def test_every_command_works_and_replies_with_the_fields_shown(serve, database_url, tmp_path):
    server = serve()
    write_files(tmp_path)
    path = f"{BAYESD.parent}{os.pathsep}{os.environ['PATH']}"
    environment = clean_environment(DATABASE_URL=database_url, PATH=path)
    assert len(COMMANDS) > PAGE.count("\n$ ") > 10

    for command, shown in COMMANDS:
        here = command.replace("localhost:8000", f"--noproxy '*' localhost:{server.port}")
        ran = subprocess.run(here, shell=True, cwd=tmp_path, env=environment, capture_output=True)
        assert ran.returncode == 0, (command, ran.stderr)
        if shown:
            assert list(json.loads(ran.stdout)) == list(json.loads(shown)), command

    header = next(openpyxl.load_workbook(tmp_path / "results.xlsx").active.values)
    assert f"| {' | '.join(header)} |" in PAGE
