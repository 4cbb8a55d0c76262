"""How often words occur, summed into so few buckets that no word or text can be told from it."""

from collections.abc import Sequence
from math import exp

import numpy as np
from msgspec import Struct

from service.bayes.compiled import Integers
from service.bayes.text import is_word

_BUCKETS = 256
# An earlier text's weight falls by a factor of e with this many newer ones.
_FADING_TEXTS = 100
# Two samples of n and m words differ by about buckets / 8 * (1/n + 1/m) through chance alone, and
# by more if many buckets are empty. So this many times that is allowed for.
_CHANCE_FACTOR = 1.5


class WordMix(Struct, frozen=True):
    texts: int = 0
    counts: Sequence[float] = (0.0,) * _BUCKETS

    @classmethod
    def of(cls, texts: int, keys: Sequence[Integers]) -> WordMix:
        """`keys` are the terms of those texts, or of a sample of them."""
        every = np.concatenate([np.zeros(0, np.int64), *keys])
        return cls(
            texts, np.bincount(every[is_word(every)] % _BUCKETS, minlength=_BUCKETS).tolist()
        )

    def followed_by(self, newer: WordMix) -> WordMix:
        counts = np.multiply(self.counts, exp(-newer.texts / _FADING_TEXTS)) + newer.counts
        return WordMix(self.texts + newer.texts, counts.round(3).tolist())

    def distance(self, other: WordMix) -> float:
        """The squared Hellinger distance, less what chance would give."""
        ours, theirs = max(sum(self.counts), 1), max(sum(other.counts), 1)
        overlap = np.sqrt(np.multiply(self.counts, other.counts) / (ours * theirs)).sum()
        return float(1 - overlap - _CHANCE_FACTOR * _BUCKETS / 8 * (1 / ours + 1 / theirs))
