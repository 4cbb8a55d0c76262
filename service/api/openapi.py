"""The OpenAPI document, made from the routes and their schemas."""

import inspect
import re
from collections.abc import Sequence
from http import HTTPStatus
from importlib.metadata import version
from typing import Any, get_args

import msgspec
from apispec import APISpec
from apispec.ext.marshmallow import MarshmallowPlugin

from service.api import mail
from service.api.examples import EXAMPLES, SOURCE, Example
from service.api.routing import Route
from service.usecases.core import DEFAULT_MODEL, Json, inputs
from service.web.replies import PROBLEM_TYPE, Problem

_ARGUMENT = re.compile(r"<(?:\w+:)?(\w+)>")
_ARGUMENT_SCHEMAS = {
    "name": {"type": "string", "pattern": f"^{inputs.MODEL_NAME}$"},
    "id": {"type": "string", "minLength": 1},
}
_PROBLEM = {PROBLEM_TYPE: {"schema": {"$ref": "#/components/schemas/Problem"}}}
_IN_MODEL = "_in_model"
_FILE = {"type": "string", "format": "binary"}
_DESCRIPTION = (
    "A text classifier that learns while it runs. A route at the root works on the model "
    "`default`, and the same route under `/models/{name}` on any other.\n\n"
    "The examples work from the top down, and a model answers once it has learned two labels. "
    f"To remove all that they teach, send `DELETE /documents?source={SOURCE}`."
)


def document(routes: Sequence[Route]) -> Json:
    info = {"description": _DESCRIPTION}
    spec = APISpec("bayesd", version("bayesd"), "3.1.0", [MarshmallowPlugin()], info=info)
    spec.components.security_scheme("key", {"type": "http", "scheme": "bearer"})
    basic = {"type": "http", "scheme": "basic", "description": "Any user, and a key as password."}
    spec.components.security_scheme("basic", basic)
    for route in routes:
        for path in route.paths():
            operations = {route.method.lower(): _operation(route, path)}
            spec.path(_ARGUMENT.sub(r"{\1}", path), operations=operations)
    replies = [Problem, *filter(None, map(_reply_type, routes))]
    _, schemas = msgspec.json.schema_components(replies, ref_template="#/components/schemas/{name}")
    for name, schema in schemas.items():
        # A model's settings are in requests too, and that schema says more about them.
        if name not in spec.components.schemas:
            spec.components.schema(_schema_name(name), _as_sent(schema))
    described = spec.to_dict()
    for operation in (each for methods in described["paths"].values() for each in methods.values()):
        _add_example(operation)
    return described


def _add_example(operation: Json) -> None:
    """Without one, Swagger UI would fill in every field, with values such as `string`."""
    example = EXAMPLES.get(operation["operationId"].removesuffix(_IN_MODEL), Example())
    if example.body is not None:
        operation["requestBody"]["content"]["application/json"]["example"] = example.body
    values = {"name": DEFAULT_MODEL, **example.parameters}
    for parameter in operation["parameters"]:
        if parameter["name"] in values:
            parameter["example"] = values[parameter["name"]]


def _reply_type(route: Route) -> type[msgspec.Struct] | None:
    returned = inspect.signature(route.view).return_annotation
    choices = filter(None, get_args(returned) or [returned])
    return next((each for each in choices if issubclass(each, msgspec.Struct)), None)


def _schema_name(class_name: str) -> str:
    return class_name.removesuffix("Page")


def _as_sent(schema: Json) -> Json:
    """msgspec calls a field with a default optional, but a reply always includes it."""
    del schema["title"]
    for name, member in schema["properties"].items():
        if member.pop("default", msgspec.UNSET) is not msgspec.UNSET:
            schema["required"].append(name)
        if member.pop("optional", False):
            schema["required"].remove(name)
    return schema


def _operation(route: Route, path: str) -> Json:
    summary, _, description = inspect.cleandoc(route.view.__doc__ or "").partition("\n")
    needs = f"Needs the role `{route.role}`." if route.role else "Needs no key."
    parameters: list[Json] = [
        {"name": name, "in": "path", "required": True, "schema": _ARGUMENT_SCHEMAS[name]}
        for name in _ARGUMENT.findall(path)
    ]
    if route.query is not None:
        parameters.append({"in": "query", "schema": route.query})
    content: Json = {media_type: {} for media_type in route.media_types}
    if reply := _reply_type(route):
        content = {"application/json": {"schema": _schema_name(reply.__name__)}, **content}
    schemes = ["key", "basic"] if route.allows_basic_auth else ["key"]
    is_named = route.per_model and path != route.path
    operation: Json = {
        "operationId": route.view.__name__ + _IN_MODEL * is_named,
        "tags": [route.tag + ", in a named model" * is_named],
        "summary": summary,
        "description": f"{description.strip()}\n\n{needs}".strip(),
        "parameters": parameters,
        "security": [{scheme: []} for scheme in schemes] if route.role else [],
        "responses": {
            **{status: _response(status, content) for status in route.statuses},
            **{status: _response(status, _PROBLEM) for status in _error_statuses(route, path)},
        },
    }
    if route.body is not None:
        operation["requestBody"] = _request_body("application/json", route.body)
    if route.mail_query is not None:
        # Only described, since generators of clients balk at a second type of body.
        operation["requestBody"]["description"] = f"Or a raw mail, as `{mail.MEDIA_TYPE}`."
        only_mail = {
            "in": "query",
            "description": "Only with a raw mail.",
            "schema": {"type": "string"},
        }
        parameters += [{"name": name, **only_mail} for name in route.mail_query.fields]
    if route.takes_file:
        form = {"type": "object", "properties": {"file": _FILE}, "required": ["file"]}
        operation["requestBody"] = _request_body("multipart/form-data", form)
    return operation


def _request_body(media_type: str, schema: Any) -> Json:
    return {"required": True, "content": {media_type: {"schema": schema}}}


def _response(status: int, content: Json) -> Json:
    return {"description": HTTPStatus(status).phrase, **({"content": content} if content else {})}


def _error_statuses(route: Route, path: str) -> list[int]:
    statuses = {400, 422, 503}
    if route.role:
        statuses |= {401, 403}
    if "<" in path or route.query or route.body:
        statuses.add(404)
    if route.body or route.takes_file:
        statuses |= {408, 409, 413, 415}
    return sorted(statuses)
