"""YuNet with a second head, which says where a closer look is likely to show a face.

YuNet reports only faces that are nearly level and at least 17 pixels high, but its feature maps
also respond to smaller and to turned ones. Reading them adds about a tenth to the cost of a scan.
"""

import hashlib
from pathlib import Path
from typing import NamedTuple

import numpy as np

from whosin_server.common.arrays import Bytes, Doubles, Indices
from whosin_server.models.alignment import Points
from whosin_server.models.files import YUNET
from whosin_server.models.store import ModelStore, Tuning
from whosin_server.models.yunet import Cells, padded_planes, to_cells

WEIGHTS_FILE = Path(__file__).with_name("scout.npz")

ANGLES = 8
SMALL = ANGLES
"""A face's kind is how far it is turned clockwise, in eighths of a turn, or else this."""
SMALL_HEIGHTS = 5.5, 17
HEIGHTS = {8: (17, 40), 16: (40, 100)}
"""Of the faces that the cells of each stride look out for, in pixels."""
_VIEWED_HEIGHT = 0.82
"""Of the greatest height of its kind: a view made for such a face suits the others too."""


class Prospects(NamedTuple):
    """A row for each place where a face of some kind may be, in pixels."""

    chances: Doubles
    kinds: Indices
    centres: Points
    heights: Doubles


class Scout:
    def __init__(self, models: ModelStore) -> None:
        settings = {"checksum": hashlib.sha256(WEIGHTS_FILE.read_bytes()).hexdigest()}
        tuning = Tuning(f"{__package__}.scout_graph", settings, (f"{__package__}.yunet_graph",))
        self._session = models.session(YUNET, tuning)

    def scan(
        self, picture: Bytes, least_score: float, least_chance: float
    ) -> tuple[Cells, Prospects]:
        """Return what `YuNet.look` does, and the prospects that are likelier than those nearby."""
        batch = padded_planes(picture[None])
        scores, shapes, *levels = self._session.run(None, {"pictures": batch})
        parts = []
        for (stride, (_, most)), (chances,) in zip(HEIGHTS.items(), levels, strict=True):
            kinds, rows, columns = np.unravel_index(
                np.flatnonzero(chances > least_chance), chances.shape
            )
            heights = _VIEWED_HEIGHT * np.where(kinds == SMALL, SMALL_HEIGHTS[1], most)
            centres = stride * (columns + 1j * rows + 0.5 + 0.5j)
            parts.append(
                (chances[kinds, rows, columns].astype(np.float64), kinds, centres, heights)
            )
        prospects = Prospects(*map(np.concatenate, zip(*parts, strict=True)))
        return to_cells(scores, shapes, batch.shape[2:], least_score), prospects
