"""A Label Studio JSON export: a row for each annotation."""

import re
from collections.abc import Iterator, Mapping
from dataclasses import replace
from itertools import islice
from typing import Any

from more_itertools import consume

from service.errors import InvalidError
from service.formats.guess.column_error import ColumnError
from service.formats.guess.columns import ColumnChooser
from service.formats.raw_file import ReadOptions
from service.formats.readers.json import JsonItems, JsonTable
from service.formats.table import Row, as_text, listed

ID_COLUMN = "annotation id"
LABEL_KINDS = ("choices", "rating")

_PATH_STEP = re.compile(r"\[([^\[\]]*)\]|([^.\[\]]+)")
_INDEX = re.compile("0|[1-9][0-9]{0,8}")
_MAX_PATHS_OFFERED = 20


def annotation_id(project: int | str, task: int | str, annotation: int | str) -> str:
    """The id of an annotation's document, whether an export or the webhook brings it."""
    return f"label-studio:{project}:{task}:{annotation}"


def answers_of(annotation: dict[str, Any]) -> dict[str, Any]:
    """The choices or the rating, by the name of their control."""
    return {
        str(result.get("from_name")): value[kind]
        for result in _objects(annotation.get("result"))
        for value in _objects([result.get("value")])
        for kind in LABEL_KINDS
        if kind in value
    }


def text_at(data: Mapping[str, Any], path: str) -> str:
    """The text at a path such as `messages[0].text` or `messages.0.text`. Blank if there is none.

    Label Studio's editor resolves paths as lodash's `get` does. A list gives a line for each item.
    """
    value = _value_at(data, path)
    return "" if _is_nested(value) else "\n".join(map(as_text, _as_list(value)))


def is_task(item: Any) -> bool:
    return (
        isinstance(item, dict)
        and isinstance(item.get("data"), dict)
        and isinstance(item.get("annotations"), list)
    )


class LabelStudioTable(JsonTable):
    """Its columns are the task's data, and `choices.NAME` for each control that was answered."""

    has_exact_labels = True

    def __init__(self, items: JsonItems) -> None:
        super().__init__(items)
        self.format = "label-studio"
        self._to_names: dict[str, str] = {}
        # Controls that have shown that they take several choices. To tick none leaves no result.
        self._none_chosen: dict[str, list[str]] = {}
        # Lists are not spread over columns, so a path into one is a column only when asked for.
        self._paths: dict[str, str] = {}
        # Read every task to learn the controls, since the first annotated one may come last.
        consume(self.rows())
        for name in self.file.options.text_columns:
            self._add_path_column(name)
        if self._paths:
            consume(self.rows())  # The header learns its columns from the rows.

    def rows(self) -> Iterator[Row]:
        for number, task in self._items:
            if not is_task(task):
                yield Row(number, [], skip_reason="not a Label Studio task")
                continue
            texts = {name: text_at(task["data"], path) for name, path in self._paths.items()}
            for annotation in _objects(task["annotations"]) or [{}]:
                self._to_names |= _to_names_of(annotation)
                answers = answers_of(annotation)
                self._none_chosen |= {x: [] for x in answers if len(_as_list(answers[x])) > 1}
                implied = {} if _is_unchecked(annotation) else self._none_chosen
                fields = {
                    ID_COLUMN: _id_of(task, annotation),
                    "data": task["data"],
                    "choices": implied | answers,
                }
                yield Row(number, self._cells(texts | fields), task, _skip_reason(annotation))

    def with_known_columns(self, options: ReadOptions) -> ReadOptions:
        controls = [name for name in self.header.names if name.startswith("choices.")]
        if not controls:
            problem = "no task has an annotation with a choice or a rating"
            raise InvalidError(f"{self.file.name}: {problem}.", "file_invalid")
        asked = options.label_column
        if asked is None and len(controls) > 1:
            problem = f"each of {listed(controls)} could be the label"
            raise ColumnError(self, problem, "label_column")
        label = f"choices.{asked}" if f"choices.{asked}" in controls else asked or controls[0]
        known = replace(
            options,
            text_columns=options.text_columns or self._texts_labelled_by(label),
            label_column=label,
            id_column=options.id_column or ID_COLUMN,
        )
        if not options.text_columns:
            self._refuse_nested_text(known)
        return known

    def _task_data(self) -> Iterator[dict[str, Any]]:
        return (task["data"] for _, task in self._items if is_task(task))

    def _add_path_column(self, name: str) -> None:
        if {name, f"data.{name}"}.isdisjoint(self.header.names):
            path = name[1:] if name.startswith("$") else name.removeprefix("data.")
            if any(text_at(data, path) for data in self._task_data()):
                self._paths[name] = path

    def _refuse_nested_text(self, options: ReadOptions) -> None:
        """A guess must not learn a list of objects as JSON, when one text in it was labelled."""
        notes = list(self.notes)
        guessed = [self.header.names[at] for at in ColumnChooser(self).choose(options).texts]
        self.notes = notes  # The reader chooses again, and notes its guesses then.
        for name in guessed:
            values = (_value_at(data, name.removeprefix("data.")) for data in self._task_data())
            if nested := next((x for x in values if isinstance(x, list) and _is_nested(x)), None):
                self.header.names += islice(_paths_to_texts(nested, name), _MAX_PATHS_OFFERED)
                problem = f"{name!r} holds a list, and it is unclear which part is the text"
                raise ColumnError(self, problem, "text_column")

    def _texts_labelled_by(self, control: str) -> list[str]:
        """The control's text columns, assuming that each `Text` tag is named after its field."""
        columns = [f"data.{name.strip()}" for name in self._to_names.get(control, "").split(",")]
        return columns if set(columns) <= set(self.header.names) else []


