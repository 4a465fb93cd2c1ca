"""Array types, and their forms on the wire."""

import numpy as np
from numpy.typing import NDArray

from whosin.errors import InvalidArgumentError
from whosin.v1.evidence_pb2 import Pairs
from whosin.v1.photo_pb2 import Pixels

Bools = NDArray[np.bool_]
Bytes = NDArray[np.uint8]
Doubles = NDArray[np.float64]
Floats = NDArray[np.float32]
Indices = NDArray[np.intp]


def distinct(values: Indices) -> Indices:
    """As `np.unique`, whose hash table is many times slower than sorting."""
    ordered = np.sort(values)
    return ordered[np.diff(ordered, prepend=ordered[:1] - 1) > 0]


def spans(starts: Indices, sizes: Indices) -> tuple[Indices, Indices]:
    """List all indices in some spans: each one's span, and the index itself."""
    owners = np.repeat(np.arange(len(sizes)), sizes)
    return owners, np.arange(len(owners)) + (starts - sizes.cumsum() + sizes)[owners]


def to_pixels(picture: Bytes) -> Pixels:
    height, width, _ = picture.shape
    return Pixels(width=width, height=height, rgb=picture.tobytes())


def from_pixels(pixels: Pixels, field: str) -> Bytes:
    rgb = pixels.rgb
    if not rgb or len(rgb) != 3 * pixels.width * pixels.height:
        raise InvalidArgumentError(
            f"{field}.rgb has {len(rgb)} bytes, which is not a picture "
            f"of {pixels.width} x {pixels.height} pixels"
        )
    return np.frombuffer(rgb, np.uint8).reshape(pixels.height, pixels.width, 3)


def to_pairs(first: Indices, second: Indices) -> Pairs:
    return Pairs(first=first.tolist(), second=second.tolist())


def from_pairs(pairs: Pairs, count: int, field: str = "pairs") -> tuple[Indices, Indices]:
    """Return both lists, having checked that they index a list of `count` items."""
    first, second = np.array(pairs.first, np.intp), np.array(pairs.second, np.intp)
    if len(first) != len(second):
        raise InvalidArgumentError(f"{field}.first and {field}.second differ in length")
    for side, indices in (("first", first), ("second", second)):
        if (indices >= count).any():
            raise InvalidArgumentError(
                f"{field}.{side} holds the index {indices.max()}, but there are {count} items"
            )
    return first, second
