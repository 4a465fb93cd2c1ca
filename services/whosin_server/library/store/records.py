"""Reading single rows as the things that they stand for."""

from collections.abc import Sequence
from contextlib import suppress
from datetime import datetime, timedelta

from whosin.v1.photo_pb2 import Box
from whosin_server.common import clocks
from whosin_server.library.db.schema import UNDATED
from whosin_server.library.db.scope import Record


def box_of(face: Record) -> Box:
    return Box(x=face.x, y=face.y, width=face.width, height=face.height)


def taken_at_of(photo: Record) -> str:
    taken_at = str(photo.given_taken_at or photo.file_taken_at)
    return "" if taken_at == clocks.UNKNOWN else taken_at


def position_of(photo: Record) -> tuple[float, float] | None:
    position: Sequence[float] | None = photo.given_position or photo.file_position
    return (position[0], position[1]) if position else None


def parse_moment(text: str) -> datetime | None:
    """A partial date is no moment: photos that share one need not have been taken together."""
    period = clocks.parse_period(text)
    return period.start if period and not period.seconds else None


def moment_of(photo: Record) -> datetime | None:
    """Return when a photo was taken, with its camera's clock corrected."""
    moment = parse_moment(taken_at_of(photo))
    with suppress(OverflowError):
        return moment and moment + timedelta(seconds=photo.clock_offset)
    return None


def wall_clock(taken_at: str) -> float:
    """Return the seconds since 1970 that the local clock showed, whatever its zone."""
    period = clocks.parse_period(taken_at)
    return UNDATED if period is None else clocks.wall_seconds(period.start)
