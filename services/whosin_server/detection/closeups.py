"""Close looks at candidate faces.

The detector is surest, and its landmarks truest, on a level, well-lit face of about 64 pixels. A
view of just that costs a fiftieth of a scan, and a smaller one a hundredth.
"""

from dataclasses import dataclass, replace

import numpy as np

from whosin_server.detection.faces import Faces
from whosin_server.detection.pyramid import Pyramid
from whosin_server.models.yunet import YuNet

_RECHECK_SIDE, _REFINE_SIDE = 64, 96
_RECHECK_WEIGHT = 0.25
_BATCH = 32
_FAINTEST = 0.05
_SCORE_POWER = 4

# In sides of the view.
_FACE_HEIGHT = 2 / 3
_SMALLEST = 1 / 4
_REACH = 1 / 3
"""A face further than this from the middle is a neighbour."""
_AGREEMENT = 1 / 6
"""Cells whose faces lie this near to the best cell's are averaged with it."""


@dataclass(frozen=True)
class Closeups:
    detector: YuNet
    pyramid: Pyramid

    def recheck(self, faces: Faces) -> Faces:
        """Return each face as it is seen from close by. One that is not seen stays, scoring 0."""
        return self._look(faces, _RECHECK_SIDE, mirrored=False)

    def refine(self, rechecked: Faces) -> Faces:
        """Average each face with a larger view in the mirror, whose errors are its own."""
        refined = self._look(rechecked, _REFINE_SIDE, mirrored=True)
        weights = refined.scores**_SCORE_POWER
        rivals = _RECHECK_WEIGHT * np.maximum(rechecked.scores, _FAINTEST) ** _SCORE_POWER
        share = weights / (weights + rivals)
        return Faces(
            (rechecked.scores + refined.scores) / 2,
            rechecked.hints,
            rechecked.centres + share * (refined.centres - rechecked.centres),
            rechecked.sizes + share[:, None] * (refined.sizes - rechecked.sizes),
            rechecked.landmarks + share[:, None] * (refined.landmarks - rechecked.landmarks),
        )

    def _look(self, faces: Faces, side: int, *, mirrored: bool) -> Faces:
        if len(faces) > _BATCH:
            batches = (faces[start : start + _BATCH] for start in range(0, len(faces), _BATCH))
            return Faces.join(self._look(batch, side, mirrored=mirrored) for batch in batches)
        if not len(faces):
            return faces
        steps = faces.turns * faces.heights / (_FACE_HEIGHT * side)
        origins = faces.centres - steps * complex(side, side) / 2
        light, cut = self.pyramid.restoration.for_closeup, self.pyramid.quick_view
        is_whole = self.pyramid.finest == 1  # halving a picture has already evened out its grain
        views = [
            light(cut(origin, step, side, side, mirrored=mirrored), is_whole / abs(step))
            for origin, step in zip(origins.tolist(), steps.tolist(), strict=True)
        ]
        fired = self.detector.look(np.array(views), _FAINTEST)
        cells = Faces.in_cells(fired).mirrored(side) if mirrored else Faces.in_cells(fired)

        nearness = 1 - (np.abs(cells.centres - complex(side, side) / 2) / (_REACH * side)) ** 2
        eligible = (nearness > 0) & (cells.heights > _SMALLEST * side)
        scores = (fired.pictures == np.arange(len(faces))[:, None]) * eligible * cells.scores
        seen = np.flatnonzero(scores.any(axis=1))
        unseen = replace(faces, scores=np.zeros(len(faces)))
        if not len(seen):
            return unseen
        best = cells.centres[(scores[seen] * nearness).argmax(axis=1), None]
        scores = scores[seen] * (np.abs(cells.centres - best) < _AGREEMENT * side)
        weights = scores**_SCORE_POWER
        weights /= weights.sum(axis=1, keepdims=True)
        means = (weights @ column for column in (cells.centres, cells.sizes, cells.landmarks))
        found = Faces(scores.max(axis=1), faces.hints[seen], *means)
        return unseen.improved(seen, found.moved(origins[seen], steps[seen]))
