"""Sparse counts of people by group."""

import numpy as np

from whosin_server.common.arrays import Doubles, Indices


class Tally:
    """How often each person was seen in each group. Negative groups stand for none.

    Sums are taken in sorted order, so that the order of the input cannot change even a last digit.
    """

    def __init__(
        self, groups: Indices, people: Indices, weights: Doubles, people_count: int
    ) -> None:
        kept = (groups >= 0) & (weights > 0)
        keys, weights = groups[kept] * people_count + people[kept], weights[kept]
        order = np.lexsort((weights, keys))
        keys, starts = np.unique(keys[order], return_index=True)
        self.groups, self.people = np.divmod(keys, max(people_count, 1))
        self.weights = np.add.reduceat(weights[order], starts)
        self._people_count = people_count

    def counts(self, group: int) -> Doubles:
        start, end = self.groups.searchsorted((group, group + 1))
        counts = np.zeros(self._people_count)
        counts[self.people[start:end]] = self.weights[start:end]
        return counts

    def entries(self, groups: Indices) -> tuple[Indices, Indices]:
        """Return all entries of the groups: each one's position in `groups`, and its own index."""
        starts = self.groups.searchsorted(groups)
        sizes = self.groups.searchsorted(groups, side="right") - starts
        owners = np.repeat(np.arange(len(groups)), sizes)
        return owners, np.arange(len(owners)) + (starts - sizes.cumsum() + sizes)[owners]

    def blend(self, groups: Indices, factors: Doubles) -> Doubles:
        """Return the sum of the groups' counts, each times its factor."""
        owners, entries = self.entries(groups)
        weights = self.weights[entries] * factors[owners]
        return np.bincount(self.people[entries], weights, self._people_count).astype(np.float64)
