"""Answering for a tenant, which is a model that has a base.

No request holds two mirrors' locks. `Tenant` takes what it needs from the tenant's mirror, and is
then used under the lock of the base's.
"""

from collections.abc import Mapping, Sequence
from typing import NamedTuple

import numpy as np
from msgspec.structs import replace
from numpy.typing import NDArray

from service.bayes.compiled import Floats, Integers
from service.bayes.counts.vectors import Vectors, dequantise
from service.bayes.methods import correction
from service.bayes.methods.base import Scores, complete_priors
from service.bayes.methods.correction import Correction, softmax
from service.bayes.text import Content, SpelledTerms, in_batches, terms_of
from service.decision.results import Result
from service.decision.rules import Cutoffs
from service.encoders import Encoder
from service.errors import InvalidError, WouldBlock
from service.mirrors import Mirror, Mirrors
from service.usecases.classify.scorer import (
    MAX_LABELS_SCORED_AT_ONCE,
    TEXTBOOK_OPTIONS,
    Options,
    Scorer,
)
from service.usecases.core import bases, encoding
from service.usecases.core.bases import JointLabels

# What a base is asked, by whether lessons and the encoder are to be used.
_OF_BASE = {
    (lessons, encoder): Options(top=1, use_lessons=lessons, use_encoder=encoder)
    for lessons in (False, True)
    for encoder in (False, True)
}
# Answering for examples of this size takes about a millisecond, which the event loop can spare.
_MAX_EXAMPLE_CHARACTERS_AT_ONCE = 10_000
_MAX_CACHED_RULES = 4
_BYTES_PER_PAIRING, _BYTES_PER_COLUMN = 3000, 32
# A text is on a tenant's topic, whatever the base says, if its examples have so many of its words.
_MIN_OWN_COVERAGE = 0.5


class _Rules(NamedTuple):
    """The settings and a request's options, by column."""

    cutoffs: Cutoffs
    shift: Floats | None
    retired: frozenset[int]


class _Pairing:
    """One version of a tenant on one version of its base. It keeps nothing of the base alive."""

    def __init__(self, own: Mirror, base: Mirror, scorer: Scorer, vectors: Vectors | None) -> None:
        assert own.examples is not None
        joint = _joint_labels(own, base, scorer)
        self.base_stamp, self.names, self.known = base.model.stamp, joint.names, joint.known
        self.values = np.zeros(len(self.names))
        self.rules: dict[Options, _Rules] = {}
        self.own_columns = {label.id: joint.columns[label.name] for label in own.in_use}
        # None where the columns are the base's own, as they are unless some are merged or retired.
        self._moves: tuple[Integers, Integers] | None = None
        if self.known != len(scorer.names):
            places = {name: column for column, name in enumerate(scorer.names)}
            kept = [places[name] for name in joint.base_names]
            self._moves = np.array(kept, np.int64), np.array(joint.of_base, np.int64)
        contents, label_ids, index = own.examples
        answers = [np.zeros((0, self.known))]
        for batch in in_batches(contents):
            of_batch = None if vectors is None else vectors[sum(map(len, answers)) :][: len(batch)]
            answers.append(self.ask(scorer, batch, of_batch)[1])
        self.correction = Correction(
            index,
            np.array([self.own_columns[label_id] for label_id in label_ids], np.int64),
            np.concatenate(answers),
            _base_priors(joint, base, "learned"),
            np.isin(np.arange(len(self.names)), list(self.own_columns.values())),
        )

    @property
    def nbytes(self) -> int:
        return self.correction.nbytes + _BYTES_PER_PAIRING + _BYTES_PER_COLUMN * len(self.names)

    def ask(
        self, scorer: Scorer, contents: Sequence[Content], vectors: Vectors | None
    ) -> tuple[SpelledTerms, Floats, list[Result]]:
        """The base's results, and its probabilities in the tenant's columns."""
        terms, scores, results = scorer.answer(contents, vectors)
        if not self.known:
            return terms, np.zeros((len(contents), 0)), results
        answers = softmax(scores.log_scores)
        for text, result in enumerate(results):
            if result.taught:
                answers[text] = [name == result.label for name in scorer.names]
        if self._moves is None:
            return terms, answers, results
        moved = np.zeros((self.known, len(contents)))
        np.add.at(moved, self._moves[1], answers.T[self._moves[0]])
        return terms, np.ascontiguousarray(moved.T), results


class _OwnFit(NamedTuple):
    label_ids: list[int]
    documents: int
    error: float
    log_scores: NDArray[np.float32]  # For all of the request's texts.
    coverage: Floats


