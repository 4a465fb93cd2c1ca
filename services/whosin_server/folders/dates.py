"""Dates in files' names, and choosing between a photo's own date and its sidecars'."""

import re
from collections.abc import Iterable
from contextlib import suppress
from datetime import UTC, date, datetime, timedelta

from whosin_server.common.clocks import parse_period
from whosin_server.detection.capture import zone_for

SAME_MOMENT = timedelta(minutes=1)
"""Programs drop the seconds, or take them from a photo's name or its GPS fix."""
_USUAL_RECORDING = timedelta(minutes=7)
"""A video is named when it starts, and may be dated when it ends."""

_YEAR = r"(?P<year>(?:19|20)\d\d)"
_MONTH = r"(?P<month>0[1-9]|1[0-2])"
_DAY = r"(?P<day>\d\d)"
_TIME = (
    r"(?:[t_-]?|\s-\s|\s(?:[^\W\d]{1,5}\.?\s){0,2})"  # "at", "um", "a las"
    r"(?P<hour>\d\d|\d(?=\D))(?P<colon>[-_.:h]?)(?P<minute>\d\d)(?:(?P=colon)|m)(?P<second>\d\d)"
    r"(?:\d{3})?(?!\d)(?:\s?(?P<half>[ap])\.?\s?m\b)?"
)
_CAMERA_WORDS = "img|image|vid|video|mvimg|pxl|pano|burst|dsc|wp|win|photo|foto|screenshot"
_SERIES_WORDS = f"{_CAMERA_WORDS}|bild|picture|pic|frame|page|slide|untitled|copy|no|nr|of"
_WORD = rf"(?<![^\W\d])(?!(?:{_SERIES_WORDS})\b)[^\W\d_]{{3,}}"
_PATTERNS = [
    re.compile(pattern)
    for pattern in (
        rf"(?<!\d){_YEAR}(?P<dash>[-_. ]?){_MONTH}(?P=dash){_DAY}{_TIME}",
        rf"(?<!\d){_YEAR}(?P<dash>[-_.]){_MONTH}(?P=dash){_DAY}(?!\d)",
        rf"(?<!\d){_YEAR}年(?P<month>\d\d?)月(?:(?P<day>\d\d?)日)?",
        # Eight digits alone may as well be a stock photo's number, or the start of a longer id.
        rf"^(?:(?:{_CAMERA_WORDS})[-_ ]?)?{_YEAR}{_MONTH}{_DAY}(?![^\W_]|_\d{{9}})",
        rf"(?:^|{_WORD}\s){_YEAR}-{_MONTH}(?:-00|-xx)?(?![-.]?\d|[^\W_])",
        rf"^{_YEAR}(?:-(?:00|xx)\b|\s(?:-\s)?{_WORD})",
        rf"{_WORD},?\s{_YEAR}(?:\s?\(\d+\))?$",
    )
]
_SCAN = re.compile(r"scan(?:ned)?(?![a-z])")
"""A scanner names a print after the day of the scan."""
_HASH_OR_UUID = re.compile(r"[\da-f]{24,}|[\da-f]{8}(?:-[\da-f]{4}){3}-[\da-f]{12}")
_IN_UTC = "pxl_"
"""Google's camera names its files so."""

_XMP_PARTIAL = re.compile(r"(\d{4})(?:[-:](\d\d)(?:[-:](\d\d))?)?", re.ASCII)
_FIRST_PHOTOGRAPH = 1826


def date_in_name(stem: str) -> str:
    """Return the time or the partial date in a file's name, as ISO 8601, or "" if there is none.

    A date that starts with its day or its month is left alone, since nothing says which.
    """
    stem = _HASH_OR_UUID.sub("#", stem.lower())
    for pattern in () if _SCAN.match(stem) else _PATTERNS:
        if found := pattern.search(stem):
            with suppress(ValueError):
                return _from_name(found.groupdict(), is_utc=stem.startswith(_IN_UTC))
    return ""


def in_zone_of_name(time: datetime, stem: str) -> str:
    """Android dates a video in UTC, and names it by the local clock. Return "" for any other."""
    period = parse_period(date_in_name(stem))
    if time.utcoffset() != timedelta() or not period or period.seconds or period.start.tzinfo:
        return ""
    zone = zone_for(period.start.replace(tzinfo=UTC) - time, _USUAL_RECORDING)
    return time.astimezone(zone).isoformat() if zone else ""


def partial_date(text: str) -> str:
    """Read a year, a month or a day as XMP has it, or return "". Zeros stand for "unknown"."""
    with suppress(ValueError):
        if found := _XMP_PARTIAL.fullmatch(text):
            return _checked(*(int(part or 0) for part in found.groups()))
    return ""


def correction(own: datetime | None, dates: Iterable[str]) -> str:
    """Return the first date that differs from the photo's own, or else one that adds its zone.

    Most sidecars only repeat the photo's date, and often with less precision.
    """
    with_zone = ""
    for text in dates:
        if not (own and repeats(own, text)):
            return text
        if not own.tzinfo and (period := parse_period(text)) and period.start.tzinfo:
            with_zone = with_zone or text
    return with_zone


def repeats(time: datetime, text: str) -> bool:
    """Say whether a date is this time, or a day, a month or a year that holds it."""
    if not (period := parse_period(text)):
        return False
    start = period.start
    if not (start.tzinfo and time.tzinfo):
        start, time = start.replace(tzinfo=None), time.replace(tzinfo=None)
    return -SAME_MOMENT <= time - start <= timedelta(seconds=period.seconds) + SAME_MOMENT


def _from_name(parts: dict[str, str | None], *, is_utc: bool) -> str:
    year, month, day, hour, minute, second = (
        int(parts.get(name) or 0) for name in ("year", "month", "day", "hour", "minute", "second")
    )
    partial = _checked(year, month, day)
    if not parts.get("hour"):
        return partial
    if half := parts["half"]:
        hour = hour % 12 + 12 * (half == "p")
    zone = UTC if is_utc else None
    return datetime(year, month, day, hour, minute, second, tzinfo=zone).isoformat()


def _checked(year: int, month: int, day: int) -> str:
    start = date(year, month or 1, day or 1)
    is_unset_clock = (year, month, day) == (1970, 1, 1)
    if year < _FIRST_PHOTOGRAPH or start > date.today() + timedelta(days=1) or is_unset_clock:
        raise ValueError(start)
    return start.isoformat().rsplit("-", 2 if not month else int(not day))[0]
