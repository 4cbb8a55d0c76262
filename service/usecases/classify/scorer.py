"""A model's settings and a request's options, resolved against one version of the model."""

from collections import defaultdict
from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass, field
from typing import Any, Self

import numpy as np
from msgspec.structs import replace
from numpy.typing import NDArray

from service.bayes.compiled import Floats, Integers
from service.bayes.counts.vectors import Vectors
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
from service.results import Target
from service.store.labels import LabelRow

# A few milliseconds' work, for a caller that must not block.
MAX_LABELS_SCORED_AT_ONCE = 100_000
_MAX_CACHED_SCORERS = 16
TEXTBOOK_OPTIONS = ("alpha", "unknown_words")


@dataclass(frozen=True, slots=True, eq=False)
class Options:
    """What a request asks for. Scorers are cached by its identity, so reuse an instance."""

    top: int = 5
    explain: bool = False
    # With `explain`, also sum the evidence by word, for highlighting a text.
    explain_words: bool = False
    # Whether a text that has been given feedback gets that label. An evaluation must not count so.
    use_lessons: bool = True
    # Without it, an answer needs no encoding, and is from the counts alone.
    use_encoder: bool = True
    # Settings of the model to override, by name.
    overrides: Mapping[str, Any] = field(default_factory=dict)

    @classmethod
    def of(cls, given: Mapping[str, Any]) -> Self:
        """Picks the options out of a request's fields."""
        overrides = {name: given[name] for name in ModelSettings.__struct_fields__ if name in given}
        own = {name: given[name] for name in ("top", "explain") if name in given}
        return cls(**own, overrides=overrides)


DEFAULT_OPTIONS, BEST_ONLY = Options(), Options(top=1)


def uses_encoder(mirror: Mirror, options: Options) -> bool:
    """If so, the mirror needs its `name_vectors`, and the scorer each text's vector."""
    if not (mirror.is_encoded and options.use_encoder):
        return False
    return _method_name(mirror.model.settings, options.overrides) == "tuned"


class Scorer:
    def __init__(self, mirror: Mirror, options: Options) -> None:
        settings = replace(mirror.model.settings, **options.overrides)
        settings.check()
        self.rule, fit, encoded = mirror.rule, mirror.fit, uses_encoder(mirror, options)
        self.method = _method(mirror, settings, options.overrides)
        unseen = mirror.unseen if encoded else []
        self.names = [*mirror.names, *(label.name for label in unseen)]
        self._values = self.rule.label_values(self.names) if unseen else mirror.label_values
        can_answer = len(self.names) > 1 if unseen else mirror.can_answer
        has_meaning = encoded and self.rule.scores_meaning and can_answer
        self.meaning = mirror.meaning if has_meaning else None
        self.calibrated = self.method.calibrated and (not self.meaning or self.meaning.is_fitted)
        for name in {"priors", "thresholds"} & options.overrides.keys():
            _require_labels(mirror, options.overrides[name], name, unseen)
        self._shift = score_shift(mirror, settings, self.method, unseen)
        top = min(options.top, len(mirror.answerable) + len(unseen)) if can_answer else 0
        limits = thresholds_by_column(mirror, settings, unseen) if settings.thresholds else None
        self.cutoffs = Cutoffs(
            top,
            settings.min_probability,
            settings.min_coverage or 0.0,
            limits,
            (self.meaning or self.method).cut,
        )
        self._topic = fit.topic if fit and settings.min_coverage is None else None
        topic = fit.meaning_topic if fit and encoded else None
        self._meaning_topic = topic if topic and topic.tag == mirror.model.encoder_tag else None
        uses_lessons = options.use_lessons and self.method.name == "tuned"
        self._lessons = mirror.lessons if uses_lessons else {}
        self._taught_sets = mirror.taught_sets
        self._answerable = {each.id: each.name for each in mirror.answerable if self._lessons}

    @staticmethod
    def cached(mirror: Mirror, options: Options) -> Scorer:
        scorer: Scorer | None = mirror.cache.get(options)
        if scorer is None:
            if len(mirror.cache) >= _MAX_CACHED_SCORERS:
                mirror.cache.clear()
            scorer = mirror.cache[options] = Scorer(mirror, options)
        return scorer

    def score(
        self, terms: SpelledTerms, vectors: Vectors | None = None
    ) -> tuple[SpelledTerms, Scores]:
        """The terms that were scored, and their scores."""
        scores = self.method.score(terms)
        if self.rule.known_words_only and isinstance(self.method, Tuned):
            # An unknown word still has a stem and splits a pair, so it has to be taken out.
            terms = terms.with_only_words(self.method.knows(terms))
            scores = self.method.score(terms)._replace(coverage=scores.coverage)
        if self.meaning and vectors is not None:
            combined = self.meaning.combined(scores.log_scores, vectors)
            scores = Scores(
                combined, scores.coverage, scores.known + self.meaning.can_judge(vectors)
            )
        if self._shift is not None:
            np.add(scores.log_scores, self._shift, out=scores.log_scores)
        return terms, scores

    def answer(
        self, contents: Sequence[Content], vectors: Vectors | None = None
    ) -> tuple[SpelledTerms, Scores, list[Result]]:
        terms = terms_of(contents)
        scored, scores = self.score(terms, vectors)
        results = self.rule.decide(scores, self.names, self._values, self.cutoffs)
        if self._topic and self.rule.known_words_only:
            is_off_topic = self._topic.excludes(Typicality.of(self.method.counts, terms))
            if self._meaning_topic and vectors is not None:
                is_off_topic |= self._meaning_topic.excludes(vectors)
            for text in np.flatnonzero(is_off_topic & (scores.known > 0)):
                if results[text].scores:
                    results[text].abstain("below_min_coverage")
        if self._lessons:
            for result, fingerprint in zip(results, terms.fingerprints().tolist(), strict=True):
                if (target := self._taught(fingerprint)) is not None:
                    self.rule.overrule(result, target, self.cutoffs.top)
        return scored, scores, results

    def _taught(self, fingerprint: int) -> Target | None:
        """What feedback said of a text, without any label that is retired."""
        if (lesson := self._lessons.get(fingerprint)) is None:
            return None
        if (members := self._taught_sets.get(lesson)) is None:
            return self._answerable.get(lesson)
        return sorted(filter(None, map(self._answerable.get, members)))

    def parts(
        self, terms: SpelledTerms, vector: Vectors | None, columns: Integers
    ) -> tuple[Floats, Floats | None]:
        """What each term of one text adds to the scores in these columns, and what meaning does."""
        of_terms, has_counts = (
            np.zeros((len(terms.keys), len(columns))),
            columns < len(self.method.labels),
        )
        of_terms[:, has_counts] = self.method.term_scores(terms, columns[has_counts])
        if not self.meaning or vector is None or not vector.any():
            return of_terms, np.zeros(len(columns)) if self.meaning else None
        return self.meaning.parts(of_terms, vector, columns)


