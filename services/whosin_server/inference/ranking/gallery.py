"""A library's faces in one order, which depends on neither arrival nor ids."""

from bisect import bisect_left
from collections.abc import Iterator, Sequence
from copy import copy
from functools import cached_property
from itertools import accumulate
from typing import Self

import numpy as np

from whosin_server.common.arrays import Floats, Indices
from whosin_server.inference.album import Photo, Photos
from whosin_server.inference.context.geography import to_points

BLOCK = 1024
"""How many faces are worked on at once."""
REACH = 2
"""A face is informed by this many blocks to either side, so that ranking it takes bounded time."""
EMBEDDING_SCALE = 2048
"""Embeddings are rounded to multiples of one over this, so that float32 holds their dot products
exactly, and no choice of neighbours depends on the order in which BLAS adds."""


class Gallery:
    """Faces are numbered by rows: photo by photo, earliest first, undated last."""

    def __init__(self, photos: Photos) -> None:
        self.photos = sorted(photos.by_id.values(), key=order_of)
        self.faces = [face for photo in self.photos for face in photo.faces]
        counts = [len(photo.faces) for photo in self.photos]
        self.starts = np.array([0, *accumulate(counts)], np.intp)
        """Each photo's first row, and the end of the last."""
        self.photo_of = np.repeat(np.arange(len(counts)), np.diff(self.starts))
        self.seconds = np.array([photo.seconds for photo in self.photos])[self.photo_of]
        self.points = to_points([photo.position for photo in self.photos])[self.photo_of]
        self.is_reference = np.array([p.is_reference for p in self.photos], np.bool_)[self.photo_of]
        self.shots = np.zeros(len(self.faces))
        """How many near-copies each face has, itself included; 0 until someone has counted."""
        self._embeddings: dict[int, Floats] = {}

    def __len__(self) -> int:
        return len(self.faces)

    @cached_property
    def row_of(self) -> dict[str, int]:
        """Slow to make, so ranking a few photos does without it."""
        return {face.id: row for row, face in enumerate(self.faces)}

    def rows_of(self, photo: Photo) -> range:
        start = int(self.starts[self._place_of(photo)])
        return range(start, start + len(photo.faces))

    def block_of(self, photo: Photo) -> int:
        return self.rows_of(photo).start // BLOCK

    def rows_starting_in(self, block: int) -> Indices:
        """Return all rows of the photos that start in a block."""
        photos = np.searchsorted(self.starts[:-1], (block * BLOCK, (block + 1) * BLOCK))
        return np.arange(*self.starts[photos])

    def revised(self, gone: Sequence[Photo], new: Sequence[Photo]) -> Self:
        """Return the gallery that would be made without some photos and with others."""
        gallery = self
        for photo in gone:
            gallery = gallery._spliced(gallery._place_of(photo), 1, Gallery(Photos()))
        for photo in new:
            gallery = gallery._spliced(gallery._place_of(photo), 0, Gallery(Photos({"": photo})))
        return gallery

    def _place_of(self, photo: Photo) -> int:
        return bisect_left(self.photos, order_of(photo), key=order_of)

    def _spliced(self, place: int, count: int, other: "Gallery") -> Self:
        """Put all of `other` in place of `count` photos."""
        new, (start, end) = copy(self), self.starts[[place, place + count]].tolist()
        vars(new).pop("row_of", None)
        new.photos, new.faces = self.photos.copy(), self.faces.copy()
        new.photos[place : place + count], new.faces[start:end] = other.photos, other.faces
        later = self.starts[place + count :] + (len(new) - len(self))
        new.starts = np.concatenate([self.starts[:place], start + other.starts[:-1], later])
        new.photo_of = np.repeat(np.arange(len(new.photos)), np.diff(new.starts))
        for name in ("seconds", "points", "is_reference", "shots"):
            rows = getattr(self, name)
            setattr(new, name, np.concatenate([rows[:start], getattr(other, name), rows[end:]]))
        block = start // BLOCK
        new.shots[max(block - REACH, 0) * BLOCK :] = 0
        new._embeddings = {b: e for b, e in self._embeddings.copy().items() if b < block}
        return new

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

    def batches(self, rows: Indices, limit: int, *, is_close: bool = True) -> Iterator[Indices]:
        """Yield all rows of the photos that hold `rows`: whole photos, about `limit` faces at a
        time. If `is_close`, a batch's photos start in one block."""
        photos = np.unique(self.photo_of[rows])
        blocks = self.starts[photos] // BLOCK * is_close
        for close in np.split(photos, np.flatnonzero(np.diff(blocks)) + 1) if len(photos) else ():
            counts = self.starts[close + 1] - self.starts[close]
            parts = (np.cumsum(counts) - counts) // limit
            for part in np.split(close, np.flatnonzero(np.diff(parts)) + 1):
                yield np.concatenate([np.arange(self.starts[p], self.starts[p + 1]) for p in part])


def order_of(photo: Photo) -> tuple[float, bytes, str]:
    return photo.seconds, photo.faces[0].look.embedding if photo.faces else b"", photo.id