class Tenant:
    """The tenant's part of one request. Once it is paired, it is used as a `Scorer` is."""

    def __init__(
        self, mirror: Mirror, contents: Sequence[Content], options: Options, may_block: bool
    ) -> None:
        """Needs the tenant's lock. Afterwards it reads only what a later version leaves alone."""
        assert mirror.examples is not None
        if options.overrides:
            _check_overrides(mirror, options)
        self.mirror, self._examples, self._options = mirror, mirror.examples, options
        self.of_base = _OF_BASE[options.use_lessons, options.use_encoder]
        self.rule, self._own_fit = mirror.rule, _own_fit(mirror, contents, may_block)
        self._vectors: Vectors | None = None
        self._answered = 0

    def encode_examples(self, encoder: Encoder) -> None:
        """With the base's encoder, and under no lock. The vectors are kept in memory only."""
        contents, had = self._examples.contents, self.mirror.example_vectors
        keys = [(encoder.tag, content.identity) for content in contents]
        new = {key: content for key, content in zip(keys, contents, strict=True) if key not in had}
        if new:
            encoded = dequantise(encoding.vectors_of(encoder, list(new.values())))
            had = had | {key: vector.copy() for key, vector in zip(new, encoded, strict=True)}
        self.mirror.example_vectors = {key: had[key] for key in keys}
        self._vectors = np.array([had[key] for key in keys])

    def pair_with(self, base: Mirror, mirrors: Mirrors, may_block: bool) -> Tenant:
        """Needs the base's lock, as all that follows does."""
        own, options = self.mirror, self._options
        self._scorer = scorer = Scorer.cached(base, self.of_base)
        pairing: _Pairing | None = own.cache.get(self.of_base)
        if pairing is None or pairing.base_stamp != base.model.stamp:
            characters = sum(content.size for content in self._examples.contents)
            cost = len(self._examples.contents) * len(scorer.names)
            if not may_block and (
                characters > _MAX_EXAMPLE_CHARACTERS_AT_ONCE or cost > MAX_LABELS_SCORED_AT_ONCE
            ):
                raise WouldBlock
            vectors = self._vectors if scorer.meaning else None
            pairing = own.cache[self.of_base] = _Pairing(own, base, scorer, vectors)
            mirrors.account_for_cache(own, sum(each.nbytes for each in own.cache.copy().values()))
        if (rules := pairing.rules.get(options)) is None:
            if len(pairing.rules) >= _MAX_CACHED_RULES:
                pairing.rules.clear()
            rules = pairing.rules[options] = _rules(own, base, scorer, options)
        self._pairing, self._rules = pairing, rules
        self.names, self.cutoffs, self.method = pairing.names, rules.cutoffs, scorer.method
        self.calibrated = scorer.calibrated and not own.in_use
        return self

    def answer(
        self, contents: Sequence[Content], vectors: Vectors | None = None
    ) -> tuple[SpelledTerms, Scores, list[Result]]:
        """For the request's texts in their order, a batch at a time."""
        pairing, rule = self._pairing, self.rule
        terms, answers, of_base = pairing.ask(self._scorer, contents, vectors)
        # The coverage is of the tenant's own words, or it would tell which words the base has.
        alike, coverage = self._examples.terms.compare(terms)
        log_scores = pairing.correction.scores(answers, alike)
        if fit := self._own_fit:
            rows = slice(self._answered, self._answered + len(contents))
            correction.blend(
                log_scores, self._columns_of(fit), fit.log_scores[rows], self._say_of(fit)
            )
            coverage, self._answered = fit.coverage[rows], rows.stop
        if self._rules.shift is not None:
            log_scores += self._rules.shift
        scores = Scores(log_scores, coverage, np.ones(len(contents), np.int64))
        results = rule.decide(scores, self.names, pairing.values, self.cutoffs)
        for result, theirs in zip(results, of_base, strict=True):
            if (
                theirs.abstained
                and result.scores
                and (reason := _reason_to_abstain(result, theirs))
            ):
                result.abstain(reason)
        if self.mirror.lessons and self._options.use_lessons:
            for result, fingerprint in zip(results, terms.fingerprints().tolist(), strict=True):
                column = pairing.own_columns.get(self.mirror.lessons.get(fingerprint, 0))
                if column is not None and column not in self._rules.retired:
                    rule.overrule(result, self.names[column], self.cutoffs.top)
        return terms, scores, results

    def parts(
        self, terms: SpelledTerms, vector: Vectors | None, columns: Integers
    ) -> tuple[Floats, None]:
        """Only what the tenant's own examples add. The base's terms are not its to see."""
        of_terms = self._pairing.correction.term_scores(self._examples.terms, terms, columns)
        if (fit := self._own_fit) and np.isin(columns, self._columns_of(fit)).all():
            of_terms *= 1 - self._say_of(fit)
        return of_terms, None

    def _say_of(self, fit: _OwnFit) -> float:
        base_error = self._pairing.correction.base_error
        return correction.say_of_own_fit(fit.documents, fit.error, base_error)

    def _columns_of(self, fit: _OwnFit) -> Integers:
        return np.array([self._pairing.own_columns[label_id] for label_id in fit.label_ids])


