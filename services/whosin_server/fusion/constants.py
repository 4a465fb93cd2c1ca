"""The numbers that `training.fusion` fits."""

from collections.abc import Mapping
from dataclasses import dataclass
from pathlib import Path

import msgspec

CONSTANTS_FILE = Path(__file__).with_name("constants.json")


@dataclass(frozen=True)
class Threshold:
    """A logistic curve."""

    middle: float
    slope: float


@dataclass(frozen=True)
class Adaptive:
    """Slopes are on log ratios and on qualities; docs/mathematics.md places each in the model."""

    look_offset: float
    look_slope: float
    look_ceiling: float
    look_own_quality: float
    look_their_quality: float
    look_power: float
    reference_power: float
    window_offset: float
    window_fading: float
    window_own_quality: float
    window_their_quality: float
    window_power: float
    clothes_slope: float
    stranger_rate: float


@dataclass(frozen=True)
class Constants:
    adaptive: Adaptive
    context: Mapping[str, float]
    """Under the adaptive strategy, the powers of sources that overlap with the neighbours."""
    contest: Threshold
    """On the intersection of histograms, as is the next."""
    reinforce: Threshold


FITTED = msgspec.json.decode(CONSTANTS_FILE.read_bytes(), type=Constants)
