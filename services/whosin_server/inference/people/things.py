"""The odds that what was found is no face at all, or the face of a statue or an animal."""

import numpy as np
from scipy.special import expit

from whosin_server.common.arrays import Doubles
from whosin_server.common.evidence import NOT_A_FACE
from whosin_server.inference.face_index import FaceIndex
from whosin_server.inference.frame import UNKNOWN
from whosin_server.inference.people.model import Model

_THINGS = 0.01
"""The share of things among the faces that the detector is sure of."""
_MURKY, _MURKY_SPREAD = 0.25, 0.05
_CERTAIN = 30.0


def not_a_face_log_odds(
    index: FaceIndex, model: Model, *, is_alone: bool = True
) -> tuple[Doubles, Doubles]:
    """Return them as the detector has them, and once the recogniser has had its say.

    A real face that is badly blurred or covered looks no more human than a thing does, so it is
    spared if it `is_alone` in being judged. A whole look of such faces is not.
    """
    contour, faces = index.detections, index.faces
    detected = (contour[:, NOT_A_FACE] - contour[:, UNKNOWN]).clip(-_CERTAIN, _CERTAIN)
    if "detector" in model.without:
        detected[:] = -_CERTAIN
    ratios = np.array([face.look.thing_log_ratio for face in faces])
    can_tell = (ratios != 0) & ("things" not in model.without)
    if is_alone:
        clarity = expit((np.array([face.look.quality for face in faces]) - _MURKY) / _MURKY_SPREAD)
        ratios = np.minimum(ratios, ratios * clarity)
    return detected, np.where(can_tell, np.logaddexp(detected, np.log(_THINGS) + ratios), detected)
