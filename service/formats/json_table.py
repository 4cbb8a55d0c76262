"""JSON items as rows: a key is a column, and a nested key is one with a dotted name."""

import json
from collections.abc import Iterable, Iterator, Sequence
from typing import IO, Any

from service.errors import InvalidError, MalformedError
from service.formats.cells import SeveralValues, as_text
from service.formats.content import Content
from service.formats.json_items import JsonLines, JsonList
from service.formats.records import Cell
from service.formats.table import Extended, Row, Table

MAX_COLUMNS = 2000


class JsonTable(Table):
    """Its header grows as new keys are met, and is whole after one pass."""

    def __init__(self, content: Content, items: JsonLines | JsonList) -> None:
        super().__init__(content.name)
        self._items = items
        self._known: set[str] = set()
        self.encoding = content.encoding
        self.format = items.format
        self.written_suffix = f".{items.format}"
        self.written_media_type = items.media_type
        self.notes += items.notes

    def rows(self) -> Iterator[Row]:
        for number, item in self._items:
            yield Row(number, self._cells(_as_object(item)), item)

    def write(
        self, output: IO[bytes], rows: Iterable[Extended], added: Sequence[str], width: int
    ) -> None:
        self._items.write(output, (_extended(row.original, added, cells) for row, cells in rows))

    def _cells(self, item: dict[str, Any]) -> list[str]:
        try:
            cells = _flatten(item)
        except RecursionError as error:
            raise MalformedError(f"{self.name} is nested too deeply.") from error
        if not self._known.issuperset(cells):
            self._add_columns(cells)
        return [cells.get(name, "") for name in self.header.names]

    def _add_columns(self, names: Iterable[str]) -> None:
        self.header.names += [name for name in names if name not in self._known]
        self._known.update(names)
        if len(self._known) > MAX_COLUMNS:
            raise InvalidError(f"{self.name} has more than {MAX_COLUMNS:,} different keys.")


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
    """`["spam"]` is how labelling tools write one label."""
    if any(isinstance(value, list | dict) for value in values):
        return SeveralValues(as_text(json.dumps(values, ensure_ascii=False)))
    text = "\n".join(map(as_text, values))
    return SeveralValues(text) if len(values) > 1 else text


def _extended(item: Any, added: Sequence[str], cells: Sequence[Cell]) -> Any:
    if isinstance(item, list):
        return [*item, *cells]
    return _as_object(item) | dict(zip(added, cells, strict=False))
