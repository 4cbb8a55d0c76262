"""The OpenAPI document, made from the routes and their schemas."""

import inspect
import re
from collections.abc import Iterable
from http import HTTPStatus
from importlib.metadata import version
from typing import Any

from apispec import APISpec
from apispec.ext.marshmallow import MarshmallowPlugin
from marshmallow import fields

from service.api.fields import RequestSchema, about
from service.api.routing import Route
from service.api.shapes import integer, shape, string
from service.usecases.core import inputs
from service.usecases.core.service import Json
from service.web.replies import PROBLEM_TYPE

_ARGUMENT = re.compile(r"<(?:\w+:)?(\w+)>")
_ARGUMENT_SCHEMAS = {
    "name": {"type": "string", "pattern": f"^{inputs.MODEL_NAME}$", "example": "default"},
    "id": {"type": "string", "minLength": 1},
}
_FILE = {"type": "string", "format": "binary"}
_DESCRIPTION = (
    "A text classifier that learns while it runs. A route at the root works on the model "
    "`default`, and the same route under `/models/{name}` on any other."
)

Problem = shape(
    "Problem",
    type=string(),
    title=string(),
    status=integer(),
    detail=string("What was wrong, and what to do."),
    errors=fields.Dict(values=fields.List(fields.String()), metadata=about("Reasons by field.")),
)


def document(routes: Iterable[Route]) -> Json:
    plugin = MarshmallowPlugin()
    spec = APISpec(
        "bayesd", version("bayesd"), "3.1.0", [plugin], info={"description": _DESCRIPTION}
    )
    assert plugin.converter is not None
    plugin.converter.schema2jsonschema = _open_to_new_fields(plugin.converter.schema2jsonschema)  # type: ignore[method-assign]
    spec.components.security_scheme("key", {"type": "http", "scheme": "bearer"})
    for route in routes:
        for path in route.paths():
            operations = {route.method.lower(): _operation(route, path)}
            spec.path(_ARGUMENT.sub(r"{\1}", path), operations=operations)
    return spec.to_dict()


def _open_to_new_fields(convert: Any) -> Any:
    """A later release may add to a reply, and generated clients must not choke on that."""

    def converted(schema: Any) -> Json:
        result: Json = convert(schema)
        if not isinstance(schema, RequestSchema):
            result.pop("additionalProperties", None)
        return result

    return converted


def _operation(route: Route, path: str) -> Json:
    summary, _, description = inspect.cleandoc(route.view.__doc__ or "").partition("\n")
    needs = f"Needs the role `{route.role}`." if route.role else "Needs no key."
    parameters: list[Json] = [
        {"name": name, "in": "path", "required": True, "schema": _ARGUMENT_SCHEMAS[name]}
        for name in _ARGUMENT.findall(path)
    ]
    if route.query is not None:
        parameters.append({"in": "query", "schema": route.query})
    is_named = route.per_model and path != route.path
    operation = {
        "operationId": route.view.__name__ + "_in_model" * is_named,
        "tags": [route.tag + ", in a named model" * is_named],
        "summary": summary,
        "description": f"{description.strip()}\n\n{needs}".strip(),
        "parameters": parameters,
        "security": [{"key": []}] if route.role else [],
        "responses": {
            **{status: _response(status, reply) for status, reply in route.replies.items()},
            **{
                status: _response(status, Problem, PROBLEM_TYPE)
                for status in _error_statuses(route, path)
            },
        },
    }
    if route.body is not None:
        operation["requestBody"] = _request_body("application/json", route.body)
    if route.takes_file:
        form = {"type": "object", "properties": {"file": _FILE}, "required": ["file"]}
        operation["requestBody"] = _request_body("multipart/form-data", form)
    return operation


def _request_body(media_type: str, schema: Any) -> Json:
    return {"required": True, "content": {media_type: {"schema": schema}}}


def _response(status: int, reply: Any, media_type: str = "application/json") -> Json:
    response: Json = {"description": HTTPStatus(status).phrase}
    if isinstance(reply, list):
        response["content"] = {each: {} for each in reply}
    elif reply is not None:
        response["content"] = {media_type: {"schema": reply}}
    return response


def _error_statuses(route: Route, path: str) -> list[int]:
    statuses = {400, 422, 503}
    if route.role:
        statuses |= {401, 403}
    if "<" in path or route.query or route.body:
        statuses.add(404)
    if route.body or route.takes_file:
        statuses |= {408, 409, 413, 415}
    return sorted(statuses)
