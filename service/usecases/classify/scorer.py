"""A model's settings and a request's options, resolved against one version of the model."""

from collections import defaultdict
from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass, field
from typing import Any, Self

import numpy as np
from msgspec.structs import replace

from service.bayes.compiled import Floats
from service.bayes.methods.base import Method, Scores, complete_priors
from service.bayes.methods.textbook import TEXTBOOK
from service.bayes.methods.tuned import Tuned
from service.bayes.methods.typicality import Typicality
from service.bayes.text import Content, SpelledTerms, terms_of
from service.decision.results import Result
from service.decision.rules import Cutoffs
from service.errors import InvalidError
from service.mirrors import Mirror
from service.model_settings import ModelSettings

_MAX_CACHED_SCORERS = 16
_TEXTBOOK_OPTIONS = ("alpha", "unknown_words")


@dataclass(frozen=True, slots=True, eq=False)
class Options:
    """What a request asks for. Scorers are cached by its identity, so reuse an instance."""

    top: int = 5
    explain: bool = False
    # With `explain`, also sum the evidence by word, for highlighting a text.
    explain_words: bool = False
    # Whether a text that has been given feedback gets that label. An evaluation must not count so.
    use_lessons: bool = True
    # Settings of the model to override, by name.
    overrides: Mapping[str, Any] = field(default_factory=dict)

    @classmethod
    def of(cls, given: Mapping[str, Any]) -> Self:
        """Picks the options out of a request's fields."""
        overrides = {name: given[name] for name in ModelSettings.__struct_fields__ if name in given}
        own = {name: given[name] for name in ("top", "explain") if name in given}
        return cls(**own, overrides=overrides)


DEFAULT_OPTIONS, BEST_ONLY = Options(), Options(top=1)


class Scorer:
    def __init__(self, mirror: Mirror, options: Options) -> None:
        settings = replace(mirror.model.settings, **options.overrides)
        self.names, self._values, self._rule = mirror.names, mirror.label_values, mirror.rule
        self.method = _method(mirror, settings, options.overrides)
        for name in {"priors", "thresholds"} & options.overrides.keys():
            _require_labels(mirror, options.overrides[name], name)
        self._shift = score_shift(mirror, settings, self.method)
        top = min(options.top, len(mirror.answerable)) if len(self.names) > 1 else 0
        limits = thresholds_by_column(mirror, settings) if settings.thresholds else None
        self.cutoffs = Cutoffs(top, settings.min_probability, settings.min_coverage or 0.0, limits)
        self._topic = mirror.fit.topic if mirror.fit and settings.min_coverage is None else None
        uses_lessons = options.use_lessons and self.method.name == "tuned"
        self._lessons = mirror.lessons if uses_lessons else {}
        self._answerable = {each.id: each.name for each in mirror.answerable if self._lessons}

    @staticmethod
    def cached(mirror: Mirror, options: Options) -> "Scorer":
        scorer: Scorer | None = mirror.cache.get(options)
        if scorer is None:
            if len(mirror.cache) >= _MAX_CACHED_SCORERS:
                mirror.cache.clear()
            scorer = mirror.cache[options] = Scorer(mirror, options)
        return scorer

    def score(self, terms: SpelledTerms) -> tuple[SpelledTerms, Scores]:
        """The terms that were scored, and their scores."""
        scores = self.method.score(terms)
        if self._rule.known_words_only and isinstance(self.method, Tuned):
            # An unknown word still has a stem and splits a pair, so it has to be taken out.
            terms = terms.with_only_words(self.method.knows(terms))
            scores = self.method.score(terms)._replace(coverage=scores.coverage)
        if self._shift is not None:
            np.add(scores.log_scores, self._shift, out=scores.log_scores)
        return terms, scores

    def answer(self, contents: Sequence[Content]) -> tuple[SpelledTerms, Scores, list[Result]]:
        terms = terms_of(contents)
        scored, scores = self.score(terms)
        results = self._rule.decide(scores, self.names, self._values, self.cutoffs)
        if self._topic and self._rule.known_words_only:
            is_off_topic = self._topic.excludes(Typicality.of(self.method.counts, terms))
            for text in np.flatnonzero(is_off_topic & (scores.known > 0)):
                if results[text].scores:
                    results[text].abstain("below_min_coverage")
        if self._lessons:
            for result, fingerprint in zip(results, terms.fingerprints().tolist(), strict=True):
                if label := self._answerable.get(self._lessons.get(fingerprint, 0)):
                    self._rule.overrule(result, label, self.cutoffs.top)
        return scored, scores, results


def score_shift(mirror: Mirror, settings: ModelSettings, method: Method) -> Floats | None:
    """What to add to a method's scores for the given priors and the retired labels, if any."""
    priors = _given_priors(mirror, settings.priors)
    # While its only documents are left out, a label has a prior of 0 to replace.
    shift = None if priors is None else np.nan_to_num(method.shift_to(priors), posinf=0)
    if 0 < len(mirror.answerable) < len(mirror.in_use):
        shift = np.where(mirror.is_retired, -np.inf, 0 if shift is None else shift)
    return shift


def thresholds_by_column(mirror: Mirror, settings: ModelSettings) -> Floats:
    """NaN for a label that has none. No probability reaches that of a retired label."""
    limits = np.full(len(mirror.names), np.nan)
    for column, threshold in _by_column(mirror, settings.thresholds):
        limits[column] = threshold
    return np.where(mirror.is_retired, np.inf, limits)


def textbook_method(mirror: Mirror, settings: ModelSettings, name: str) -> Method:
    smooth = settings.unknown_words == "smooth"
    return TEXTBOOK[name](mirror.counts, mirror.label_ids, settings.alpha, smooth)


def _given_priors(mirror: Mirror, priors: str | Mapping[str, float]) -> Floats | None:
    """A prior per label, or None for the learned ones."""
    if priors == "learned" or len(mirror.names) < 2:
        return None
    if isinstance(priors, str):
        return np.full(len(mirror.names), 1 / len(mirror.names))
    summed: dict[int, float] = defaultdict(float)
    for column, prior in _by_column(mirror, priors):
        summed[column] += prior
    return complete_priors(summed, np.array([label.documents for label in mirror.in_use]))


def _by_column(mirror: Mirror, by_name: Mapping[str, float]) -> Iterator[tuple[int, float]]:
    """Leaves out the names of labels that have no documents."""
    columns = {label.id: column for column, label in enumerate(mirror.in_use)}
    for name, value in by_name.items():
        if (column := columns.get(mirror.labels.id_of(name) or 0)) is not None:
            yield column, value


def _require_labels(mirror: Mirror, given: str | Mapping[str, float], field: str) -> None:
    """A model's settings may name labels ahead of their documents, but a request may not."""
    if not isinstance(given, str) and len(mirror.names) > 1:
        for name in given:
            if not ((label := mirror.labels.find(name)) and label.documents):
                raise InvalidError.of(field, f"The model has no label {name!r}.")


def _method(mirror: Mirror, settings: ModelSettings, overrides: Mapping[str, Any]) -> Method:
    name, options = settings.method, [each for each in _TEXTBOOK_OPTIONS if each in overrides]
    if name == "auto":
        name = "multinomial" if options else "tuned"
    if options and name not in TEXTBOOK:
        reason = f"Is for the textbook methods, and this is {name}. Name one in `method`."
        raise InvalidError.of(options[0], reason)
    if overrides.get("unknown_words") == "smooth" and name != "multinomial":
        raise InvalidError.of("unknown_words", f"`smooth` is for multinomial, and this is {name}.")
    return mirror.tuned if name == "tuned" else textbook_method(mirror, settings, name)
