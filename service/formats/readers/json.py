"""JSON and JSON Lines. A key is a column, and a nested key is a column with a dotted name."""

import json
import re
from collections.abc import Iterable, Iterator, Sequence
from typing import IO, Any

from service.errors import MalformedError, TooLargeError
from service.formats.raw_file import RawFile
from service.formats.table import Cell, OutputRows, Row, SeveralValues, Table, as_text, listed

MAX_COLUMNS = 2000
# A JSON list is loaded whole, at up to 200 bytes for each value, so an upload's size is limited.
MAX_UPLOAD_CHARACTERS, MAX_UPLOAD_VALUES = 64 * 2**20, 4_000_000
# A bracket alone is not enough, since a text may start with `[URGENT]`.
JSON_START = re.compile(r'^[ \t]*(?:\{\s*["}]|\[\s*[\[\]{"])', re.MULTILINE)
# Real exports hold NaN and lone surrogates (halved emoji), which orjson and ijson do not accept.
DECODER = json.JSONDecoder()


def is_json(file: RawFile) -> bool:
    """With a JSON extension, stray lines on top mean broken JSON, and not that it is CSV."""
    head = file.head.lstrip()
    if file.suffix in (".json", ".jsonl", ".ndjson"):
        return head.startswith(("{", "[")) or bool(JSON_START.search(head))
    return bool(JSON_START.match(head))


class JsonItems:
    """The numbered items of JSON Lines, of a list, or of a list in an envelope object.

    An envelope looks like `{"count": 2, "tickets": [...]}`. Only JSON Lines is streamed.
    """

    def __init__(self, file: RawFile) -> None:
        self.file = file
        self.is_lines = _is_json_lines(file)
        self.envelope: dict[str, Any] = {}
        self._key: str | None = None
        self._items = [] if self.is_lines else self._load()
        if not isinstance(self._items, list):
            self.envelope, self._key = self._items, self._list_key(self._items)
            self._items = self.envelope.pop(self._key)

    def __iter__(self) -> Iterator[tuple[int, Any]]:
        if not self.is_lines:
            return enumerate(self._items, 1)
        lines = enumerate(self.file.lines(), 1)
        return ((at, self._decode(line, at)) for at, line in lines if not line.isspace())

    def write(self, output: IO[bytes], items: Iterable[Any]) -> None:
        if self.is_lines:
            output.writelines(_encode(item) + b"\n" for item in items)
            return
        without_items = [] if self._key is None else self.envelope | {self._key: []}
        opening, _, closing = _encode(without_items).rpartition(b"[]")
        output.write(opening + b"[")
        output.writelines((b",\n" if at else b"\n") + _encode(one) for at, one in enumerate(items))
        output.write(b"\n]" + closing + b"\n")

    def _load(self) -> Any:
        with self.file.open_text() as stream:
            if self.file.options.max_unpacked_bytes is None:
                return self._decode(stream.read())
            text = stream.read(MAX_UPLOAD_CHARACTERS + 1)
        if len(text) > MAX_UPLOAD_CHARACTERS or sum(map(text.count, ",[{")) > MAX_UPLOAD_VALUES:
            raise TooLargeError(
                f"{self.file.name} has over {MAX_UPLOAD_CHARACTERS:,} characters or "
                f"{MAX_UPLOAD_VALUES:,} values. Save it as JSON Lines, or split it."
            )
        return self._decode(text)

    def _decode(self, text: str, line: int | None = None) -> Any:
        try:
            return DECODER.decode(text)
        except json.JSONDecodeError as error:
            line, cause = line or error.lineno, error.msg.removesuffix(" at")
            cause = cause.replace("Extra data", "Write one list, or one whole object a line")
        except (ValueError, RecursionError):
            cause = "A value is too deep or too long"
        where = f"{self.file.name}: line {line}" if line else self.file.name
        raise MalformedError(f"{where} is not valid JSON. {cause}.", "file_invalid")

    def _list_key(self, envelope: dict[str, Any]) -> str:
        keys = _keys_of_object_lists(envelope)
        if len(keys) != 1:
            found = f"lists of objects under {listed(keys)}" if keys else "no such list"
            raise self.file.invalid(
                'should hold one list such as [{"text": "...", "label": "..."}], '
                f"or one such object a line, but has {found}"
            )
        return keys[0]


class JsonTable(Table):
    """The header grows as new keys are met, so it is complete only after one pass."""

    def __init__(self, items: JsonItems) -> None:
        super().__init__(items.file)
        self._items = items
        self._known_names: set[str] = set()
        self.encoding = items.file.encoding
        self.format = self.output_format = "jsonl" if items.is_lines else "json"
        if items.envelope:
            self.notes.append(f"Keys not read: {listed(list(items.envelope))}.")

    def rows(self) -> Iterator[Row]:
        return (Row(number, self._cells(_as_object(item)), item) for number, item in self._items)

    def write(self, output: IO[bytes], rows: OutputRows, added_names: Sequence[str]) -> None:
        items = (_extended(row.original, added_names, added) for row, added in rows)
        self._items.write(output, items)

    def _cells(self, item: dict[str, Any]) -> list[str]:
        try:
            cells = _flatten(item)
        except RecursionError as error:
            raise self.file.malformed("is nested too deeply") from error
        if not self._known_names.issuperset(cells):
            self.header.names += [name for name in cells if name not in self._known_names]
            self._known_names.update(cells)
            if len(self._known_names) > MAX_COLUMNS:
                raise self.file.invalid(f"has more than {MAX_COLUMNS:,} different keys")
        return [cells.get(name, "") for name in self.header.names]


def _is_json_lines(file: RawFile) -> bool:
    """Whether the first line is a whole value, and more follow or it is a single document."""
    first, *rest = re.split(r"[\r\n]", file.head.strip(), maxsplit=1)
    if not rest and not first.startswith("{"):
        return False
    try:
        item = DECODER.decode(first)
    except (ValueError, RecursionError):
        return False
    return bool(rest) or file.suffix in (".jsonl", ".ndjson") or not _keys_of_object_lists(item)


def _keys_of_object_lists(item: dict[str, Any]) -> list[str]:
    lists = {key: value for key, value in item.items() if isinstance(value, list) and value}
    return [key for key, values in lists.items() if isinstance(values[0], dict)]


def _as_object(item: Any) -> dict[str, Any]:
    if isinstance(item, list):
        return {f"column {position}": value for position, value in enumerate(item, 1)}
    return item if isinstance(item, dict) else {"text": item}


def _flatten(item: dict[str, Any], prefix: str = "") -> dict[str, str]:
    cells: dict[str, str] = {}
    for key, value in item.items():
        name = prefix + as_text(key)
        if isinstance(value, dict):
            cells |= _flatten(value, f"{name}.") or {name: ""}
        else:
            cells[name] = _list_text(value) if isinstance(value, list) else as_text(value)
    return cells


def _list_text(values: list[Any]) -> str:
    """A list of one counts as its value, because labelling tools write a label as `["spam"]`."""
    if any(isinstance(value, list | dict) for value in values):
        return SeveralValues(as_text(json.dumps(values, ensure_ascii=False)))
    text = "\n".join(map(as_text, values))
    return SeveralValues(text) if len(values) > 1 else text


def _extended(item: Any, names: Sequence[str], cells: Sequence[Cell]) -> Any:
    if isinstance(item, list):
        return [*item, *cells]
    return _as_object(item) | dict(zip(names, cells, strict=False))


def _encode(value: Any) -> bytes:
    return json.dumps(value, ensure_ascii=False).encode(errors="backslashreplace")
