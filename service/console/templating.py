"""The templates, and how they write addresses, numbers and long texts."""

from typing import Any

from flask import url_for
from jinja2 import Environment, PackageLoader, StrictUndefined


def address(endpoint: str, **values: Any) -> str:
    return url_for(f"console.{endpoint}", **values)


def cut(text: str, most: int = 80) -> str:
    return text if len(text) <= most else text[: most - 1].rstrip() + "…"


def counted(number: int, noun: str) -> str:
    return f"{number:,} {noun}{'' if number == 1 else 's'}"


def percent(share: float | None, decimals: int = 0) -> str:
    return "–" if share is None else f"{share:.{decimals}%}"


def chance(probability: float) -> str:
    """Never rounded to a certainty."""
    return ">99%" if probability > 0.99 else "<1%" if probability < 0.01 else percent(probability)


templates = Environment(
    loader=PackageLoader("service.console"),
    autoescape=True,
    undefined=StrictUndefined,
    trim_blocks=True,
    lstrip_blocks=True,
)
templates.globals["address"] = address
templates.filters.update(
    cut=cut,
    counted=counted,
    percent=percent,
    chance=chance,
    number="{:,}".format,
)
