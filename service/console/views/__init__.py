"""A module per page. Each parses a request, calls use cases and renders."""

from service.console.views import (
    documents,
    home,
    labels,
    models,
    quality,
    queueing,
    review,
    scoring,
    settings,
    trying,
    upload,
)

_MODULES = (
    home,
    trying,
    review,
    queueing,
    quality,
    documents,
    labels,
    upload,
    scoring,
    settings,
    models,
)
PAGES = [page for module in _MODULES for page in module.pages.all]
