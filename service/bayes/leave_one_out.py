"""Scoring learned documents as though each had never been learned."""

from collections.abc import Callable, Iterator, Mapping, Sequence
from contextlib import contextmanager
from dataclasses import dataclass, fields
from typing import NamedTuple, Self

import numpy as np
from numpy.typing import NDArray

from service.bayes.compiled import Floats, Integers
from service.bayes.counts import Counts, entries_of
from service.bayes.method import Method
from service.bayes.posterior import rank
from service.bayes.terms import Terms
from service.bayes.tuned import STARTING_WEIGHTS, Tuned

# With more labels, a text keeps its strongest and a random few that stand in for the rest.
_MOST_CANDIDATES, _STAND_INS = 160, 32
_LEAST_PROBABILITY = 1e-12


class Example(NamedTuple):
    terms: Terms  # Of one text.
    column: int
    twins: Mapping[int, int]  # By label id, how many documents have these terms, itself included.


@dataclass
class _PerExample:
    """Arrays with a row per example."""

    def __getitem__(self, chosen: NDArray[np.bool_] | Integers) -> Self:
        return type(self)(*(getattr(self, field.name)[chosen] for field in fields(self)))


@dataclass
class Predictions(_PerExample):
    columns: Integers
    probabilities: Floats  # Of the predicted label.
    losses: Floats  # Minus the log-probability of the true label.
    means: Floats  # Of the labels' values.


@dataclass
class Evidence(_PerExample):
    """All that the tuned method's scores depend on, bar the numbers to be fitted."""

    candidates: Integers  # The columns considered.
    log_multiples: Floats  # How many labels each candidate stands for.
    features: NDArray[np.float32]  # Per candidate and weight.
    truths: Integers  # Which candidate is right.
    known: Integers
    coverage: Floats


@contextmanager
def held_out(counts: Counts, example: Example) -> Iterator[None]:
    """Take an example and its twins out of the counts for a moment."""
    entries = np.concatenate(
        [
            entries_of(example.terms, np.array([label]), np.array([-copies]))
            for label, copies in example.twins.items()
        ]
    )
    counts.apply(entries)
    with np.errstate(divide="ignore", invalid="ignore"):  # Its label may be left with no documents.
        yield
    entries["documents"] *= -1
    entries["occurrences"] *= -1
    counts.apply(entries)


def leave_one_out(
    counts: Counts,
    labels: Integers,
    examples: Sequence[Example],
    methods: Mapping[str, Callable[[], Method]],
    priors: Floats | None,
    values: Floats,
) -> tuple[Evidence, dict[str, Predictions]]:
    """The tuned method's evidence on each example, and what each of the other methods predicts."""
    size, width = len(examples), min(len(labels), _MOST_CANDIDATES)
    evidence = Evidence(
        candidates=np.empty((size, width), np.int64),
        log_multiples=np.zeros((size, width)),
        features=np.empty((size, width, len(STARTING_WEIGHTS)), np.float32),
        truths=np.empty(size, np.int64),
        known=np.empty(size, np.int64),
        coverage=np.empty(size),
    )
    rows = np.empty((size, len(fields(Predictions)), len(methods)))
    random = np.random.default_rng(0)
    for index, example in enumerate(examples):
        with held_out(counts, example):
            features, evidence.known[index] = Tuned(counts, labels).features(example.terms)
            log_scores = np.empty((len(methods), len(labels)))
            for row, make in enumerate(methods.values()):
                method = make()
                (log_scores[row],), (evidence.coverage[index],), _ = method.score(example.terms)
                if priors is not None:
                    log_scores[row] += np.nan_to_num(method.shift_to(priors), posinf=0)
        predicted = predict(log_scores, np.full(len(methods), example.column), values)
        rows[index] = [getattr(predicted, field.name) for field in fields(predicted)]

        chosen = _choose_candidates(features, example.column, evidence.log_multiples[index], random)
        evidence.candidates[index], evidence.features[index] = chosen, features[chosen]
        evidence.truths[index] = np.argmax(chosen == example.column)
    return evidence, {
        name: Predictions(columns.astype(np.int64), *others)
        for name, (columns, *others) in zip(methods, rows.T, strict=True)
    }


def predict(log_scores: Floats, truths: Integers, values: Floats) -> Predictions:
    best, probabilities, means = rank(log_scores, 1, values)
    rows = np.arange(len(truths))
    behind = log_scores[rows, best[:, 0]] - log_scores[rows, truths]
    losses = np.minimum(behind - np.log(probabilities[:, 0]), -np.log(_LEAST_PROBABILITY))
    return Predictions(best[:, 0], probabilities[:, 0], losses, means)


def _choose_candidates(
    features: Floats, truth: int, log_multiples: Floats, random: np.random.Generator
) -> Integers:
    if len(features) <= _MOST_CANDIDATES:
        return np.arange(len(features))
    scores = features @ STARTING_WEIGHTS
    scores[truth] = np.inf
    strongest, rest = np.split(np.argsort(-scores), [_MOST_CANDIDATES - _STAND_INS])
    log_multiples[-_STAND_INS:] = np.log(len(rest) / _STAND_INS)
    return np.concatenate([strongest, random.choice(rest, _STAND_INS, replace=False)])
