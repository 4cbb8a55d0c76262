"""Checks on what users send, shared by the API, the console and the commands."""

import re
import secrets
import unicodedata
from collections.abc import Collection, Iterable, Mapping, Sequence
from typing import Any

from service.bayes.one_vs_rest.base import MAX_LABELS_PER_TEXT
from service.bayes.text import Content
from service.bayes.text.characters import normalise
from service.bayes.text.content import EMAIL
from service.clock import now
from service.config import Config
from service.errors import InvalidError, TooLargeError
from service.results import Target

MODEL_NAME = r"[a-z0-9][a-z0-9_-]{0,63}"
MAX_SOURCE_LENGTH = 255
MAX_FIELDS = MAX_FIELD_NAME_LENGTH = 100
NO_WORDS = "The text has no words to learn from."

_ONCE_NORMALISED = " once its ligatures are spelt out"
_MODEL_NAME = re.compile(MODEL_NAME)
_CONTROL = re.compile(r"[\x00-\x1f\x7f-\x9f\ud800-\udfff]")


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


def model_prefix(prefix: str, field: str = "prefix") -> str:
    """The start of a model's name, without the `*` that may follow it. It may be empty."""
    start = prefix.removesuffix("*")
    if start and not is_model_name(start):
        raise InvalidError.of(field, "Must be the start of a model's name, such as acme-.")
    return start


def label(name: str, config: Config, field: str = "label") -> str:
    name = name.strip()
    if len(name) > config.max_label_characters:
        raise InvalidError.of(field, f"Longer than {config.max_label_characters} characters.")
    return _printable(name, field)


def target(given: Target, config: Config, field: str = "label") -> Target:
    """A list is blamed on the field's plural."""
    if isinstance(given, str):
        return label(given, config, field)
    if len(given) > MAX_LABELS_PER_TEXT:
        raise InvalidError.of(f"{field}s", f"A text can have at most {MAX_LABELS_PER_TEXT} labels.")
    return [label(name, config, f"{field}s") for name in given]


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
    """A file's name, turned into a valid source."""
    return _CONTROL.sub("_", file_name)[:MAX_SOURCE_LENGTH].strip() or "upload"


def not_blank(value: str, field: str) -> str:
    """Invisible characters are blank too."""
    if not normalise(value).strip():
        raise InvalidError.of(field, "Must not be blank.")
    return value


def check_content(content: Content, config: Config, field: str = "text") -> None:
    """The size is limited after normalising too, since one character can become 18."""
    if content.is_plain:
        _limit_size(content.text, config, field, "")
        if not content.text.isascii():
            _limit_size(content.normalised, config, field, _ONCE_NORMALISED)
        return
    _check_field_names(content.fields or {}, re.sub("texts?", "fields", field))
    when = " without its attachments" * (content.format == EMAIL) + " with its fields" * bool(
        content.fields
    )
    _limit_size("".join([content.text, *(content.fields or {}).values()]), config, field, when)
    counted = "".join([content.normalised, *content.normalised_fields.values()])
    _limit_size(counted, config, field, _ONCE_NORMALISED)


def check_contents(contents: Sequence[Content], config: Config, field: str) -> None:
    """`field` names a text by its index, as in `texts.{}`."""
    limit_batch(len(contents), config, field.partition(".")[0])
    characters = sum([len(content.text) for content in contents])
    for index, content in enumerate(contents):
        text = content.text
        if content.is_plain and text.isascii() and len(text) <= config.max_text_bytes:
            continue  # Normalising does not change the size of ASCII.
        check_content(content, config, field.format(index))
        characters += content.counted_size - len(text)
        if characters > config.max_body_bytes:
            raise TooLargeError(
                f"The texts come to more than {config.max_body_bytes:,} characters once their "
                "ligatures are spelt out. Send fewer at a time."
            )


def probabilities_by_label(settings: Mapping[str, Any], config: Config) -> dict[str, Any]:
    """Those of the settings that give labels a probability, with their labels checked."""
    checked = {}
    for field in ("priors", "thresholds"):
        if isinstance(given := settings.get(field), dict):
            checked[field] = {label(name, config, field): value for name, value in given.items()}
            if len(set(map(_without_case, checked[field]))) < len(given):
                raise InvalidError.of(field, "Names one label twice.")
    if sum(checked.get("priors", {}).values()) > 1 + 1e-9:
        raise InvalidError.of("priors", "The probabilities sum to more than 1.")
    return checked


def limit_batch(size: int, config: Config, field: str) -> None:
    if size > config.max_batch:
        raise TooLargeError.of(
            field, f"{size:,} is more than the {config.max_batch:,} of one batch. Split it."
        )


def require_unique(ids: Iterable[str | None], field: str) -> None:
    first_at: dict[str, int] = {}
    for index, value in enumerate(ids):
        if value is not None and first_at.setdefault(value, index) != index:
            raise InvalidError.of(
                field.format(index), f"Repeats the id at index {first_at[value]}."
            )


def new_id() -> str:
    """Starts with the time, so that new ids are adjacent in the index and insert quickly."""
    return f"{now():013x}{secrets.token_hex(6)}"


def _without_case(name: str) -> str:
    """Width is kept, because an older model may hold a label in both widths."""
    return unicodedata.normalize("NFC", unicodedata.normalize("NFC", name).casefold())


def _printable(value: str, field: str) -> str:
    if _CONTROL.search(value):
        raise InvalidError.of(field, "Must not hold a control character, such as a line break.")
    return not_blank(value, field)


def _check_field_names(names: Collection[str], field: str) -> None:
    if len(names) > MAX_FIELDS:
        raise InvalidError.of(field, f"There are more than {MAX_FIELDS} fields.")
    for name in names:
        if len(name) > MAX_FIELD_NAME_LENGTH:
            raise InvalidError.of(field, f"A name is over {MAX_FIELD_NAME_LENGTH} characters long.")
        if _CONTROL.search(name) or not normalise(name).strip():
            raise InvalidError.of(field, f"The name {name!r} is blank or has a control character.")


def _limit_size(text: str, config: Config, field: str, when: str) -> None:
    try:
        size = len(text) if text.isascii() else len(text.encode())
    except UnicodeEncodeError:
        raise InvalidError.of(field, "Is not valid Unicode. Check its encoding.") from None
    if size > config.max_text_bytes:
        raise TooLargeError.of(field, f"Longer than {config.max_text_bytes:,} bytes{when}.")
