"""What every use case builds on: the service, input checks, and transactions."""

from service.usecases.core import bases, budget, contents, encoding, inputs
from service.usecases.core.edit import Edit, editing
from service.usecases.core.service import DEFAULT_MODEL, Json, Service
from service.usecases.core.view import ModelView, reading

__all__ = [
    "DEFAULT_MODEL",
    "Edit",
    "Json",
    "ModelView",
    "Service",
    "bases",
    "budget",
    "contents",
    "editing",
    "encoding",
    "inputs",
    "reading",
]
