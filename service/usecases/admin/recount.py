"""Counting stored texts again after the term rules have changed.

Each step is an ordinary edit that also saves how far it got. So the counts equal the documents at
every moment, and after a kill the work goes on from there.
"""

import logging
from collections.abc import Callable
from contextlib import suppress
from dataclasses import replace

from service import store
from service.bayes.text.terms import RULES_VERSION
from service.errors import ConflictError, EncoderUnavailableError, NotFoundError, UnavailableError
from service.store.models import ModelRow
from service.usecases.core import Service, editing, reading
from service.usecases.quality import tuning
from service.usecases.train.drafts import Draft, tokenise

_log = logging.getLogger(__name__)
_MAX_STEP_CHARACTERS, _MAX_STEP_DOCUMENTS = 4 << 20, 20_000

# Is told a model's name, how many of its documents are done, and how many it has.
type Report = Callable[[str, int, int], object]


def describe(model_name: str, done: int, total: int) -> str:
    return f"Upgrading the model {model_name}: {done:,} of {total:,} documents counted again."


def log_progress(model_name: str, done: int, total: int) -> None:
    _log.info(describe(model_name, done, total))


def recount_outdated(service: Service, report: Report = log_progress) -> bool:
    """Says whether any model had older term rules."""
    with service.database.snapshot() as connection:
        outdated = store.models.with_other_term_rules(connection)
    if any(model.term_rules > RULES_VERSION for model in outdated):
        reason = "The database's terms are from a newer release of bayesd. Upgrade bayesd."
        raise ConflictError(reason, "schema_too_new")
    for model in outdated:
        _recount(service, model, report)
    return bool(outdated)


def _recount(service: Service, model: ModelRow, report: Report) -> None:
    is_done = False
    while not is_done:
        try:
            is_done = _step(service, model.name, report)
        except NotFoundError:
            return  # A replica that was ready sooner has deleted it.
        except UnavailableError as error:
            if error.code != "busy":  # As when several replicas start together.
                raise


def _step(service: Service, model_name: str, report: Report) -> bool:
    """Says whether the model is up to date."""
    with editing(service, model_name) as edit:
        model, old, characters = edit.model, [], 0
        if model.term_rules == RULES_VERSION:
            return True
        for page in store.documents.scan(edit.connection, model.id, after=model.recounted_to):
            old += page
            characters += sum(document.content.size for document in page)
            if characters >= _MAX_STEP_CHARACTERS or len(old) >= _MAX_STEP_DOCUMENTS:
                break
        drafts = [Draft(document.content, "") for document in old]
        spellings = tokenise(drafts)
        pairs = zip(old, drafts, strict=True)
        changed = [(row, to) for row, to in pairs if row.fingerprint != to.fingerprint]
        new = [replace(row, terms=to.terms, fingerprint=to.fingerprint) for row, to in changed]
        edit.add(new, spellings, replacing=[row for row, _ in changed])
        model.recounted_to = old[-1].position if old else model.recounted_to
    if old:
        with reading(service, model_name) as view:
            done = store.documents.count_up_to(view.connection, model.id, old[-1].position)
        report(model_name, done, edit.labels.documents)
        return False
    with suppress(EncoderUnavailableError):  # The service must start, so that this can be mended.
        tuning.tune(service, model_name)
    with editing(service, model_name) as edit:
        edit.model.term_rules, edit.model.recounted_to = RULES_VERSION, None
    return True
