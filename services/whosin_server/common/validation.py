"""Checking and tidying what callers send."""

import unicodedata
from collections.abc import Collection, Sized
from contextlib import suppress

from google.protobuf.descriptor import EnumDescriptor
from google.protobuf.field_mask_pb2 import FieldMask
from google.protobuf.message import Message

from whosin.errors import InvalidArgumentError
from whosin.v1.photo_pb2 import Box, Position
from whosin_server.common import clocks

MAX_ID_BYTES = 256
MAX_NAME_LENGTH = 256
MAX_TITLE_LENGTH = 4096
MAX_CAPTION_LENGTH = 10_000
MAX_COMMENTS = 1000
MAX_ALBUMS = 1000
MAX_NICKNAMES = 32
MAX_PEOPLE_IN_SEARCH = 32
MAX_FACES_IN_LABEL = 10_000
MAX_CANDIDATES = 100

APOSTROPHES = "'\u2019\u2018\u02bc\u02bb\u2032`\u00b4"
"""What keyboards and autocorrection put in a name such as O'Neil."""
_AS_PLAIN_APOSTROPHE = str.maketrans(dict.fromkeys(APOSTROPHES, "'"))


def at_most(items: Sized, limit: int, field: str, unit: str = "items") -> None:
    if len(items) > limit:
        raise InvalidArgumentError(
            f"{field} has {len(items):,} {unit}, and the limit is {limit:,}", reason="TOO_LARGE"
        )


def identifier(text: str, field: str) -> str:
    at_most(text.encode(), MAX_ID_BYTES, field, "bytes")
    return _one_line(text, field)


def _one_line(text: str, field: str) -> str:
    if not text:
        raise InvalidArgumentError(f"{field} is empty")
    if any(unicodedata.category(character) == "Cc" for character in text):
        raise InvalidArgumentError(f"{field} holds a control character: {text!r}")
    return text


def name(text: str, field: str) -> str:
    at_most(text, MAX_NAME_LENGTH, field, "characters")
    return _one_line(tidy_name(text), field)


def tidy_name(text: str) -> str:
    # Byte order marks and zero-width spaces come along with pasted names, unseen.
    visible = text.replace("\ufeff", "").replace("\u200b", "")
    return " ".join(unicodedata.normalize("NFC", visible).split())


def folded_name(text: str) -> str:
    """Return one form for names that differ only in case, spacing, apostrophe or Unicode form."""
    plain = unicodedata.normalize("NFKC", tidy_name(text).translate(_AS_PLAIN_APOSTROPHE))
    return unicodedata.normalize("NFKC", plain.casefold())


def free_text(text: str, limit: int, field: str) -> str:
    at_most(text, limit, field, "characters")
    if "\0" in text:
        raise InvalidArgumentError(f"{field} holds a NUL character")
    return text


def moment(text: str, field: str) -> str:
    """Return a time, a partial date or "unknown" in its usual form."""
    text = clocks.UNKNOWN if text.strip().lower() == clocks.UNKNOWN else text.strip()
    try:
        period = clocks.parse_period(text)
    except ValueError:
        raise InvalidArgumentError(
            f"{field} is {text[:64]!r}, not ISO 8601 such as 2024-06-30T18:05:00+02:00 or 2024-06"
        ) from None
    if period is None or len(text) <= len("2024-06"):
        return text
    return (period.start.date() if period.seconds else period.start).isoformat()


def day(text: str, field: str) -> str:
    """Return a day, a month or a year in its usual form."""
    with suppress(InvalidArgumentError):
        if "T" not in (usual := moment(text, field)):
            return "" if usual == clocks.UNKNOWN else usual
    raise InvalidArgumentError(f"{field} is {text[:64]!r}, not a date such as 2024-06-30 or 2024")


def position(given: Position) -> tuple[float, float] | None:
    """Return latitude and longitude. 0, 0 is what devices write when they have no fix."""
    if not (abs(given.latitude) <= 90 and abs(given.longitude) <= 180):
        raise InvalidArgumentError(
            f"position is {given.latitude}, {given.longitude}; latitude runs from -90 to 90 "
            "and longitude from -180 to 180"
        )
    return (given.latitude, given.longitude) if given.latitude or given.longitude else None


def box(given: Box, field: str) -> Box:
    if not (_spans_photo(given.x, given.width) and _spans_photo(given.y, given.height)):
        raise InvalidArgumentError(
            f"{field} must have a size and lie on the photo, in fractions of its width and height"
        )
    return given


def _spans_photo(start: float, length: float) -> bool:
    """Other programs' boxes may jut out a little, but not as far as a box in pixels would."""
    end = start + length
    return length <= 2 and start > -1 and end < 2 and max(start, 0) < min(end, 1)


def choice(value: int, enum: EnumDescriptor, field: str) -> None:
    if value not in enum.values_by_number:
        raise InvalidArgumentError(f"{field} is {value}, which is no {enum.name}")


def fields_to_update(message: Message, mask: FieldMask, updatable: Collection[str]) -> set[str]:
    if unknown := sorted(set(mask.paths).difference(updatable)):
        raise InvalidArgumentError(
            f"update_mask names {unknown[0][:64]!r}; it may name {', '.join(updatable)}"
        )
    return set(mask.paths) or {field.name for field, _ in message.ListFields()} & set(updatable)
