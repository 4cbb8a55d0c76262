"""The result of reading markup."""

from collections.abc import Mapping
from typing import NamedTuple


class Visible(NamedTuple):
    text: str
    fields: Mapping[str, str] = {}
    history: str = ""  # What a reply quotes. Only its start is counted, as a field.
