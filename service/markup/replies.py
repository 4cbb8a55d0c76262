"""Telling a reply's new message from the history that it quotes."""

import re
from itertools import takewhile

from service.markup.languages import ANY
from service.markup.visible import Visible

# Patterns start with the line break before them, which is much faster to search for than `^`.
_POSSIBLE_START = re.compile(
    rf"\n[ \t*]{{0,8}}+(?:(?P<sender>{ANY.sender}\s?[:：])|(?P<on>{ANY.on} )|##- .{{0,100}} -##)"
)
_ORIGINAL_MESSAGE = re.compile(rf"---{{0,20}}+ ?(?i:{ANY.original}) ?--")
# An mbox puts `>` before a line that starts with `From`, and that quotes nothing.
_QUOTED_LINES = re.compile(r"((?:\n[ \t]{0,8}+>(?!From ).*+)++)")
_SENT, _DATE, _SUBJECT = (
    re.compile(rf"\n[ \t*]*+{name}\s?[:：]") for name in (ANY.sent, ANY.date, ANY.subject)
)
_ON, _WROTE = re.compile(rf"{ANY.on} "), re.compile(ANY.wrote)
_FORWARDED = re.compile(rf"(?i)(?:--|Begin) ?{ANY.forwarded}")
_FORWARD_PREFIX = re.compile(rf"(?i){ANY.forward_prefix}\s?[:：]")
_ANY_WORD, _ANY_DIGIT, _NEXT_CHARACTER = re.compile(r"\w"), re.compile(r"\d"), re.compile(r"\S")
# Only so many lines are looked into, and so far, which keeps the time linear for any text.
_MAX_POSSIBLE_STARTS, _MAX_LENGTH = 200, 1000
_MIN_DATED_HEADERS, _MAX_HEADERS = 4, 8


def apart_from_history(text: str, subject: str = "") -> Visible:
    """The text is left whole if it is all quotation, or if what it quotes is being forwarded."""
    lined = f"\n{text}"
    end = _start_of_history(lined)
    pieces = _QUOTED_LINES.split(lined[:end])
    if end == len(lined) and len(pieces) == 1:
        return Visible(text)
    new = "".join([*map(_without_introduction, pieces[:-1:2]), pieces[-1]]).strip()
    history = "".join([*pieces[1::2], lined[end:]]).strip()
    is_introduced = _without_introduction(pieces[0]) != pieces[0].rstrip()
    above = pieces[0][-_MAX_LENGTH:] + ("" if is_introduced else history.partition("\n")[0][:100])
    if not _ANY_WORD.search(new) or _FORWARD_PREFIX.match(subject) or _FORWARDED.search(above):
        return Visible(text)
    # As a field of at most half the length, the history cannot outweigh the new message.
    quoted = " ".join(history.replace(">", " ")[: len(new) // 2].split()[:-1])
    return Visible(new, {"quoted": quoted} if quoted else {}, history)


def _start_of_history(text: str) -> int:
    """Where the rest is all history, though it has no `>`. If nowhere, the text's length."""
    rule = _ORIGINAL_MESSAGE.search(text)
    end = rule.start() if rule else len(text)
    for found, _ in zip(
        _POSSIBLE_START.finditer(text, 0, end), range(_MAX_POSSIBLE_STARTS), strict=False
    ):
        lines = text[found.start() + 1 : found.start() + _MAX_LENGTH].split("\n", _MAX_HEADERS)
        if found["on"]:
            is_start = _introduces_the_rest(lines)
        else:
            is_start = not found["sender"] or _are_headers(lines[:_MAX_HEADERS])
        if is_start:
            return found.start()
    return end


def _introduces_the_rest(lines: list[str]) -> bool:
    """Whether they begin as "On 4 Jan, Ann wrote:" does, perhaps wrapped, with no `>` after."""
    count = 1 if _is_introduction(lines[0]) else 2
    following = _NEXT_CHARACTER.search("".join(lines[count:]))
    is_dated = _ANY_DIGIT.search(lines[0]) and _is_introduction(" ".join(lines[:count]))
    return bool(is_dated and following and following[0] != ">")


def _are_headers(lines: list[str]) -> bool:
    """A journey or a web form has `From` and `Date` too, but not all that a mail has."""
    headers = list(takewhile(str.strip, lines))
    block = "\n".join(headers)
    is_dated = len(headers) >= _MIN_DATED_HEADERS and _DATE.search(block) and _SUBJECT.search(block)
    return bool(_SENT.search(block) or is_dated)


def _is_introduction(line: str) -> bool:
    return line.rstrip().endswith((":", "：")) and bool(_WROTE.search(line[-_MAX_LENGTH:]))


def _without_introduction(text: str) -> str:
    """Without a last line, or two, such as "On Monday, Ann wrote:"."""
    rest, _, last = text.rstrip().rpartition("\n")
    earlier, _, before = rest.rpartition("\n")
    if _ON.match(before) and not _ON.match(last) and _is_introduction(f"{before} {last}"):
        return earlier
    return rest if _is_introduction(last) else text.rstrip()
