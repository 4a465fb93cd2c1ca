"""Telling that two faces are one person's so strictly that one may be erased for the other."""

from collections.abc import Sequence

import numpy as np

from whosin.errors import UnavailableError
from whosin.v1.recognition_pb2 import CompareFacesRequest, DescribeFacesRequest, FaceDescriptor
from whosin_server.common.arrays import Floats, to_pairs
from whosin_server.common.workers import Recognition

LEAST_SHARE_OF_TOP = 0.41
"""Of the recogniser's top level: just beyond every parent and child of the `fit` half. Odds alone
part relatives less well, since they make allowance for a poor picture."""
LEAST_LOG_RATIO = 3.0
"""Two faces that cannot be made out may have a high cosine, but not high odds."""


def unmistakable(
    recognition: Recognition, known: Sequence[FaceDescriptor], faces: Sequence[FaceDescriptor]
) -> set[int]:
    """Return the index of each face that is more like a known one than a relative's would be."""
    if not (known and faces):
        return set()
    if any(face.model != known[0].model for face in (*known, *faces)):
        raise UnavailableError("the recogniser has just changed; try again", reason="MODEL_CHANGED")
    top = recognition.describe_faces(DescribeFacesRequest(model=known[0].model)).calibration.top
    first, second = np.nonzero(_embeddings(known) @ _embeddings(faces).T > LEAST_SHARE_OF_TOP * top)
    if not len(first):
        return set()
    pairs = np.arange(len(first))
    request = CompareFacesRequest(
        faces=[*(known[row] for row in first.tolist()), *(faces[row] for row in second.tolist())],
        pairs=to_pairs(pairs, pairs + len(pairs)),
    )
    log_ratios = np.array(recognition.compare_faces(request).log_ratios)
    return set(second[log_ratios > LEAST_LOG_RATIO].tolist())


def _embeddings(faces: Sequence[FaceDescriptor]) -> Floats:
    return np.array([np.frombuffer(face.embedding, "<f4") for face in faces])
