"""Reading the JSON that Google Takeout writes beside a photo."""

import json
from contextlib import suppress
from dataclasses import dataclass
from datetime import UTC, datetime, timedelta
from typing import Any

from whosin.errors import InvalidArgumentError
from whosin_server.detection.capture import YEARS, zone_for
from whosin_server.folders.limits import MAX_JSON_DEPTH, MAX_NAMES_IN_PHOTO
from whosin_server.folders.regions import too_many_names

_EPOCH = datetime(1970, 1, 1, tzinfo=UTC)
_SAME_MOMENT = timedelta(minutes=1)
"""Google may take a photo's time from its name or its GPS fix, which differ by seconds."""


@dataclass(frozen=True)
class Takeout:
    title: str = ""
    """The name that the photo had, before Takeout cut or numbered it."""
    instant: datetime | None = None
    position: tuple[float, float] | None = None
    names: tuple[str, ...] = ()
    faults: tuple[str, ...] = ()
    """The fields that are there but cannot be read."""

    def taken_at(self, clock: datetime | None) -> datetime | None:
        """Return the instant, in the zone that the photo's own clock reveals; else in UTC."""
        if self.instant is None or clock is None:
            return self.instant
        gap = clock.replace(tzinfo=UTC) - self.instant
        return self.instant.astimezone(zone_for(gap, _SAME_MOMENT) or clock.tzinfo or UTC)


def parse_takeout(content: bytes) -> Takeout:
    """Read a photo's JSON. An album's, or another program's, says nothing."""
    document = _parse(content)
    if not isinstance(document, dict) or "photoTakenTime" not in document:
        return Takeout()
    fields: dict[str, Any] = {}
    faults = []
    for key, field, read in (
        ("photoTakenTime", "instant", _instant),
        ("geoDataExif", "position", _position),
        ("geoData", "position", _position),  # the later one wins: the user may have set it
        ("people", "names", _names),
    ):
        try:
            if document.get(key) and (value := read(document[key])):
                fields[field] = value
        except (ArithmeticError, AttributeError, LookupError, TypeError, ValueError):
            faults.append(key)
    return Takeout(str(document.get("title", "")), **fields, faults=tuple(faults))


def _parse(content: bytes) -> object:
    with suppress(RecursionError):
        try:
            document = json.loads(content)
        except ValueError as error:
            raise InvalidArgumentError(f"it is not valid JSON: {error}") from error
        if not _is_deeper([document], MAX_JSON_DEPTH):
            return document
    raise InvalidArgumentError(f"it is nested more than {MAX_JSON_DEPTH} deep", reason="TOO_LARGE")


def _is_deeper(values: list[object], depth: int) -> bool:
    nests = [v.values() if isinstance(v, dict) else v for v in values if isinstance(v, dict | list)]
    return bool(nests) and (depth == 0 or _is_deeper([v for n in nests for v in n], depth - 1))


def _instant(time: Any) -> datetime | None:
    seconds = int(float(time.get("timestamp") or 0))
    instant = _EPOCH + timedelta(seconds=seconds)
    if instant.year not in YEARS:
        raise ValueError(instant)
    return instant if seconds else None


def _position(place: Any) -> tuple[float, float] | None:
    latitude, longitude = float(place["latitude"]), float(place["longitude"])
    if not (abs(latitude) <= 90 and abs(longitude) <= 180):
        raise ValueError(place)
    return (latitude, longitude) if latitude or longitude else None


def _names(people: Any) -> tuple[str, ...]:
    if len(people) > MAX_NAMES_IN_PHOTO:
        raise too_many_names()
    return tuple(name.strip() for person in people if (name := person.get("name")))
