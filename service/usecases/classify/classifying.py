"""Classifying texts with a model as it is now."""

from collections.abc import Sequence
from typing import Annotated

import numpy as np
from msgspec import Struct
from msgspec.structs import astuple

from service import prometheus
from service.bayes.compiled import Integers
from service.bayes.counts.vectors import Vectors, dequantise
from service.bayes.text import Content, in_batches
from service.decision.results import Result
from service.encoders import Encoder
from service.errors import TooLargeError, UnavailableError, WouldBlock
from service.results import Version, doc
from service.store.models import base_stamp
from service.usecases.classify.explaining import explain
from service.usecases.classify.scorer import (
    DEFAULT_OPTIONS,
    MAX_LABELS_SCORED_AT_ONCE,
    Options,
    Scorer,
    uses_encoder,
)
from service.usecases.classify.tenant import Tenant
from service.usecases.core import Service, budget, encoding, inputs, reading

MAX_SCORES = 1_000_000
_NO_KEYS = np.zeros(0, np.int64)

# With its share of the reply's JSON.
_BYTES_PER_SCORE, _BYTES_PER_EXPLANATION = 200, 4000
# An explanation is as much work as scoring so many labels.
_LABELS_PER_EXPLANATION = 5000

_Method = Annotated[str, doc("The method that answered.")]
_Calibrated = Annotated[bool, doc("Whether the probabilities are right as often as they say.")]


class Classification(Result, kw_only=True):
    method: _Method
    calibrated: _Calibrated
    version: Version


class Classifications(Struct):
    results: list[Result]
    method: _Method
    calibrated: _Calibrated
    version: Version


def classify(
    service: Service,
    model_name: str,
    content: Content,
    options: Options = DEFAULT_OPTIONS,
    stamp: int | None = None,
    may_block: bool = True,
    is_traffic: bool = False,
) -> Classification:
    """`stamp` is the model's, if the caller has just read it. That saves a query.

    With `is_traffic`, the answer counts towards the model's traffic.
    """
    inputs.check_content(content, service.config)
    batch = classify_checked(service, model_name, [content], options, stamp, may_block, is_traffic)
    _count_abstentions(batch.results)
    method, calibrated, version = batch.method, batch.calibrated, batch.version
    fields = astuple(batch.results[0])
    return Classification(*fields, method=method, calibrated=calibrated, version=version)


def classify_batch(
    service: Service,
    model_name: str,
    contents: Sequence[Content],
    options: Options = DEFAULT_OPTIONS,
    stamp: int | None = None,
    may_block: bool = True,
    is_traffic: bool = False,
) -> Classifications:
    inputs.check_contents(contents, service.config, "texts.{}")
    text_bytes = _BYTES_PER_EXPLANATION * options.explain
    if len(contents) * (text_bytes + options.top * _BYTES_PER_SCORE) >= budget.MIN_RESERVED_BYTES:
        if not may_block:
            raise WouldBlock
        with reading(service, model_name) as view:
            top = min(options.top, len(view.labels.by_id) + len(view.base_labels))
            text_bytes *= view.model.settings.rule.max_explanations
        budget.reserve(len(contents) * (text_bytes + top * _BYTES_PER_SCORE))
    batch = classify_checked(service, model_name, contents, options, stamp, may_block, is_traffic)
    _count_abstentions(batch.results)
    return batch


def classify_checked(
    service: Service,
    model_name: str,
    contents: Sequence[Content],
    options: Options,
    stamp: int | None = None,
    may_block: bool = True,
    is_traffic: bool = False,
) -> Classifications:
    """For contents that are known to be within the limits. All results are from one version."""
    encoder: Encoder | None = None
    tenant: Tenant | None = None
    vectors = None
    while True:
        with service.mirrors.using(model_name, stamp, may_block) as mirror:
            if (base := mirror.model.settings.base) is not None:
                if tenant:
                    raise UnavailableError("The model's base was changed just then. Try again.")
                tenant = Tenant(mirror, contents, options, may_block)
                model_name, stamp = base, base_stamp(stamp)
                continue
            is_encoded = uses_encoder(mirror, tenant.of_base if tenant else options)
            if not is_encoded or (
                encoder
                and encoder.tag == mirror.model.encoder_tag
                and mirror.name_vectors is not None
            ):
                scorer = (
                    tenant.pair_with(mirror, service.mirrors, may_block)
                    if tenant
                    else Scorer.cached(mirror, options)
                )
                results, keys = _answer(
                    scorer, contents, vectors if is_encoded else None, options, may_block
                )
                break
        if not may_block:
            raise WouldBlock(is_light=len(contents) == 1)
        # Encoding is done without the lock, so the labels or the encoder may change meanwhile.
        earlier, encoder, stamp = encoder, encoding.prepare(service, mirror), mirror.model.stamp
        if encoder is not earlier:
            vectors = dequantise(encoding.vectors_of(encoder, contents))
            if tenant:
                tenant.encode_examples(encoder)
    model = (tenant.mirror if tenant else mirror).model
    if is_traffic:
        service.traffic.count(model.id, results, keys)
    return Classifications(results, scorer.method.name, scorer.calibrated, model.version)


def _answer(
    scorer: Scorer | Tenant,
    contents: Sequence[Content],
    vectors: Vectors | None,
    options: Options,
    may_block: bool,
) -> tuple[list[Result], Integers]:
    """Also returns the terms of the last batch."""
    if len(contents) * scorer.cutoffs.top > MAX_SCORES:
        reason = f"The reply would hold over {MAX_SCORES:,} scores."
        raise TooLargeError.of("top", f"{reason} Lower it, or send fewer texts.")
    cost = len(contents) * (len(scorer.names) + _LABELS_PER_EXPLANATION * options.explain)
    if not may_block and cost > MAX_LABELS_SCORED_AT_ONCE:
        raise WouldBlock
    results: list[Result] = []
    keys = _NO_KEYS
    columns = {name: at for at, name in enumerate(scorer.names)} if options.explain else {}
    for batch in in_batches(contents):
        of_batch = None if vectors is None else vectors[len(results) :][: len(batch)]
        terms, scores, decided = scorer.answer(batch, of_batch)
        if options.explain:
            for text, result in enumerate(decided):
                read = terms.of_text(text), None if of_batch is None else of_batch[text]
                explain(
                    result,
                    scorer,
                    *read,
                    scores.log_scores[text],
                    columns,
                    by_word=options.explain_words,
                )
        results += decided
        keys = terms.keys
    return results, keys


def _count_abstentions(results: list[Result]) -> None:
    for result in results:
        if result.abstained:
            prometheus.abstentions.labels(result.abstained).inc()
