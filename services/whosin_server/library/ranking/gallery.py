"""A library's faces in one order, which depends on neither arrival nor ids."""

from bisect import bisect_left
from collections.abc import Iterator
from datetime import datetime
from itertools import accumulate

import numpy as np

from whosin_server.arrays import Floats, Indices
from whosin_server.library.album import Photo, Photos
from whosin_server.library.context.geography import to_points

BLOCK = 1024
"""How many faces are worked on at once."""
REACH = 2
"""A face is informed by this many blocks to either side, so that ranking it takes bounded time."""
EMBEDDING_SCALE = 2048
"""Embeddings are rounded to multiples of one over this, so that float32 holds their dot products
exactly, and no choice of neighbours depends on the order in which BLAS adds."""

_EPOCH = datetime(1970, 1, 1)


class Gallery:
    """Faces are numbered by rows: photo by photo, earliest first, undated last."""

    def __init__(self, photos: Photos) -> None:
        self.photos = sorted(photos.by_id.values(), key=_order)
        self.faces = [face for photo in self.photos for face in photo.faces]
        self.row_of = {face.id: row for row, face in enumerate(self.faces)}
        counts = [len(photo.faces) for photo in self.photos]
        self.starts = np.array([0, *accumulate(counts)], np.intp)
        """Each photo's first row, and the end of the last."""
        self.photo_of = np.repeat(np.arange(len(counts)), np.diff(self.starts))
        self.seconds = np.array([_seconds(photo) for photo in self.photos])[self.photo_of]
        """By the wall clock, which is all that a phone and a camera share; infinite if unknown."""
        self.points = to_points([photo.position for photo in self.photos])[self.photo_of]
        self.is_reference = np.array([p.is_reference for p in self.photos], np.bool_)[self.photo_of]
        self._embeddings: dict[int, Floats] = {}

    def __len__(self) -> int:
        return len(self.faces)

    def block_of(self, photo: Photo) -> int:
        return int(self.starts[bisect_left(self.photos, _order(photo), key=_order)]) // BLOCK

    def within_reach(self, block: int) -> list[Photo]:
        bounds = (block - REACH) * BLOCK, (block + REACH + 1) * BLOCK
        first, last = np.searchsorted(self.starts, bounds)
        return self.photos[first:last]

    def embeddings(self, block: int) -> Floats:
        """Return the scaled embeddings of one block of rows."""
        if block not in self._embeddings:
            faces = self.faces[block * BLOCK : (block + 1) * BLOCK]
            flat = np.frombuffer(b"".join(face.look.embedding for face in faces), "<f4")
            self._embeddings[block] = np.rint(flat.reshape(len(faces), -1) * EMBEDDING_SCALE)
        return self._embeddings[block]

    def batches(self, rows: Indices, limit: int) -> Iterator[Indices]:
        """Yield all rows of the photos that hold `rows`: whole photos, close together, about
        `limit` faces at a time."""
        photos = np.unique(self.photo_of[rows])
        blocks = self.starts[photos] // BLOCK
        for close in np.split(photos, np.flatnonzero(np.diff(blocks)) + 1) if len(photos) else ():
            counts = self.starts[close + 1] - self.starts[close]
            parts = (np.cumsum(counts) - counts) // limit
            for part in np.split(close, np.flatnonzero(np.diff(parts)) + 1):
                yield np.concatenate([np.arange(self.starts[p], self.starts[p + 1]) for p in part])


def _seconds(photo: Photo) -> float:
    time = photo.taken_at
    return np.inf if time is None else (time.replace(tzinfo=None) - _EPOCH).total_seconds()


def _order(photo: Photo) -> tuple[float, bytes, str]:
    return _seconds(photo), photo.faces[0].look.embedding if photo.faces else b"", photo.id
