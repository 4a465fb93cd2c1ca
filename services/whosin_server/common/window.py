"""The window of time and place, within which people keep their company and their clothes."""

from dataclasses import dataclass

import numpy as np

from whosin_server.common.arrays import Doubles, Floats


@dataclass(frozen=True)
class Threshold:
    """The fuzzy threshold of Kharbouche and Plu's equation 21: a logistic curve."""

    middle: float
    slope: float

    def __call__(self, values: Doubles | Floats, if_unknown: float) -> Doubles:
        logistic = (1 + np.tanh(self.slope * (values - self.middle) / 2, dtype=np.float64)) / 2
        return np.where(np.isnan(values), if_unknown, logistic)


# Set by judgement: composed albums have no days out and no changes of venue to fit them on.
_NEAR_IN_SECONDS = Threshold(middle=8 * 3600.0, slope=-1 / 3600)
_NEAR_IN_METRES = Threshold(middle=30_000.0, slope=-1 / 4000)
_PULL = 0.35
"""Of a face of the same moment whose clothes are not seen, where the whole library's is 1. Like the
next two, it is a round value that did best on the composed albums of the fit split."""
_FADING_SECONDS, _FADING = 300.0, 0.5
_CLOTHES_POWER = 0.8


def nearness(seconds: Doubles | Floats, metres: Doubles | Floats) -> Doubles:
    """From 0 to 1. An unknown time is no evidence; an unknown place leaves time to decide."""
    return _NEAR_IN_SECONDS(seconds, 0.0) * _NEAR_IN_METRES(metres, 1.0)


def pulls(
    seconds: Doubles | Floats, metres: Doubles | Floats, clothes: Doubles | Floats
) -> Doubles:
    """Return what neighbours add to their people's shares of a face, given the log ratios that
    their clothes are its own."""
    return presence(seconds, metres) * dress(clothes)


def presence(seconds: Doubles | Floats, metres: Doubles | Floats) -> Doubles:
    fading = np.power(1 + np.where(np.isnan(seconds), 0, seconds) / _FADING_SECONDS, -_FADING)
    return np.asarray(_PULL * nearness(seconds, metres) * fading)


def dress(log_ratios: Doubles | Floats) -> Doubles:
    return np.asarray(np.exp(_CLOTHES_POWER * log_ratios))
