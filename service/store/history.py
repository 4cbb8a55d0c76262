"""A document's history: a short stack of revisions, oldest first, whose sum is the document.

Undoing anything is taking revisions out and summing again. Nothing here touches the database.
"""

from collections.abc import Callable, Iterable, Iterator
from dataclasses import dataclass, replace
from itertools import pairwise

from service.bayes.text import Content
from service.config import MIB
from service.store.documents import Arrival, DocumentRow

MAX_REVISIONS, MAX_OLD_CHARACTERS = 50, 4 * MIB
# What a revision can say that holds until another says it again.
_LASTING = (
    "content",
    "source",
    "import_id",
    "teaches",
    "confirms",
    "created_at",
    "predicted_label_id",
)


@dataclass(slots=True, frozen=True)
class Revision:
    """What one write said."""

    written_at: int
    label_id: int
    source: str | None = None
    import_id: int | None = None
    teaches: bool = False  # Whether it was feedback.
    created_at: int | None = None
    predicted_label_id: int | None = None
    repeats_text: bool = False  # Whether it sent the text that the document had already.
    # The rest is only for a write that brought a text, and did not just relabel it.
    content: Content | None = None
    text_source: str | None = None  # Where the text came from, if that is not the write's source.
    arrival: Arrival = "direct"  # But see `confirms`.

    @property
    def confirms(self) -> bool:
        """Whether a person checked the label and found it right: a review that brought no text."""
        return self.content is None and self.arrival == "review"


type History = list[Revision]


def confirmation(written_at: int, label_id: int, source: str | None) -> Revision:
    return Revision(written_at, label_id, source, arrival="review")


def confirmations(history: History) -> list[Revision]:
    """Those that are about the present text, oldest first."""
    return [each for each in history[text_starts(history)[-1] :] if each.confirms]


def of_unchanged(document: DocumentRow) -> History:
    """A document that has never changed is its own history, and needs no other rows."""
    first = Revision(
        written_at=document.written_at or document.created_at,
        label_id=document.label_id,
        source=document.source,
        import_id=document.import_id,
        teaches=document.taught_at is not None,
        created_at=document.created_at,
        content=document.content,
        arrival=document.arrival,
        predicted_label_id=document.predicted_label_id,
    )
    return [first]


def summed(document: DocumentRow, history: History) -> DocumentRow:
    """The document as this history leaves it. If its text differs, its terms are out of date."""
    of_text = history[text_starts(history)[-1] :]
    first, top = of_text[0], of_text[-1]
    # A person's relabelling carries a lesson over to the new label, but a file's ends it.
    lesson = _last(each for each in of_text if each.teaches or each.import_id)
    created_at = _last(each.created_at for each in history)
    created_at = history[0].written_at if created_at is None else created_at
    assert first.content is not None
    return replace(
        document,
        content=first.content,
        arrival=first.arrival,
        predicted_label_id=_last(each.predicted_label_id for each in of_text),
        label_id=top.label_id,
        source=_last(each.source for each in of_text) or owners(history)[-1],
        taught_at=lesson.written_at if lesson and lesson.teaches else None,
        created_at=created_at,
        written_at=None if top.written_at == created_at else top.written_at,
        import_id=top.import_id,
    )


def text_starts(history: History) -> list[int]:
    return [index for index, each in enumerate(history) if each.content is not None]


def texts(history: History) -> Iterator[Content]:
    """The text that each revision was about."""
    content = None
    for revision in history:
        content = revision.content or content
        assert content is not None
        yield content


def owners(history: History) -> list[str | None]:
    """Whose text each revision was about. A replacement that names no source keeps the owner."""
    found: list[str | None] = [None]
    for each in history:
        found.append((each.content and (each.text_source or each.source)) or found[-1])
    return found[1:]


def without(history: History, is_undone: Callable[[Revision], bool]) -> History:
    """When the revision that brought a text goes, so do those that relabelled it by id alone.

    The next that sent the same text then brings it.
    """
    kept, has_text = [], False
    for revision, text in zip(history, texts(history), strict=True):
        has_text = has_text and revision.content is None
        if is_undone(revision):
            continue
        if revision.repeats_text and not has_text:
            revision = replace(revision, content=text, repeats_text=False)
        if has_text := has_text or revision.content is not None:
            kept.append(revision)
    return kept


def superseded_at(history: History) -> list[int | None]:
    """Since when each revision has mattered only to an undo. None for one that still matters.

    That is the last to say each thing about the present text. The last import is kept too, so that
    learning its file again does not revert later corrections.
    """
    starts = text_starts(history)
    times: list[int | None] = [*(each.written_at for each in history[1:]), None]
    for start, next_start in pairwise(starts):
        times[start] = history[next_start].written_at
    latest_first = range(len(history) - 1, starts[-1] - 1, -1)
    for field in _LASTING:
        times[next((at for at in latest_first if getattr(history[at], field)), -1)] = None
    return times


def trimmed(history: History, oldest: int = 0) -> History:
    """Without what was superseded before that time, or does not fit the limits, oldest first."""
    while len(history) > 1:
        times = superseded_at(history)
        # A text's own revision goes after its relabellings, which it ties with.
        due = [(time, -at) for at, time in enumerate(times) if time is not None]
        old_texts = [each.content.identity for each in history if each.content][:-1]
        fits = len(history) <= MAX_REVISIONS and sum(map(len, old_texts)) <= MAX_OLD_CHARACTERS
        if not due or (fits and min(due)[0] >= oldest):
            break
        history = forgetting(history, history[-min(due)[1]])
    return history


def forgetting(history: History, superseded: Revision) -> History:
    """Unlike an undo, this leaves the document as it is: later texts keep what they inherited."""
    settled, created_at = [], history[0].written_at
    for revision, owner in zip(history, owners(history), strict=True):
        created_at = created_at if revision.created_at is None else revision.created_at
        if revision.content is None or revision is superseded:
            settled.append(revision)
        else:
            inherited = None if revision.source == owner else owner
            settled.append(replace(revision, created_at=created_at, text_source=inherited))
    return without(settled, lambda revision: revision is superseded)


def _last[Value](values: Iterable[Value | None]) -> Value | None:
    return next((each for each in reversed(list(values)) if each is not None), None)
