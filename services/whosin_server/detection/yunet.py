"""The YuNet detector: pictures in, candidate faces out."""

from collections.abc import Sequence

import cv2
import numpy as np

from whosin_server.arrays import Bytes, Indices
from whosin_server.detection.faces import Faces
from whosin_server.models import YUNET, ModelStore, Tuning

_STRIDES = np.array([8, 16, 32])


class YuNet:
    def __init__(self, models: ModelStore) -> None:
        self._session = models.session(YUNET, Tuning("whosin_server.models.yunet_graph"))

    def candidates(self, pictures: Sequence[Bytes], threshold: float) -> tuple[Faces, Indices]:
        """Return every cell's face that scores above the threshold, and the picture it is in.

        The pictures are of one size, and a face fires several cells.
        """
        height, width = (-(-side // _STRIDES[-1]) * _STRIDES[-1] for side in pictures[0].shape[:2])
        batch = np.zeros((len(pictures), 3, height, width), np.uint8)
        for planes, picture in zip(batch, pictures, strict=True):
            cv2.split(picture, list(planes[:, : picture.shape[0], : picture.shape[1]]))
        (cells,) = self._session.run(None, {"pictures": batch})

        scores = np.sqrt((0.5 + 0.5 * np.tanh(cells[:, :2] / 2)).prod(axis=1))
        owners, fired = np.nonzero(scores > threshold)
        values = cells[owners, :, fired].astype(np.float64)
        counts = (height // _STRIDES) * (width // _STRIDES)
        levels = np.searchsorted(counts.cumsum(), fired, side="right")
        strides = _STRIDES[levels]
        rows, columns = np.divmod(fired - (counts.cumsum() - counts)[levels], width // strides)
        offsets = values[:, 2::2] + 1j * values[:, 3::2]
        points = (offsets + (columns + 1j * rows)[:, None]) * strides[:, None]
        kept = scores[owners, fired].astype(np.float64)
        faces = Faces(
            scores=kept,
            hints=kept,
            centres=points[:, 0],
            sizes=np.exp(values[:, 4:6]) * strides[:, None],
            landmarks=points[:, 2:],
        )
        return faces, owners
