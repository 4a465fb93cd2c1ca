"""What each face's neighbours say of it: which of them it may be a repeat of."""

from dataclasses import dataclass
from typing import Self

import numpy as np

from whosin_server.common.arrays import Bools, Doubles, Indices
from whosin_server.common.workers import Workers
from whosin_server.inference.ranking.gallery import BLOCK
from whosin_server.inference.ranking.indexes import Indexes
from whosin_server.inference.ranking.neighbours import WINDOW_SECONDS
from whosin_server.inference.ranking.pairs import Measures

_WINDOW_METRES = 30_000
_SECONDS_TOGETHER = 300
_FADING = 1 / 3
_NEWCOMER = 3.0
"""The pull of being nobody nearby. A face of the same moment, clothes unseen, pulls by 1."""
_FAINTEST_SHARE = 0.002


@dataclass(frozen=True, eq=False)
class Ties:
    """Weights from faces or clusters to others, in ascending order of both ends."""

    first: Indices
    second: Indices
    weights: Doubles

    def __getitem__(self, kept: Bools) -> Self:
        return type(self)(self.first[kept], self.second[kept], self.weights[kept])

    def renumbered(self, first: Indices, second: Indices) -> Self:
        """Move each end to its new number, drop those sent to -1, and add up what coincides."""
        span = int(second.max(initial=0)) + 1
        starts, ends = first[self.first], second[self.second]
        kept = (starts >= 0) & (ends >= 0)
        keys, key_of = np.unique((starts * span + ends)[kept], return_inverse=True)
        weights = np.bincount(key_of, self.weights[kept]).astype(np.float64)
        return type(self)(keys // span, keys % span, weights)

    def between(self, first: Indices, second: Indices) -> Doubles:
        span = max(self.second.max(initial=0), second.max(initial=0)) + 1
        keys, wanted = np.append(self.first * span + self.second, -1), first * span + second
        places = np.searchsorted(keys[:-1], wanted)
        return np.where(keys[places] == wanted, np.append(self.weights, 0)[places], 0)


def measure_ties(workers: Workers, indexes: Indexes) -> tuple[Ties, Ties]:
    """Return two kinds of ties between a gallery's rows.

    The first are by time, place and clothes. A face's sum to under 1, so a rare outfit ties it
    firmly and a uniform hardly at all. The second are the recogniser's ratios, where over 1.
    """
    gallery, by_dress, by_face = indexes.gallery, [], []
    for batch in gallery.batches(np.arange(len(gallery)), BLOCK):
        pairs = indexes.measures(workers, batch)
        first, second = pairs["face"].astype(np.intp), pairs["neighbour"].astype(np.intp)
        dress = np.exp(pairs["clothes_log_ratio"], dtype=np.float64)
        pulls, places = (1 - pairs["redundancy"]) * _presence(pairs) * dress, first - batch[0]
        shares = pulls / (_NEWCOMER + np.bincount(places, pulls)[places])
        by_dress.append(Ties(first, second, shares)[shares >= _FAINTEST_SHARE])
        ratios = np.exp(pairs["face_log_ratio"], dtype=np.float64)
        by_face.append(Ties(first, second, ratios)[ratios > 1])
    return _joined(by_dress), _joined(by_face)


def _presence(pairs: Measures) -> Doubles:
    """An unknown gap is a negative one."""
    seconds, metres = pairs["seconds"].astype(np.float64), pairs["metres"]
    is_near = (seconds >= 0) & (seconds <= WINDOW_SECONDS) & (metres <= _WINDOW_METRES)
    presence: Doubles = is_near * (1 + seconds.clip(min=0) / _SECONDS_TOGETHER) ** -_FADING
    return presence


def _joined(parts: list[Ties]) -> Ties:
    return Ties(
        *map(np.concatenate, zip(*((p.first, p.second, p.weights) for p in parts), strict=True))
    )
