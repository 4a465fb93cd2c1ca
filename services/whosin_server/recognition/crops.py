"""A face crop, and what can be told of it without a network."""

from dataclasses import dataclass

import numpy as np

from whosin_server.arrays import Bytes

CROP_SIDE, FACE_SIDE = 160, 112
_MARGIN = (CROP_SIDE - FACE_SIDE) // 2
# Above the upper height a face has all the detail that the network can see.
_HEIGHTS = 8.0, float(FACE_SIDE)


@dataclass(frozen=True, eq=False)
class Crop:
    pixels: Bytes
    detector_score: float
    source_height: float

    def face(self) -> Bytes:
        """Return the usual ArcFace alignment."""
        return self.pixels[_MARGIN:-_MARGIN, _MARGIN:-_MARGIN]

    def cues(self) -> list[float]:
        """Return measurements that bear on quality."""
        return [self.detector_score, float(np.log(np.clip(self.source_height, *_HEIGHTS)))]
