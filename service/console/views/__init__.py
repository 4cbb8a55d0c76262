"""The views, by page. Each reads a request, calls use cases and renders a template."""

from . import (
    connect,
    documents,
    files,
    keys,
    labels,
    models,
    playground,
    quality,
    review,
    settings,
    sign_in,
    undo,
)

_MODULES = (
    connect,
    documents,
    files,
    keys,
    labels,
    models,
    playground,
    quality,
    review,
    settings,
    sign_in,
    undo,
)
ROUTES = [route for module in _MODULES for route in module.routes.all]
