"""Finding the person in a photo that was given to show what they look like."""

from collections.abc import Callable, Sequence

import numpy as np

from whosin.errors import InvalidArgumentError
from whosin.v1.detection_pb2 import DetectedFace
from whosin_server.evidence import FIRST_PERSON, NOT_A_FACE, UNKNOWN_MAN, from_messages

_BYSTANDER_SIZE = 0.5
"""A face this much smaller than the largest is in the background."""
_CLOSE_UP_HEIGHT = 0.3
_RECOGNISED = 0.9


def subject_of(faces: Sequence[DetectedFace], probabilities: Callable[[], Sequence[float]]) -> int:
    """Return the subject's index. `probabilities` says how likely each face is to be them."""
    evidence = from_messages([face.evidence for face in faces], FIRST_PERSON, str).log_contour()
    real = np.flatnonzero(evidence[:, UNKNOWN_MAN] > evidence[:, NOT_A_FACE]).tolist()
    if not real:
        raise InvalidArgumentError("no face was found in this reference photo", reason="NO_FACE")

    largest: int = max(real, key=lambda index: faces[index].box.height)
    least_height = _BYSTANDER_SIZE * faces[largest].box.height
    rivals = [i for i in real if i != largest and faces[i].box.height > least_height]
    if not rivals or (_is_close_up(faces[largest]) and len(rivals) == 1):
        return largest

    recognised = [index for index, p in enumerate(probabilities()) if p >= _RECOGNISED]
    if len(recognised) == 1:
        return recognised[0]
    raise InvalidArgumentError(
        f"this reference photo shows {len(rivals) + 1} people, and it is not clear which is "
        "meant; add a photo of the person alone",
        reason="SEVERAL_FACES",
    )


def _is_close_up(face: DetectedFace) -> bool:
    """Say whether the photo is framed around this face, whoever else leans into it."""
    box = face.box
    off_centre = abs(box.x + box.width / 2 - 0.5)
    return box.height > _CLOSE_UP_HEIGHT and off_centre < box.width / 5
