"""HTML as plain text: what a browser would show, with `>` before each quotation."""

import re
from collections.abc import Iterator

import turbohtml
from turbohtml import Document, Element, Text

# A form feed is white space to the parser, so it marks where a line ends without moving anything.
_LINE_END = "\f"
_BLOCK_TAG = re.compile(
    r"<(?=/?(?:t[dhr]|p|br|div|table|li|[oud]l|d[dt]|h[1-6r]|center|blockquote|pre|form|option|"
    r"address|article|aside|button|caption|details|fieldset|figcaption|figure|footer|header|"
    r"legend|main|nav|section|summary|textarea)[\s/>])",
    re.IGNORECASE,
)
_CODE = "script, style"
_NEVER_SHOWN = f"{_CODE}, title, template, iframe, noembed, noframes, [hidden]"
# Newsletters are laid out in tables, and use blockquote only to indent.
_QUOTATION = ":is(blockquote:not(td *), [type=cite], [class*=gmail_quote], .yahoo_quoted)"
_OUTERMOST_QUOTATION = f"{_QUOTATION}:not({_QUOTATION} *)"
_ZERO = r"\s*+:\s*+(?:0[.0]*+|\.0++)(?:[a-z]*+|%)\s*+(?:[;!]|$)"
_HIDES = re.compile(
    rf"(?:^|;)\s*+(?:display\s*+:\s*+none|visibility\s*+:\s*+hidden|opacity{_ZERO})"
    rf"|^(?=.*overflow\s*+:\s*+hidden)(?:.*;)?\s*+(?:max-)?(?:height|width){_ZERO}",
    re.DOTALL,
)
_NO_SIZE = re.compile(rf"font-size{_ZERO}")
_MAX_STYLE_LENGTH = 2000
_CSS_COMMENT = re.compile(r"/\*.*?(?:\*/|\Z)", re.DOTALL)


def parse(html: str) -> Document:
    return turbohtml.parse(_BLOCK_TAG.sub(f"{_LINE_END}<", html), positions=False)


def visible_text(page: Document) -> str:
    """It takes what is hidden out of the page."""
    hidden_names = {name for sheet in page.select("style") for name in _hidden_by(sheet.text)}
    page.remove(_NEVER_SHOWN)
    for element in page.select("[style], [class], [id]" if hidden_names else "[style]"):
        if _is_hidden(element, hidden_names):
            element.extract()
    for quotation in page.select(_OUTERMOST_QUOTATION):
        lines = "".join(f"{_LINE_END}> {line}" for line in _lines(quotation.text))
        quotation.replace_with(Text(lines + _LINE_END))
    return "\n".join(_lines(page.text))


def all_text(page: Document) -> str:
    """Hidden or not, and with the addresses of links."""
    return "\n".join([*_lines(page.remove(_CODE).text), *addresses(page)])


def addresses(page: Document) -> list[str]:
    """Of its links and pictures."""
    return [each.attr("href") or each.attr("src") or "" for each in page.select("a, area, img")]


def _lines(text: str) -> Iterator[str]:
    return filter(None, (" ".join(line.split()) for line in text.split(_LINE_END)))


def _is_hidden(element: Element, hidden_names: set[str]) -> bool:
    style = (element.attr("style") or "")[:_MAX_STYLE_LENGTH].lower()
    if _HIDES.search(style):
        return True
    if _NO_SIZE.search(style):
        # Layouts set a size of 0 on a container, and a real one on the text within.
        return element.select_one("[style*=font i], font[size]") is None
    if not hidden_names or "display" in style:
        return False
    classes = (f".{name}" for name in (element.attr("class") or "").split())
    return not hidden_names.isdisjoint([f"#{element.attr('id')}", *classes])


def _hidden_by(sheet: str) -> Iterator[str]:
    """The selectors that a style sheet hides, except those under a condition such as `@media`."""
    depth = 0
    for rule in _CSS_COMMENT.sub("", sheet).replace("<!--", "").split("}"):
        selectors, *blocks = rule.split("{")
        if depth == 0 and len(blocks) == 1 and _HIDES.search(blocks[0][:_MAX_STYLE_LENGTH].lower()):
            yield from map(str.strip, selectors.split(","))
        depth = max(depth + len(blocks) - 1, 0)
