"""Reading single rows as the things that they stand for."""

from collections.abc import Sequence
from datetime import datetime

from whosin.v1.photo_pb2 import Box
from whosin_server.common.clocks import wall_seconds
from whosin_server.library.db.schema import UNDATED
from whosin_server.library.db.scope import Record


def box_of(face: Record) -> Box:
    return Box(x=face.x, y=face.y, width=face.width, height=face.height)


def taken_at_of(photo: Record) -> str:
    return str(photo.given_taken_at or photo.file_taken_at)


def position_of(photo: Record) -> tuple[float, float] | None:
    position: Sequence[float] | None = photo.given_position or photo.file_position
    return (position[0], position[1]) if position else None


def parse_moment(text: str) -> datetime | None:
    return datetime.fromisoformat(text) if text else None


def wall_clock(taken_at: str) -> float:
    """Return the seconds since 1970 that the local clock showed, whatever its zone."""
    moment = parse_moment(taken_at)
    return UNDATED if moment is None else wall_seconds(moment)
