"""JSON and JSON Lines. A key is a column, and a nested key is a column with a dotted name."""

import json
import re
from collections.abc import Iterable, Iterator, Sequence
from itertools import chain
from typing import IO, Any

from service.errors import MalformedError, TooLargeError
from service.formats.guess.header import count_known_roles
from service.formats.guess.lists import labels_in
from service.formats.raw_file import RawFile
from service.formats.table import (
    OUR_COLUMNS,
    Cell,
    ListCell,
    OutputRows,
    Row,
    Table,
    as_text,
    listed,
)

MAX_COLUMNS = 2000
MAX_ENVELOPE_DEPTH = 5
# A JSON list is loaded whole, at up to 200 bytes for each value, so an upload's size is limited.
MAX_UPLOAD_CHARACTERS, MAX_UPLOAD_VALUES = 64 * 2**20, 4_000_000
# A bracket alone is not enough, since a text may start with `[URGENT]`.
JSON_START = re.compile(r'^[ \t]*(?:\{\s*["}]|\[\s*[\[\]{"])', re.MULTILINE)
# Real exports hold NaN and lone surrogates (halved emoji), which orjson and ijson do not accept.
DECODER = json.JSONDecoder()

type KeyPath = tuple[str, ...]


def is_json(file: RawFile) -> bool:
    """With a JSON extension, stray lines on top mean broken JSON, and not that it is CSV."""
    head = file.head.lstrip()
    if file.suffix in (".json", ".jsonl", ".ndjson"):
        return head.startswith(("{", "[")) or bool(JSON_START.search(head))
    return bool(JSON_START.match(head))


class JsonItems:
    """The numbered items of JSON Lines, of a list, or of a list in an envelope object.

    An envelope looks like `{"count": 2, "tickets": [...]}`, and the list may be nested deeper.
    Only JSON Lines is streamed.
    """

    def __init__(self, file: RawFile) -> None:
        self.file = file
        self.is_lines = _is_json_lines(file)
        self._envelope: dict[str, Any] = {}
        self._path: KeyPath = ()
        self._items = [] if self.is_lines else self._load()
        if not isinstance(self._items, list):
            self._envelope = self._items
            self._path, self._items = self._list_in(self._envelope)

    @property
    def keys_not_read(self) -> list[str]:
        holder, keys = self._envelope, []
        for depth, step in enumerate(self._path):
            keys.append([".".join([*self._path[:depth], key]) for key in holder if key != step])
            holder = holder[step]
        return list(chain.from_iterable(reversed(keys)))

    def __iter__(self) -> Iterator[tuple[int, Any]]:
        if not self.is_lines:
            return enumerate(self._items, 1)
        lines = enumerate(self.file.lines(), 1)
        return ((at, self._decode(line, at)) for at, line in lines if not line.isspace())

    def write(self, output: IO[bytes], items: Iterable[Any]) -> None:
        if self.is_lines:
            output.writelines(_encode(item) + b"\n" for item in items)
            return
        opening, _, closing = _encode(_emptied(self._envelope, self._path)).rpartition(b"[]")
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
        except ValueError, RecursionError:
            cause = "A value is too deep or too long"
        where = f"{self.file.name}: line {line}" if line else self.file.name
        raise MalformedError(f"{where} is not valid JSON. {cause}.", "file_invalid")

    def _list_in(self, envelope: dict[str, Any]) -> tuple[KeyPath, list[Any]]:
        lists = _likeliest_lists(envelope, self.file)
        if len(lists) != 1:
            keys = [".".join(path) for path in lists]
            found = f"lists of objects under {listed(keys)}" if keys else "no such list"
            raise self.file.invalid(
                'should hold one list such as [{"text": "...", "label": "..."}], '
                f"or one such object a line, but has {found}"
            )
        return lists.popitem()


