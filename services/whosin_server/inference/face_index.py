"""A library's faces in one order, which depends on neither arrival nor ids."""

from bisect import bisect_left
from collections.abc import Iterable, Iterator
from functools import cached_property
from itertools import accumulate

import numpy as np

from whosin_server.common.arrays import Bools, Doubles, Floats, Indices
from whosin_server.common.evidence import FIRST_PERSON, from_messages
from whosin_server.inference.album import Face, Photo
from whosin_server.inference.cutting import SEGMENT_FACES, cut


class FaceIndex:
    """Faces are numbered by rows: photo by photo, earliest first, undated last."""

    def __init__(self, photos: Iterable[Photo]) -> None:
        self.photos = sorted(photos, key=_order_of)
        self.faces = [face for photo in self.photos for face in photo.faces]
        self._starts = np.array([0, *accumulate(len(p.faces) for p in self.photos)], np.intp)
        seconds, counts = np.array([photo.seconds for photo in self.photos]), np.diff(self._starts)
        self.photo_of = np.repeat(np.arange(len(self.photos)), counts)
        self.seconds = seconds[self.photo_of]
        self._cuts = np.array([0, *cut(seconds, counts)])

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
        return self._embeddings[rows]

    @cached_property
    def _embeddings(self) -> Floats:
        width = len(self.faces[0].look.embedding) // 4 if self.faces else 0
        packed = b"".join([face.look.embedding for face in self.faces])
        return np.frombuffer(packed, "<f4").reshape(len(self), width)

    @cached_property
    def measures(self) -> Doubles:
        """For each face: its quality, its age and the spread of that, and its female log ratio."""
        looks = (face.look for face in self.faces)
        listed = [(it.quality, it.age, it.age_spread, it.female_log_ratio) for it in looks]
        return np.reshape(listed, (-1, 4))

    @cached_property
    def is_portrait(self) -> Bools:
        return np.array([photo.is_reference for photo in self.photos], np.bool_)[self.photo_of]

    @cached_property
    def detections(self) -> Doubles:
        """For each face, the logarithms of the detector's plausibilities."""
        return from_messages([f.detection for f in self.faces], FIRST_PERSON, str).log_contour()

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


def _order_of(photo: Photo) -> tuple[float, bytes, str]:
    return photo.seconds, photo.faces[0].look.embedding if photo.faces else b"", photo.id
