"""What is believed of each face's neighbours, in a form whose size does not grow with the frame."""

from collections.abc import Callable
from dataclasses import dataclass

import numpy as np

from whosin_server.arrays import Doubles, Indices
from whosin_server.fusion.inquiry import Links

FAINTEST_BELIEF = 0.005
"""Less than this in one hypothesis counts as ignorance."""


def coarsen(beliefs: Doubles) -> Doubles:
    return np.where(beliefs >= FAINTEST_BELIEF, beliefs, 0.0)


@dataclass(frozen=True, eq=False)
class Testimony:
    """One entry for each link, and each hypothesis that is believed of the link's neighbour."""

    shape: tuple[int, int]
    links: Indices
    cells: Indices
    """Where it counts, in a flattened table of faces by hypotheses."""
    beliefs: Doubles
    doubts: Doubles
    """For each link, the belief that is left uncommitted."""

    def total(self, values: Doubles) -> Doubles:
        """Add up a value for each entry, by face and hypothesis."""
        sums = np.bincount(self.cells, values, self.shape[0] * self.shape[1])
        return sums.reshape(self.shape).astype(np.float64, copy=False)


def hear(links: Links, beliefs: Doubles, count: int) -> Testimony:
    """Collect the testimony on the first `count` faces, from everyone's `beliefs`."""
    holders, hypotheses = np.nonzero(beliefs >= FAINTEST_BELIEF)
    held = beliefs[holders, hypotheses]
    counts = np.bincount(holders, minlength=len(beliefs))
    heard = counts[links.neighbours]
    link_of = np.repeat(np.arange(len(heard)), heard)
    starts = (np.cumsum(counts) - counts)[links.neighbours] - (np.cumsum(heard) - heard)
    entries = starts[link_of] + np.arange(len(link_of))
    size = beliefs.shape[1]
    doubts = np.maximum(1 - np.bincount(holders, held, len(beliefs)), 0.0)
    cells = links.faces[link_of] * size + hypotheses[entries]
    return Testimony((count, size), link_of, cells, held[entries], doubts[links.neighbours])


@dataclass(frozen=True, eq=False)
class Hearing:
    """What a strategy makes of the testimony."""

    log_ratios: dict[str, Doubles]
    """By source, faces by hypotheses."""
    testimony: Testimony
    influences: Callable[[], Doubles]
    """For each entry of the testimony, what it adds to the logarithm of its hypothesis's odds."""
