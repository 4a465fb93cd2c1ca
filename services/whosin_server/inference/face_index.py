"""A library's faces in one order, which depends on neither arrival nor ids."""

from bisect import bisect_left
from collections.abc import Iterable, Iterator, Sequence
from copy import copy
from functools import cached_property
from itertools import accumulate
from typing import Self

import numpy as np

from whosin_server.common.arrays import Floats, Indices
from whosin_server.inference.album import Face, Photo

SEGMENT_FACES = 1024
"""At most so many faces are worked on at once, unless one photo has more."""


class FaceIndex:
    """Faces are numbered by rows: photo by photo, earliest first, undated last."""

    def __init__(self, photos: Iterable[Photo]) -> None:
        self.photos = sorted(photos, key=_order_of)
        self.faces = [face for photo in self.photos for face in photo.faces]
        self._starts = np.array([0, *accumulate(len(p.faces) for p in self.photos)], np.intp)
        self._seconds = np.array([photo.seconds for photo in self.photos])
        self._derive()

    def __len__(self) -> int:
        return len(self.faces)

    @cached_property
    def row_of(self) -> dict[str, int]:
        """Slow to make, so ranking a few photos does without it."""
        return {face.id: row for row, face in enumerate(self.faces)}

    def faces_at(self, rows: Indices) -> list[Face]:
        return [self.faces[row] for row in rows.tolist()]

    def photos_at(self, rows: Indices) -> list[Photo]:
        return [self.photos[photo] for photo in self.photo_of[rows].tolist()]

    def ids_at(self, rows: Indices) -> list[str]:
        return [self.faces[row].id for row in rows.tolist()]

    def embeddings_at(self, rows: Indices) -> Floats:
        width = len(self.faces[0].look.embedding) // 4 if self.faces else 0
        packed = b"".join([face.look.embedding for face in self.faces_at(rows)])
        return np.frombuffer(packed, "<f4").reshape(len(rows), width)

    def rows_of(self, photos: Iterable[Photo]) -> Indices:
        return self.rows_between(np.array(list(map(self.place_of, photos)), np.intp))

    def rows_between(self, places: Indices) -> Indices:
        """Return all rows of the photos at some places in `photos`, in order."""
        spans = (range(*self._starts[at : at + 2]) for at in np.unique(places).tolist())
        return np.array([row for span in spans for row in span], np.intp)

    def place_of(self, photo: Photo) -> int:
        return bisect_left(self.photos, _order_of(photo), key=_order_of)

    def segments(self) -> Iterator[Indices]:
        """Yield each segment's rows."""
        return self.batches(np.arange(len(self)), SEGMENT_FACES)

    def batches(self, rows: Indices, limit: int) -> Iterator[Indices]:
        """Part the ascending rows of whole photos by segment, and then into about `limit` each."""
        cuts = np.searchsorted(rows, self._starts[self._cuts])
        for own in filter(len, np.split(rows, cuts)):
            parts = np.searchsorted(own, self._starts[self.photo_of[own]]) // limit
            yield from np.split(own, np.flatnonzero(np.diff(parts)) + 1)

    def reach(self, place: int) -> tuple[slice, slice]:
        """Return the photos and rows of a photo's segment, and of the segment to either side."""
        after = int(np.searchsorted(self._cuts, place, side="right"))
        first, end = self._cuts.take([after - 2, after + 1], mode="clip").tolist()
        return slice(first, end), slice(*self._starts[[first, end]].tolist())

    def revised(self, gone: Sequence[Photo], new: Sequence[Photo]) -> Self:
        """Return the index that would be made without some photos and with others."""
        index = copy(self)
        vars(index).pop("row_of", None)
        index.photos, index.faces = self.photos.copy(), self.faces.copy()
        for photo in gone:
            index._splice(index.place_of(photo), 1, [])
        for photo in new:
            index._splice(index.place_of(photo), 0, [photo])
        index._derive()
        return index

    def _splice(self, place: int, count: int, photos: list[Photo]) -> None:
        old = np.arange(place, place + count)
        self.photos[place : place + count] = photos
        self.faces[slice(*self._starts[[place, place + count]])] = [
            face for photo in photos for face in photo.faces
        ]
        counts = np.delete(np.diff(self._starts), old)
        self._starts = np.cumsum(np.r_[0, np.insert(counts, place, [len(p.faces) for p in photos])])
        self._seconds = np.insert(np.delete(self._seconds, old), place, [p.seconds for p in photos])

    def _derive(self) -> None:
        self.photo_of = np.repeat(np.arange(len(self.photos)), np.diff(self._starts))
        self.seconds = self._seconds[self.photo_of]
        self._cuts = np.array([0, *self._cut(0, len(self.photos))])

    def _cut(self, first: int, end: int) -> list[int]:
        """Return where the segments of some photos end. A long run is cut at the longest gap in
        time of its middle half, so events stay whole and a new photo seldom moves a cut."""
        if self._starts[end] - self._starts[first] <= SEGMENT_FACES or end - first == 1:
            return [end]
        margin = (end - first) // 4
        with np.errstate(invalid="ignore"):
            gaps = np.nan_to_num(np.diff(self._seconds[first + margin : end - margin]))
        cut = first + margin + 1 + int(gaps.argmax())
        return self._cut(first, cut) + self._cut(cut, end)


def _order_of(photo: Photo) -> tuple[float, bytes, str]:
    return photo.seconds, photo.faces[0].look.embedding if photo.faces else b"", photo.id
