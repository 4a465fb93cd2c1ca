"""How likely a candidate is to be a real face, given the detector's scores."""

import json
from dataclasses import dataclass
from pathlib import Path
from typing import Self

import numpy as np

from whosin_server.common.arrays import Doubles
from whosin_server.detection.faces import Faces
from whosin_server.detection.pyramid import Pyramid
from whosin_server.detection.search import are_small

SHIPPED = Path(__file__).with_name("calibration.json")

_SCORES = 0.05, 0.95
"""The range over which the detector's scores mean anything."""


def cues_of(faces: Faces, pyramid: Pyramid) -> Doubles:
    """Return the log-odds of each candidate's score from close by, and of that in the scan.

    Clutter that resembles a face from close by seldom does so among its surroundings too. Those
    that are too small for the overview have weights of their own, since the scout picked them.
    """
    scores = np.stack([faces.scores, faces.hints], axis=1).clip(*_SCORES)
    log_odds = np.log(scores / (1 - scores))
    is_small = are_small(faces, pyramid)
    return np.column_stack([log_odds, is_small, is_small[:, None] * log_odds])


@dataclass(frozen=True)
class Calibration:
    """A logistic regression on `cues_of`."""

    weights: list[float]
    bias: float

    @classmethod
    def shipped(cls) -> Self:
        return cls(**json.loads(SHIPPED.read_text()))

    def probabilities(self, faces: Faces, pyramid: Pyramid) -> Doubles:
        return np.asarray(1 / (1 + np.exp(-cues_of(faces, pyramid) @ self.weights - self.bias)))
