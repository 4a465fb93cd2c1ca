"""The window of time and place, within which people keep their company and their clothes."""

import numpy as np

from whosin_server.common.arrays import Doubles
from whosin_server.fusion.constants import Threshold
from whosin_server.fusion.inquiry import Links

# Set by judgement: composed albums have no days out and no changes of venue to fit them on.
_NEAR_IN_SECONDS = Threshold(middle=8 * 3600.0, slope=-1 / 3600)
_NEAR_IN_METRES = Threshold(middle=30_000.0, slope=-1 / 4000)


def nearness(links: Links) -> Doubles:
    """From 0 to 1. An unknown time is no evidence; an unknown place leaves time to decide."""
    return phi(links.seconds, _NEAR_IN_SECONDS, 0.0) * phi(links.metres, _NEAR_IN_METRES, 1.0)


def phi(values: Doubles, threshold: Threshold, if_unknown: float) -> Doubles:
    """The fuzzy threshold of Kharbouche and Plu's equation 21."""
    logistic = (1 + np.tanh(threshold.slope * (values - threshold.middle) / 2)) / 2
    return np.where(np.isnan(values), if_unknown, logistic)
