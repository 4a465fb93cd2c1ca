"""Reading the JSON that Google Takeout writes beside a photo."""

import json
from collections.abc import Callable
from contextlib import suppress
from datetime import UTC, datetime, timedelta
from functools import partial
from typing import Any

from whosin.errors import InvalidArgumentError
from whosin_server.detection.capture import YEARS, zone_for
from whosin_server.folders.annotations import Annotations, Name
from whosin_server.folders.dates import SAME_MOMENT
from whosin_server.folders.limits import MAX_JSON_DEPTH, MAX_NAMES_IN_PHOTO
from whosin_server.folders.regions import too_many_names

_EPOCH = datetime(1970, 1, 1, tzinfo=UTC)


def parse_takeout(content: bytes, clock: datetime | None = None) -> Annotations:
    """Read a photo's JSON. `clock` is the photo's own time, which reveals the zone."""
    document = _parse(content)
    fields: dict[str, Any] = {}
    faults = []
    readers: list[tuple[str, str, Callable[[Any], object]]] = [
        ("photoTakenTime", "dates", partial(_dates, clock=clock)),
        ("geoDataExif", "position", _position),
        ("geoData", "position", _position),  # the later one wins: the user may have set it
        ("people", "names", _names),
        ("description", "caption", str.strip),
        ("sharedAlbumComments", "comments", _comments),
    ]
    for key, field, read in readers:
        try:
            if document.get(key) and (value := read(document[key])):
                fields[field] = value
        except (ArithmeticError, AttributeError, LookupError, TypeError, ValueError):
            faults.append((key, "it cannot be read"))
    return Annotations(**fields, faults=faults)


def title_in(content: bytes) -> str:
    """Return the name that the photo had, before Takeout cut or numbered it."""
    return str(_parse(content).get("title", ""))


def _parse(content: bytes) -> dict[str, Any]:
    """An album's JSON, or another program's, says nothing."""
    with suppress(RecursionError):
        try:
            document = json.loads(content)
        except ValueError as error:
            raise InvalidArgumentError(f"it is not valid JSON: {error}") from error
        if not _is_deeper([document], MAX_JSON_DEPTH):
            return document if isinstance(document, dict) and "photoTakenTime" in document else {}
    raise InvalidArgumentError(f"it is nested more than {MAX_JSON_DEPTH} deep", reason="TOO_LARGE")


def _is_deeper(values: list[object], depth: int) -> bool:
    nests = [v.values() if isinstance(v, dict) else v for v in values if isinstance(v, dict | list)]
    return bool(nests) and (depth == 0 or _is_deeper([v for n in nests for v in n], depth - 1))


def _dates(time: Any, clock: datetime | None) -> list[str]:
    seconds = int(float(time.get("timestamp") or 0))
    instant = _EPOCH + timedelta(seconds=seconds)
    if instant.year not in YEARS:
        raise ValueError(instant)
    if clock:
        zone = zone_for(clock.replace(tzinfo=UTC) - instant, SAME_MOMENT)
        instant = instant.astimezone(zone or clock.tzinfo or UTC)
    return [instant.isoformat()] if seconds else []


def _position(place: Any) -> tuple[float, float] | None:
    latitude, longitude = float(place["latitude"]), float(place["longitude"])
    if not (abs(latitude) <= 90 and abs(longitude) <= 180):
        raise ValueError(place)
    return (latitude, longitude) if latitude or longitude else None


def _names(people: Any) -> list[Name]:
    if len(people) > MAX_NAMES_IN_PHOTO:
        raise too_many_names()
    return [Name(name.strip()) for person in people if (name := person.get("name"))]


def _comments(comments: Any) -> list[str]:
    """A like is listed among them, with no text."""
    return [text.strip() for comment in comments if (text := comment.get("text"))]
