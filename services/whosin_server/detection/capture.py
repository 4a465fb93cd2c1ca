"""When, where and with what a photo was taken. Whatever is missing, blank or broken is unknown."""

import re
from collections.abc import Mapping
from contextlib import suppress
from dataclasses import dataclass, field
from datetime import UTC, datetime, timedelta, timezone
from functools import cached_property
from numbers import Real
from typing import ClassVar

from PIL.ExifTags import GPS, Base

from whosin.errors import InvalidArgumentError
from whosin.v1.photo_pb2 import Position

_XMP_EXIF = "{http://ns.adobe.com/exif/1.0/}"
_XMP_DATES = (
    f"{_XMP_EXIF}DateTimeOriginal",
    "{http://ns.adobe.com/photoshop/1.0/}DateCreated",
    "{http://ns.adobe.com/xap/1.0/}CreateDate",
)

_SCANNER = re.compile(r"scan|perfection|fastfoto|silverfast|opticfilm|noritsu|sp-\d{3,4}\b", re.I)
_SCANNED_SOURCES = (1, 2, b"\1", b"\2")
"""The values of FileSource for film and for prints."""

_CLOCK = re.compile(
    r"(\d{4})[:/.-](\d\d)[:/.-](\d\d)[T :]+(\d\d?)[:.](\d\d)(?:[:.](\d\d))?(?:[.,]\d*)?(.*)",
    re.ASCII,
)
_OFFSET = re.compile(r"([+-])(\d\d?)(?::?([0-5]\d))?", re.ASCII)
_NUMBER = re.compile(r"\d+(?:\.\d+)?", re.ASCII)

YEARS = range(1000, 9000)
"""Outside these a date is a placeholder, and arithmetic on it may overflow."""
_WESTMOST, _EASTMOST = timedelta(hours=-12), timedelta(hours=14)
_ODD_ZONES = (-9.5, -4.5, -3.5, -2.5, 3.5, 4.5, 5.5, 5.75, 6.5, 8.75, 9.5, 10.5, 12.75, 13.75)
_ZONES = [timedelta(hours=hours) for hours in (*range(-12, 15), *_ODD_ZONES)]
_FRESH_FIX = timedelta(minutes=5)
"""A GPS time further than this from any zone's is stale, or the camera's clock is wrong."""
_SUN_TO_ZONE = timedelta(hours=3, minutes=30)
"""No country keeps its clocks further than this from the sun's."""
_DAY = timedelta(days=1)
_LONGEST_CAMERA = 64


