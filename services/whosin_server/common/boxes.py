"""How boxes overlap. Each is a row: left, top, right and bottom, in any unit."""

import numpy as np

from whosin_server.common.arrays import Doubles, Floats

_LEAST_AREA = np.float32(1e-12)


def overlaps(first: Doubles, second: Doubles) -> Floats:
    """Return the intersection over union of each of the first boxes with each of the second."""
    shared, one, other = areas(first, second)
    return np.asarray(shared / (one + other - shared))


def areas(first: Doubles, second: Doubles) -> tuple[Floats, Floats, Floats]:
    """Return the area that each pair of boxes shares, and that of either, which is never 0."""
    one, other = first.T.astype(np.float32)[..., None], second.T.astype(np.float32)
    widths = np.minimum(one[2], other[2]) - np.maximum(one[0], other[0])
    heights = np.minimum(one[3], other[3]) - np.maximum(one[1], other[1])
    own = [np.maximum((b[2] - b[0]) * (b[3] - b[1]), _LEAST_AREA) for b in (one, other)]
    return np.maximum(widths, 0) * np.maximum(heights, 0), own[0], own[1]
