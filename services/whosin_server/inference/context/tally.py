"""Sparse counts of people by group."""

import numpy as np

from whosin_server.common.arrays import Doubles, Indices, spans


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

    def counts(self, groups: Indices) -> Doubles:
        """Return a table of these groups by people."""
        return self.blend(np.arange(len(groups)), groups, np.ones(len(groups)), len(groups))

    def entries(self, groups: Indices) -> tuple[Indices, Indices]:
        """Return all entries of the groups: each one's position in `groups`, and its own index."""
        starts = self.groups.searchsorted(groups)
        return spans(starts, self.groups.searchsorted(groups, side="right") - starts)

    def blend(self, rows: Indices, groups: Indices, factors: Doubles, count: int) -> Doubles:
        """Add each group's counts, times its factor, to its row of a table of `count` rows."""
        owners, entries = self.entries(groups)
        cells = rows[owners] * self._people_count + self.people[entries]
        weights, shape = self.weights[entries] * factors[owners], (count, self._people_count)
        sums = np.bincount(cells, weights, count * self._people_count)
        return sums.reshape(shape).astype(np.float64, copy=False)
