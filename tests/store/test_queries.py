"""What frequent requests ask of the database."""

from contextlib import contextmanager

import pytest
import sqlalchemy as sa

from service import store
from service.store import models
from tests.support.corpus import topics


@contextmanager
def statements_of(api):
    sent = []

    def note(connection, cursor, statement, parameters, *rest):
        sent.append((statement, parameters))

    sa.event.listen(api.service.database.engine, "before_cursor_execute", note)
    yield sent
    sa.event.remove(api.service.database.engine, "before_cursor_execute", note)


@pytest.mark.parametrize("database_url", ["sqlite"], indirect=True)
@pytest.mark.parametrize(
    "read",
    [store.documents.feedback_by_day, lambda *given: store.documents.latest_feedback(*given, 100)],
)
def test_live_accuracy_reads_only_documents_that_got_feedback(api, read):
    with api.service.database.snapshot() as connection:
        with statements_of(api) as sent:
            read(connection, 1)
        ((statement, parameters),) = sent
        plan = connection.exec_driver_sql(f"EXPLAIN QUERY PLAN {statement}", parameters).all()

    assert "ix_documents_taught" in str(plan)


def test_a_single_learn_reads_the_settings_once_and_does_not_write_them(api, monkeypatch):
    api.learn(topics(6))
    reads, settings_of = [], models.settings_of
    monkeypatch.setattr(models, "settings_of", lambda *x: reads.append(x) or settings_of(*x))

    with statements_of(api) as sent:
        api.post("/documents", text="my card is lost", label="cards")

    (update,) = (statement for statement, _ in sent if statement.startswith("UPDATE models"))
    assert len(reads) == 1
    assert "settings" not in update
    assert "base" not in update
