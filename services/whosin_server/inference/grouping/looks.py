"""What several faces look like together, which is clearer than any one of them."""

from collections.abc import Sequence
from dataclasses import dataclass
from typing import Self

import numpy as np

from whosin.v1.recognition_pb2 import CompareFacesRequest
from whosin_server.common.arrays import Doubles, Floats, Indices, to_pairs
from whosin_server.common.workers import Recognition
from whosin_server.inference.album import Face

_QUALITY_RANGE = (0.01, 0.95)
PAIRS_IN_CALL = 8192
_ROWS_IN_CACHE = 256
_TINY = 1e-12


@dataclass(frozen=True, eq=False)
class Looks:
    """One row for each face or pool of faces. Pooling adds rows up.

    An embedding is taken to be its person's ideal one, times its quality, plus noise.
    """

    model: str
    sums: Floats
    """Of embeddings, each weighted by its signal over its noise."""
    signals: Doubles
    """The length expected of a sum along the ideal, which is also the variance of its noise."""

    @classmethod
    def of(cls, faces: Sequence[Face]) -> Self:
        """There must be at least one face."""
        flat = np.frombuffer(b"".join(face.look.embedding for face in faces), "<f4")
        qualities = np.clip([face.look.quality for face in faces], *_QUALITY_RANGE)
        weights = qualities / (1 - qualities**2)
        sums = flat.reshape(len(faces), -1) * weights[:, None].astype(np.float32)
        return cls(faces[0].look.model, sums, weights * qualities)

    def __len__(self) -> int:
        return len(self.signals)

    def __getitem__(self, rows: Indices) -> Self:
        return type(self)(self.model, self.sums[rows], self.signals[rows])

    def __sub__(self, other: Self) -> Self:
        return type(self)(self.model, self.sums - other.sums, self.signals - other.signals)

    def followed_by(self, *others: Self) -> Self:
        sums, signals = zip(*((part.sums, part.signals) for part in (self, *others)), strict=True)
        return type(self)(self.model, np.concatenate(sums), np.concatenate(signals))

    def pooled(self, pool_of: Indices) -> Self:
        """Add up the rows of each pool. Pools are numbered from 0, with no gaps."""
        signals, width = np.bincount(pool_of, self.signals), self.sums.shape[1]
        sums = np.zeros((len(signals), width), np.float32)
        for start in range(0, len(self), _ROWS_IN_CACHE):
            part = slice(start, start + _ROWS_IN_CACHE)
            cells = pool_of[part, None] * width + np.arange(width)
            np.add.at(sums.ravel(), cells.ravel(), self.sums[part].ravel())
        return type(self)(self.model, sums, signals.astype(np.float64, copy=False))

    def directions(self) -> Floats:
        directions: Floats = self.sums / self._lengths()[:, None]
        return directions

    def qualities(self) -> Doubles:
        """The faces of a burst share their noise, so their sum is long and they count as one."""
        independent = np.sqrt(self.signals**2 + self.signals)
        qualities: Doubles = self.signals / np.maximum(self._lengths(), independent)
        return qualities.clip(*_QUALITY_RANGE)

    def cosines(self, pool: Self) -> Floats:
        """Return each row's cosine to the sum of another's rows, up to a common factor."""
        cosines: Floats = self.sums @ pool.sums.sum(axis=0) / self._lengths()
        return cosines

    def compare(self, recognition: Recognition, first: Indices, second: Indices) -> Doubles:
        """Return the recogniser's log ratio, for one person against two, of each pair of rows."""
        ratios = np.empty(len(first))
        for start in range(0, len(first), PAIRS_IN_CALL):
            part = slice(start, start + PAIRS_IN_CALL)
            rows, places = np.unique(np.append(first[part], second[part]), return_inverse=True)
            request = CompareFacesRequest(pairs=to_pairs(*np.split(places, 2)))
            sent = self[rows]
            embeddings, qualities = sent.directions().astype("<f4"), sent.qualities().tolist()
            for embedding, quality in zip(embeddings, qualities, strict=True):
                request.faces.add(model=self.model, embedding=embedding.tobytes(), quality=quality)
            ratios[part] = recognition.compare_faces(request).log_ratios[:]
        return ratios

    def nearest(self, among: Self, count: int) -> tuple[Indices, Indices]:
        """Pair each row with the `count` rows of `among` that point most nearly its way."""
        targets = among.directions().T
        found = np.empty((len(self), min(count, len(among))), np.intp)
        for start in range(0, len(self), _ROWS_IN_CACHE):
            cosines = self.sums[start : start + _ROWS_IN_CACHE] @ targets
            # For a few, repeated argmax is many times quicker than a partition.
            for best in found[start : start + _ROWS_IN_CACHE].T:
                best[:] = cosines.argmax(axis=1)
                cosines[np.arange(len(best)), best] = -np.inf
        return np.repeat(np.arange(len(self)), found.shape[1]), found.ravel()

    def _lengths(self) -> Floats:
        lengths: Floats = np.sqrt(np.einsum("ij,ij->i", self.sums, self.sums) + np.float32(_TINY))
        return lengths
