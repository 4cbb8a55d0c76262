"""Which of a model's documents the rows of a file stand for."""

import hashlib
import re
import zlib
from collections import defaultdict
from collections.abc import Iterable, Sequence
from dataclasses import replace
from itertools import count

import numpy as np
from more_itertools import chunked

from service import store
from service.bayes.text import Content, terms_of
from service.errors import ConflictError
from service.formats import Record, spell_option
from service.results import Target, labels_of
from service.store import history
from service.store.documents import DocumentRow
from service.usecases.core import Edit, ModelView
from service.usecases.train.drafts import Draft

# The ids that bayesd makes up: for a file's row, for a document sent alone, and for feedback.
_ID_OF_ROW = re.compile(r"[0-9a-f]{24}-[0-9]+")
_MADE_UP_ID = re.compile(rf"{_ID_OF_ROW.pattern}|[0-9a-f]{{25}}|text-[0-9a-f]{{32}}")
# So many of the ids that a file shares with the model are enough to judge it by.
_MAX_SHARED_COMPARED, _IDS_PER_LOOKUP = 1000, 500
# Two texts are versions of one if this share of the shorter's terms is in the other.
_MIN_OVERLAP = 0.5
_MIN_UNRELATED = 2


def digest(content: Content) -> str:
    """With the number of its repeat in the file, this is the id of a row that has none."""
    return hashlib.blake2b(content.identity.encode(), digest_size=12).hexdigest()


def label_order(target: Target) -> int:
    """A text's repeats are numbered in this order of their labels, and not of their rows."""
    return zlib.crc32("\n".join(labels_of(target)).encode())


def match_by_text(
    view: ModelView, drafts: Sequence[Draft], repeats: Sequence[int | None], last: int
) -> None:
    """Point rows whose ids are new at the documents, up to position `last`, that hold their texts.

    `repeats` is, for a row with no id of its own, which repeat of its text it is. Such a row
    takes that copy's id. A row with an id stands only for a copy whose id was made up, and gives
    it its own, unless a caller was told that id and may still use it.
    """
    known = view.documents([draft.id for draft in drafts if draft.id]) if last else {}
    new = [pair for pair in zip(drafts, repeats, strict=True) if last and pair[0].id not in known]
    wanted: dict[int, int] = defaultdict(int)
    for draft, repeat in new:
        wanted[draft.fingerprint] = max(wanted[draft.fingerprint], repeat or 0) + 1
    copies: dict[str, list[DocumentRow]] = defaultdict(list)
    for copy in store.documents.with_fingerprints(view.connection, view.model.id, wanted, last):
        copies[copy.content.identity].append(copy)

    taken, renamed = set(known), []
    without_own_id = {
        text: (each for each in held if _MADE_UP_ID.fullmatch(each.id))
        for text, held in copies.items()
    }
    by_repeat = {text: _by_repeat(view, held) for text, held in copies.items()}
    for draft, repeat in new:
        if (text := draft.content.identity) not in copies:
            continue
        free = without_own_id[text] if repeat is None else [by_repeat[text].get(repeat)]
        if match := next((each for each in free if each and each.id not in taken), None):
            taken.add(match.id)
            if (
                repeat is None
                and draft.id
                and _ID_OF_ROW.fullmatch(match.id)
                and isinstance(view, Edit)
            ):
                renamed.append((match, replace(match, id=draft.id)))
            else:
                draft.id = match.id
    if isinstance(view, Edit):
        view.add([new for _, new in renamed], replacing=[old for old, _ in renamed])


def require_related(view: ModelView, records: Iterable[Record], file_name: str) -> None:
    """Raise an error if the file's ids are evidently those of other texts in the model."""
    shared, unrelated = 0, []
    for some in chunked((each for each in records if each.id), _IDS_PER_LOOKUP):
        found = view.documents([each.id for each in some if each.id])
        histories = view.histories(list(found.values()))
        for record in some:
            if document := found.get(record.id or ""):
                shared += 1
                texts = history.texts(histories[document.position])
                if record.content not in texts and not _are_related(
                    record.content, document.content
                ):
                    unrelated.append(record)
        if shared >= _MAX_SHARED_COMPARED:
            break
    if len(unrelated) >= _MIN_UNRELATED and 2 * len(unrelated) > shared:
        first = unrelated[0]
        raise ConflictError(
            f"{file_name}: most of the ids that it shares with the model belong to unrelated texts "
            f"there, such as {first.id!r} in row {first.row}. Learning it would replace those.",
            "ids_unrelated",
            advice=f"To keep both, give its rows other ids or none. To go on, pass "
            f"{spell_option('replace')}.",
        )


def _by_repeat(view: ModelView, copies: Sequence[DocumentRow]) -> dict[int, DocumentRow]:
    """The copies of one text, by the repeats that do not find a document under their own id."""
    prefix = f"{digest(copies[0].content)}-"
    own = {copy.id for copy in copies if copy.id.startswith(prefix)}
    others = [copy for copy in copies if copy.id not in own]
    others.sort(key=lambda copy: label_order(view.targets[copy.label_id]))
    repeats = (repeat for repeat in count() if f"{prefix}{repeat + 1}" not in own)
    return dict(zip(repeats, others, strict=False))


def _are_related(first: Content, second: Content) -> bool:
    terms = terms_of([first, second])
    one, other = np.split(terms.keys, terms.offsets[1:2])
    return len(np.intersect1d(one, other)) >= _MIN_OVERLAP * min(len(one), len(other))
