"""Scoring learned documents as though each had never been learned."""

from collections.abc import Callable, Iterator, Mapping, Sequence
from contextlib import contextmanager
from dataclasses import dataclass, fields
from typing import NamedTuple, Protocol, Self

import numpy as np
from numpy.typing import NDArray

from service.bayes.compiled import Floats, Integers
from service.bayes.counts.counts import Counts, entries_of
from service.bayes.methods.base import Method, rank
from service.bayes.methods.tuned import STARTING_WEIGHTS, Tuned
from service.bayes.methods.typicality import Typicality
from service.bayes.text import Terms

# Sampled softmax: beyond this many labels, a text keeps its likeliest and a sample of the rest.
MAX_CANDIDATES, _SAMPLED_LABELS = 160, 32
# For speed, a large model leaves out several documents at once: one for each thousand it has.
_DOCUMENTS_PER_HELD_OUT, _MAX_HELD_OUT = 1000, 32
# How many of a text's likeliest labels are kept for the evaluation.
MAX_RANKED = 16


class Learned(Protocol):
    @property
    def terms(self) -> Terms: ...
    @property
    def duplicates(self) -> Mapping[int, int]: ...


class Example(NamedTuple):
    terms: Terms  # Of one text.
    column: int  # Of its true label, in an array of scores.
    duplicates: Mapping[int, int]  # By label id, the documents with these terms, itself included.
    weight: float = 1.0


@dataclass
class _PerExample:
    """Arrays with a row per example."""

    def __getitem__(self, rows: slice | Integers) -> Self:
        return type(self)(*(getattr(self, field.name)[rows] for field in fields(self)))

    def __setitem__(self, rows: slice | Integers, values: Self) -> None:
        for field in fields(self):
            getattr(self, field.name)[rows] = getattr(values, field.name)

    @classmethod
    def joined(cls, parts: Sequence[Self]) -> Self:
        names = (field.name for field in fields(cls))
        return cls(*(np.concatenate([getattr(part, name) for part in parts]) for name in names))

    def empty_like(self, size: int) -> Self:
        arrays = (getattr(self, field.name) for field in fields(self))
        return type(self)(*(np.empty((size, *each.shape[1:]), each.dtype) for each in arrays))


@dataclass
class Predictions(_PerExample):
    columns: Integers  # Of the likeliest labels, best first.
    probabilities: Floats  # Of those labels.
    means: Floats  # The expected value of the label, where labels are numbers.


@dataclass
class Evidence(_PerExample):
    """All that the tuned method's scores depend on, except the parameters to be fitted."""

    candidates: Integers  # The columns considered.
    log_multiples: Floats  # The log of how many labels each sampled candidate represents.
    features: NDArray[np.float32]  # Per candidate and weight.
    truths: Integers  # Which candidate is right.
    known: Integers  # How many of the text's terms the model knows.
    coverage: Floats
    weights: Floats  # Below 1 where a rare label was given more than its share of the sample.


@contextmanager
def held_out(counts: Counts, examples: Sequence[Learned]) -> Iterator[Terms]:
    """Take examples and their duplicates out of the counts for a moment. Yields their terms."""
    duplicates = [(each.terms, *pair) for each in examples for pair in each.duplicates.items()]
    terms, labels, copies = zip(*duplicates, strict=True)
    entries = entries_of(Terms.joined(terms), np.array(labels), -np.array(copies))
    counts.apply(entries)
    with np.errstate(divide="ignore", invalid="ignore"):  # A label may be left with no documents.
        yield Terms.joined([each.terms for each in examples])
    entries["documents"] *= -1
    entries["occurrences"] *= -1
    counts.apply(entries)


def leave_one_out(
    counts: Counts,
    examples: Sequence[Example],
    tuned: Callable[[], Tuned],
    others: Sequence[Callable[[], Method]],
    shift_of: Callable[[Method], Floats],
    values: Floats,
    *,
    with_typicality: bool,
) -> tuple[Evidence, dict[str, Predictions], Typicality | None]:
    """For each example: the tuned method's evidence, the others' predictions, and its typicality.

    `shift_of` gives what the model's settings add to a method's scores.
    """
    step = int(np.clip(counts.totals.documents.sum() // _DOCUMENTS_PER_HELD_OUT, 1, _MAX_HELD_OUT))
    random = np.random.default_rng(0)
    by_method: dict[str, Predictions] = {}
    typicality = np.empty((len(Typicality._fields), len(examples)))
    for start in range(0, len(examples), step):
        rows = slice(start, start + step)
        with held_out(counts, examples[rows]) as terms:
            for method in (make() for make in others):
                scores = method.score(terms)
                predicted = predict(scores.log_scores + shift_of(method), values)
                if not start:
                    by_method[method.name] = predicted.empty_like(len(examples))
                by_method[method.name][rows] = predicted
            found = _evidence(*tuned().features(terms), scores.coverage, examples[rows], random)
            if with_typicality:
                typicality[:, rows] = Typicality.of(counts, terms)
        if not start:
            evidence = found.empty_like(len(examples))
        evidence[rows] = found
    return evidence, by_method, Typicality(*typicality) if with_typicality else None


def predict(log_scores: Floats, values: Floats) -> Predictions:
    return Predictions(*rank(log_scores, min(MAX_RANKED, log_scores.shape[1]), values))


def _evidence(
    features: Floats,
    known: Integers,
    coverage: Floats,
    examples: Sequence[Example],
    random: np.random.Generator,
) -> Evidence:
    truths = np.array([example.column for example in examples])
    weights = np.array([example.weight for example in examples])
    texts, labels, _ = features.shape
    candidates = np.broadcast_to(np.arange(labels), (texts, labels))
    log_multiples = np.zeros((texts, min(labels, MAX_CANDIDATES)))
    if labels > MAX_CANDIDATES:
        rows, scores = np.arange(texts), features @ STARTING_WEIGHTS
        scores[rows, truths] = np.inf
        strongest, rest = np.split(np.argsort(-scores), [MAX_CANDIDATES - _SAMPLED_LABELS], axis=1)
        candidates = np.hstack([strongest, random.permuted(rest, axis=1)[:, :_SAMPLED_LABELS]])
        log_multiples[:, -_SAMPLED_LABELS:] = np.log(rest.shape[1] / _SAMPLED_LABELS)
        features, truths = features[rows[:, None], candidates], np.zeros_like(truths)
    return Evidence(
        candidates, log_multiples, features.astype(np.float32), truths, known, coverage, weights
    )
