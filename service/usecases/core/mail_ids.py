"""The id of a mail: its Message-ID, unless another text has that, and otherwise its hash.

A sender can write any Message-ID, so that alone never makes two mails the same.
"""

import re
from collections.abc import Sequence
from typing import NamedTuple, Self

from service import store
from service.bayes.text import Content
from service.bayes.text.content import EMAIL
from service.config import Config
from service.markup import mail
from service.store.documents import DocumentRow
from service.store.review_items import ReviewItemRow
from service.usecases.core.view import ModelView

_MESSAGE_ID = re.compile(r"<[!-;=?-~]+>")


class MailId(NamedTuple):
    preferred: str
    by_hash: str

    @classmethod
    def of(cls, content: Content, config: Config) -> Self:
        header, digest = mail.identify(content.text)
        found, by_hash = _MESSAGE_ID.search(header), f"mail-{digest}"
        return cls(found[0] if found and len(found[0]) <= config.max_id_bytes else by_hash, by_hash)


class Place(NamedTuple):
    id: str
    held: DocumentRow | ReviewItemRow | None  # The same mail, if the model has it already.


def places_of(view: ModelView, mails: Sequence[MailId]) -> list[Place]:
    ids = [each for pair in mails for each in pair]
    held: dict[str, DocumentRow | ReviewItemRow] = {}
    if ids and view.model.review_items:
        held |= store.review_items.by_ids(view.connection, view.model.id, ids)
    held |= view.documents(ids)
    # By Message-ID, the hash of the mail that has it.
    owners = {
        each.preferred: _hash_of(row.content, view.config)
        for each in mails
        if (row := held.get(each.preferred))
    }
    places = []
    for preferred, by_hash in mails:
        is_owner = by_hash not in held and owners.setdefault(preferred, by_hash) == by_hash
        chosen = preferred if is_owner else by_hash
        places.append(Place(chosen, held.get(chosen)))
    return places


def _hash_of(content: Content, config: Config) -> str:
    return MailId.of(content, config).by_hash if content.format == EMAIL else ""
