"""Plain words for what the API says in bytes, codes and the names of its settings."""

import math
import re
from collections.abc import Callable
from datetime import UTC, datetime

from service.config import MIB
from service.results import Target, counted

ABSTENTIONS = {
    "untrained": "The model has too few examples",
    "no_known_terms": "No known words",
    "below_min_coverage": "Too few known words",
    "below_min_probability": "Not sure enough",
    "below_thresholds": "No label reached its threshold",
}

_KIB = 1024
# Each pattern takes in enough of its sentence that a quoted label or file name does not match.
_PHRASES: dict[str, str | Callable[[re.Match[str]], str]] = {
    r"([Ll]onger than|unpacks to more than) ([\d,]+) bytes": lambda found: (
        f"{found[1]} {size(int(found[2].replace(',', '')))}"
    ),
    r" once its ligatures are spelt out": "",
    r"is not among the model's allowed_labels$": "is not among the labels that Settings allows",
    r"the model is ordinal, and (?=.* is not a number$)": "this model’s labels are marks, and ",
    r"(?<=is damaged or cut short): .*": ". Save or download it again.",
    r"(is not valid [\w-]+) near b['\"].*": r"\1 text.",
    r"^A multi-label model has no priors.*": "Must be “As in the examples” with several labels.",
    r"^A multi-label model": "A model that gives a text several labels",
    r"^The setting allowed_labels leaves": "The list of allowed labels in Settings leaves",
    r"^Set the encoder to “english”": "Tick “Go by meaning too” in Settings",
    r"With the setting thresholds at \{.*:([\d.]+)\}": lambda found: (
        f"With a threshold of {100 * float(found[1]):g}%, set under “Label by label”"
    ),
}


def plain(sentence: str) -> str:
    """An error's reason, a piece of advice, or why a row was skipped."""
    for pattern, replacement in _PHRASES.items():
        sentence = re.sub(pattern, replacement, sentence)
    return sentence


def named(target: Target, shorten: Callable[[str], str] = str) -> str:
    """Such as: “a”, “b” and “c”."""
    names = [f"“{shorten(each)}”" for each in ([target] if isinstance(target, str) else target)]
    if len(names) > 1:
        return f"{', '.join(names[:-1])} and {names[-1]}"
    return names[0] if names else "“no label”"


def size(count: int, rounded: Callable[[float], int] = math.floor) -> str:
    """A number of bytes in MB or KB, to one decimal. uploads.js does the same."""
    unit, name = (MIB, "MB") if count >= MIB else (_KIB, "KB")
    return f"{rounded(10 * count / unit) / 10:g} {name}"


def ago(timestamp: str) -> str:
    seconds = int((datetime.now(UTC) - datetime.fromisoformat(timestamp)).total_seconds())
    for unit, length in [("day", 86_400), ("hour", 3600), ("minute", 60)]:
        if seconds >= length:
            return f"{counted(seconds // length, unit)} ago"
    return "less than a minute ago"
