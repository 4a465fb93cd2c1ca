"""What a video's container says of it. Whatever is missing or broken is unknown."""

import re
from contextlib import suppress
from dataclasses import dataclass
from datetime import UTC, datetime, timedelta
from itertools import islice
from typing import IO

from whosin.v1.photo_pb2 import Position
from whosin_server.detection.containers import Part

_LONGEST_CAMERA = 64
_QUICKTIME_EPOCH, _MATROSKA_EPOCH = (datetime(year, 1, 1, tzinfo=UTC) for year in (1904, 2001))
_YEARS = range(1971, 9000)
"""A clock that was never set gives one of the epochs, of 1904 or 1970."""

_EBML, _SEGMENT, _INFO, _DATE = b"\x1aE\xdf\xa3", b"\x18S\x80g", b"\x15I\xa9f", b"Da"
_APPLE = "com.apple.quicktime."
_ISO_6709 = re.compile(r"([+-]\d\d?(?:\.\d+)?)([+-]\d{1,3}(?:\.\d+)?)(?:[+/-]|$)", re.ASCII)


@dataclass(frozen=True)
class Tags:
    taken_at: datetime | None = None
    """In UTC where the file names no zone: that is all that most Android phones record."""
    position: Position | None = None
    camera: str = ""
    content_id: str = ""
    """What the clip of a Live Photo shares with its still."""
    duration: float = 0.0
    """In seconds. It is not read from WebM, whose recorders often leave it out."""
    is_cut_short: bool = False


def read_tags(file: IO[bytes]) -> Tags:
    whole = Part.whole(file)
    return _matroska_tags(whole) if whole.read(4) == _EBML else _quicktime_tags(whole)


def _matroska_tags(whole: Part) -> Tags:
    segment = whole.element(_SEGMENT)
    nanoseconds = int.from_bytes(segment.element(_INFO).element(_DATE).read(8), signed=True)
    return Tags(_after(_MATROSKA_EPOCH, nanoseconds // 10**9), is_cut_short=segment.is_cut_short)


def _quicktime_tags(whole: Part) -> Tags:
    movie = whole.box(b"moov")
    user_data = movie.box(b"udta")
    keys = _keys(user_data.box(b"meta")) | _keys(movie.box(b"meta"))
    created, duration = _movie_header(movie.box(b"mvhd"))
    if created and (zone := keys.get("com.samsung.android.utc_offset")):
        with suppress(ValueError):
            created = created.astimezone(datetime.strptime(zone, "%z").tzinfo)
    make = keys.get(f"{_APPLE}make") or keys.get("com.android.manufacturer", "")
    model = keys.get(f"{_APPLE}model") or keys.get("com.android.model", "")
    return Tags(
        # The header's time is that of the last export; the keys keep that of the recording.
        taken_at=_time(keys.get(f"{_APPLE}creationdate", ""))
        or _time(user_data.box(b"date").text(0))
        or _time(user_data.box(b"\xa9day").text(4))
        or created,
        position=_position(keys.get(f"{_APPLE}location.ISO6709", ""))
        or _position(user_data.box(b"\xa9xyz").text(4))
        or _position(keys.get("location", ""))
        or _location_box(user_data.box(b"loci")),
        camera="".join(filter(str.isprintable, f"{make} {model}")).strip()[:_LONGEST_CAMERA],
        content_id=keys.get(f"{_APPLE}content.identifier", ""),
        duration=duration,
        is_cut_short=any(b.is_cut_short for b in whole.boxes() if b.kind in (b"moov", b"mdat")),
    )


def _movie_header(header: Part) -> tuple[datetime | None, float]:
    """Return the time of creation, and the duration."""
    wide = 8 if header.read(1) == b"\1" else 4
    created, timescale, length = (
        int.from_bytes(header.read(count, offset))
        for count, offset in ((wide, 4), (4, 4 + 2 * wide), (wide, 8 + 2 * wide))
    )
    is_known = timescale and length != 256**wide - 1
    return _after(_QUICKTIME_EPOCH, created), length / timescale if is_known else 0.0


def _keys(meta: Part) -> dict[str, str]:
    """Return QuickTime's named values. Each is filed under the number of its name."""
    version = 4 if meta.read(4) == bytes(4) else 0  # MP4 has this field, and MOV has not
    parts = {box.kind: box for box in meta.boxes(version)}
    if not parts.keys() >= {b"keys", b"ilst"}:
        return {}
    names = {
        number.to_bytes(4): key.text(0) for number, key in enumerate(parts[b"keys"].boxes(8), 1)
    }
    return {
        names[item.kind]: data.text(8)
        for item in parts[b"ilst"].boxes()
        for data in islice(item.boxes(), 1)
        if item.kind in names
    }


def _after(epoch: datetime, seconds: int) -> datetime | None:
    with suppress(OverflowError):
        if seconds and (time := epoch + timedelta(seconds=seconds)).year in _YEARS:
            return time
    return None


def _time(text: str) -> datetime | None:
    with suppress(ValueError):
        time = datetime.fromisoformat(text)
        if ":" in text and time.year in _YEARS:  # a day alone is no capture time
            return time.replace(microsecond=0)
    return None


def _position(text: str) -> Position | None:
    found = _ISO_6709.match(text)
    return _on_earth(float(found[1]), float(found[2])) if found else None


def _location_box(box: Part) -> Position | None:
    """Read 3GPP's form: a name, a role, and then fixed-point degrees."""
    fields = box.read(offset=6).partition(b"\0")[2]
    longitude, latitude = (int.from_bytes(fields[i : i + 4], signed=True) / 2**16 for i in (1, 5))
    return _on_earth(latitude, longitude)


def _on_earth(latitude: float, longitude: float) -> Position | None:
    is_known = (latitude or longitude) and abs(latitude) <= 90 and abs(longitude) <= 180
    return Position(latitude=latitude, longitude=longitude) if is_known else None
