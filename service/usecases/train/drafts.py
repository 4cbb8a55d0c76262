"""Documents on their way into a model: what was given, checking it, and tokenising it."""

import sys
from collections.abc import Sequence
from dataclasses import dataclass

from msgspec import UNSET, UnsetType

from service.bayes.text import Content, Spellings, in_batches, terms_of
from service.config import Config
from service.errors import TooLargeError
from service.model_settings import ModelSettings
from service.results import Target
from service.store import packing
from service.store.documents import Arrival, DocumentRow
from service.usecases.core import ModelView, Service, encoding, inputs
from service.usecases.core.mail_ids import MailId, places_of


@dataclass(slots=True)
class Draft:
    """A document as it was given, on its way into a model."""

    content: Content
    label: Target
    id: str | None = None
    source: str | None = None
    arrival: Arrival = "direct"
    predicted: Target | None = None
    # Whether this is feedback, whose label the text is answered with from now on.
    teaches: bool = False
    # Whether the content was read from the model under this id, and so must still be there.
    was_looked_up: bool = False
    was_waiting: bool = False  # Whether that was in the review queue, where it must still be.
    created_at: int | None = None
    import_id: int | None = None
    # The label that the document must have by now, if it exists. None means that it must not.
    if_label: Target | UnsetType | None = UNSET
    may_replace: bool = True  # Whether it may take the id of a document that has another text.
    # Whether the text counts as this write's own even if the document has it already.
    owns_text: bool = False
    # For a mail that is to get its own id, which is chosen when the model is locked.
    mail_id: MailId | None = None
    # Put before the field's name in an error, such as `documents.3.`.
    field_prefix: str = ""
    # Filled in by `tokenise`.
    terms: bytes = b""
    fingerprint: int = 0
    vector: bytes | None = None  # Filled in by `prepare`, if the model has an encoder.
    # Filled in by writing it: the time of its revision, if it changed anything.
    written_at: int | None = None
    relabels: tuple[Target, Target] | None = None  # The label that it replaced, and its own.
    is_overruled: bool = False  # A file's row that a later correction has overruled.

    @property
    def times_counted(self) -> int:
        """A multi-label model counts a text's terms overall, and under each of its labels."""
        return 1 + len(self.label) if isinstance(self.label, list) else 1


def check(draft: Draft, config: Config) -> None:
    """Validate the label, id and source, and trim the label."""
    draft.label = inputs.target(draft.label, config, f"{draft.field_prefix}label")
    if isinstance(draft.if_label, str | list):
        draft.if_label = inputs.target(draft.if_label, config, "if_label")
    inputs.source(draft.source, f"{draft.field_prefix}source")
    if draft.id is not None:
        inputs.document_id(draft.id, config, f"{draft.field_prefix}id")


def place_mails(view: ModelView, drafts: Sequence[Draft]) -> None:
    """Give tokenised mails their ids. Of one that is a document already, the first copy stays."""
    mails = [(draft, draft.mail_id) for draft in drafts if draft.mail_id]
    places = places_of(view, [mail_id for _, mail_id in mails]) if mails else []
    for (draft, _), place in zip(mails, places, strict=True):
        draft.id = place.id
        if isinstance(held := place.held, DocumentRow):
            draft.content, draft.vector = held.content, held.vector
            draft.terms, draft.fingerprint = held.terms, held.fingerprint


def prepare(
    service: Service,
    model_name: str,
    drafts: Sequence[Draft],
    settings: ModelSettings | None = None,
) -> Spellings:
    """All the work on their texts, which is done before the model is locked."""
    spellings = tokenise(drafts, service.config.max_batch_terms)
    if name := (settings or service.settings_of(model_name)).encoder:
        contents = [draft.content for draft in drafts]
        vectors = encoding.packed_vectors_of(service.encoders.get(name), contents)
        for draft, vector in zip(drafts, vectors, strict=True):
            draft.vector = vector
    return spellings


def tokenise(drafts: Sequence[Draft], max_terms: int = sys.maxsize) -> Spellings:
    """Give the drafts their terms, and return the spellings of their words."""
    spellings, remaining, counted = Spellings(), iter(drafts), 0
    for batch in in_batches([draft.content for draft in drafts]):
        terms = terms_of(batch)
        fingerprints = terms.fingerprints().tolist()
        for packed, fingerprint in zip(packing.pack_terms(terms), fingerprints, strict=True):
            draft = next(remaining)
            draft.terms, draft.fingerprint = packed, fingerprint
            counted += packing.count_terms(packed) * draft.times_counted
        if counted > max_terms:
            how = ", counted again for each of their labels" * (draft.times_counted > 1)
            reason = f"The texts hold over {max_terms:,} terms{how}."
            raise TooLargeError(f"{reason} Send fewer at a time, or shorter ones.")
        spellings.note(terms)
    return spellings
