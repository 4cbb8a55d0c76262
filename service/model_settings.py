"""A model's settings. One that a stored model lacks takes its default as the model loads."""

from collections import defaultdict
from typing import Self

from msgspec import Struct, field
from msgspec.structs import replace

from service.bayes.methods.textbook import TEXTBOOK
from service.bayes.text.content import TEXT
from service.clock import DAY
from service.decision.multi_label import MULTI_LABEL
from service.decision.rules import MARK, ONE_LABEL, DecisionRule
from service.errors import InvalidError

METHODS = ["auto", *TEXTBOOK, "tuned"]
_AFFECT_EVALUATION = (
    "method",
    "alpha",
    "unknown_words",
    "priors",
    "thresholds",
    "ordinal",
    "multi_label",
    "allowed_labels",
    "encoder",
    "base",
)


class ModelSettings(Struct, frozen=True):
    method: str = "auto"
    alpha: float = 1.0
    unknown_words: str = "ignore"
    priors: str | dict[str, float] = "learned"
    thresholds: dict[str, float] = field(default_factory=dict)
    min_probability: float = 0.0
    min_coverage: float | None = None
    ordinal: bool = False
    multi_label: bool = False
    allowed_labels: list[str] | None = None
    retention_days: int | None = None
    format: str = TEXT
    encoder: str | None = None
    base: str | None = None

    @property
    def rule(self) -> DecisionRule:
        return MULTI_LABEL if self.multi_label else MARK if self.ordinal else ONE_LABEL

    @property
    def is_textbook(self) -> bool:
        """Whether its method is any but `tuned`."""
        return self.method in TEXTBOOK

    @property
    def answers_by_names(self) -> bool:
        """Whether the model can answer before it has any document."""
        return bool(
            self.encoder and self.rule.answers_by_names and len(self.allowed_labels or ()) > 1
        )

    def oldest_retained(self, now: int) -> int:
        """Documents created before this time have expired."""
        return 0 if self.retention_days is None else now - self.retention_days * DAY

    def evaluates_like(self, other: Self) -> bool:
        names = (*_AFFECT_EVALUATION, *self.rule.settings_in_evaluation)
        return all(getattr(self, name) == getattr(other, name) for name in names)

    def check(self) -> None:
        """Raise an error if any of them do not combine."""
        for name, reason in self.rule.refused_settings.items():
            if getattr(self, name) != getattr(_DEFAULTS, name):
                raise InvalidError.of(name, reason)

    def with_label_renamed(self, old: str, new: str, *, merged: bool) -> Self:
        """In a merge, the labels' priors are added up, and the old one's threshold goes."""
        key = self.rule.label_key

        def renamed(name: str) -> str:
            return new if key(name) in (key(old), key(new)) else name

        allowed = self.allowed_labels and list(dict.fromkeys(map(renamed, self.allowed_labels)))
        kept = (name for name in self.thresholds if not (merged and key(name) == key(old)))
        thresholds = {renamed(name): self.thresholds[name] for name in kept}
        settings = replace(self, allowed_labels=allowed, thresholds=thresholds)
        if isinstance(self.priors, str):
            return settings
        priors: dict[str, float] = defaultdict(float)
        for name, prior in self.priors.items():
            priors[renamed(name)] += prior
        return replace(settings, priors=dict(priors))


_DEFAULTS = ModelSettings()
