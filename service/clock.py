"""Times as they are stored: microseconds since 1970, in UTC."""

import time
from datetime import UTC, datetime, timedelta

SECOND = 1_000_000
DAY = 86_400 * SECOND

_EPOCH = datetime(1970, 1, 1, tzinfo=UTC)
_MICROSECOND = timedelta(microseconds=1)


def now() -> int:
    return time.time_ns() // 1000


def from_datetime(moment: datetime | None) -> int | None:
    return None if moment is None else (moment - _EPOCH) // _MICROSECOND


def parse(text: str) -> datetime:
    """An ISO 8601 time, which is in UTC unless it names a zone. Raises ValueError for any other."""
    moment = datetime.fromisoformat(text)
    return moment if moment.tzinfo else moment.replace(tzinfo=UTC)


def is_past(time: int | None) -> bool:
    """Whether a document can have been created then. A day is allowed for clocks and zones."""
    return time is not None and 0 <= time <= now() + DAY


def to_rfc3339(microseconds: int) -> str:
    return f"{_EPOCH + microseconds * _MICROSECOND:%Y-%m-%dT%H:%M:%S.%fZ}"
