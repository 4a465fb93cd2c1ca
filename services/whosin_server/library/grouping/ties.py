"""What time, place and clothes say: which nearby faces each face may be a repeat of."""

from dataclasses import dataclass
from typing import Self

import numpy as np

from whosin.v1.fusion_pb2 import Links
from whosin_server.arrays import Doubles, Indices
from whosin_server.library.ranking.gallery import BLOCK
from whosin_server.library.ranking.indexes import Indexes
from whosin_server.library.ranking.neighbours import WINDOW_SECONDS
from whosin_server.workers import Workers

_WINDOW_METRES = 30_000
_SECONDS_TOGETHER = 300
_FADING = 1 / 3
_NEWCOMER = 3.0
"""The pull of being nobody seen nearby. A face of the same moment, clothes unseen, pulls by 1."""
_FAINTEST_SHARE = 0.002


@dataclass(frozen=True, eq=False)
class Ties:
    """Between faces or clusters, in ascending order of both ends.

    A face's shares sum to under 1, so a rare outfit ties it firmly and a uniform hardly at all.
    """

    first: Indices
    second: Indices
    shares: Doubles

    def renumbered(self, first: Indices, second: Indices) -> Self:
        """Move each end to its new number, drop those sent to -1, and add up what coincides."""
        span = int(second.max(initial=0)) + 1
        starts, ends = first[self.first], second[self.second]
        kept = (starts >= 0) & (ends >= 0)
        keys, key_of = np.unique((starts * span + ends)[kept], return_inverse=True)
        shares = np.bincount(key_of, self.shares[kept]).astype(np.float64)
        return type(self)(keys // span, keys % span, shares)

    def between(self, first: Indices, second: Indices) -> Doubles:
        span = max(self.second.max(initial=0), second.max(initial=0)) + 1
        keys, wanted = np.append(self.first * span + self.second, -1), first * span + second
        places = np.searchsorted(keys[:-1], wanted)
        return np.where(keys[places] == wanted, np.append(self.shares, 0)[places], 0)


def measure_ties(workers: Workers, indexes: Indexes) -> tuple[Ties, Indices]:
    """Return the ties between a gallery's rows, and each row's likeliest neighbour by face."""
    gallery = indexes.gallery
    rows, look_alikes = np.arange(len(gallery)), np.arange(len(gallery))
    parts = []
    for batch in gallery.batches(rows, BLOCK):
        around = indexes.neighbourhood(workers, batch)
        links, members = around.links, np.append(batch, around.witnesses)
        first, second = (np.array(s[:], np.intp) for s in (links.pairs.first, links.pairs.second))
        pulls = _pulls(links)
        shares = pulls / (_NEWCOMER + np.bincount(first, pulls)[first])
        kept = shares >= _FAINTEST_SHARE
        parts.append((members[first[kept]], members[second[kept]], shares[kept]))
        best_first = np.argsort(-np.array(links.face_log_ratios[:]), kind="stable")
        linked, best = np.unique(first[best_first], return_index=True)
        look_alikes[members[linked]] = members[second[best_first[best]]]
    return Ties(*map(np.concatenate, zip(*parts, strict=True))), look_alikes


def _pulls(links: Links) -> Doubles:
    count = len(links.pairs.first)
    # Links leave out a list that would hold no news, and mark an unknown gap by a negative one.
    seconds, metres = (
        np.array(gaps[:] or [-1.0] * count) for gaps in (links.seconds, links.metres)
    )
    is_near = (seconds >= 0) & (seconds <= WINDOW_SECONDS) & (metres <= _WINDOW_METRES)
    presence = is_near * (1 + seconds.clip(min=0) / _SECONDS_TOGETHER) ** -_FADING
    novelty = 1 - np.array(links.redundancies[:] or 0.0)
    pulls: Doubles = presence * novelty * np.exp(links.clothes_log_ratios[:])
    return pulls
