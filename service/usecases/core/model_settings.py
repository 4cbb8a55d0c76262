"""A model's settings: their defaults, and the rules that tie them together."""

import re
from collections.abc import Mapping
from decimal import Decimal
from typing import Any

from service.bayes.methods.textbook import TEXTBOOK
from service.config import Config
from service.errors import InvalidError
from service.store.labels import Labels, fold
from service.usecases.core import inputs

METHODS = ["auto", *TEXTBOOK, "tuned"]
DEFAULT_SETTINGS: dict[str, Any] = {
    "method": "auto",
    "alpha": 1.0,
    "unknown_words": "ignore",
    "priors": "learned",
    "min_probability": 0.0,
    "min_coverage": None,
    "ordinal": False,
    "allowed_labels": None,
}
# Changing one of these outdates the evaluation.
EVALUATED_SETTINGS = ("method", "alpha", "unknown_words", "priors", "ordinal")

_NUMBER = re.compile(r"[+-]?([0-9]{1,15}(\.[0-9]{0,15})?|\.[0-9]{1,15})")


def as_number(name: str) -> str | None:
    """The plain spelling of a numeric label, such as 3 for 03.0, or None for any other label."""
    return f"{Decimal(name).normalize() + 0:f}" if _NUMBER.fullmatch(name) else None


def compared(name: str, settings: Mapping[str, Any]) -> str:
    """The form in which a model with these settings compares the names of labels."""
    return (settings["ordinal"] and as_number(name.strip())) or fold(name)


def revised(
    current: Mapping[str, Any], given: Mapping[str, Any], labels: Labels, config: Config
) -> dict[str, Any]:
    """The settings with those given laid over them, if they make sense together."""
    settings = {**current, **given}
    if isinstance(given.get("priors"), dict):
        settings["priors"] = checked_priors(given["priors"], config)
    if given.get("allowed_labels") is not None:
        names = (inputs.label(name, config, "allowed_labels") for name in given["allowed_labels"])
        settings["allowed_labels"] = list(
            {compared(name, settings): name for name in names}.values()
        )
    if settings["ordinal"]:
        for name in [
            *(label.name for label in labels.in_use()),
            *(settings["allowed_labels"] or ()),
        ]:
            if as_number(name) is None:
                raise InvalidError.of(
                    "ordinal",
                    f"Needs numeric labels, and {name!r} is not one.",
                    "labels_not_numeric",
                    label=name,
                )
        spelt: dict[str | None, str] = {}
        for label in labels.in_use():
            if (other := spelt.setdefault(as_number(label.name), label.name)) != label.name:
                raise InvalidError.of(
                    "ordinal", f"Merge the labels {other!r} and {label.name!r} first."
                )
    return settings


def checked_priors(priors: Mapping[str, float], config: Config) -> dict[str, float]:
    checked = {inputs.label(name, config, "priors"): prior for name, prior in priors.items()}
    if len({fold(name) for name in checked}) < len(priors):
        raise InvalidError.of("priors", "Names one label twice.")
    if sum(checked.values()) > 1 + 1e-9:
        raise InvalidError.of("priors", "The probabilities sum to more than 1.")
    return checked


def with_label_renamed(settings: Mapping[str, Any], old: str, new: str) -> dict[str, Any]:
    def renamed(name: str) -> str:
        is_either = compared(name, settings) in (compared(old, settings), compared(new, settings))
        return new if is_either else name

    result = dict(settings)
    if settings["allowed_labels"] is not None:
        result["allowed_labels"] = list(dict.fromkeys(map(renamed, settings["allowed_labels"])))
    if isinstance(settings["priors"], dict):
        result["priors"] = priors = dict.fromkeys(map(renamed, settings["priors"]), 0.0)
        for name, prior in settings["priors"].items():
            priors[renamed(name)] += prior
    return result
