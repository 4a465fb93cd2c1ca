"""The contesting and reinforcing strategies of Kharbouche and Plu (2008), equations 18 to 27."""

from pathlib import Path

import msgspec
import numpy as np

from whosin.v1.ranking_pb2 import STRATEGY_CONTEST
from whosin_server.common.evidence import FIRST_PERSON
from whosin_server.common.window import Threshold, nearness
from whosin_server.fusion.inquiry import CLOTHES, Inquiry
from whosin_server.fusion.neighbours import NeighbourBeliefs, NeighbourEvidence

THRESHOLDS_FILE = Path(__file__).with_name("thresholds.json")
THRESHOLDS = msgspec.json.decode(THRESHOLDS_FILE.read_bytes(), type=dict[str, Threshold])
"""By strategy, on the intersection of histograms. `training.fusion` fits them."""

# Short of certainty, so that two sure neighbours who disagree are not in total conflict.
_STRONGEST_SUPPORT = 1 - 1e-9


class PaperStrategy:
    def __init__(self, inquiry: Inquiry) -> None:
        links = inquiry.links
        if inquiry.strategy == STRATEGY_CONTEST:
            sign, likeness = 1, 1 - THRESHOLDS["contest"](links.intersections, 1.0)
        else:
            sign, likeness = -1, THRESHOLDS["reinforce"](links.intersections, 0.0)
        self._alphas = nearness(links.seconds, links.metres) * likeness
        self._power = sign * inquiry.weight(CLOTHES)

    def weigh(self, believed: NeighbourBeliefs) -> NeighbourEvidence:
        """Make each neighbour's belief in each person a simple support, and combine them all.

        Supports s on one focal set combine to 1 - prod(1 - s), which a sum of logarithms gives.
        """
        is_person = believed.cells % believed.shape[1] >= FIRST_PERSON
        supports = self._alphas[believed.links] * believed.beliefs * is_person
        influences = self._power * np.log1p(-np.minimum(supports, _STRONGEST_SUPPORT))
        return NeighbourEvidence({CLOTHES: believed.total(influences)}, believed, influences)
