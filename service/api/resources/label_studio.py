"""The routes that Label Studio calls on a machine learning backend."""

from datetime import UTC
from typing import Annotated, Any

from marshmallow import EXCLUDE, fields, validate
from msgspec import Struct

from service.api.fields import Batch, Flag, RequestSchema, Text, about
from service.api.routing import ApiRequest, Routes
from service.config import MIB
from service.errors import InvalidError
from service.results import doc
from service.usecases.core import Json
from service.usecases.label_studio import predict, webhook

routes = Routes("Label Studio", per_model=True, allows_basic_auth=True)


def _id(**options: Any) -> fields.Integer:
    return fields.Integer(strict=True, validate=validate.Range(1, 10**15), **options)


def _configuration(**options: Any) -> Text:
    described = about("The labelling configuration, in XML.")
    return Text(validate=validate.Length(max=MIB), metadata=described, **options)


class _OneOrMore(Batch):
    def __init__(self, inner: type[RequestSchema]) -> None:
        described = about("One, or a list of them.", type=["array", "object"])
        super().__init__(fields.Nested(inner), metadata=described)

    def _deserialize(self, value: Any, *arguments: Any, **options: Any) -> list[Any]:
        listed = [value] if isinstance(value, dict) else value
        return super()._deserialize(listed, *arguments, **options)


class _Message(RequestSchema):
    """Label Studio sends many more fields, including tokens and passwords. They are dropped."""

    class Meta:
        unknown = EXCLUDE


class LabelStudioId(_Message):
    id = _id(required=True)


class LabelStudioTask(LabelStudioId):
    data = fields.Dict(required=True)


class LabelStudioProject(LabelStudioId):
    label_config = _configuration(load_default="")
    total_annotations_number = fields.Integer(
        load_default=None, metadata=about("Without the cancelled ones.")
    )


class LabelStudioAnnotation(LabelStudioId):
    task = _id(required=True)
    result = fields.Raw(load_default=None)
    was_cancelled = Flag(load_default=False)
    parent_prediction = _id(load_default=None)
    created_at = fields.AwareDateTime(default_timezone=UTC, load_default=None)
    updated_at = fields.AwareDateTime(default_timezone=UTC, load_default=None)


class LabelStudioSetup(_Message):
    schema = _configuration(load_default=None)


class LabelStudioTasks(_Message):
    tasks = Batch(fields.Nested(LabelStudioTask), required=True)
    label_config = _configuration(required=True)


class LabelStudioEvent(_Message):
    action = Text(required=True, metadata=about("Such as `ANNOTATION_CREATED`."))
    project = fields.Nested(LabelStudioProject)
    annotation = _OneOrMore(LabelStudioAnnotation)
    task = _OneOrMore(LabelStudioTask)
    annotations = Batch(fields.Nested(LabelStudioId))
    tasks = Batch(fields.Nested(LabelStudioId))


class LabelStudioHealth(Struct):
    status: Annotated[str, doc("Always `UP`.")]
    model_class: str


@routes("GET /label-studio/health", role="classify")
def check_label_studio_backend(request: ApiRequest) -> LabelStudioHealth:
    """Tell Label Studio that the model exists and the key is good."""
    return LabelStudioHealth("UP", "bayesd")


@routes("POST /label-studio/setup", role="classify", body=LabelStudioSetup)
def set_up_label_studio(request: ApiRequest) -> predict.LabelStudioVersion:
    """Check a labelling configuration, and name the model's version."""
    return predict.set_up(request.service, request.model_name, request.body["schema"])


@routes("POST /label-studio/predict", role="classify", body=LabelStudioTasks)
def predict_for_label_studio(request: ApiRequest) -> predict.LabelStudioPredictions:
    """Suggest a label for each task."""
    return predict.predict(request.service, request.model_name, **request.body)


@routes("POST /label-studio/webhook", role="learn", body=LabelStudioEvent)
def follow_label_studio(request: ApiRequest) -> webhook.LabelStudioOutcome:
    """Learn an annotation, or follow its edit or deletion. Other events are acknowledged."""
    service, model_name, event = request.service, request.model_name, request.body
    project = event.get("project", {})
    match event["action"]:
        case "ANNOTATION_CREATED" | "ANNOTATION_UPDATED" | "ANNOTATIONS_CREATED" as action:
            project, tasks, given = (_part(event, key) for key in ("project", "task", "annotation"))
            return webhook.learn(service, model_name, action, project, tasks, given)
        case "ANNOTATIONS_DELETED":
            ids = {each["id"] for each in _part(event, "annotations")}
            return webhook.forget_annotations(service, model_name, project.get("id"), ids)
        case "TASKS_DELETED":
            ids = {each["id"] for each in _part(event, "tasks")}
            left = project.get("total_annotations_number")
            return webhook.forget_tasks(service, model_name, project.get("id"), ids, left)
    return webhook.NOTHING_DONE


def _part(event: Json, key: str) -> Any:
    if key not in event:
        raise InvalidError.of(key, "Missing. Turn on Send payload in the webhook's settings.")
    return event[key]
