"""Faces sorted into clusters, and the evidence that one should join another."""

from collections.abc import Mapping
from dataclasses import dataclass
from functools import cached_property

import numpy as np

from whosin_server.common.arrays import Bools, Doubles, Indices, distinct
from whosin_server.common.workers import Recognition
from whosin_server.inference.grouping import claims
from whosin_server.inference.grouping.claims import Claims
from whosin_server.inference.grouping.looks import PAIRS_IN_CALL, Looks
from whosin_server.inference.grouping.odds import Evidence
from whosin_server.inference.grouping.ties import Ties

_NEAREST = 4
_COSINES_PER_FACE, _FEWEST_COSINES = 512, 4_000_000
"""What one search may spend, so that time grows with the library and not with its square."""
_TELLING_SHARE = 0.04


@dataclass(frozen=True, eq=False)
class Crowd:
    """The faces to group, numbered from 0."""

    recognition: Recognition
    looks: Looks
    ties: Ties
    resemblances: Ties
    photo_of: Indices
    claims: Mapping[int, Claims]
    is_bound: Bools
    """Whether a label or a pin holds a face in its cluster."""

    def __len__(self) -> int:
        return len(self.photo_of)

    @cached_property
    def look_alikes(self) -> Indices:
        """Each face's likest neighbour, or else the face itself."""
        ties, strongest = self.resemblances, np.zeros(len(self))
        np.maximum.at(strongest, ties.first, ties.weights)
        best = ties[ties.weights == strongest[ties.first]]
        faces, earliest = np.unique(best.first, return_index=True)
        look_alikes = np.arange(len(self))
        look_alikes[faces] = best.second[earliest]
        return look_alikes


class Clusters:
    def __init__(self, crowd: Crowd, keys: Indices, parts: "Clusters | None" = None) -> None:
        """Faces, or else the clusters of `parts`, form a cluster if their keys are equal.

        Clusters are numbered in the order of keys.
        """
        self.crowd = crowd
        _, numbers = np.unique(keys, return_inverse=True)
        self.of_face: Indices = numbers[parts.of_face] if parts else numbers
        self.sizes = np.bincount(self.of_face)
        self.looks: Looks = (parts or crowd).looks.pooled(numbers)
        self.ties: Ties = (parts or crowd).ties.renumbered(numbers, numbers)
        cluster_of = self.of_face.tolist()
        self.claims = claims.gather((cluster_of[face], said) for face, said in crowd.claims.items())

    def __len__(self) -> int:
        return len(self.sizes)

    @cached_property
    def photos(self) -> list[set[int]]:
        photos: list[set[int]] = [set() for _ in range(len(self))]
        for cluster, photo in zip(self.of_face.tolist(), self.crowd.photo_of.tolist(), strict=True):
            photos[cluster].add(photo)
        return photos

    def pair_up(self, seeking: Bools) -> tuple[Indices, Indices, Doubles]:
        """Pair the `seeking` clusters with likely partners: smaller, larger and log odds."""
        crowd, ties, seekers = self.crowd, self.ties, np.flatnonzero(seeking)
        tied = ties[ties.weights >= _TELLING_SHARE * self.sizes[ties.first]]
        rows, alike = self._nearest(self.looks[seekers], np.arange(len(self)))
        first = np.concatenate([seekers[rows], tied.first, self.of_face])
        second = np.concatenate([alike, tied.second, self.of_face[crowd.look_alikes]])
        kept = (first != second) & (seeking[first] | seeking[second])
        precedence = self.sizes * len(self) - np.arange(len(self))
        pairs = np.array([first[kept], second[kept]])
        pairs = np.where(precedence[pairs[0]] < precedence[pairs[1]], pairs, pairs[::-1])
        small, large = _distinct(pairs[0], pairs[1], len(self))

        likeness = self.looks.compare(crowd.recognition, small, large)
        shares = ties.between(small, large) / self.sizes[small]
        evidence = Evidence(likeness, shares, self.looks.qualities()[small], self.sizes[large])
        return small, large, evidence.log_odds(len(crowd), len(self))

    def find_homes(self) -> tuple[Indices, Indices, Doubles]:
        """Pair each free face with likely clusters, its own taken without it, and log odds."""
        crowd, everyone = self.crowd, np.arange(len(self.crowd))
        ties = crowd.ties.renumbered(everyone, self.of_face)
        resemblances = crowd.resemblances.renumbered(everyone, self.of_face)
        tied = ties[ties.weights >= _TELLING_SHARE]
        is_home = self.sizes > 1
        is_home[self.of_face[crowd.is_bound]] = True
        seekers, alike = self._nearest(crowd.looks, np.flatnonzero(is_home))
        faces = np.concatenate([everyone, everyone, seekers, tied.first])
        homes = np.concatenate([self.of_face, self.of_face[crowd.look_alikes], alike, tied.second])
        kept = is_home[homes] & ~crowd.is_bound[faces]
        faces, homes = _distinct(faces[kept], homes[kept], len(self))

        is_own = homes == self.of_face[faces]
        sizes = self.sizes[homes] - is_own
        # A face may be like its person's mean look or, as a profile is, like a few of their faces.
        as_mean = np.exp(self._compare_with_homes(faces, homes))
        likeness = np.log((as_mean + resemblances.between(faces, homes) / sizes) / 2)
        evidence = Evidence(
            likeness, ties.between(faces, homes), crowd.looks.qualities()[faces], sizes
        )
        return faces, homes, evidence.log_odds(len(crowd), len(self))

    def _compare_with_homes(self, faces: Indices, homes: Indices) -> Doubles:
        """Take a few faces at a time, since copies of every look would not fit in the caches."""
        ratios = np.empty(len(faces))
        for start in range(0, len(faces), PAIRS_IN_CALL):
            part = slice(start, start + PAIRS_IN_CALL)
            some, face_of = np.unique(faces[part], return_inverse=True)
            theirs, home_of = np.unique(homes[part], return_inverse=True)
            own = self.crowd.looks[some]
            looks = own.followed_by(self.looks[self.of_face[some]] - own, self.looks[theirs])
            is_own = homes[part] == self.of_face[faces[part]]
            partners = np.where(is_own, len(some) + face_of, 2 * len(some) + home_of)
            ratios[part] = looks.compare(self.crowd.recognition, face_of, partners)
        return ratios

    def _nearest(self, seekers: Looks, among: Indices) -> tuple[Indices, Indices]:
        """Search as many of the largest clusters as can be afforded."""
        budget = max(_COSINES_PER_FACE * len(self.crowd), _FEWEST_COSINES)
        affordable = budget // max(len(seekers), 1)
        searched = among[np.argsort(-self.sizes[among], kind="stable")[:affordable]]
        rows, found = seekers.nearest(self.looks[searched], _NEAREST)
        return rows, searched[found]


def _distinct(first: Indices, second: Indices, span: int) -> tuple[Indices, Indices]:
    keys = distinct(first * span + second)
    return keys // span, keys % span
