"""Has a release of bayesd write the data that later versions must be able to open.

Run it once for each release, from the root of this repository. It needs PostgreSQL's binaries.

    git worktree add ../release 250b77d
    make -C ../release .venv/installed
    .venv/bin/python -m tests.release.make_fixtures ../release

The files go in `data/<commit>/`, where the tests find them. Never make a release's files again to
get a test to pass: they stand for what its users have on disk.

    sqlite.db.xz, postgresql.sql.xz      each database, with a backlog still to be counted
    sqlite.json.xz, postgresql.json.xz   what the release answered from each
    bayesd.backup                        `bayesd backup` of the SQLite database
"""

import json
import lzma
import random
import sqlite3
import subprocess
import sys
import tempfile
from contextlib import closing, contextmanager
from pathlib import Path

from tests.release.reading import DATA, read_everything
from tests.support import postgres
from tests.support.corpus import MESSAGES, essays
from tests.support.server import Server, clean_environment, sql

COMMON_WORDS = ["my", "the", "please", "help", "today", "again", "why", "money"]
OWN_WORDS = {
    "cards": ["card", "pin", "blocked", "stolen", "contactless"],
    "loans": ["loan", "interest", "repay", "mortgage", "borrow"],
    "travel": ["abroad", "flight", "currency", "hotel", "passport"],
}
# In a model of their own, so that a change to the term rules leaves the other models' words alone.
ODD_DOCUMENTS = [
    {"id": "nul", "text": "before\0after \uffff0 \uffff", "label": "Café"},
    {"id": "a/b ü?", "text": "  Crème BRÛLÉE, s'il vous plaît\r\n", "label": "café"},
    {"id": "sql", "text": "'); DROP TABLE documents; -- \\n 100% 🙂", "label": "NULL"},
    {"id": "chinese", "text": "我的银行卡丢了怎么办", "label": "中文", "source": "客服"},
    {"id": "thai", "text": "บัตรของฉันหายไป", "label": "ไทย", "source": "chat"},
    {"id": "russian", "text": "Моя карта заблокирована", "label": 7, "source": "chat"},
]


def tickets(count, seed):
    """Few different words keep the files small. The labels differ in size and in length."""
    chance, pairs = random.Random(seed), []
    for label in chance.choices(list(OWN_WORDS), weights=[3, 2, 1], k=count):
        length = chance.randint(3, 8 if label == "loans" else 5)
        pools = [OWN_WORDS[label], COMMON_WORDS, chance.choice(list(OWN_WORDS.values()))]
        words = [chance.choice(pool) for pool in chance.choices(pools, [4, 5, 1], k=length)]
        pairs.append((" ".join(words), label))
    return pairs


def fill_tickets(api):
    """A tuned model that is large enough for single documents to go to the backlog."""
    at = "/models/tickets"
    api.put(at)
    sources = [{"source": "mail"}, {"source": "chat"}, {}]
    documents = [
        {"id": number, "text": text, "label": label, **sources[number % 3]}
        for number, (text, label) in enumerate(tickets(1010, seed=0))
    ]
    api.post(f"{at}/documents/batch", documents=documents)
    api.delete(f"{at}/documents/5")
    api.patch(f"{at}/documents/6", label="travel")
    api.patch(f"{at}/labels", label="loans", rename_to="credit")
    for text, label in tickets(12, seed=1):
        api.post(f"{at}/feedback", text=text, label=label, source="user 7")
    queued = ["hotel card stolen", "repay my loan", "why money"]
    api.post(f"{at}/review", texts=queued, ids=["q1", "q2", "q3"], source="inbox")
    api.classify("pin blocked again", "tickets", remember=True, id="remembered", source="app")
    api.post(f"{at}/tune")

    api.post(f"{at}/feedback", id="q2", label="credit")
    api.post(f"{at}/documents", id="late 1", text="overdraft overdraft interest", label="loans")
    api.post(f"{at}/documents", id="late 2", text="card stolen abroad", label="cards")
    api.post(f"{at}/documents", id="late 3", text="parcel missing", label="delivery")


