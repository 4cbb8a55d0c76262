"""A stored text as a person should see it. Markup is only ever shown as plain text."""

from typing import Any, NamedTuple

from service.bayes.text import Content

_SHOWN_HEADERS = ("from", "to", "subject", "attachment")


class Shown(NamedTuple):
    text: str
    fields: list[tuple[str, str]]
    history: str
    source: str  # The markup, or blank for a plain text.

    @property
    def summary(self) -> str:
        """One line for a list: the subject and the text or, failing those, the fields."""
        subjects = [value for name, value in self.fields if name.lower() == "subject"]
        said = " — ".join(filter(str.strip, [*subjects, self.text]))
        return said or ", ".join(f"{name}: {value}" for name, value in self.fields)


def shown(sent: Any) -> Shown:
    """`sent` has a `text`, a `format` and `fields`. The last two may be unset."""
    content = sent if isinstance(sent, Content) else Content(sent.text, sent.format or "text")
    text, found, history = content.visible
    fields = [(name.capitalize(), found[name]) for name in _SHOWN_HEADERS if name in found]
    source = "" if content.format == "text" else content.text
    return Shown(text, [*fields, *(sent.fields or {}).items()], history, source)