@dataclass(frozen=True)
class Metadata:
    """A file's EXIF and GPS directories, by tag, and its XMP packet."""

    IMAGE_TAGS: ClassVar = (Base.Make, Base.Model, Base.Software, Base.DateTime)

    exif: Mapping[int, object] = field(default_factory=dict)
    gps: Mapping[int, object] = field(default_factory=dict)
    xmp: bytes = b""
    image: Mapping[int, object] = field(default_factory=dict)
    """The `IMAGE_TAGS` of the first directory."""

    @cached_property
    def camera(self) -> str:
        make, model = (_text(self.image.get(tag)) for tag in (Base.Make, Base.Model))
        serial = _text(self.exif.get(Base.BodySerialNumber))
        words = f"{make} {model.removeprefix(make)} {serial}".split()
        return "".join(filter(str.isprintable, " ".join(words)))[:_LONGEST_CAMERA]

    @cached_property
    def is_scan(self) -> bool:
        maker = " ".join(_text(self.image.get(t)) for t in (Base.Make, Base.Model, Base.Software))
        return self.exif.get(Base.FileSource) in _SCANNED_SOURCES or bool(_SCANNER.search(maker))

    @property
    def taken_at_text(self) -> str:
        """In ISO 8601. A whole box of prints is given one date, so a scan's has no time of day."""
        time = self.taken_at
        return "" if time is None else (time.date() if self.is_scan else time).isoformat()

    @cached_property
    def taken_at(self) -> datetime | None:
        """To the second, and aware only if the offset is known. A scanner's clock is no date."""
        time = self._recorded_time()
        if time is None or not self.is_scan:
            return time
        scanned = _time(self.exif.get(Base.DateTimeDigitized) or self.image.get(Base.DateTime))
        return time if scanned and scanned.date() != time.date() else None

    def _recorded_time(self) -> datetime | None:
        original = self._exif_time(Base.DateTimeOriginal, Base.OffsetTimeOriginal)
        if original and original.tzinfo:
            return original
        in_xmp = [time for name in _XMP_DATES if (time := _time(self._xmp_fields.get(name)))]
        digitised = self._exif_time(Base.DateTimeDigitized, Base.OffsetTimeDigitized)
        time = original or next(iter(in_xmp), digitised)
        if time is None or time.tzinfo:
            return time
        return time.replace(tzinfo=self._zone_by_gps(time))

    @cached_property
    def position(self) -> Position | None:
        latitude = _degrees(self.gps.get(GPS.GPSLatitude), self.gps.get(GPS.GPSLatitudeRef), "NS")
        longitude = _degrees(
            self.gps.get(GPS.GPSLongitude), self.gps.get(GPS.GPSLongitudeRef), "EW"
        )
        return _position(latitude, longitude) or _position(
            self._xmp_degrees("GPSLatitude", "NS"), self._xmp_degrees("GPSLongitude", "EW")
        )

    @cached_property
    def _xmp_fields(self) -> dict[str, str]:
        if not self.xmp:
            return {}
        from whosin_server.common.xmp import field_of, parse_xmp

        try:
            root = parse_xmp(self.xmp)
        except InvalidArgumentError:
            return {}
        gps = (f"{_XMP_EXIF}GPS{part}" for part in ("TimeStamp", "Latitude", "Longitude"))
        return {name: field_of(root, name) for name in (*_XMP_DATES, *gps)}

    def _exif_time(self, clock: int, offset: int) -> datetime | None:
        time = _time(self.exif.get(clock))
        return time and time.replace(tzinfo=_zone(self.exif.get(offset)) or time.tzinfo)

    def _xmp_degrees(self, name: str, hemispheres: str) -> float | None:
        """Read `51,30.04N`, `51,30,2.5N` or a signed decimal."""
        text = self._xmp_fields.get(_XMP_EXIF + name, "")
        parts = tuple(map(float, _NUMBER.findall(text)))
        hemisphere = text[-1:] if text[-1:].isalpha() else hemispheres[text.startswith("-")]
        return _degrees(parts, hemisphere, hemispheres)

    def _gps_time(self) -> datetime | None:
        day = _time(f"{_text(self.gps.get(GPS.GPSDateStamp))} 00:00")
        hours = _sexagesimal(self.gps.get(GPS.GPSTimeStamp))
        if day and hours is not None and 0 <= hours <= 24:
            return day + timedelta(hours=hours)
        time = _time(self._xmp_fields.get(f"{_XMP_EXIF}GPSTimeStamp"))
        return time and time.replace(tzinfo=None) - (time.utcoffset() or timedelta())

    def _zone_by_gps(self, clock: datetime) -> timezone | None:
        fix = self._gps_time()
        if fix is None:
            return None
        zone = zone_for(clock - fix.replace(tzinfo=None), _FRESH_FIX)
        if zone and self.position:
            ahead_of_sun = (zone.utcoffset(None) - _DAY * self.position.longitude / 360) % _DAY
            if _SUN_TO_ZONE < ahead_of_sun < _DAY - _SUN_TO_ZONE:
                return None
        return zone


def zone_for(gap: timedelta, tolerance: timedelta) -> timezone | None:
    """Return the zone whose clocks are about this far ahead of UTC, if any country's are."""
    offset = min(_ZONES, key=lambda zone: abs(gap - zone))
    return timezone(offset) if abs(gap - offset) <= tolerance else None


def _text(value: object) -> str:
    if isinstance(value, bytes):
        value = value.decode("latin-1")
    return value.partition("\0")[0].strip() if isinstance(value, str) else ""


def _time(value: object) -> datetime | None:
    if found := _CLOCK.fullmatch(_text(value)):
        year, month, day, hour, minute, second = (int(part or 0) for part in found.groups()[:6])
        hour = 0 if hour == 24 else hour  # Some Android phones count the hours from 1 to 24.
        with suppress(ValueError):
            time = datetime(year, month, day, hour, minute, second, tzinfo=_zone(found[7]))
            return time if year in YEARS else None
    return None


def _zone(value: object) -> timezone | None:
    text = _text(value)
    if found := _OFFSET.fullmatch(text):
        offset = timedelta(hours=int(found[2]), minutes=int(found[3] or 0))
        offset = -offset if found[1] == "-" else offset
        return timezone(offset) if _WESTMOST <= offset <= _EASTMOST else None
    return UTC if text == "Z" else None


def _sexagesimal(value: object) -> float | None:
    """Add up units, minutes and seconds. Cameras write 0/0, read as NaN, for a part not used."""
    parts = value if isinstance(value, tuple) else (value,)
    numbers = [float(part) for part in parts if isinstance(part, Real)]
    if not 0 < len(numbers) == len(parts) <= 3:
        return None
    units, *rest = map(abs, numbers)
    return units + sum(part / 60**place for place, part in enumerate(rest, 1) if part > 0)


def _degrees(value: object, hemisphere: object, hemispheres: str) -> float | None:
    degrees = _sexagesimal(value)
    sign = dict(zip(hemispheres, (1, -1), strict=True)).get(_text(hemisphere)[:1].upper())
    return None if degrees is None or sign is None else sign * degrees


def _position(latitude: float | None, longitude: float | None) -> Position | None:
    if latitude is None or longitude is None or latitude == longitude == 0:
        return None
    on_earth = abs(latitude) <= 90 and abs(longitude) <= 180
    return Position(latitude=latitude, longitude=longitude) if on_earth else None
