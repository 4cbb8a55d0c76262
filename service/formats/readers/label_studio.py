"""A Label Studio JSON export: a row for each annotation."""

from collections.abc import Iterator
from dataclasses import replace
from typing import Any

from more_itertools import consume

from service.errors import InvalidError
from service.formats.guess.columns import ColumnError
from service.formats.raw_file import ReadOptions
from service.formats.readers.json import JsonItems, JsonTable
from service.formats.table import Row, listed

ID_COLUMN = "annotation id"
LABEL_KINDS = ("choices", "rating")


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
        # Read every task to learn the controls, since the first annotated one may come last.
        consume(self.rows())

    def rows(self) -> Iterator[Row]:
        for number, task in self._items:
            if not is_task(task):
                yield Row(number, [], skip_reason="not a Label Studio task")
                continue
            for annotation in _objects(task["annotations"]) or [{}]:
                self._to_names |= _to_names_of(annotation)
                fields = {
                    ID_COLUMN: _id_of(task, annotation),
                    "data": task["data"],
                    "choices": answers_of(annotation),
                }
                yield Row(number, self._cells(fields), task, _skip_reason(annotation))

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
        return replace(
            options,
            text_columns=options.text_columns or self._texts_labelled_by(label),
            label_column=label,
            id_column=options.id_column or ID_COLUMN,
        )

    def _texts_labelled_by(self, control: str) -> list[str]:
        """The control's text columns, assuming that each `Text` tag is named after its field."""
        columns = [f"data.{name.strip()}" for name in self._to_names.get(control, "").split(",")]
        return columns if set(columns) <= set(self.header.names) else []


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


def _skip_reason(annotation: dict[str, Any]) -> str | None:
    if not annotation:
        return "the task has no annotation"
    return "the annotation was cancelled" if annotation.get("was_cancelled") else None
