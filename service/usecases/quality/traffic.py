"""What a model has been asked and has answered, day by day."""

from collections import Counter
from contextlib import suppress
from itertools import chain
from typing import Annotated

import msgspec
from more_itertools import chunked

from service import store
from service.clock import DAY, SECOND, now, to_rfc3339
from service.errors import UnavailableError
from service.results import doc
from service.traffic import Totals
from service.usecases.core import ModelView, Service, reading
from service.usecases.quality import drift
from service.usecases.quality.tuning import StoredEvaluation

_MODELS_PER_TRANSACTION, _WAIT_SECONDS = 50, 0.5
# Answers count as recent for so many days, and are compared with as many days before them.
_DAYS_COMPARED = 7


class TrafficDay(msgspec.Struct):
    day: Annotated[str, doc("In UTC.")]
    texts: int
    abstentions: Annotated[int, doc("Texts that got no answer.")]
    abstentions_by_reason: dict[str, int]
    mean_probability: Annotated[float, doc("Of the likeliest label, answered or not.")]
    mean_coverage: float
    labels: Annotated[dict[str, int], doc("How often each was the answer, commonest first.")]


class Traffic(msgspec.Struct):
    days: Annotated[list[TrafficDay], doc("Those with any texts, oldest first.")]
    advice: Annotated[list[str], doc("Empty unless recent traffic is unlike what came before.")]


def save(service: Service) -> None:
    """Add this process's counts to the database's. What cannot be saved waits for the next time."""
    unsaved = service.traffic.take()
    try:
        for model_ids in chunked(sorted(unsaved), _MODELS_PER_TRANSACTION):
            with service.database.transaction(wait_seconds=_WAIT_SECONDS) as connection:
                for model_id in model_ids:
                    store.traffic.add(connection, model_id, unsaved[model_id])
            for model_id in model_ids:
                del unsaved[model_id]
    finally:
        for model_id, left in unsaved.items():
            service.traffic.add(model_id, left)


def read(service: Service, model_name: str) -> Traffic:
    with suppress(UnavailableError):
        save(service)
    with reading(service, model_name) as view:
        stored = store.traffic.by_day(
            view.connection, view.model.id, store.traffic.first_day_kept()
        )
        by_day = {day: _by_present_names(view, totals) for day, totals in stored.items()}
        advice = _advice(view, by_day)
    return Traffic([_to_day(day, totals) for day, totals in by_day.items()], advice)


def _advice(view: ModelView, by_day: dict[int, Totals]) -> list[str]:
    oldest = (now() - _DAYS_COMPARED * DAY) / SECOND
    answers = store.traffic.recent(view.connection, view.model.id)
    answers = [each for each in answers if each.time >= oldest and each.abstained != "untrained"]
    if not answers:
        return []
    recent = _by_present_names(view, Totals.of(list(chain.from_iterable(answers))))
    first_day = int(answers[0].time * SECOND) // DAY
    earlier = [totals for day, totals in by_day.items() if day < first_day][-_DAYS_COMPARED:]
    words = store.traffic.recent_words(view.connection, view.model.id)
    return drift.advice(recent, words, _as_learned(view), sum(earlier, Totals()))


def _as_learned(view: ModelView) -> drift.Expected | None:
    """What the model's own documents get when each is left out. None until it has been tuned."""
    stored = store.tunings.evaluation(view.connection, view.model.id)
    evaluation = msgspec.convert(stored, StoredEvaluation | None)
    if not (evaluation and evaluation.reliability and evaluation.coverage is not None):
        return None
    probability = sum(each.documents * each.probability for each in evaluation.reliability)
    shares = {each.name: each.documents / view.labels.documents for each in view.labels.in_use()}
    return drift.Expected(
        probability / evaluation.sample, evaluation.coverage, shares, words=evaluation.words
    )


def _by_present_names(view: ModelView, totals: Totals) -> Totals:
    """Labels may have been renamed or merged since they were answered."""
    labels: Counter[str] = Counter()
    for name, count in totals.labels.items():
        labels[view.present_name(name)] += count
    return msgspec.structs.replace(totals, labels=dict(labels.most_common()))


def _to_day(day: int, totals: Totals) -> TrafficDay:
    return TrafficDay(
        day=to_rfc3339(day * DAY)[:10],
        texts=totals.texts,
        abstentions=sum(totals.abstentions.values()),
        abstentions_by_reason=totals.abstentions,
        mean_probability=totals.probability / totals.texts,
        mean_coverage=totals.coverage / totals.texts,
        labels=totals.labels,
    )
