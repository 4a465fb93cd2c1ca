"""A torso crop, checked and as arrays."""

import math
from dataclasses import dataclass
from typing import Self

import numpy as np

from whosin.errors import InvalidArgumentError
from whosin.v1.photo_pb2 import TorsoCrop
from whosin_server.common.arrays import Bytes, Floats, from_pixels

SIDE = 64


@dataclass(frozen=True)
class Torso:
    pixels: Bytes
    """RGB, SIDE x SIDE."""
    mask: Floats
    """1 where a pixel shows this person, 0 where it does not."""
    skin: Bytes | None
    source_height: float

    @classmethod
    def from_crop(cls, crop: TorsoCrop, field: str) -> Self:
        pixels = from_pixels(crop.pixels, f"{field}.pixels")
        height, width, _ = pixels.shape
        if (width, height) != (SIDE, SIDE):
            raise InvalidArgumentError(f"{field}.pixels is {width} x {height}, not {SIDE} x {SIDE}")
        if len(crop.mask) != SIDE**2:
            raise InvalidArgumentError(
                f"{field}.mask has {len(crop.mask)} bytes, not one for each of {SIDE**2} pixels"
            )
        if len(crop.skin) not in (0, 3):
            raise InvalidArgumentError(f"{field}.skin has {len(crop.skin)} bytes, not 3 or none")
        if not 0 <= crop.source_height < math.inf:
            raise InvalidArgumentError(f"{field}.source_height is not a number of pixels")
        mask = np.frombuffer(crop.mask, np.uint8).reshape(SIDE, SIDE) / 255
        skin = np.frombuffer(crop.skin, np.uint8) if crop.skin else None
        return cls(pixels, mask.astype(np.float32), skin, crop.source_height or SIDE)
