"""Giving a label without overwriting one that someone else gave after the page was shown."""

from collections.abc import Callable
from typing import NamedTuple, TypeVar

from service.console.pages import SOURCE, PageRequest
from service.errors import ConflictError
from service.usecases.feedback import feedback
from service.usecases.train import documents
from service.usecases.train.planning import Learned

_Result = TypeVar("_Result")


class Clash(NamedTuple):
    """Nothing was changed, because someone else has given the document this label."""

    label: str


def relabel(page: PageRequest) -> Learned | Clash:
    # A document is listed and exported under its latest source, so one that has a source keeps it.
    source = None if feedback.has_source(page.service, page.model_name, page.id) else SOURCE

    def write(if_label: str) -> Learned:
        return documents.relabel(
            page.service, page.model_name, page.id, page.chosen_label, source, if_label
        )

    return unless_changed(page, write)


def unless_changed(page: PageRequest, write: Callable[[str], _Result]) -> _Result | Clash:
    """Call `write` with the label that the document must have, which the form's `if_label` gives.

    Two people who chose the same label do not clash. The second try finds that out, since only
    the model knows which spellings are one label.
    """
    for expected in (page.field("if_label"), page.chosen_label):
        try:
            return write(expected)
        except ConflictError as error:
            if error.code != "label_changed":
                raise
            clash = Clash(str(error.values["label"]))
    return clash