def score_shift(
    mirror: Mirror, settings: ModelSettings, method: Method, unseen: Sequence[LabelRow] = ()
) -> Floats | None:
    """What to add to a method's scores for the given priors and the retired labels, if any."""
    priors = _given_priors(mirror, settings.priors, unseen)
    # While its only documents are left out, a label has a prior of 0 to replace.
    shift = None if priors is None else np.nan_to_num(method.shift_to(priors), posinf=0)
    if (mirror.answerable or unseen) and len(mirror.answerable) < len(mirror.in_use):
        shift = np.where(_is_retired(mirror, unseen), -np.inf, 0 if shift is None else shift)
    return shift


def thresholds_by_column(
    mirror: Mirror, settings: ModelSettings, unseen: Sequence[LabelRow] = ()
) -> Floats:
    """NaN for a label that has none. No probability reaches that of a retired label."""
    limits = np.full(len(mirror.names) + len(unseen), np.nan)
    for column, threshold in _by_column(mirror, settings.thresholds, unseen):
        limits[column] = threshold
    return np.where(_is_retired(mirror, unseen), np.inf, limits)


def textbook_method(mirror: Mirror, settings: ModelSettings, name: str) -> Method:
    smooth = settings.unknown_words == "smooth"
    return mirror.rule.textbook_methods[name](
        mirror.counts, mirror.label_ids, settings.alpha, smooth
    )


def _is_retired(mirror: Mirror, unseen: Sequence[LabelRow]) -> NDArray[np.bool_]:
    return np.append(mirror.is_retired, np.zeros(len(unseen), np.bool_))


def _given_priors(
    mirror: Mirror, priors: str | Mapping[str, float], unseen: Sequence[LabelRow]
) -> Floats | None:
    """A prior per label, or None for the learned ones."""
    if priors == "learned" or len(labels := [*mirror.in_use, *unseen]) < 2:
        return None
    if isinstance(priors, str):
        return np.full(len(labels), 1 / len(labels))
    summed: dict[int, float] = defaultdict(float)
    for column, prior in _by_column(mirror, priors, unseen):
        summed[column] += prior
    return complete_priors(summed, np.array([label.documents or 1 for label in labels]))


def _by_column(
    mirror: Mirror, by_name: Mapping[str, float], unseen: Sequence[LabelRow]
) -> Iterator[tuple[int, float]]:
    """Leaves out the names of labels that are not scored."""
    columns = {label.id: column for column, label in enumerate((*mirror.in_use, *unseen))}
    for name, value in by_name.items():
        if (column := columns.get(mirror.labels.id_of(name) or 0)) is not None:
            yield column, value


def _require_labels(
    mirror: Mirror, given: str | Mapping[str, float], field: str, unseen: Sequence[LabelRow]
) -> None:
    """A model's settings may name labels ahead of their documents, but a request may not."""
    if not isinstance(given, str) and (mirror.can_answer or unseen):
        for name in given:
            if not ((label := mirror.labels.find(name)) and (label.documents or label in unseen)):
                raise InvalidError.of(field, f"The model has no label {name!r}.")


def _method_name(settings: ModelSettings, overrides: Mapping[str, Any]) -> str:
    name: str = overrides.get("method", settings.method)
    if name != "auto":
        return name
    return "multinomial" if overrides.keys() & TEXTBOOK_OPTIONS else "tuned"


def _method(mirror: Mirror, settings: ModelSettings, overrides: Mapping[str, Any]) -> Method:
    name = _method_name(settings, overrides)
    options = [each for each in TEXTBOOK_OPTIONS if each in overrides]
    if options and name not in TEXTBOOK:
        reason = f"Is for the textbook methods, and this is {name}. Name one in `method`."
        raise InvalidError.of(options[0], reason)
    if overrides.get("unknown_words") == "smooth" and name != "multinomial":
        raise InvalidError.of("unknown_words", f"`smooth` is for multinomial, and this is {name}.")
    return mirror.method if name == "tuned" else textbook_method(mirror, settings, name)
