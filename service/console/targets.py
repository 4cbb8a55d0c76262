"""A label, or the labels of a text in a multi-label model, as forms carry them.

One field holds a whole target: a label as it is, and a list as JSON. The picker of several labels
instead sends a `labels` field for each box that is ticked.
"""

import msgspec

from service.console import forms
from service.errors import MalformedError
from service.results import Target


def to_field(target: Target) -> str:
    return target if isinstance(target, str) else msgspec.json.encode(target).decode()


def from_field(value: str, *, several: bool) -> Target:
    """A blank stays a blank, since the empty list says that no label applies."""
    if not (several and value):
        return value
    try:
        return sorted(msgspec.json.decode(value, type=list[str]))
    except msgspec.DecodeError:
        raise MalformedError(forms.UNREADABLE) from None


def chosen(form: forms.Form, *, several: bool) -> Target:
    """What is on the button that was pressed, or else what was ticked and typed."""
    if pressed := form.get("label"):
        return from_field(pressed, several=several)
    typed = form.get("typed_label", "")
    return sorted({*form.getlist("labels"), typed.strip()} - {""}) if several else typed
