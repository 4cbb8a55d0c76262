"""Live accuracy: how often predictions were right, going by the feedback that came after them."""

from math import comb
from typing import Annotated

from msgspec import Struct

from service import store
from service.clock import DAY, to_rfc3339
from service.decision.rules import DecisionRule
from service.results import doc
from service.usecases.core import ModelView

_RECENT = 100
# The warning comes when so few confirmations would be this unlikely, were accuracy no more than a
# little below the evaluation's.
_SIGNIFICANCE, _TOLERANCE = 0.01, 0.1
# With no evaluation, it comes when fewer are confirmed than by any model that works, once such a
# model would have had this many.
_MIN_EXPECTED = 1.5


class Tally(Struct):
    feedback: Annotated[int, doc("Predictions that got feedback.")]
    confirmed: Annotated[int, doc("Those that it agreed with.")]
    accuracy: Annotated[float | None, doc("Null only if there was no feedback.")]


class LiveDay(Tally):
    day: Annotated[str, doc("In UTC.")]


class Live(Tally):
    recent: Annotated[Tally, doc(f"The latest {_RECENT} at most.")]
    days: list[LiveDay]


def read(view: ModelView) -> Live:
    rows = store.documents.feedback_by_day(view.connection, view.model.id)
    days = [LiveDay(*_tally(*counts), to_rfc3339(day * DAY)[:10]) for day, *counts in rows]
    in_all = _tally(sum(day.feedback for day in days), sum(day.confirmed for day in days))
    latest = store.documents.latest_feedback(view.connection, view.model.id, _RECENT)
    return Live(*in_all, Tally(*_tally(len(latest), sum(latest))), days)


def warnings(live: Live, evaluated: float | None, rule: DecisionRule) -> list[str]:
    """A sentence if recent feedback is clearly worse than the accuracy that was evaluated."""
    feedback, confirmed = live.recent.feedback, live.recent.confirmed
    if not _is_too_few(confirmed, feedback, evaluated, rule.least_accuracy):
        return []
    expected = "" if evaluated is None else f", where the evaluation expects {evaluated:.0%}"
    return [
        f"The model may have got worse: feedback confirmed {confirmed} of its last {feedback} "
        f"answers ({confirmed / feedback:.0%}){expected}. Corrections alone would look the same, "
        "so if only mistakes are reported, send confirmations too."
    ]


def _is_too_few(confirmed: int, feedback: int, evaluated: float | None, least: float) -> bool:
    if evaluated is None:
        return confirmed < least * feedback and least * (feedback - confirmed) >= _MIN_EXPECTED
    chance = max(evaluated - _TOLERANCE, 0)
    as_few = sum(
        comb(feedback, right) * chance**right * (1 - chance) ** (feedback - right)
        for right in range(confirmed + 1)
    )
    return as_few < _SIGNIFICANCE


def _tally(feedback: int, confirmed: int) -> tuple[int, int, float | None]:
    return feedback, confirmed, confirmed / feedback if feedback else None
