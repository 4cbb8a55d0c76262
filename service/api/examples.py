"""The examples in the OpenAPI document, by the name of the route's view.

People run them against their real model. So what they store has fixed ids and the source `example`,
and what would delete or rename anything else only counts, or names a model of its own.
"""

from collections.abc import Mapping
from typing import NamedTuple

from service.usecases.core import Json

SOURCE = "example"
_LABEL_CONFIG = (
    '<View><Text name="text" value="$text"/><Choices name="label" toName="text">'
    '<Choice value="spam"/><Choice value="ham"/></Choices></View>'
)


class Example(NamedTuple):
    body: Json | None = None
    parameters: Mapping[str, object] = {}  # In the path or the query string.


def _document(number: int, text: str, label: str) -> Json:
    return {"text": text, "label": label, "id": f"example-{number}", "source": SOURCE}


_FIRST, _OWN_MODEL = {"id": "example-1"}, {"name": "example"}
_BATCH = [_document(2, "free money offer", "spam"), _document(3, "meeting at noon", "ham")]

EXAMPLES = {
    "learn": Example(_document(1, "win money now", "spam")),
    "learn_batch": Example({"documents": _BATCH}),
    "forget_documents": Example(parameters={"source": SOURCE, "dry_run": True}),
    "read_document": Example(parameters=_FIRST),
    "relabel_document": Example({"label": "spam"}, _FIRST),
    "forget_document": Example(parameters=_FIRST),
    "undo": Example({"source": SOURCE, "dry_run": True}),
    "classify": Example({"text": "free money"}),
    "classify_batch": Example({"texts": ["free money", "lunch at noon"]}),
    "give_feedback": Example({**_document(4, "lunch at noon tomorrow", "ham"), "dry_run": True}),
    "queue_for_review": Example(
        {"texts": ["win a free prize"], "ids": ["example-5"], "source": SOURCE}
    ),
    "dismiss_review_item": Example(parameters={"id": "example-5"}),
    "confirm_suspect": Example({"id": "example-2", "label": "spam", "source": SOURCE}),
    "rename_label": Example({"label": "spam", "rename_to": "spam"}),
    "list_terms": Example(parameters={"word": "money"}),
    "set_up_label_studio": Example({"schema": _LABEL_CONFIG}),
    "predict_for_label_studio": Example(
        {"tasks": [{"id": 1, "data": {"text": "free money"}}], "label_config": _LABEL_CONFIG}
    ),
    "follow_label_studio": Example({"action": "PROJECT_UPDATED"}),
    "put_model": Example({"min_probability": 0.6}, _OWN_MODEL),
    "copy_model": Example({"from": "default"}, _OWN_MODEL),
    "delete_model": Example(parameters=_OWN_MODEL),
    # A first key with a lesser role would lock its maker out.
    "create_key": Example({"role": "admin", "name": "example"}),
}