class JsonTable(Table):
    """The header grows as new keys are met, so it is complete only after one pass."""

    def __init__(self, items: JsonItems) -> None:
        super().__init__(items.file)
        self._items = items
        self._known_names: set[str] = set()
        self.encoding = items.file.encoding
        self.format = self.output_format = "jsonl" if items.is_lines else "json"
        if keys := items.keys_not_read:
            self.notes.append(f"Keys not read: {listed(keys)}.")

    def rows(self) -> Iterator[Row]:
        return (Row(number, self._cells(_as_object(item)), item) for number, item in self._items)

    def write(self, output: IO[bytes], rows: OutputRows, added_names: Sequence[str]) -> None:
        items = (_extended(row.original, added_names, added) for row, added in rows)
        try:
            self._items.write(output, items)
        except RecursionError as error:  # Python reads deeper JSON than it can write.
            raise self.file.malformed("is nested too deeply") from error

    def _cells(self, item: dict[str, Any]) -> list[str]:
        try:
            # In a document as the API takes it, `fields` is one value and not several columns.
            if (
                isinstance(item.get("fields"), dict)
                and "text" in item
                and item.keys() <= OUR_COLUMNS
            ):
                item = item | {"fields": as_text(json.dumps(item["fields"], ensure_ascii=False))}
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
    except ValueError, RecursionError:
        return False
    if rest or file.suffix in (".jsonl", ".ndjson"):
        return True
    own_roles = _known_roles(item, file)
    return not any(
        len(path) == 1 or _known_roles(items[0], file) > own_roles
        for path, items in _likeliest_lists(item, file).items()
    )


def _likeliest_lists(envelope: dict[str, Any], file: RawFile) -> dict[KeyPath, list[Any]]:
    """The lists of objects whose keys are most like a text's and a label's, and then outermost."""
    lists = dict(_object_lists(envelope))
    scores = {path: (_known_roles(items[0], file), -len(path)) for path, items in lists.items()}
    best = max(scores.values(), default=None)
    return {path: lists[path] for path, score in scores.items() if score == best}


def _object_lists(item: dict[str, Any], path: KeyPath = ()) -> Iterator[tuple[KeyPath, list[Any]]]:
    for key, value in item.items():
        if _is_object_list(value):
            yield (*path, key), value
        elif isinstance(value, dict) and len(path) < MAX_ENVELOPE_DEPTH:
            yield from _object_lists(value, (*path, key))


def _known_roles(item: dict[str, Any], file: RawFile) -> int:
    """Counts keys one level down too, as in `{"fields": {"text": "..."}}`."""
    objects = [item, *(value for value in item.values() if isinstance(value, dict))]
    keys = [key for each in objects for key, value in each.items() if not _is_object_list(value)]
    return count_known_roles(keys, file.options)


def _is_object_list(value: Any) -> bool:
    return isinstance(value, list) and bool(value) and isinstance(value[0], dict)


def _emptied(envelope: dict[str, Any], path: KeyPath) -> Any:
    """The envelope with `[]` for its list, which comes last so that the items can be put in."""
    if not path:
        return []
    others = {key: value for key, value in envelope.items() if key != path[0]}
    return others | {path[0]: _emptied(envelope[path[0]], path[1:])}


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
            # Label Studio writes one choice as a string, and several as `{"choices": [...]}`.
            if len(value) == 1 and isinstance(value.get("choices"), list):
                cells[name] = cells[f"{name}.choices"]
        else:
            cells[name] = _list_text(value) if isinstance(value, list) else as_text(value)
    return cells


def _list_text(values: list[Any]) -> str:
    if any(isinstance(value, list | dict) for value in values):
        text = as_text(json.dumps(values, ensure_ascii=False))
        return ListCell(text, labels_in(values))
    texts = list(map(as_text, values))
    # `[null]` is blank, and must not pass for `[]`, which says that no label applies.
    return "" if texts == [""] else ListCell("\n".join(texts), texts)


def _extended(item: Any, names: Sequence[str], cells: Sequence[Cell]) -> Any:
    if isinstance(item, list):
        return [*item, *cells]
    return _as_object(item) | dict(zip(names, cells, strict=False))


def _encode(value: Any) -> bytes:
    return json.dumps(value, ensure_ascii=False).encode(errors="backslashreplace")
