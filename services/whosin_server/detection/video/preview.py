"""A video's preview: one frame that shows everyone, or else a grid of frames that together do."""

import math
from collections.abc import Iterable, Sequence
from dataclasses import dataclass, field

import cv2
import numpy as np
import simplejpeg

from whosin.v1.detection_pb2 import DetectedFace
from whosin.v1.photo_pb2 import Box, Point
from whosin_server.detection.detector import to_jpeg


@dataclass(frozen=True, order=True)
class Frame:
    """A frame that the preview may show. The greater of two is the better."""

    merit: tuple[float, ...]
    time: float
    jpeg: bytes = field(compare=False)


class Grid:
    """It has as many rows as columns, so that it keeps the video's shape."""

    def __init__(self, frames: Iterable[Frame]) -> None:
        self._frames: Sequence[Frame] = sorted(set(frames), key=lambda frame: frame.time)
        self._columns = math.ceil(math.sqrt(len(self._frames)))

    def place(self, face: DetectedFace, frame: Frame) -> None:
        """Move a face's box and landmarks from its frame to that frame's cell."""
        left, top = self._corner(self._frames.index(frame))
        points: list[Box | Point] = [face.box, *face.landmarks]
        for point in points:
            point.x, point.y = left + point.x / self._columns, top + point.y / self._columns
        face.box.width /= self._columns
        face.box.height /= self._columns

    def jpeg(self) -> bytes:
        first = self._frames[0].jpeg
        if len(self._frames) == 1 or not first:
            return first
        grid = np.zeros_like(simplejpeg.decode_jpeg(first))
        height, width, _ = grid.shape
        size = max(width // self._columns, 1), max(height // self._columns, 1)
        for index, frame in enumerate(self._frames):
            left, top = self._corner(index)
            x, y = int(left * width), int(top * height)
            grid[y : y + size[1], x : x + size[0]] = cv2.resize(
                simplejpeg.decode_jpeg(frame.jpeg), size, interpolation=cv2.INTER_AREA
            )
        return to_jpeg(grid)

    def _corner(self, index: int) -> tuple[float, float]:
        """Return a cell's left and top as fractions. The rows in use are centred."""
        row, column = divmod(index, self._columns)
        unused_rows = self._columns - math.ceil(len(self._frames) / self._columns)
        return column / self._columns, (row + unused_rows / 2) / self._columns
