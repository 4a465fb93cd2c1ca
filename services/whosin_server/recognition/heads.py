"""The fitted linear maps from a network's readings to a face's descriptor."""

from dataclasses import dataclass

import numpy as np

from whosin_server.arrays import Floats
from whosin_server.recognition.faces import Faces
from whosin_server.recognition.network import Readings


@dataclass(frozen=True, eq=False)
class Heads:
    centre: Floats

    def describe(self, readings: Readings) -> Faces:
        centred = readings.embeddings - self.centre
        lengths = np.linalg.norm(centred, axis=1)
        qualities = np.clip(0.3 + 0.55 * (lengths - 4) / 7, 0.2, 0.85)
        return Faces(centred / lengths[:, None], qualities, 0 * lengths, lengths * np.nan)
