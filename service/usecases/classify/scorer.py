"""A model's settings and a request's options, resolved against one version of the model."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field
from typing import Any, Self

import numpy as np
from msgspec.structs import replace

from service.bayes.compiled import Floats
from service.bayes.methods.base import Method, Scores, complete_priors
from service.bayes.methods.textbook import TEXTBOOK
from service.bayes.text import Content, SpelledTerms, terms_of
from service.decision.results import Result
from service.decision.rules import Cutoffs
from service.errors import InvalidError
from service.mirrors import Mirror
from service.model_settings import ModelSettings

_MAX_CACHED_SCORERS = 16


@dataclass(frozen=True, slots=True, eq=False)
class Options:
    """What a request asks for. Scorers are cached by its identity, so reuse an instance."""

    top: int = 5
    explain: bool = False
    # With `explain`, also sum the evidence by word, for highlighting a text.
    explain_words: bool = False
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
        self.method = _method(mirror, settings)
        _check_overrides(options.overrides, settings.method, self.method.name)

        priors = given_priors(mirror, settings.priors, strict="priors" in options.overrides)
        self._prior_shift = None if priors is None else self.method.shift_to(priors)
        min_coverage = settings.min_coverage
        if min_coverage is None and mirror.rule.known_words_only and mirror.fit:
            min_coverage = mirror.fit.min_coverage
        top = min(options.top, len(self.names))
        self.cutoffs = Cutoffs(top, settings.min_probability, min_coverage or 0.0)

    @staticmethod
    def cached(mirror: Mirror, options: Options) -> "Scorer":
        scorer: Scorer | None = mirror.cache.get(options)
        if scorer is None:
            if len(mirror.cache) >= _MAX_CACHED_SCORERS:
                mirror.cache.clear()
            scorer = mirror.cache[options] = Scorer(mirror, options)
        return scorer

    def score(self, contents: Sequence[Content]) -> tuple[SpelledTerms, Scores]:
        """The terms that were scored, and their scores."""
        terms = terms_of(contents)
        scores = self.method.score(terms)
        if self._rule.known_words_only and self.method.name == "tuned":
            # An unknown word still has a stem and splits a pair, so it has to be taken out.
            terms = terms.with_only_words(self.method.knows(terms))
            scores = self.method.score(terms)._replace(coverage=scores.coverage)
        if self._prior_shift is not None:
            np.add(scores.log_scores, self._prior_shift, out=scores.log_scores)
        return terms, scores

    def decide(self, scores: Scores) -> list[Result]:
        return self._rule.decide(scores, self.names, self._values, self.cutoffs)


def given_priors(
    mirror: Mirror, priors: str | Mapping[str, float], *, strict: bool = False
) -> Floats | None:
    """A prior per label, or None for the learned ones. `strict` refuses labels that are unknown."""
    if priors == "learned" or len(mirror.names) < 2:
        return None
    if isinstance(priors, str):
        return np.full(len(mirror.names), 1 / len(mirror.names))
    columns = {label.id: column for column, label in enumerate(mirror.in_use)}
    by_column: dict[int, float] = {}
    for name, prior in priors.items():
        if (column := columns.get(mirror.labels.id_of(name) or 0)) is not None:
            by_column[column] = by_column.get(column, 0) + prior
        elif strict:
            raise InvalidError.of("priors", f"The model has no label {name!r}.")
    return complete_priors(by_column, mirror.counts.totals.documents[mirror.label_ids])


def textbook_method(mirror: Mirror, settings: ModelSettings, name: str) -> Method:
    smooth = settings.unknown_words == "smooth"
    return TEXTBOOK[name](mirror.counts, mirror.label_ids, settings.alpha, smooth)


def _method(mirror: Mirror, settings: ModelSettings) -> Method:
    name = settings.method
    if name == "auto":
        name = mirror.fit.best_method if mirror.fit else "multinomial"
    return mirror.tuned if name == "tuned" else textbook_method(mirror, settings, name)


def _check_overrides(overrides: Mapping[str, Any], asked_for: str, method: str) -> None:
    answering = f"auto answers with {method} now" if asked_for == "auto" else f"this is {method}"
    for option in ("alpha", "unknown_words"):
        if option in overrides and method not in TEXTBOOK:
            reason = f"Is for the textbook methods, and {answering}. Name one in `method`."
            raise InvalidError.of(option, reason)
    if overrides.get("unknown_words") == "smooth" and method != "multinomial":
        raise InvalidError.of("unknown_words", f"`smooth` is for multinomial, and {answering}.")
