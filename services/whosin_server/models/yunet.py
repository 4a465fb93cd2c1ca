"""The YuNet network: pictures in, and for each cell of each the face that it sees there."""

from typing import NamedTuple

import cv2
import numpy as np

from whosin_server.common.arrays import Bytes, Doubles, Floats, Indices
from whosin_server.models.alignment import Points
from whosin_server.models.files import YUNET
from whosin_server.models.store import ModelStore, Tuning

_STRIDES = np.array([8, 16, 32])
_COARSEST = int(_STRIDES[-1])


class Cells(NamedTuple):
    """A row for each cell that fired, in pixels. A face fires several."""

    pictures: Indices
    scores: Doubles
    centres: Points
    sizes: Doubles
    landmarks: Points


class YuNet:
    def __init__(self, models: ModelStore) -> None:
        self._session = models.session(YUNET, Tuning(f"{__package__}.yunet_graph"))

    def look(self, pictures: Bytes, threshold: float) -> Cells:
        """Return the cells that score above the threshold, in a stack of RGB pictures."""
        batch = padded_planes(pictures)
        scores, shapes = self._session.run(None, {"pictures": batch})
        return to_cells(scores, shapes, batch.shape[2:], threshold)


def to_cells(scores: Floats, shapes: Floats, size: tuple[int, ...], threshold: float) -> Cells:
    """Read the network's outputs for padded pictures of this height and width."""
    owners, fired = np.divmod(np.flatnonzero(scores > threshold), scores.shape[1])
    corners, strides = _places_of(fired, *size)
    values = shapes[owners, :, fired].astype(np.float64, order="C")
    points = (values.view(np.complex128) + corners[:, None]) * strides[:, None]
    sizes = np.asarray(np.exp(values[:, 2:4]) * strides[:, None], np.float64)
    kept = scores[owners, fired].astype(np.float64)
    return Cells(owners, kept, points[:, 0], sizes, points[:, 2:])


def padded_planes(pictures: Bytes) -> Bytes:
    count, height, width, _ = pictures.shape
    padded = (-(-side // _COARSEST) * _COARSEST for side in (height, width))
    batch = np.zeros((count, 3, *padded), np.uint8)
    for channel, planes in enumerate(cv2.split(pictures.reshape(-1, width, 3))):
        batch[:, channel, :height, :width] = planes.reshape(count, height, width)
    return batch


def _places_of(cells: Indices, height: int, width: int) -> tuple[Points, Indices]:
    """Return each cell's corner, counted in its own strides, and that stride."""
    counts = height * width // _STRIDES**2
    ends = counts.cumsum()
    levels = ends.searchsorted(cells, side="right")
    strides = _STRIDES[levels]
    rows, columns = np.divmod(cells - (ends - counts)[levels], width // strides)
    return columns + 1j * rows, strides
