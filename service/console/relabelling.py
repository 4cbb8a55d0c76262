"""Giving a label without overwriting one that someone else gave after the page was shown."""

from collections.abc import Callable
from typing import NamedTuple, cast

from service.console.pages import SOURCE, PageRequest
from service.errors import ConflictError
from service.results import Target
from service.usecases.feedback import feedback
from service.usecases.train import documents
from service.usecases.train.planning import Learned


class Clash(NamedTuple):
    """Nothing was changed, because someone else has given the document this label."""

    target: Target


def relabel(page: PageRequest) -> tuple[Learned, int | None] | Clash:
    # A document is listed and exported under its latest source, so one that has a source keeps it.
    source = None if feedback.has_source(page.service, page.model_name, page.id) else SOURCE

    def write(if_label: Target) -> tuple[Learned, int | None]:
        return documents.relabel(
            page.service, page.model_name, page.id, page.chosen_target, source, if_label
        )

    return unless_changed(page, write)


def unless_changed[Result](page: PageRequest, write: Callable[[Target], Result]) -> Result | Clash:
    """Call `write` with the label that the document must have, which the form's `if_label` gives.

    Two people who chose the same label do not clash. The second try finds that out, since only
    the model knows which spellings are one label.
    """
    for expected in (page.target("if_label"), page.chosen_target):
        try:
            return write(expected)
        except ConflictError as error:
            clash = clash_of(error)
    return clash


def clash_of(error: ConflictError) -> Clash:
    """Any other conflict is raised again."""
    if error.code != "label_changed":
        raise error
    return Clash(cast(Target, error.values["label"]))


def written_by_first_try(page: PageRequest) -> int | None:
    """The time of the revision, if an earlier try at this form was saved and its reply was lost."""
    try:
        sent_at = int(page.field("shown_at")) + 1000 * int(page.field("first_try_ms"))
    except ValueError:
        return None
    return feedback.labelled_since(page.service, page.model_name, page.id, sent_at)
