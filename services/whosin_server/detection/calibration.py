"""How likely a candidate is to be a real face, given the detector's scores."""

import json
from dataclasses import dataclass
from pathlib import Path
from typing import Self

import numpy as np

from whosin_server.common.arrays import Doubles
from whosin_server.detection.faces import Faces

SHIPPED = Path(__file__).with_name("calibration.json")

_SCORES = 0.05, 0.95
"""The range over which the detector's scores mean anything."""


def cues_of(faces: Faces) -> Doubles:
    """Return the log-odds of each candidate's score from close by, and of that in the scan.

    Clutter that resembles a face from close by seldom does so among its surroundings too.
    """
    scores = np.stack([faces.scores, faces.hints], axis=1).clip(*_SCORES)
    return np.asarray(np.log(scores / (1 - scores)))


@dataclass(frozen=True)
class Calibration:
    """A logistic regression on `cues_of`."""

    weights: list[float]
    bias: float

    @classmethod
    def shipped(cls) -> Self:
        return cls(**json.loads(SHIPPED.read_text()))

    def probabilities(self, faces: Faces) -> Doubles:
        return np.asarray(1 / (1 + np.exp(-cues_of(faces) @ self.weights - self.bias)))