def _value_at(data: Mapping[str, Any], path: str) -> Any:
    if path in data:
        return data[path]
    value: Any = data
    for step in _PATH_STEP.finditer(path):
        key = step[1] or step[2] or ""
        if isinstance(value, dict):
            value = value.get(key)
        elif isinstance(value, list) and _INDEX.fullmatch(key) and int(key) < len(value):
            value = value[int(key)]
        else:
            return None
    return value


def _as_list(value: Any) -> list[Any]:
    return value if isinstance(value, list) else [value]


def _is_nested(value: Any) -> bool:
    return any(isinstance(item, list | dict) for item in _as_list(value))


def _paths_to_texts(value: Any, path: str) -> Iterator[str]:
    """Without recursion, since a file may be nested as deeply as the parser allows."""
    left = [(path, value)]
    while left:
        path, value = left.pop()
        if isinstance(value, str):
            yield path
        elif isinstance(value, dict):
            keys = list(islice(value, _MAX_PATHS_OFFERED))
            left += [(f"{path}.{as_text(key)}", value[key]) for key in reversed(keys)]
        elif isinstance(value, list):
            items = list(enumerate(value[:_MAX_PATHS_OFFERED]))
            left += [(f"{path}[{index}]", item) for index, item in reversed(items)]


def _objects(values: Any) -> list[dict[str, Any]]:
    return [value for value in values if isinstance(value, dict)] if type(values) is list else []


def _id_of(task: dict[str, Any], annotation: dict[str, Any]) -> str | None:
    parts = [task.get("project", annotation.get("project")), task.get("id"), annotation.get("id")]
    valid = [part for part in parts if isinstance(part, int | str)]
    return annotation_id(*valid) if valid == parts else None


def _to_names_of(annotation: dict[str, Any]) -> dict[str, str]:
    """For each control's column, its `toName`: the tags whose text it labels."""
    return {
        f"choices.{result.get('from_name')}": str(result.get("to_name"))
        for result in _objects(annotation.get("result"))
    }


def _is_unchecked(annotation: dict[str, Any]) -> bool:
    """A prediction that nobody spent time on. If it is empty, the model may have abstained."""
    return bool(annotation.get("parent_prediction")) and not annotation.get("lead_time")


def _skip_reason(annotation: dict[str, Any]) -> str | None:
    if not annotation:
        return "the task has no annotation"
    return "the annotation was cancelled" if annotation.get("was_cancelled") else None
