"""The rules for what users send, whichever door it came through."""

import re
import secrets
from collections.abc import Iterable, Sequence
from datetime import UTC, datetime, timedelta

from service.bayes.text.characters import normalise
from service.clock import now
from service.config import Config
from service.errors import BayesdError, InvalidError, TooLargeError

MODEL_NAME = r"[a-z0-9][a-z0-9_-]{0,63}"
MAX_SOURCE_LENGTH = 255
NO_WORDS = "The text has no words to learn from."

_MODEL_NAME = re.compile(MODEL_NAME)
_CONTROL = re.compile(r"[\x00-\x1f\x7f-\x9f\ud800-\udfff]")
_EPOCH = datetime(1970, 1, 1, tzinfo=UTC)
_MICROSECOND = timedelta(microseconds=1)


def is_model_name(name: str) -> bool:
    return _MODEL_NAME.fullmatch(name) is not None


def model_name(name: str, field: str = "name") -> str:
    if not is_model_name(name):
        raise InvalidError.of(
            field,
            "A model's name is up to 64 lower-case letters, digits, - and _, "
            "and starts with a letter or digit.",
        )
    return name


def label(name: str, config: Config, field: str = "label") -> str:
    name = name.strip()
    if len(name) > config.max_label_characters:
        raise InvalidError.of(field, f"Longer than {config.max_label_characters} characters.")
    return _printable(name, field)


def document_id(value: str, config: Config, field: str = "id") -> str:
    if (
        len(value) > config.max_id_bytes
        or len(_printable(value, field).encode()) > config.max_id_bytes
    ):
        raise InvalidError.of(field, f"Longer than {config.max_id_bytes} bytes.")
    if value in (".", ".."):
        raise InvalidError.of(field, "Cannot be . or .., which no URL can address.")
    return value


def source(value: str | None, field: str = "source") -> str | None:
    if value is not None and len(value) > MAX_SOURCE_LENGTH:
        raise InvalidError.of(field, f"Longer than {MAX_SOURCE_LENGTH} characters.")
    return None if value is None else _printable(value, field)


def as_source(file_name: str) -> str:
    """A file's name, made fit to be a source."""
    return _CONTROL.sub("_", file_name)[:MAX_SOURCE_LENGTH].strip() or "upload"


def not_blank(value: str, field: str) -> str:
    """Invisible characters are blank too."""
    if not normalise(value).strip():
        raise InvalidError.of(field, "Must not be blank.")
    return value


def normalised(text: str, config: Config, field: str = "text") -> str:
    """A text ready for counting. The limit holds twice, since one character can become 18."""
    _limit_size(text, config, field, "")
    folded = normalise(text)
    if not folded.isascii():
        _limit_size(folded, config, field, " once its ligatures are spelt out")
    return folded


def all_normalised(texts: Sequence[str], config: Config, field: str) -> list[str]:
    """`field` names a text by its index, as in `texts.{}`."""
    limit_batch(len(texts), config, field.partition(".")[0])
    if all(map(str.isascii, texts)) and max(map(len, texts), default=0) <= config.max_text_bytes:
        return list(map(normalise, texts))  # Plain letters stay the size they are.
    folded: list[str] = []
    characters = 0
    for index, text in enumerate(texts):
        try:
            folded.append(normalised(text, config))
        except BayesdError as error:
            raise error.of(field.format(index), error.fields["text"][0]) from None
        characters += len(folded[-1])
        if characters > config.max_body_bytes:
            raise TooLargeError(
                f"The texts come to more than {config.max_body_bytes:,} characters once their "
                "ligatures are spelt out. Send fewer at a time."
            )
    return folded


def limit_batch(size: int, config: Config, field: str) -> None:
    if size > config.max_batch:
        raise TooLargeError.of(
            field, f"{size:,} is more than the {config.max_batch:,} of one batch. Split it."
        )


def refuse_repeats(ids: Iterable[str | None], field: str) -> None:
    first_at: dict[str, int] = {}
    for index, value in enumerate(ids):
        if value is not None and first_at.setdefault(value, index) != index:
            raise InvalidError.of(
                field.format(index), f"Repeats the id at index {first_at[value]}."
            )


def new_id() -> str:
    """Starts with the time, so that new ids land together in their index."""
    return f"{now():013x}{secrets.token_hex(6)}"


def microseconds(moment: datetime | None) -> int | None:
    return None if moment is None else (moment - _EPOCH) // _MICROSECOND


def timestamp(stored: int | None) -> str | None:
    """A stored time in RFC 3339."""
    return None if stored is None else f"{_EPOCH + stored * _MICROSECOND:%Y-%m-%dT%H:%M:%S.%fZ}"


def _printable(value: str, field: str) -> str:
    if _CONTROL.search(value):
        raise InvalidError.of(field, "Must not hold a control character, such as a line break.")
    return not_blank(value, field)


def _limit_size(text: str, config: Config, field: str, when: str) -> None:
    try:
        size = len(text) if text.isascii() else len(text.encode())
    except UnicodeEncodeError:
        raise InvalidError.of(field, "Is not valid Unicode. Check its encoding.") from None
    if size > config.max_text_bytes:
        raise TooLargeError.of(field, f"Longer than {config.max_text_bytes:,} bytes{when}.")