def _check_overrides(mirror: Mirror, options: Options) -> None:
    bases.check_settings(replace(mirror.model.settings, **options.overrides))
    for name in options.overrides.keys() & TEXTBOOK_OPTIONS:
        raise InvalidError.of(name, bases.BY_THE_BASES_METHOD)


def _own_fit(mirror: Mirror, contents: Sequence[Content], may_block: bool) -> _OwnFit | None:
    if mirror.fit is None:
        return None
    documents = mirror.tuned.documents
    columns = np.flatnonzero(documents >= correction.MIN_DOCUMENTS_FOR_OWN_FIT)
    if len(columns) < 2 or not contents:
        return None
    if not may_block and len(contents) * len(documents) > MAX_LABELS_SCORED_AT_ONCE:
        raise WouldBlock
    log_scores, coverage = [], []
    for batch in in_batches(contents):
        scores = mirror.tuned.score(terms_of(batch))
        log_scores.append(scores.log_scores[:, columns].astype(np.float32))
        coverage.append(scores.coverage)
    return _OwnFit(
        mirror.label_ids[columns].tolist(),
        int(documents[columns].sum()),
        1 - mirror.fit.unfitted_accuracy,
        np.concatenate(log_scores),
        np.concatenate(coverage),
    )


def _reason_to_abstain(own: Result, of_base: Result) -> str | None:
    """Why there is no answer, if neither the base nor the tenant knows enough of the text."""
    if of_base.abstained in ("untrained", "no_known_terms") and not own.coverage:
        return "no_known_terms"
    if of_base.abstained == "below_min_coverage" and own.coverage < _MIN_OWN_COVERAGE:
        return of_base.abstained
    return None


def _joint_labels(own: Mirror, base: Mirror, scorer: Scorer) -> JointLabels:
    unseen = base.unseen if len(scorer.names) > len(base.names) else []
    return JointLabels(own.labels, base.labels, base.model.settings.allowed_labels, unseen)


def _rules(own: Mirror, base: Mirror, scorer: Scorer, options: Options) -> _Rules:
    """What the tenant's settings leave open is as the base's have it."""
    settings, theirs = replace(own.model.settings, **options.overrides), base.model.settings
    joint = _joint_labels(own, base, scorer)
    width = len(joint.names)
    for field in ("priors", "thresholds"):
        if isinstance(given := options.overrides.get(field), dict) and width > 1:
            for name in (name for name in given if joint.column_of(name) is None):
                raise InvalidError.of(field, f"The model has no label {name!r}.")
    retired = set() if settings.allowed_labels is None else joint.retired(settings.allowed_labels)
    shift = None
    if settings.priors != "learned" and width > 1:
        # A label that the base lacks has no prior to replace, so it is taken to be an average one.
        before = np.full(width, 1 / width)
        before[: joint.known] = _base_priors(joint, base, theirs.priors) * joint.known / width
        shift = np.log(_priors(joint, settings.priors, before) / before)
    if 0 < len(retired) < width:
        shift = np.zeros(width) if shift is None else shift
        shift[list(retired)] = -np.inf
    limits = None
    inherited = {} if "thresholds" in options.overrides else theirs.thresholds
    if given := joint.by_column(inherited) | joint.by_column(settings.thresholds):
        limits = np.full(width, np.nan)
        limits[list(given)], limits[list(retired)] = list(given.values()), np.inf
    least = options.overrides.get(
        "min_probability", settings.min_probability or theirs.min_probability
    )
    top = min(options.top, width - len(retired)) if joint.known or width > 1 else 0
    return _Rules(Cutoffs(top, least, 0.0, limits), shift, frozenset(retired))


def _base_priors(joint: JointLabels, base: Mirror, priors: str | Mapping[str, float]) -> Floats:
    """For the columns that the base has."""
    found = (base.labels.find(name) for name in joint.base_names)
    documents = [max(label.documents if label else 0, 1) for label in found]
    counts = np.bincount(np.array(joint.of_base, np.int64), documents)
    return _priors(joint, priors, counts / max(counts.sum(), 1))


def _priors(joint: JointLabels, priors: str | Mapping[str, float], learned: Floats) -> Floats:
    if priors == "learned" or not len(learned):
        return learned
    if isinstance(priors, str):
        return np.full(len(learned), 1 / len(learned))
    given = {at: prior for at, prior in joint.by_column(priors).items() if at < len(learned)}
    return complete_priors(given, learned)
