"""HTML as plain text: what a browser would show, with `>` before each quotation."""

import re
from collections.abc import Iterator

import turbohtml
from turbohtml import Document, Text

from service.markup import styles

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
# Newsletters, which are laid out in tables, and Gmail's indent button use blockquote to indent.
_INDENT = "td *, [style*='border:none'], [style*='border: none']"
_BY_MAIL_PROGRAMS = "blockquote.gmail_quote, .gmail_attr, .yahoo_quoted, [type=cite]"
_QUOTATION = f":is(blockquote:not({_INDENT}), {_BY_MAIL_PROGRAMS})"
_OUTERMOST_QUOTATION = f"{_QUOTATION}:not({_QUOTATION} *)"


def parse(html: str) -> Document:
    marked = _BLOCK_TAG.sub(f"{_LINE_END}<", html)
    # Help desks wrap plain text in `pre`, or send it as it is, and then its own lines matter.
    if len(marked) == len(html) or "<pre" in html or "pre-wrap" in html or "pre-line" in html:
        marked = marked.replace("\n", _LINE_END)
    return turbohtml.parse(marked, positions=False)


def visible_text(page: Document) -> str:
    """It takes what is hidden out of the page."""
    for element in styles.hidden_elements(page):
        element.extract()
    page.remove(_NEVER_SHOWN)
    for quotation in page.select(_OUTERMOST_QUOTATION):
        lines = "".join(f"{_LINE_END}> {line}" for line in _lines(quotation.text))
        quotation.replace_with(Text(lines + _LINE_END))
    return "\n".join(_lines(page.text))


def all_text(page: Document) -> str:
    """Hidden or not, and with the addresses of links and the descriptions of pictures."""
    descriptions = (each.attr("alt") or "" for each in page.select("[alt]"))
    return "\n".join([*_lines(page.remove(_CODE).text), *addresses(page), *descriptions])


def addresses(page: Document) -> list[str]:
    """Of its links and pictures."""
    return [each.attr("href") or each.attr("src") or "" for each in page.select("a, area, img")]


def _lines(text: str) -> Iterator[str]:
    return filter(None, (" ".join(line.split()) for line in text.split(_LINE_END)))
