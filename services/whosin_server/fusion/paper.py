"""The contesting and reinforcing strategies of Kharbouche and Plu (2008), equations 18 to 27."""

import numpy as np

from whosin.v1.ranking_pb2 import STRATEGY_CONTEST
from whosin_server.common.evidence import FIRST_PERSON
from whosin_server.fusion.constants import Constants
from whosin_server.fusion.inquiry import CLOTHES, Inquiry
from whosin_server.fusion.testimony import Hearing, Testimony
from whosin_server.fusion.window import nearness, phi

# Short of certainty, so that two sure neighbours who disagree are not in total conflict.
_STRONGEST_SUPPORT = 1 - 1e-9


class PaperJudge:
    def __init__(self, inquiry: Inquiry, constants: Constants) -> None:
        links = inquiry.links
        if inquiry.strategy == STRATEGY_CONTEST:
            sign, likeness = 1, 1 - phi(links.intersections, constants.contest, 1.0)
        else:
            sign, likeness = -1, phi(links.intersections, constants.reinforce, 0.0)
        self._alphas = nearness(links) * likeness
        self._power = sign * inquiry.weight(CLOTHES)

    def hear(self, testimony: Testimony) -> Hearing:
        """Make each neighbour's belief in each person a simple support, and combine them all.

        Supports s on one focal set combine to 1 - prod(1 - s), which a sum of logarithms gives.
        """
        is_person = testimony.cells % testimony.shape[1] >= FIRST_PERSON
        supports = self._alphas[testimony.links] * testimony.beliefs * is_person
        influences = self._power * np.log1p(-np.minimum(supports, _STRONGEST_SUPPORT))
        return Hearing({CLOTHES: testimony.total(influences)}, testimony, lambda: influences)
