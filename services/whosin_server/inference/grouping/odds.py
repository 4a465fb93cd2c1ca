"""The odds that two clusters are one person. docs/groups.md explains the terms.

The workers' ratios are calibrated, so they are taken as they are. Weights fitted on composed
albums, where nearly every face recurs, would let any murky face of a real one join somebody.
"""

import math
from collections.abc import Set
from dataclasses import dataclass

import numpy as np

from whosin_server.common.arrays import Doubles, Indices
from whosin_server.inference.ranking.neighbours import SEARCHED_FACES

_IMAGINED_FACES = 10
"""Added to a library's, so that a small one does not take its few people for everybody."""
_ACQUAINTANCE = 50
"""Up to so many faces, a person is taken to belong to one stretch of a large library."""
_MURKY_QUALITY = 0.3
_MIRRORED = 0.01
"""The share of a person's photos that show them twice: in a mirror, a collage or on a screen."""


@dataclass(frozen=True, eq=False)
class Evidence:
    """On pairs of clusters, of which the first would join the second."""

    likeness: Doubles
    """The recogniser's log ratio for their pooled looks."""
    ties: Doubles
    """The mean share of a face's ties, in the first, that lead to the second."""
    qualities: Doubles
    """Of the first's pooled look."""
    sizes: Indices
    """Of the second."""

    def log_odds(self, face_count: int, cluster_count: int) -> Doubles:
        overall = self.sizes / (face_count + _IMAGINED_FACES)
        for_a_while = np.minimum(self.sizes, _ACQUAINTANCE) / SEARCHED_FACES
        prior = np.max([self.ties, overall, for_a_while], axis=0)
        # The first may instead be somebody new or, unless its look is clear, anybody at all.
        newcomers = cluster_count / face_count
        murk = np.exp(-((self.qualities / _MURKY_QUALITY) ** 2))
        rivals = (1 - prior) * (newcomers + (1 - newcomers) * murk)
        log_odds: Doubles = self.likeness + np.log(prior / rivals)
        return log_odds


def seen_together(photos: Set[int], others: Set[int]) -> float:
    """Return what the photos that show both of two clusters add to their log odds.

    One person is seen twice in a few photos, while two people may share any number of theirs.
    """
    shared, count = len(photos & others), min(len(photos), len(others))
    expected = _MIRRORED * count
    if shared <= expected:
        return 0.0
    if 2 * shared >= count:
        return -math.inf
    if_one = shared * math.log(expected) - expected - math.lgamma(shared + 1)
    if_two = -math.log(count + 1)
    return min(if_one - if_two, 0.0)
