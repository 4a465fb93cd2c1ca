"""The numbers that `whosin_server.fitting.fusion` fits."""

import json
from dataclasses import dataclass
from pathlib import Path

CONSTANTS_FILE = Path(__file__).with_name("constants.json")


@dataclass(frozen=True)
class Threshold:
    """A logistic curve."""

    middle: float
    slope: float


@dataclass(frozen=True)
class Adaptive:
    look_offset: float
    look_slope: float
    look_clarity: float
    look_power: float
    stranger_power: float
    references_inside: float
    references_outside: float
    references_offset: float
    window_offset: float
    window_clarity: float
    window_power: float
    fading: float
    clothes_slope: float


@dataclass(frozen=True)
class Constants:
    adaptive: Adaptive
    contest: Threshold
    """On the intersection of histograms, as is the next."""
    reinforce: Threshold


def read_constants(path: Path) -> Constants:
    saved = json.loads(path.read_bytes())
    return Constants(
        Adaptive(**saved["adaptive"]),
        Threshold(**saved["contest"]),
        Threshold(**saved["reinforce"]),
    )


FITTED = read_constants(CONSTANTS_FILE)
