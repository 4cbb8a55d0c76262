"""The result of reading markup."""

from collections.abc import Mapping
from typing import NamedTuple


class Visible(NamedTuple):
    text: str
    fields: Mapping[str, str] = {}
    history: str = ""  # What a reply quotes. It is shown, but not counted.