def fill_small_models(api):
    api.learn(MESSAGES)
    api.put(
        "/models/default",
        method="multinomial",
        alpha=0.5,
        unknown_words="smooth",
        priors={"spam": 0.2},
        min_probability=0.6,
        min_coverage=0.25,
        allowed_labels=["spam", "ham", "news"],
    )

    api.put("/models/essays", ordinal=True)
    api.learn(essays(24), "essays")
    api.post("/models/essays/tune")

    api.put("/models/odd")
    api.post("/models/odd/documents/batch", documents=ODD_DOCUMENTS)
    api.post("/models/odd/review", texts=["nul\0here", "银行卡"], ids=["q/1", "问"])

    api.put("/models/empty")


def make_keys(api):
    """Returns the secrets, which open nothing but these files."""
    admin = api.post("/keys", role="admin", name="operator")
    api = api.with_key(admin["key"])
    limited = api.post("/keys", role="classify", model="tickets", name="web site")
    revoked = api.post("/keys", role="learn")
    api.delete(f"/keys/{revoked['id']}")
    return {"admin": admin["key"], "limited": limited["key"], "revoked": revoked["key"]}


QUESTIONS = {
    "default": {"texts": ["free money", "lunch offer unheard", "zzz"], "words": ["money", "noon"]},
    "tickets": {
        "texts": [text for text, _ in tickets(8, seed=2)] + ["overdraft", "parcel missing today"],
        "words": ["card", "interest", "overdraft", "parcel", "unheard"],
    },
    "essays": {
        "texts": [text for text, _ in essays(4, seed=1)] + [essays(1)[0][0][:20] + " off topic"],
        "words": essays(1)[0][0].split()[:2],
    },
    "odd": {
        "texts": ["银行卡丢了", "บัตรหาย", "CRÈME brûlée", "after\0before", "карта"],
        "words": ["卡", "brûlée", "after", "карта"],
    },
    "empty": {"texts": ["anything"], "words": ["anything"]},
}


@contextmanager
def serving(bayesd, url, folder):
    """The long pause leaves the backlog unsettled, and keeps tuning from starting by itself."""
    server = Server(url, folder, (bayesd, "serve"), workers=1, housekeeping_seconds=3600)
    try:
        yield server.start()
        server.stop()
    finally:
        server.kill()


def fill(bayesd, url, folder):
    with serving(bayesd, url, folder) as server:
        fill_tickets(server)
        fill_small_models(server)
        secrets = make_keys(server)
    assert sql(url, "SELECT name FROM models WHERE backlog_after IS NOT NULL") == [("tickets",)]
    return secrets


def record(bayesd, url, folder, secrets):
    """Comes after the database is saved, because reading can settle the backlog."""
    with serving(bayesd, url, folder) as server:
        answers = read_everything(server.with_key(secrets["admin"]), QUESTIONS)
    return json.dumps({"secrets": secrets, "questions": QUESTIONS, **answers}, indent=1).encode()


def save(path, content):
    path.write_bytes(lzma.compress(content, preset=9 | lzma.PRESET_EXTREME))


def make_sqlite(bayesd, folder, target):
    file = folder / "bayesd.db"
    url = f"sqlite:///{file}"
    secrets = fill(bayesd, url, folder)
    with closing(sqlite3.connect(file)) as connection:
        connection.execute("PRAGMA wal_checkpoint(TRUNCATE)")
    save(target / "sqlite.db.xz", file.read_bytes())
    environment = clean_environment(DATABASE_URL=url)
    subprocess.run([bayesd, "backup", target / "bayesd.backup"], env=environment, check=True)
    save(target / "sqlite.json.xz", record(bayesd, url, folder, secrets))


def make_postgresql(bayesd, folder, target):
    with postgres.Cluster() as cluster:
        secrets = fill(bayesd, cluster.url, folder)
        # INSERT statements, unlike COPY, can be loaded without psql.
        options = ["--rows-per-insert=1000", "--no-owner", "--no-privileges"]
        dump = subprocess.check_output(
            [postgres.find_binaries() / "pg_dump", *options, cluster.url]
        )
        save(target / "postgresql.sql.xz", dump)
        save(target / "postgresql.json.xz", record(bayesd, cluster.url, folder, secrets))


def main(checkout):
    commit = subprocess.check_output(["git", "rev-parse", "HEAD"], cwd=checkout, text=True)
    bayesd, target = checkout / ".venv/bin/bayesd", DATA / commit[:7]
    target.mkdir(parents=True)
    with tempfile.TemporaryDirectory() as folder:
        make_sqlite(bayesd, Path(folder), target)
        make_postgresql(bayesd, Path(folder), target)


if __name__ == "__main__":
    main(Path(sys.argv[1]).resolve())
