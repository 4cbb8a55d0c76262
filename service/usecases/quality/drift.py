"""Telling when recent traffic is unlike a model's documents, or unlike the days before."""

from collections.abc import Iterator, Mapping
from typing import NamedTuple

from service.traffic import Totals
from service.word_mix import WordMix

# With so many texts, chance alone moves a mean by less than half of the changes below.
MIN_TEXTS = 200
# New texts are always somewhat harder than a model's own, so smaller changes say nothing.
_MIN_PROBABILITY_FALL, _MIN_COVERAGE_FALL, _MIN_ABSTENTION_RISE = 0.15, 0.08, 0.15
# A label stands out if its share has grown both by so much and so many times over.
_MIN_SHARE_RISE, _MIN_SHARE_RATIO = 0.2, 3
# Samples of one data set are at most half this far apart, and those of two nearly always farther.
_MIN_WORD_DISTANCE = 0.025

_NEXT_STEP = (
    "The model may be getting texts of a kind that it has not learned. "
    "Queue some for review, and label them."
)


class Expected(NamedTuple):
    probability: float
    coverage: float
    shares: Mapping[str, float]  # By label.
    abstentions: float | None = None
    words: WordMix | None = None

    @classmethod
    def of(cls, totals: Totals) -> Expected:
        texts = totals.texts
        shares = {label: count / texts for label, count in totals.labels.items()}
        abstentions = sum(totals.abstentions.values()) / texts
        return cls(totals.probability / texts, totals.coverage / texts, shares, abstentions)


def advice(recent: Totals, words: WordMix, learned: Expected | None, earlier: Totals) -> list[str]:
    if recent.texts < MIN_TEXTS:
        return []
    # A day on which the model could not answer yet says nothing of what is usual.
    is_usual = earlier.texts >= MIN_TEXTS and "untrained" not in earlier.abstentions
    baselines = {
        "the documents that it learned": learned,
        "the days before": Expected.of(earlier) if is_usual else None,
    }
    sentences = [
        f"The model's last {recent.texts} texts are unlike {name}: {'; '.join(changes)}."
        for name, expected in baselines.items()
        if expected
        and (changes := list(_changes(Expected.of(recent)._replace(words=words), expected)))
    ]
    return [*sentences, _NEXT_STEP] if sentences else []


def _changes(now: Expected, usual: Expected) -> Iterator[str]:
    if usual.probability - now.probability >= _MIN_PROBABILITY_FALL:
        yield f"it was {now.probability:.0%} sure on average, against {usual.probability:.0%}"
    if usual.coverage - now.coverage >= _MIN_COVERAGE_FALL:
        yield f"it knew {now.coverage:.0%} of their words, against {usual.coverage:.0%}"
    if (
        usual.abstentions is not None
        and (now.abstentions or 0) - usual.abstentions >= _MIN_ABSTENTION_RISE
    ):
        yield f"{now.abstentions:.0%} got no answer, against {usual.abstentions:.0%}"
    if now.words and usual.words and now.words.distance(usual.words) >= _MIN_WORD_DISTANCE:
        yield "their commonest words were different ones"
    for label, share in now.shares.items():
        before = usual.shares.get(label, 0)
        if share >= max(before + _MIN_SHARE_RISE, before * _MIN_SHARE_RATIO):
            yield f"{share:.0%} were “{label}”, against {before:.0%}"
