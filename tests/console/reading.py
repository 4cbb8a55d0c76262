"""Reading a page as a browser would."""

import html
import re


def hidden(page):
    """The page's hidden fields, by name."""
    found = re.findall(r'type="hidden" name="(\w+)" value="([^"]*)"', page)
    return {name: html.unescape(value) for name, value in found}


def words(page):
    """The page's text, without its tags."""
    return " ".join(html.unescape(re.sub(r"<[^>]*>", "", page)).split())
