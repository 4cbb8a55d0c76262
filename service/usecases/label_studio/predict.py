"""Predicting for Label Studio's tasks."""

from collections.abc import Mapping, Sequence
from typing import Annotated, Any

from msgspec import Struct

from service.bayes.text import Content
from service.config import Config
from service.decision.rules import fold_label
from service.errors import BayesdError
from service.results import doc
from service.usecases.classify import classifying
from service.usecases.classify.scorer import BEST_ONLY
from service.usecases.core import Json, Service, inputs, reading
from service.usecases.label_studio.control import Control, find_control


class LabelStudioVersion(Struct):
    model_version: Annotated[str, doc("Changes as the model learns.")]


class LabelStudioPrediction(LabelStudioVersion):
    score: Annotated[float, doc("The label's probability, or 0 where there is none.")]
    result: Annotated[list[Json], doc("Empty where the model abstains.")]


class LabelStudioPredictions(Struct):
    results: Annotated[list[LabelStudioPrediction], doc("One for each task.")]


def set_up(service: Service, model_name: str, label_config: str | None) -> LabelStudioVersion:
    """Checks the labelling configuration now, while Label Studio can show its user the error."""
    if label_config is not None:
        find_control(label_config, model_name)
    with reading(service, model_name) as view:
        return LabelStudioVersion(_version_name(model_name, view.model.version))


def predict(
    service: Service, model_name: str, label_config: str, tasks: Sequence[Json]
) -> LabelStudioPredictions:
    """Returns an entry for every task, since Label Studio discards a reply that lacks one."""
    control = find_control(label_config, model_name)
    contents = [task_content(control, task["data"], service.config) for task in tasks]
    batch = classifying.classify_batch(service, model_name, contents, BEST_ONLY)
    choices = _choices(service, model_name, control)
    version = _version_name(model_name, batch.version)
    predictions = []
    for result in batch.results:
        if (choice := choices.get(result.label or "")) and result.probability:
            found = LabelStudioPrediction(version, result.probability, [control.result(choice)])
        else:
            # The lowest score, so that uncertainty sampling shows these tasks first.
            found = LabelStudioPrediction(version, 0.0, [])
        predictions.append(found)
    return LabelStudioPredictions(predictions)


def task_content(control: Control, data: Mapping[str, Any], config: Config) -> Content:
    """The task's text. Blank if too long, so that one task cannot fail the whole request."""
    content = Content(control.text_of(data))
    try:
        inputs.check_content(content, config)
    except BayesdError:
        return Content("")
    return content


def _version_name(model_name: str, version: int) -> str:
    """Label Studio keeps a task's prediction until this name changes."""
    return f"{model_name}-v{version}"


def _choices(service: Service, model_name: str, control: Control) -> dict[str, str]:
    """Maps each of the model's labels to its name in the labelling configuration."""
    choices: dict[str, str] = {}
    with reading(service, model_name) as view:
        for choice in control.labels:
            label = view.labels.find(choice)
            # After a merge two choices lead to one label. The one with its present name wins.
            if label and (
                label.name not in choices or fold_label(label.name) == fold_label(choice)
            ):
                choices[label.name] = choice
    return choices
