"""Walking a JSON document that need not fit in memory, with `json` parsing each value.

ijson would do this, but its C parser garbles halved emoji, refuses NaN and crashes the process
on a very long integer.
"""

import json
import re
from collections.abc import Iterator
from typing import IO, Any

from service.errors import MalformedError
from service.formats.content import BLOCK_SIZE, MAX_LINE_LENGTH

TOKEN = re.compile(r"[^ \t\r\n]")
LONGEST_NUMBER_JOINT = len("e+")
DECODER = json.JSONDecoder()


def invalid_json(name: str, line: int, cause: Exception | str) -> MalformedError:
    if isinstance(cause, Exception):
        cause = getattr(cause, "msg", "A value is too deep or too long").removesuffix(" at")
    return MalformedError(f"{name}: line {line} is not valid JSON. {cause}.")


class JsonStream:
    def __init__(self, text: IO[str], name: str) -> None:
        self._text = text
        self._name = name
        self._window = ""
        self._at = 0
        self._lines_passed = 0

    def peek(self) -> str:
        """The next character that is not space; none at the end."""
        while not (token := TOKEN.search(self._window, self._at)):
            self._at = len(self._window)
            if not self._read_more():
                return ""
        self._at = token.start()
        return token[0]

    def value(self) -> Any:
        self.peek()
        while True:
            try:
                value, end = DECODER.raw_decode(self._window, self._at)
            except (ValueError, RecursionError) as error:
                if not self._read_more():
                    raise self._fault(error, getattr(error, "pos", self._at)) from error
                continue
            # A number near the end of the window may go on beyond it.
            if end + LONGEST_NUMBER_JOINT < len(self._window) or not self._read_more():
                self._at = end
                return value

    def items(self) -> Iterator[Any]:
        return (self.value() for _ in self._entries("[", "]"))

    def keys(self) -> Iterator[str]:
        """After each key, the caller reads its value."""
        for _ in self._entries("{", "}"):
            key = str(self.value())
            self._expect(":")
            yield key

    def expect_end(self) -> None:
        if self.peek():
            raise self._fault("Write one list, or one whole object a line", self._at)

    def _entries(self, opening: str, closing: str) -> Iterator[None]:
        self._expect(opening)
        if self.peek() != closing:
            yield
            while self.peek() == ",":
                self._at += 1
                yield
        self._expect(closing)

    def _expect(self, character: str) -> None:
        if self.peek() != character:
            raise self._fault(f"Expecting {character!r}", self._at)
        self._at += 1

    def _read_more(self) -> bool:
        unread = len(self._window) - self._at
        more = self._text.read(max(BLOCK_SIZE, unread)) if unread < MAX_LINE_LENGTH else ""
        if more:
            self._lines_passed += self._window.count("\n", 0, self._at)
            self._window, self._at = self._window[self._at :] + more, 0
        return bool(more)

    def _fault(self, cause: Exception | str, at: int) -> MalformedError:
        line = self._lines_passed + self._window.count("\n", 0, at) + 1
        return invalid_json(self._name, line, cause)
