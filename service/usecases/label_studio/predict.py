"""Predicting for Label Studio's tasks."""

import logging
from collections.abc import Sequence
from typing import Annotated

from msgspec import Struct

from service.bayes.text import Content
from service.config import Config
from service.decision.results import Result
from service.decision.rules import DecisionRule, fold_label
from service.errors import BayesdError
from service.results import counted, doc, labels_of
from service.usecases.classify import classifying
from service.usecases.classify.scorer import DEFAULT_OPTIONS
from service.usecases.core import Json, ModelView, Service, inputs, reading
from service.usecases.core.contents import received
from service.usecases.label_studio.control import Control, find_control

_log = logging.getLogger(__name__)


class LabelStudioVersion(Struct):
    model_version: Annotated[str, doc("Changes as the model learns.")]


class LabelStudioPrediction(LabelStudioVersion):
    score: Annotated[float, doc("How sure the model is, or 0 where it abstains.")]
    result: Annotated[list[Json], doc("Empty where the model abstains, or no label applies.")]


class LabelStudioPredictions(Struct):
    results: Annotated[list[LabelStudioPrediction], doc("One for each task.")]


def set_up(service: Service, model_name: str, label_config: str | None) -> LabelStudioVersion:
    """Checks the labelling configuration now, while Label Studio can show its user the error."""
    if label_config is not None:
        find_control(label_config, model_name)
    with reading(service, model_name) as view:
        return LabelStudioVersion(_version_name(view, view.model.version))


def predict(
    service: Service, model_name: str, label_config: str, tasks: Sequence[Json]
) -> LabelStudioPredictions:
    """Returns an entry for every task, since Label Studio discards a reply that lacks one."""
    control = find_control(label_config, model_name)
    contents = [x or Content("") for x in contents_of(service, model_name, control, tasks)]
    batch = classifying.classify_batch(service, model_name, contents, DEFAULT_OPTIONS)
    with reading(service, model_name) as view:
        choices, version = _choices(view, control), _version_name(view, batch.version)
    predictions = []
    for result in batch.results:
        labels = labels_of(result.target or [])
        offered = [label for label in labels if label in choices]
        # The lowest score is for no answer, so that uncertainty sampling shows these tasks first.
        is_answer = not result.abstained and (offered or (not labels and control.may_be_empty))
        score = _score(result, offered, control, view.model.settings.rule) if is_answer else 0.0
        items = [control.result([choices[label] for label in offered])] if offered else []
        predictions.append(LabelStudioPrediction(version, score, items))
    return LabelStudioPredictions(predictions)


def _score(result: Result, offered: Sequence[str], control: Control, rule: DecisionRule) -> float:
    """The label's probability or, of several, how sure the model is of the most doubtful."""
    if result.labels and not control.is_multiple:
        return next(each.probability for each in result.scores if each.label == offered[0])
    return result.probability or (1 + rule.margin(result.scores)) / 2


def contents_of(
    service: Service, model_name: str, control: Control, tasks: Sequence[Json]
) -> list[Content | None]:
    """None for a missing one. That is logged, since Label Studio would show its user nothing."""
    texts = [control.text_of(task["data"]) for task in tasks]
    if missing := [task["id"] for task, text in zip(tasks, texts, strict=True) if not text]:
        _log.warning(
            "Label Studio sent the model %s %s with no text at %s, starting with task %d.",
            model_name,
            counted(len(missing), "task"),
            control.listed_fields,
            missing[0],
        )
    format = service.settings_of(model_name).format
    return [_within_limits(text, format, service.config) if text else None for text in texts]


def _within_limits(text: str, format: str, config: Config) -> Content:
    """Blank if it is too long, so that one task cannot fail the whole request."""
    try:
        inputs.check_content(content := received(text, format), config)
    except BayesdError:
        return Content("")
    return content


def _version_name(view: ModelView, version: int) -> str:
    """Label Studio keeps a task's prediction until this name changes."""
    name = f"{view.model.name}-v{version}"
    # The base's version would tell a tenant how many changes the base has had. Its stamp is random.
    return name if view.base is None else f"{name}-{view.base.name}-{view.base.stamp % 2**32:08x}"


def _choices(view: ModelView, control: Control) -> dict[str, str]:
    """Maps each of the model's labels to its name in the labelling configuration."""
    choices: dict[str, str] = {}
    for choice in control.labels:
        name = view.present_name(choice)
        # After a merge two choices lead to one label. The one with its present name wins.
        if name not in choices or fold_label(name) == fold_label(choice):
            choices[name] = choice
    return choices
