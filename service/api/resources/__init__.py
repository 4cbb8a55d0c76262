"""The API's routes, a file for each resource. Each view calls one use case."""

from service.api.resources import (
    classify,
    documents,
    feedback,
    files,
    health,
    history,
    keys,
    label_studio,
    labels,
    models,
    quality,
    traffic,
)

# In the order that /docs shows them.
_PER_MODEL = (documents, history, classify, files, feedback, quality, traffic, labels, label_studio)
ROUTES = [route for module in (*_PER_MODEL, models, keys, health) for route in module.routes.all]
