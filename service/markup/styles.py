"""Which elements a page's CSS hides. It knows the tricks that mail uses, and no more."""

import re
from collections.abc import Iterator

from turbohtml import Document, Element

_COMMENT = re.compile(r"/\*.*?(?:\*/|\Z)|<!--", re.DOTALL)
# Most styles have none of these, and need no closer look.
_MAY_HIDE = re.compile(r"none|hidden|:\s*+[0.]")
_ZERO = re.compile(r"[0.]++(?:[a-z]*+|%)")
_SIZES = ("height", "max-height", "width", "max-width")


def hidden_elements(page: Document) -> Iterator[Element]:
    rules: dict[str, str] = {}
    for sheet in page.select("style"):
        rules |= _displays(sheet.text)
    for element in page.select("[style], [class], [id]" if rules else "[style]"):
        style = (element.attr("style") or "").lower()
        if rules:
            classes = (f".{name}" for name in (element.attr("class") or "").split())
            matching = filter(None, map(rules.get, [*classes, f"#{element.attr('id')}"]))
            style = ";".join([*matching, style])
        if _MAY_HIDE.search(style) and _is_hidden(element, _properties(style)):
            yield element


def _is_hidden(element: Element, style: dict[str, str]) -> bool:
    zeros = {name for name, value in style.items() if _ZERO.fullmatch(value)}
    is_clipped = style.get("overflow") == "hidden" and not zeros.isdisjoint(_SIZES)
    if style.get("display") == "none" or "opacity" in zeros or is_clipped:
        return True
    if style.get("visibility") == "hidden":
        return element.select_one("[style*=visible i]") is None
    # Layouts set a size of 0 on a container, and a real one on the text within.
    return "font-size" in zeros and element.select_one("[style*=font i], [size], [class]") is None


def _properties(declarations: str) -> dict[str, str]:
    pairs = (each.partition(":") for each in declarations.split(";"))
    return {name.strip(): value.partition("!")[0].strip() for name, _, value in pairs}


def _displays(sheet: str) -> dict[str, str]:
    """By selector, the `display` that it sets, except under a condition such as `@media`."""
    found: dict[str, str] = {}
    depth = 0
    for rule in _COMMENT.sub("", sheet).split("}"):
        selectors, *blocks = rule.split("{")
        if (
            depth == 0
            and len(blocks) == 1
            and (value := _properties(blocks[0].lower()).get("display"))
        ):
            declaration = "display:none" if value == "none" else "display:block"
            found |= dict.fromkeys(map(str.strip, selectors.split(",")), declaration)
        depth = max(depth + len(blocks) - 1, 0)
    return found
