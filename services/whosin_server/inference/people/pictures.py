"""Further shots of the posters and framed portraits that a user has marked."""

import numpy as np

from whosin_server.inference.album import Statements
from whosin_server.inference.face_index import FaceIndex

_SAME_PICTURE = 0.85
"""The cosine from which two faces are taken to be shots of one picture."""


def find_copies(index: FaceIndex, said: Statements) -> dict[str, str]:
    """Return the unlabelled faces that are copies of a picture, each with the person it shows."""
    marked = sorted(said.pictures.keys() & index.row_of.keys())
    originals = index.embeddings_at(np.array([index.row_of[face] for face in marked], np.intp))
    copies: dict[str, str] = {}
    for rows in index.segments() if marked else ():
        cosines = index.embeddings_at(rows) @ originals.T
        is_copy = cosines.max(axis=1) >= _SAME_PICTURE
        people = (said.pictures[marked[best]] for best in cosines[is_copy].argmax(axis=1))
        copies.update(zip(index.ids_at(rows[is_copy]), people, strict=True))
    return {face: person for face, person in copies.items() if face not in said.labels}
