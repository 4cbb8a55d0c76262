import random
import sqlite3
from contextlib import closing

import pytest
import sqlalchemy as sa
from alembic.autogenerate import compare_metadata
from alembic.migration import MigrationContext
from alembic.operations import Operations
from alembic.script import ScriptDirectory

from service.config import Config
from service.errors import ConflictError, InvalidError
from service.store import packing
from service.store.engine import migrate
from service.store.schema import metadata, term_counts
from service.usecases.core.service import Service


def test_the_migrations_build_the_tables_that_the_code_uses(api):
    with api.service.database.snapshot() as connection:
        assert compare_metadata(MigrationContext.configure(connection), metadata) == []
    assert ScriptDirectory.from_config(migrate.alembic_config()).get_heads() == [migrate.REVISION]


def test_a_database_from_a_newer_release_is_refused(api):
    with api.service.database.transaction() as connection:
        connection.exec_driver_sql("UPDATE alembic_version SET version_num = '9999'")

    with (
        closing(Service(api.service.config)) as service,
        pytest.raises(ConflictError, match="newer"),
    ):
        service.migrate()
    api.refused(503, "GET", "/readyz")


def test_a_migration_that_rebuilds_a_table_keeps_its_children(taught):
    with taught.service.database.migrating() as connection:
        operations = Operations(MigrationContext.configure(connection))
        with operations.batch_alter_table("models") as table:
            table.alter_column("term_rules", type_=sa.BigInteger)

    assert len(taught.get("/documents")["documents"]) == 6


def test_a_copy_of_an_sqlite_file_gets_its_write_ahead_log_back(sqlite_url, tmp_path):
    with (
        Service(Config(sqlite_url)),
        closing(sqlite3.connect(tmp_path / "bayesd.db")) as original,
    ):
        original.execute("VACUUM INTO ?", [str(tmp_path / "copy.db")])

    with (
        Service(Config(f"sqlite:///{tmp_path}/copy.db")) as copy,
        copy.database.snapshot() as connection,
    ):
        assert connection.exec_driver_sql("PRAGMA journal_mode").scalar() == "wal"


def test_a_snapshot_does_not_see_later_commits(taught):
    rows = sa.select(sa.func.count()).select_from(term_counts)
    with taught.service.database.snapshot() as connection:
        before = connection.scalar(rows)
        taught.post("/documents", text="vote", label="news")

        assert connection.scalar(rows) == before


def test_plain_sql_can_read_the_counts(taught):
    with taught.service.database.snapshot() as connection:
        rows = connection.exec_driver_sql(
            "SELECT name, document_count, occurrence_count FROM term_counts JOIN labels "
            "ON (labels.model_id, id) = (term_counts.model_id, label_id) WHERE spelling = 'money'"
        ).all()

    assert rows == [("spam", 2, 2)]


def test_the_longest_names_and_words_fit_their_indexes(make_api):
    """Random, because PostgreSQL compresses an index entry before it measures it."""
    api, chance = make_api(max_id_bytes=1024), random.Random(0)

    def noise(length):
        return "".join(chr(chance.randrange(0x10400, 0x10450)) for _ in range(length))

    word = noise(50_000)
    api.post("/documents", text=word, label=noise(200), id=noise(256), source=noise(255))

    assert api.get("/terms", word=word[:200])["labels"] == []
    assert api.classify(word)["coverage"] == 1


def test_a_batch_has_more_values_than_sqlite_has_variables(api):
    documents = [{"id": n, "text": f"w{n} x{n} y{n}", "label": n % 2} for n in range(10_000)]

    assert api.post("/documents/batch", documents=documents)["created"] == 10_000
    assert api.delete("/documents", label="1") == {"deleted": 5000}
    assert api.get("/models/default")["vocabulary"] == 15_000


def test_a_packed_value_of_another_format_is_not_misread():
    with pytest.raises(ValueError, match="format"):
        packing.unpack_terms([b"\x02" + bytes(12)])


@pytest.mark.parametrize(
    "url", ["mysql://user:secret@host/db", "secret", "sqlite://", "sqlite:///:memory:"]
)
def test_an_unusable_url_is_refused_without_quoting_it(url):
    with pytest.raises(InvalidError, match="DATABASE_URL") as refusal:
        migrate.open_database(Config(database_url=url))

    assert "secret" not in refusal.value.detail
