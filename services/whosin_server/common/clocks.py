"""Times and partial dates, as text and as seconds since 1970."""

import re
from calendar import isleap, monthrange
from datetime import datetime, timedelta
from typing import NamedTuple

UNKNOWN = "unknown"
"""Given as a photo's time, it sets aside the file's own."""

_EPOCH = datetime(1970, 1, 1)
_DAY_SECONDS = 86_400.0
_YEAR_OR_MONTH = re.compile(r"(\d{4})(?:-(\d\d))?", re.ASCII)


def wall_seconds(moment: datetime) -> float:
    """Go by what the local clock showed, which is all that a phone and a camera share."""
    return (moment.replace(tzinfo=None) - _EPOCH).total_seconds()


def wall_time(seconds: float) -> str:
    # Some programs write the last instant of 9999 for "unknown", and a float rounds that up.
    return (_EPOCH + min(timedelta(seconds=seconds), datetime.max - _EPOCH)).isoformat()


class Period(NamedTuple):
    """An instant, or the whole year, month or day that a partial date stands for."""

    start: datetime
    seconds: float = 0.0


def parse_period(text: str) -> Period | None:
    """Read ISO 8601, or raise ValueError. There is no period for "" and for `UNKNOWN`."""
    if text in ("", UNKNOWN):
        return None
    if partial := _YEAR_OR_MONTH.fullmatch(text):
        year, month = int(partial[1]), int(partial[2] or 1)
        days = monthrange(year, month)[1] if partial[2] else 365 + isleap(year)
        return Period(datetime(year, month, 1), days * _DAY_SECONDS)
    is_day = len(text) <= len("2024-06-30")
    return Period(datetime.fromisoformat(text), _DAY_SECONDS * is_day)
