"""The Settings form: settings as the text of its fields, and back.

The form also sends what each field held when the page was made, as `was_<name>`. Only fields that
differ from that are saved, so an old tab does not undo newer settings.
"""

import re

from service.console.pages import PageRequest
from service.model_settings import ModelSettings
from service.usecases.core import Json

CAPTIONS = {
    "base": "Start from",
    "encoder": "Go by meaning too",
    "min_probability": "Least confidence (%)",
    "min_coverage": "Least share of known words (%)",
    "multi_label": "A text can have several labels",
    "ordinal": "The labels are marks",
    "allowed_labels": "Allow only these labels",
    "format": "Read new texts as",
    "retention_days": "Days to keep a document",
    "method": "Method",
    "priors": "How common each label is",
    "alpha": "Smoothing (alpha)",
    "unknown_words": "Unknown words",
}
_COMMA = re.compile("[,，、،]")


def values(settings: ModelSettings) -> dict[str, str]:
    return {
        "base": settings.base or "",
        "encoder": settings.encoder or "",
        "min_probability": _number(settings.min_probability, 100),
        "min_coverage": _number(settings.min_coverage, 100),
        "multi_label": "on" if settings.multi_label else "",
        "ordinal": "on" if settings.ordinal else "",
        "allowed_labels": "\n".join(settings.allowed_labels or []),
        "format": settings.format,
        "retention_days": _number(settings.retention_days),
        "method": settings.method,
        "priors": settings.priors if isinstance(settings.priors, str) else "",
        "alpha": _number(settings.alpha),
        "unknown_words": settings.unknown_words,
    }


def as_shown(fields: dict[str, str]) -> dict[str, str]:
    return {f"was_{name}": value for name, value in fields.items()}


def changes(page: PageRequest) -> Json:
    """The settings that were edited, as the JSON body that the API takes."""
    days = page.number("retention_days")
    given = {
        # The form cannot show priors set for each label. It sends a blank, so that they are kept.
        **page.filled("method", "unknown_words", "priors", "format"),
        "base": page.field("base") or None,
        "encoder": page.field("encoder") or None,
        "alpha": page.number("alpha"),
        "min_probability": page.number("min_probability", out_of=100) or 0.0,
        "min_coverage": page.number("min_coverage", out_of=100),
        "multi_label": bool(page.field("multi_label")),
        "ordinal": bool(page.field("ordinal")),
        "allowed_labels": _allowed_labels(page) or None,
        "retention_days": int(days) if days is not None and days.is_integer() else days,
    }
    return {name: value for name, value in given.items() if _is_edited(page, name)}


def clashes(page: PageRequest) -> dict[str, str]:
    """The present value of each edited field that someone else has given another one since."""
    return {
        name: stored
        for name, stored in values(page.model.settings).items()
        if _is_edited(page, name)
        and stored not in (page.field(name), page.fields.get(f"was_{name}", stored))
    }


def possible_lists(page: PageRequest) -> dict[str, list[str]]:
    """The allowed labels that may be several, with their parts. A label that is known is one."""
    settings = page.model.settings
    key = settings.rule.label_key
    known = {*(each.label for each in page.labels), *(settings.allowed_labels or [])}
    known_keys = set(map(key, known))
    lines = _allowed_labels(page) if _is_edited(page, "allowed_labels") else []
    return {
        line: _stripped(_COMMA.split(line))
        for line in lines
        if _COMMA.search(line) and key(line) not in known_keys
    }


def with_lists_split(page: PageRequest, lists: dict[str, list[str]]) -> str:
    return "\n".join(label for line in _allowed_labels(page) for label in lists.get(line, [line]))


def _is_edited(page: PageRequest, name: str) -> bool:
    return page.field(name) != page.fields.get(f"was_{name}")


def _allowed_labels(page: PageRequest) -> list[str]:
    return _stripped(page.field("allowed_labels").split("\n"))


def _stripped(texts: list[str]) -> list[str]:
    return [text.strip() for text in texts if text.strip()]


def _number(value: float | None, factor: int = 1) -> str:
    return "" if value is None else f"{value * factor:.12g}"
