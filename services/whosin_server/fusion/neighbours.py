"""What is believed of each face's neighbours, in a form whose size does not grow with the frame."""

from dataclasses import dataclass

import numpy as np

from whosin_server.common.arrays import Doubles, Indices
from whosin_server.fusion.inquiry import FAINTEST_BELIEF, Beliefs, Inquiry


def coarsen(beliefs: Doubles) -> Doubles:
    return np.where(beliefs >= FAINTEST_BELIEF, beliefs, 0.0)


@dataclass(frozen=True, eq=False)
class NeighbourBeliefs:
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


def collect(inquiry: Inquiry, beliefs: Doubles) -> NeighbourBeliefs:
    """List what is believed of the witnesses, and of the faces in question by these `beliefs`."""
    links, everyone = inquiry.links, len(inquiry.qualities)
    held = Beliefs.join([Beliefs.of(beliefs), inquiry.witnesses])
    counts = np.bincount(held.holders, minlength=everyone)
    heard = counts[links.neighbours]
    link_of = np.repeat(np.arange(len(heard)), heard)
    starts = (np.cumsum(counts) - counts)[links.neighbours] - (np.cumsum(heard) - heard)
    entries = starts[link_of] + np.arange(len(link_of))
    doubts = np.maximum(1 - np.bincount(held.holders, held.masses, everyone), 0.0)
    return NeighbourBeliefs(
        (len(inquiry), inquiry.size),
        link_of,
        links.faces[link_of] * inquiry.size + held.hypotheses[entries],
        held.masses[entries],
        doubts[links.neighbours],
    )


@dataclass(frozen=True, eq=False)
class NeighbourEvidence:
    """What a strategy makes of the neighbours' beliefs."""

    log_ratios: dict[str, Doubles]
    """By source, faces by hypotheses."""
    believed: NeighbourBeliefs
    influences: Doubles
    """For each entry of `believed`, what it adds to the logarithm of its hypothesis's odds."""
