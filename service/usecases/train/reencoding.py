"""Bringing stored documents' vectors into line with the model's encoder, a few at a time.

Each step is an ordinary edit that saves how far it got, so the work goes on after a kill.
"""

from collections.abc import Callable, Iterator, Mapping
from contextlib import suppress
from itertools import chain, islice

from service import store
from service.errors import EncoderUnavailableError
from service.store import packing
from service.store.documents import DocumentRow
from service.usecases.core import Edit, ModelView, Service, editing, encoding, reading

# Encoding this many long texts takes a few seconds, which is well within a lease.
_DOCUMENTS_PER_STEP = 500


def catch_up(
    service: Service, model_name: str, advance: Callable[[int], object] = lambda documents: None
) -> None:
    """For a command, which has no background to leave it to.

    The command's own change is committed by now, so a missing encoder does not make it fail.
    """
    with suppress(EncoderUnavailableError):
        while (done := step(service, model_name)) is not None:
            advance(done)


def step_under_lease(service: Service, model_name: str) -> bool:
    """False if another process has the lease. A step that fails is tried again when it runs out."""
    with editing(service, model_name, wait_briefly=True) as edit:
        if not edit.take_lease():
            return False
    step(service, model_name)
    with editing(service, model_name) as edit:
        edit.model.lease_ends_at = 0
    return True


def step(service: Service, model_name: str) -> int | None:
    """How many documents it encoded, or None if there was nothing to do."""
    with reading(service, model_name) as view:
        model = view.model
        if model.encode_after is None:
            return None
        contents = [each.content for each in _next(view) if _is_stale(view, each)]
    vectors: dict[str, bytes] = {}
    if model.settings.encoder is not None:
        encoder = service.encoders.get(model.settings.encoder, model.encoder_tag)
        packed = encoding.packed_vectors_of(encoder, contents)
        vectors = {each.identity: vector for each, vector in zip(contents, packed, strict=True)}
    with editing(service, model_name) as edit:
        is_wanted = edit.model.encode_after is not None
        return (
            _save(edit, vectors) if is_wanted and edit.model.encoder_tag == model.encoder_tag else 0
        )


def left(view: ModelView) -> int:
    """How many documents the model's encoder has yet to encode."""
    model = view.model
    if model.encoder_tag is None or model.encode_after is None:
        return 0
    return view.labels.documents - store.term_counts.count_encoded(view.connection, model)


def _save(edit: Edit, vectors: Mapping[str, bytes]) -> int:
    """The documents are read again, and it stops at one whose text has changed meanwhile."""
    model, changed, documents = edit.model, [], list(_next(edit))
    for document in documents:
        if _is_stale(edit, document):
            vector = vectors.get(document.content.identity)
            if vector is None and model.encoder_tag is not None:
                break
            changed.append((document, vector))
        model.encode_after = document.position
    else:
        if len(documents) < _DOCUMENTS_PER_STEP:
            model.encode_after = None
            edit.tune_soon()
    edit.set_vectors(changed)
    return len(changed)


def _next(view: ModelView) -> Iterator[DocumentRow]:
    pages = store.documents.scan(view.connection, view.model.id, after=view.model.encode_after)
    return islice(chain.from_iterable(pages), _DOCUMENTS_PER_STEP)


def _is_stale(view: ModelView, document: DocumentRow) -> bool:
    return packing.tag_of(document.vector) != view.model.encoder_tag
