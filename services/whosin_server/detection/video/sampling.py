"""Choosing the frames in which to look for faces, by what has changed."""

from collections.abc import Iterator
from dataclasses import dataclass

import cv2
import numpy as np

from whosin_server.common.arrays import Bytes, Floats
from whosin_server.detection.video.decoding import Video

_INTERVAL = 0.25
"""The seconds between the frames that are compared."""
_SAMPLES_A_SECOND = 1
_SAVED_SAMPLES = 10
"""What may be spent faster than that: at the start, and after a still stretch."""

_THUMBNAIL_SIDE = 64
_POINTS_A_CELL = 6
_MOTION = 12
"""In grey levels, of the cell that changed most. Noise and compression stay below it."""
_CUT = 25
"""In grey levels, averaged over all cells."""


@dataclass(frozen=True)
class Sample:
    time: float
    shot: int
    """Counts the cuts before it."""
    picture: Bytes
    contrast: float


def samples(video: Video) -> Iterator[Sample]:
    """Yield the first frame, the first after each cut, and others where something has moved."""
    allowance, shot, before = float(_SAVED_SAMPLES), 0, 0.0
    previous = sampled = None
    for time, frame in video.frames(_INTERVAL):
        thumbnail = _thumbnail(frame)
        allowance = min(allowance + (time - before) * _SAMPLES_A_SECOND, _SAVED_SAMPLES)
        is_cut = previous is not None and bool(np.abs(thumbnail - previous).mean() > _CUT)
        has_moved = sampled is None or np.abs(thumbnail - sampled).max() > _MOTION
        shot, previous, before = shot + is_cut, thumbnail, time
        # A cut may borrow from the frames to come, so that no short shot is passed over.
        if has_moved and allowance > (-1 if is_cut else 0.5):
            allowance, sampled = allowance - 1, thumbnail
            picture = np.asarray(cv2.cvtColor(frame, cv2.COLOR_BGR2RGB), np.uint8)
            yield Sample(time, shot, picture, float(thumbnail.std()))


def _thumbnail(frame: Bytes) -> Floats:
    """Average a few points for each cell, which costs far less than averaging them all."""
    side = _THUMBNAIL_SIDE * _POINTS_A_CELL
    points = cv2.resize(frame, (side, side), interpolation=cv2.INTER_NEAREST)
    grey = cv2.cvtColor(points, cv2.COLOR_BGR2GRAY)
    cells = cv2.resize(grey, (_THUMBNAIL_SIDE, _THUMBNAIL_SIDE), interpolation=cv2.INTER_AREA)
    return np.asarray(cells, np.float32)
