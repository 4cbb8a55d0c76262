"""The items of a JSON or JSON Lines file, streamed in and out."""

import json
import re
from collections import deque
from collections.abc import Iterable, Iterator
from typing import IO, Any

from service.errors import InvalidError
from service.formats.columns import listed
from service.formats.content import Content
from service.formats.json_stream import DECODER, JsonStream, invalid_json

# More than a bracket, since a text may start with `[URGENT]`.
JSON_START = re.compile(r'^[ \t]*(?:\{\s*["}]|\[\s*[\[\]{"])', re.MULTILINE)


def holds_json(content: Content) -> bool:
    """Under a JSON name, stray lines on top are a fault in the JSON and not a sign of CSV."""
    head = content.head.lstrip()
    if content.suffix in (".json", ".jsonl", ".ndjson"):
        return head.startswith(("{", "[")) or bool(JSON_START.search(head))
    return bool(JSON_START.match(head))


def open_items(content: Content) -> "JsonLines | JsonList":
    first, *rest = re.split(r"[\r\n]", content.head.strip(), maxsplit=1)
    try:
        item = DECODER.decode(first)
    except (ValueError, RecursionError):
        return JsonList(content)
    is_lines = content.suffix in (".jsonl", ".ndjson") and isinstance(item, dict)
    return JsonLines(content) if rest or is_lines or _is_document(item) else JsonList(content)


class JsonLines:
    format = "jsonl"
    media_type = "application/jsonl"

    def __init__(self, content: Content) -> None:
        self._content = content
        self.notes: list[str] = []

    def __iter__(self) -> Iterator[tuple[int, Any]]:
        # Unlike orjson, json takes the NaN and the halved emoji that real exports hold.
        for number, line in enumerate(self._content.lines(), 1):
            try:
                if not line.isspace():
                    yield number, DECODER.decode(line)
            except (ValueError, RecursionError) as error:
                raise invalid_json(self._content.name, number, error) from error

    def write(self, output: IO[bytes], items: Iterable[Any]) -> None:
        output.writelines(_encode(item) + b"\n" for item in items)


class JsonList:
    """A list, alone or as a member of an object such as `{"count": 2, "tickets": [...]}`."""

    format = "json"
    media_type = "application/json"

    def __init__(self, content: Content) -> None:
        self._content = content
        self._envelope: dict[str, Any] = {}
        self._member = self._find_member() if content.head.lstrip().startswith("{") else None
        self.notes = [f"Keys not read: {listed(list(self._envelope))}."] if self._envelope else []

    def __iter__(self) -> Iterator[tuple[int, Any]]:
        with self._content.open_text() as text:
            stream = JsonStream(text, self._content.name)
            for key in [None] if self._member is None else stream.keys():
                if key == self._member:
                    yield from enumerate(stream.items(), 1)
                else:
                    stream.value()
            stream.expect_end()

    def write(self, output: IO[bytes], items: Iterable[Any]) -> None:
        empty = [] if self._member is None else self._envelope | {self._member: []}
        opening, _, closing = _encode(empty).rpartition(b"[]")
        output.write(opening + b"[")
        for index, item in enumerate(items):
            output.write((b",\n" if index else b"\n") + _encode(item))
        output.write(b"\n]" + closing + b"\n")

    def _find_member(self) -> str:
        """The key of the one list of objects. The other members are kept, to be written back."""
        lists = []
        with self._content.open_text() as text:
            stream = JsonStream(text, self._content.name)
            for key in stream.keys():  # noqa: SIM118 (not a dictionary)
                if stream.peek() != "[":
                    self._envelope[key] = stream.value()
                elif (values := _unless_objects(stream.items())) is None:
                    lists.append(key)
                else:
                    self._envelope[key] = values
            stream.expect_end()
        if len(lists) != 1:
            found = f"lists of objects under {listed(lists)}" if lists else "no such list"
            raise InvalidError(
                f'{self._content.name} should hold one list such as [{{"text": "...", '
                f'"label": "..."}}], or one such object a line, but has {found}.'
            )
        return lists[0]


def _unless_objects(items: Iterator[Any]) -> list[Any] | None:
    """Read a list to its end, and keep it unless it is one of objects."""
    for first in items:
        if not isinstance(first, dict):
            return [first, *items]
        deque(items, maxlen=0)
        return None
    return []


def _is_document(item: Any) -> bool:
    """Whether the only line of a file is one document, rather than holding a list of them."""
    return isinstance(item, dict) and not any(
        isinstance(member, list) and member and isinstance(member[0], dict)
        for member in item.values()
    )


def _encode(value: Any) -> bytes:
    return json.dumps(value, ensure_ascii=False).encode(errors="backslashreplace")
