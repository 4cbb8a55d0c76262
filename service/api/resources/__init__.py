"""The REST API. Each route parses, calls one use case and renders, a file per resource."""

from service.api.resources import (
    classify,
    documents,
    feedback,
    files,
    health,
    keys,
    label_studio,
    labels,
    models,
    quality,
)

ROUTES = [
    route
    for resource in (
        documents,
        classify,
        files,
        feedback,
        quality,
        labels,
        label_studio,
        models,
        keys,
        health,
    )
    for route in resource.routes.all
]
