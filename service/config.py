"""The operator's configuration. Each field is read from `BAYESD_<FIELD>`, or `DATABASE_URL`."""

import difflib
import os
import re
from collections.abc import Mapping
from dataclasses import Field, dataclass, field, fields
from pathlib import Path
from typing import Any

from service.errors import InvalidError

MIB = 1 << 20
ENGLISH = "english"
_PREFIX = "BAYESD_"
_KEY_FILE = "BAYESD_API_KEY_FILE"
_NAMED_ENCODER = re.compile(r"\s*([\w.-]+)\s*=\s*(\S.*?)\s*")
# What Kubernetes injects for a Service named `bayesd` or `bayesd-…`, matched against NAME=value.
_SERVICE_LINK = re.compile(
    r"BAYESD(_\w+)?_("
    r"SERVICE_(HOST|PORT(_\w+)?)="
    r"|PORT_\d+_(TCP|UDP|SCTP)(_ADDR|_PORT|_PROTO)?="
    r"|PORT=(tcp|udp|sctp)://)"
)


def _number(default: int, minimum: int = 1, maximum: int = 1 << 62) -> Any:
    return field(default=default, metadata={"allowed": range(minimum, maximum + 1)})


@dataclass(frozen=True, eq=False)
class Config:
    database_url: str = field(default="sqlite:///bayesd.db", repr=False)
    api_key: str | None = field(default=None, repr=False)
    command: str = "bayesd"  # How the operator runs our commands, for messages that give one.
    host: str = "127.0.0.1"
    port: int = _number(8000, maximum=65535)
    workers: int = _number(0, minimum=0)  # 0 is one per usable core.
    threads: int = _number(8)

    # Where an encoder is: a folder, or `owner/name@revision` on the Hugging Face hub.
    english_encoder: str = "Xenova/all-MiniLM-L6-v2@751bff37182d3f1213fa05d7196b954e230abad9"
    encoders: str | None = None  # Others, as `name=place,name=place`.

    max_text_bytes: int = _number(MIB, maximum=64 * MIB)
    max_body_bytes: int = _number(32 * MIB)
    max_unpacked_bytes: int = _number(256 * MIB)
    max_batch: int = _number(10_000)
    max_batch_terms: int = _number(12_000_000)  # More than 32 MiB of prose has.
    max_upload_rows: int = _number(1_000_000)
    max_label_characters: int = _number(200)
    max_id_bytes: int = _number(512, minimum=64, maximum=1024)  # Must fit an index entry and a URL.
    max_labels: int = _number(5_000)
    max_review_items: int = _number(100_000)
    history_days: int = _number(90, maximum=36_500)
    review_days: int = _number(30, maximum=36_500)

    mirror_bytes: int = _number(1024 * MIB)
    work_bytes: int = _number(256 * MIB)
    changes_bytes: int = _number(64 * MIB, maximum=512 * MIB)
    lock_timeout_seconds: int = _number(10, maximum=86_400)
    statement_timeout_seconds: int = _number(60, maximum=86_400)
    client_timeout_seconds: int = _number(10, maximum=86_400)
    housekeeping_seconds: int = _number(1, minimum=0, maximum=3600)  # 0 turns it off.

    def encoder_places(self) -> dict[str, str]:
        places = {ENGLISH: self.english_encoder}
        for given in filter(str.strip, (self.encoders or "").split(",")):
            if not (match := _NAMED_ENCODER.fullmatch(given)) or match[1] in places:
                raise InvalidError(
                    "BAYESD_ENCODERS must give each encoder a name of its own and a place, as in "
                    f"german=owner/name,ours=/srv/encoder, unlike {given!r}."
                )
            places[match[1]] = match[2]
        return places

    @classmethod
    def from_environment(cls, environment: Mapping[str, str] = os.environ) -> Config:
        environment = {
            variable: value
            for variable, value in environment.items()
            if not _SERVICE_LINK.match(f"{variable}={value}")
        }
        _refuse_misspelt(environment)
        given = {
            setting.name: _parse(variable, environment[variable], setting)
            for variable, setting in _BY_VARIABLE.items()
            if environment.get(variable)
        }
        if environment.get(_KEY_FILE):
            if "api_key" in given:
                raise InvalidError(f"Set BAYESD_API_KEY or {_KEY_FILE}, not both.")
            given["api_key"] = _read_key(Path(environment[_KEY_FILE]))
        return cls(**given)


_BY_VARIABLE = {
    ("" if setting.name == "database_url" else _PREFIX) + setting.name.upper(): setting
    for setting in fields(Config)
}
VARIABLES = [*_BY_VARIABLE, _KEY_FILE]


def _parse(variable: str, value: str, setting: Field[Any]) -> Any:
    allowed = setting.metadata.get("allowed")
    value = value.strip()
    if allowed is None:
        return value
    if not (value.isdecimal() and int(value) in allowed):
        maximum = f" to {allowed[-1]}" if allowed[-1] < 1 << 62 else " up"
        raise InvalidError(
            f"{variable} must be a whole number from {allowed[0]}{maximum}, not {value!r}."
        )
    return int(value)


def _read_key(path: Path) -> str:
    try:
        key = path.read_text("utf-8-sig").strip()
    except (OSError, UnicodeError) as error:
        raise InvalidError(f"{_KEY_FILE} cannot be read: {error}.") from None
    if not key:
        raise InvalidError(f"{_KEY_FILE} names an empty file: {path}.")
    return key


def _refuse_misspelt(environment: Mapping[str, str]) -> None:
    """Only near misses are refused, since orchestrators and clients use the prefix too."""
    known = {variable.removeprefix(_PREFIX): variable for variable in VARIABLES}
    for variable in environment:
        if variable.startswith(_PREFIX) and variable not in VARIABLES:
            meant = difflib.get_close_matches(variable.removeprefix(_PREFIX), known, 1, 0.75)
            if meant:
                raise InvalidError(f"{variable} is not a setting. Did you mean {known[meant[0]]}?")
