"""Counting in memory what each model is asked and answers, until that is saved. No text is kept."""

import threading
import time
from collections import Counter, defaultdict
from collections.abc import Iterable
from typing import Any, NamedTuple, Self

from more_itertools import collapse
from msgspec import Struct, field

from service.bayes.compiled import Integers
from service.decision.results import Result
from service.results import Target
from service.word_mix import WordMix

RECENT_ANSWERS = 400
_SECONDS_PER_DAY = 86_400
# So many figures wait at most, even if nothing saves them.
_MAX_UNSUMMED = 500_000
# Words are sampled from the latest requests. Of those with many terms, only a few are, in part.
_MANY_KEYS, _MAX_KEYS, _LARGE_REQUESTS_SAMPLED = 2000, 16_000, 4


class Answer(NamedTuple):
    time: float  # In seconds since 1970.
    label: Target | None
    probability: float  # Of the likeliest label, even where the model abstained.
    coverage: float
    abstained: str | None


_WIDTH = len(Answer._fields)


class Totals(Struct):
    texts: int = 0
    probability: float = 0.0
    coverage: float = 0.0
    labels: dict[str, int] = field(default_factory=dict)
    abstentions: dict[str, int] = field(default_factory=dict)

    @classmethod
    def of(cls, figures: list[Any]) -> Self:
        """`figures` are the fields of some answers, end to end."""
        labels, probabilities, coverages, reasons = (figures[at::_WIDTH] for at in range(1, _WIDTH))
        counted = Counter(_each_label(labels)), Counter(filter(None, reasons))
        return cls(len(labels), sum(probabilities), sum(coverages), *map(dict, counted))

    def __add__(self, other: Totals) -> Totals:
        return Totals(
            self.texts + other.texts,
            self.probability + other.probability,
            self.coverage + other.coverage,
            dict(Counter(self.labels) + Counter(other.labels)),
            dict(Counter(self.abstentions) + Counter(other.abstentions)),
        )


class Unsaved(NamedTuple):
    by_day: dict[int, Totals]  # By days since 1970.
    recent: list[Answer]
    words: WordMix


class Meter:
    """A request only extends a flat list, which takes no lock and gives the collector no work."""

    def __init__(self) -> None:
        self._figures: dict[int, list[Any]] = defaultdict(list)  # These three are by model id.
        self._keys: dict[int, list[Integers]] = defaultdict(list)
        self._unsaved: dict[int, Unsaved] = {}
        self._summing = threading.Lock()

    def count(self, model_id: int, results: list[Result], keys: Integers) -> None:
        """`keys` are the terms of the texts, or of the last of them."""
        figures, now = self._figures[model_id], time.time()
        sample, is_large = self._keys[model_id], len(keys) > _MANY_KEYS
        sample.append(keys[-_MAX_KEYS:].copy() if is_large else keys)
        del sample[: -_LARGE_REQUESTS_SAMPLED if is_large else -RECENT_ANSWERS]
        for each in results:
            if each.label:
                figures += now, each.label, each.probability, each.coverage, None
            else:
                best = each.scores[0].probability if each.scores else 0.0
                figures += now, each.labels or None, best, each.coverage, each.abstained
        if len(figures) > _MAX_UNSUMMED:
            self._sum(model_id)

    def take(self) -> dict[int, Unsaved]:
        """All that has been counted since the last time, by model id."""
        for model_id in [model_id for model_id, some in self._figures.copy().items() if some]:
            self._sum(model_id)
        with self._summing:
            taken, self._unsaved = self._unsaved, {}
        return taken

    def add(self, model_id: int, unsaved: Unsaved) -> None:
        """Also for putting back what could not be saved."""
        with self._summing:
            by_day, recent, words = self._unsaved.get(model_id, ({}, [], WordMix()))
            for day, totals in unsaved.by_day.items():
                by_day[day] = by_day.get(day, Totals()) + totals
            self._unsaved[model_id] = Unsaved(
                by_day, latest([*recent, *unsaved.recent]), words.followed_by(unsaved.words)
            )

    def _sum(self, model_id: int) -> None:
        with self._summing:
            figures = self._figures[model_id][:]
            del self._figures[model_id][: len(figures)]
            keys = self._keys.pop(model_id, [])
        if figures:
            starts = range(max(len(figures) - RECENT_ANSWERS * _WIDTH, 0), len(figures), _WIDTH)
            recent = [Answer(*figures[start : start + _WIDTH]) for start in starts]
            day = int(recent[-1].time // _SECONDS_PER_DAY)
            totals = Totals.of(figures)
            self.add(model_id, Unsaved({day: totals}, recent, WordMix.of(totals.texts, keys)))


def _each_label(targets: list[Any]) -> Iterable[str]:
    given = filter(None, targets)
    return collapse(given) if list in set(map(type, targets)) else given


def latest(answers: Iterable[Answer]) -> list[Answer]:
    return sorted(answers, key=lambda answer: answer.time)[-RECENT_ANSWERS:]
