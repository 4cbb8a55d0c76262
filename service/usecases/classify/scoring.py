"""A model's settings and a request's options, resolved against one version of the model."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass, fields
from typing import Any

import numpy as np

from service.bayes.compiled import Floats
from service.bayes.methods.base import Method, Scores
from service.bayes.methods.posterior import complete_priors
from service.bayes.methods.textbook import TEXTBOOK
from service.bayes.text.terms import SpelledTerms, extract
from service.errors import InvalidError
from service.mirrors import Mirror
from service.usecases.core import label_book

_MAX_SCORINGS_KEPT = 16
FROM_MODEL: Any = object()


@dataclass(frozen=True, slots=True, eq=False)
class Options:
    """What a request asks for. Passing the same object again saves resolving it again."""

    top: int = 5
    explain: bool = False
    # With `explain`, also sum the evidence by word, for highlighting a text.
    explain_words: bool = False
    method: str = FROM_MODEL
    alpha: float = FROM_MODEL
    unknown_words: str = FROM_MODEL
    priors: str | Mapping[str, float] = FROM_MODEL
    min_probability: float = FROM_MODEL
    min_coverage: float | None = FROM_MODEL


DEFAULT_OPTIONS = Options()


class Scoring:
    def __init__(self, mirror: Mirror, options: Options) -> None:
        asked = {field.name: getattr(options, field.name) for field in fields(options)}
        given = {name: value for name, value in asked.items() if value is not FROM_MODEL}
        settings = {**mirror.model.settings, **given}
        self.names = mirror.names
        self.top = min(options.top, len(self.names))
        self.method = _method(mirror, settings)
        _refuse_what_cannot_apply(given, settings["method"], self.method.name)

        self.priors = given_priors(mirror, settings["priors"], strict="priors" in given)
        self._prior_shift = None if self.priors is None else self.method.shift_to(self.priors)
        self.ordinal: bool = settings["ordinal"]
        self.values = label_values(mirror)
        self.min_probability: float = settings["min_probability"]
        self.min_coverage: float = settings["min_coverage"] or 0.0
        if settings["min_coverage"] is None and self.ordinal and mirror.fit:
            self.min_coverage = mirror.fit.least_coverage

    @staticmethod
    def of(mirror: Mirror, options: Options) -> "Scoring":
        scoring: Scoring | None = mirror.derived.get(options)
        if scoring is None:
            if len(mirror.derived) >= _MAX_SCORINGS_KEPT:
                mirror.derived.clear()
            scoring = mirror.derived[options] = Scoring(mirror, options)
        return scoring

    def score(self, texts: Sequence[str]) -> tuple[SpelledTerms, Scores]:
        """The scores of normalised texts, and the terms that they came from."""
        terms = extract(texts)
        scores = self.method.score(terms)
        if self.ordinal and self.method.name == "tuned":
            # Unknown words still make stems and break pairs, so padding could move a mark.
            terms = extract(terms.texts_with_only(self.method.knows(terms)))
            scores = self.method.score(terms)._replace(coverage=scores.coverage)
        if self._prior_shift is not None:
            np.add(scores.log_scores, self._prior_shift, out=scores.log_scores)
        return terms, scores


def label_values(mirror: Mirror) -> Floats:
    """What each label is worth: its number in an ordinal model, else nothing."""
    ordinal = mirror.model.settings["ordinal"]
    return np.array(mirror.names, np.float64) if ordinal else np.zeros(len(mirror.names))


def given_priors(
    mirror: Mirror, priors: str | Mapping[str, float], *, strict: bool = False
) -> Floats | None:
    """A prior per label, or None for the learned ones. A model's may name labels yet to come."""
    if priors == "learned" or len(mirror.names) < 2:
        return None
    if isinstance(priors, str):
        return np.full(len(mirror.names), 1 / len(mirror.names))
    columns = {label.id: column for column, label in enumerate(mirror.in_use)}
    by_column: dict[int, float] = {}
    for name, prior in priors.items():
        label = label_book.find(mirror.labels, mirror.model, name)
        if label is not None and label.id in columns:
            by_column[columns[label.id]] = by_column.get(columns[label.id], 0) + prior
        elif strict:
            raise InvalidError.of("priors", f"The model has no label {name!r}.")
    return complete_priors(by_column, mirror.counts.totals.documents[mirror.label_ids])


def _method(mirror: Mirror, settings: Mapping[str, Any]) -> Method:
    name = settings["method"]
    if name == "auto":
        name = mirror.fit.best_method if mirror.fit else "multinomial"
    if name == "tuned":
        return mirror.tuned
    smooth = settings["unknown_words"] == "smooth"
    return TEXTBOOK[name](mirror.counts, mirror.label_ids, settings["alpha"], smooth)


def _refuse_what_cannot_apply(given: Mapping[str, Any], asked_for: str, method: str) -> None:
    answering = f"auto answers with {method} now" if asked_for == "auto" else f"this is {method}"
    for option in ("alpha", "unknown_words"):
        if option in given and method not in TEXTBOOK:
            raise InvalidError.of(
                option, f"Is for the textbook methods, and {answering}. Name one in `method`."
            )
    if given.get("unknown_words") == "smooth" and method != "multinomial":
        raise InvalidError.of("unknown_words", f"`smooth` is for multinomial, and {answering}.")
