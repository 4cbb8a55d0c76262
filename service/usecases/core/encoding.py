"""Encoding what a model's encoder has to read. No lock may be held meanwhile."""

from collections.abc import Sequence

from service.bayes.counts.vectors import Quantised, quantise
from service.bayes.text import Content
from service.encoders import Encoder
from service.mirrors import Mirror
from service.store import packing
from service.usecases.core import budget
from service.usecases.core.service import Service

_BYTES_PER_DIMENSION = 16


def vectors_of(encoder: Encoder, contents: Sequence[Content]) -> Quantised:
    budget.reserve(len(contents) * encoder.dimensions * _BYTES_PER_DIMENSION)
    return quantise(encoder.encode([content.prose for content in contents]))


def packed_vectors_of(encoder: Encoder, contents: Sequence[Content]) -> list[bytes]:
    return packing.pack_vectors(encoder.tag, vectors_of(encoder, contents))


def prepare(service: Service, mirror: Mirror) -> Encoder:
    """Give the mirror the vectors of its labels' names, and return its encoder."""
    model = mirror.model
    assert model.settings.encoder is not None
    encoder = service.encoders.get(model.settings.encoder, model.encoder_tag)
    if mirror.name_vectors is None:
        mirror.name_vectors = encoder.encode_names(
            [x.name for x in (*mirror.in_use, *mirror.unseen)]
        )
    return encoder
