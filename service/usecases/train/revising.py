"""Changing stored documents by changing their histories."""

from collections.abc import Iterator, Sequence
from typing import NamedTuple

from service import store
from service.errors import InvalidError
from service.store import history
from service.store.documents import DocumentRow
from service.store.history import History
from service.usecases.core import Edit, ModelView
from service.usecases.train.drafts import Draft, tokenise


class Revised(NamedTuple):
    document: DocumentRow  # As it is stored.
    history: History  # As it is to be. If that is empty, the document goes.


def histories_at(view: ModelView, positions: Sequence[int]) -> Iterator[list[Revised]]:
    """Those of the documents that still exist, with their present histories, a few at a time."""
    for found in store.documents.at_positions(view.connection, view.model.id, positions):
        histories = view.histories(found)
        yield [Revised(document, histories[document.position]) for document in found]


def apply(edit: Edit, changes: Sequence[Revised]) -> None:
    edit.forget([document for document, stack in changes if not stack])
    left = [Revised(document, history.trimmed(stack)) for document, stack in changes if stack]
    summed = ((old, history.summed(old, stack)) for old, stack in left)
    changed = [(old, new) for old, new in summed if new != old]
    _tokenise([new for old, new in changed if new.content != old.content])
    _check_labels(edit, {new.label_id for _, new in changed})
    edit.add([new for _, new in changed], replacing=[old for old, _ in changed])
    edit.save_histories({document.position: stack for document, stack in left})


def _tokenise(documents: Sequence[DocumentRow]) -> None:
    drafts = [Draft(document.content, "") for document in documents]
    tokenise(drafts)
    for document, draft in zip(documents, drafts, strict=True):
        document.terms, document.fingerprint = draft.terms, draft.fingerprint
        document.vector = None  # The model is locked, so encoding is left to the background.


def _check_labels(edit: Edit, label_ids: set[int]) -> None:
    """The model may have been made ordinal since a document had its earlier label."""
    for name in (
        edit.labels.by_id[label_id].name for label_id in edit.targets.label_ids(label_ids)
    ):
        if not edit.model.settings.rule.accepts(name):
            reason = f"That would bring back the label {name!r}, and the model is ordinal."
            raise InvalidError(reason, "label_not_numeric", advice="Turn that off.", label=name)
