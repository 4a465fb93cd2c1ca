"""The contesting and reinforcing strategies of Kharbouche and Plu (2008), equations 18 to 27."""

import numpy as np

from whosin.v1.ranking_pb2 import STRATEGY_CONTEST
from whosin_server.arrays import Doubles
from whosin_server.evidence import FIRST_PERSON
from whosin_server.fusion.constants import Constants, Threshold
from whosin_server.fusion.inquiry import CLOTHES, Inquiry
from whosin_server.fusion.testimony import Hearing, Testimony

# Short of certainty, so that two sure neighbours who disagree are not in total conflict.
_STRONGEST_SUPPORT = 1 - 1e-9
_NEAR_IN_METRES = Threshold(middle=1000.0, slope=-0.005)
_NEAR_IN_SECONDS = Threshold(middle=4 * 3600.0, slope=-1 / 1800)


def weigh_testimony(inquiry: Inquiry, testimony: Testimony, constants: Constants) -> Hearing:
    """Make each neighbour's belief in each person a simple support function, and combine them.

    Supports s on one focal set combine to 1 - prod(1 - s), so that a sum of logarithms does it.
    """
    links = inquiry.links
    near = _phi(links.seconds, _NEAR_IN_SECONDS, 0.0) * _phi(links.metres, _NEAR_IN_METRES, 1.0)
    if inquiry.strategy == STRATEGY_CONTEST:
        sign, alpha = 1, near * (1 - _phi(links.intersections, constants.contest, 1.0))
    else:
        sign, alpha = -1, near * _phi(links.intersections, constants.reinforce, 0.0)
    is_person = testimony.cells % inquiry.size >= FIRST_PERSON
    supports = np.minimum(alpha[testimony.links] * testimony.beliefs, _STRONGEST_SUPPORT)
    influences = sign * inquiry.weight(CLOTHES) * np.log1p(-supports * is_person)
    return Hearing({CLOTHES: testimony.total(influences)}, testimony, influences)


def _phi(values: Doubles, threshold: Threshold, if_unknown: float) -> Doubles:
    """The fuzzy threshold of equation 21."""
    logistic = (1 + np.tanh(threshold.slope * (values - threshold.middle) / 2)) / 2
    return np.where(np.isnan(values), if_unknown, logistic)
