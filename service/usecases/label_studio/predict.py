"""Predicting for Label Studio's tasks."""

from collections.abc import Mapping, Sequence
from typing import Any

from service.config import Config
from service.errors import BayesdError
from service.store import labels, models
from service.usecases.classify import classifying
from service.usecases.classify.scoring import Options
from service.usecases.core import inputs, label_book
from service.usecases.core.service import Json, Service
from service.usecases.label_studio.control import Control, find_control

_BEST_ONLY = Options(top=1)


def set_up(service: Service, name: str, configuration: str | None) -> Json:
    """Refuses a configuration that cannot be served, while the user is there to be told."""
    if configuration is not None:
        find_control(configuration, name)
    with service.database.snapshot() as connection:
        return {"model_version": _version_name(name, models.get(connection, name).version)}


def predict(service: Service, name: str, configuration: str, tasks: Sequence[Json]) -> Json:
    """One entry for each task, or Label Studio would discard them all."""
    control = find_control(configuration, name)
    texts = [usable_text(control, task["data"], service.config) for task in tasks]
    answers = classifying.classify_batch(service, name, texts, _BEST_ONLY)
    spellings = _spellings(service, name, control)
    version = _version_name(name, answers["version"])
    return {
        "results": [
            {"model_version": version, **_prediction(answer, control, spellings)}
            for answer in answers["results"]
        ]
    }


def usable_text(control: Control, data: Mapping[str, Any], config: Config) -> str:
    """Blank if it is over the limit, so that one task does not cost the others their turn."""
    text = control.text_of(data)
    try:
        inputs.normalised(text, config)
    except BayesdError:
        return ""
    return text


def _version_name(name: str, version: int) -> str:
    """Label Studio asks again about a task only once this has changed."""
    return f"{name}-v{version}"


def _spellings(service: Service, name: str, control: Control) -> dict[str, str]:
    """The configuration's spelling of each label that the model has too."""
    with service.database.snapshot() as connection:
        model = models.get(connection, name)
        known = labels.read(connection, model.id)
    spellings: dict[str, str] = {}
    for spelling in control.labels:
        label = label_book.find(known, model, spelling)
        # After a merge two choices lead to one label, and its present name is the one to show.
        if label and (
            label.name not in spellings or labels.fold(label.name) == labels.fold(spelling)
        ):
            spellings[label.name] = spelling
    return spellings


def _prediction(answer: Json, control: Control, spellings: Mapping[str, str]) -> Json:
    if answer["label"] not in spellings:
        # The lowest score, so that uncertainty sampling shows these tasks first.
        return {"score": 0.0, "result": []}
    return {"score": answer["probability"], "result": [control.result(spellings[answer["label"]])]}
