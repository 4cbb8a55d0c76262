"""The tables `traffic_days` and `recent_traffic`."""

import msgspec
import sqlalchemy as sa

from service.clock import DAY, now
from service.store.engine import bulk
from service.store.schema import models, recent_traffic, traffic_days
from service.traffic import Answer, Totals, Unsaved, latest
from service.word_mix import WordMix

DAYS_KEPT = 90


def add(connection: sa.Connection, model_id: int, unsaved: Unsaved) -> None:
    """It does nothing if the model is gone, and waits for no lock that a write to it holds."""
    exists = sa.select(models.c.id).where(models.c.id == model_id)
    if not connection.scalar(exists.with_for_update(read=True, key_share=True)):
        return
    # Writing the row first locks it, so that two workers do not add to the same totals at once.
    locking = "ON CONFLICT (model_id) DO UPDATE SET model_id = excluded.model_id"
    bulk.insert(connection, recent_traffic, model_id, {"answers": ["[]"], "words": ["{}"]}, locking)
    answers = _encoded(latest([*recent(connection, model_id), *unsaved.recent]))
    words = _encoded(recent_words(connection, model_id).followed_by(unsaved.words))
    of_model = recent_traffic.c.model_id == model_id
    connection.execute(recent_traffic.update().where(of_model).values(answers=answers, words=words))

    stored = by_day(connection, model_id, min(unsaved.by_day))
    summed = [_encoded(stored.get(day, Totals()) + new) for day, new in unsaved.by_day.items()]
    replacing = "ON CONFLICT (model_id, day) DO UPDATE SET totals = excluded.totals"
    columns: dict[str, bulk.Values] = {"day": list(unsaved.by_day), "totals": summed}
    bulk.insert(connection, traffic_days, model_id, columns, replacing)
    if not stored:
        is_old = traffic_days.c.day < first_day_kept()
        connection.execute(traffic_days.delete().where(traffic_days.c.model_id == model_id, is_old))


def recent(connection: sa.Connection, model_id: int) -> list[Answer]:
    query = sa.select(recent_traffic.c.answers).where(recent_traffic.c.model_id == model_id)
    return msgspec.json.decode(connection.scalar(query) or "[]", type=list[Answer])


def recent_words(connection: sa.Connection, model_id: int) -> WordMix:
    query = sa.select(recent_traffic.c.words).where(recent_traffic.c.model_id == model_id)
    return msgspec.json.decode(connection.scalar(query) or "{}", type=WordMix)


def by_day(connection: sa.Connection, model_id: int, first_day: int) -> dict[int, Totals]:
    query = sa.select(*traffic_days.c["day", "totals"]).order_by(traffic_days.c.day)
    wanted = traffic_days.c.model_id == model_id, traffic_days.c.day >= first_day
    rows = connection.execute(query.where(*wanted))
    return {row.day: msgspec.json.decode(row.totals, type=Totals) for row in rows}


def first_day_kept() -> int:
    return now() // DAY - DAYS_KEPT + 1


def _encoded(value: object) -> str:
    return msgspec.json.encode(value).decode()
