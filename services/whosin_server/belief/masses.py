"""Mass functions, held factored so that contesting N hypotheses does not make 2^N focal sets."""

from dataclasses import dataclass, replace
from typing import Self

import numpy as np
from numpy.typing import NDArray

Bools = NDArray[np.bool_]
Doubles = NDArray[np.float64]
Indices = NDArray[np.intp]

# Support this far below the strongest is rounded up, so that no product of masses underflows to a
# certainty that no source expressed.
_LOG_RANGE = 100.0


@dataclass(frozen=True, eq=False)
class MassFunctions:
    """A batch of mass functions over one frame, a row each.

    A row is the conjunctive combination of a base (its singletons and the focal sets that it owns)
    with one contest for each hypothesis: a simple support function on "anyone but it".
    """

    singletons: Doubles
    """Rows by hypotheses: the base's masses on single hypotheses."""
    owners: Indices
    """For each larger focal set, its row, in ascending order."""
    sets: Bools
    """Focal sets by hypotheses: their members."""
    masses: Doubles
    """For each focal set, its mass. A row's masses and singletons sum to 1."""
    log_spared: Doubles
    """Rows by hypotheses: the logarithm of 1 less the contest's support."""
    log_scale: Doubles
    """For each row, the logarithm of a factor on all its masses; the rest is on the empty set."""

    @classmethod
    def from_singletons(cls, singletons: Doubles, ignorance: Doubles) -> Self:
        """Put masses on single hypotheses, and each row's `ignorance` on the whole frame."""
        count, size = singletons.shape
        owners = np.flatnonzero(ignorance)
        frames = np.ones((len(owners), size), np.bool_)
        uncontested = np.zeros((count, size))
        return cls(singletons, owners, frames, ignorance[owners], uncontested, np.zeros(count))

    @classmethod
    def vacuous(cls, count: int, size: int) -> Self:
        """Say nothing: the neutral element of combination."""
        return cls.from_singletons(np.zeros((count, size)), np.ones(count))

    @classmethod
    def from_probabilities(cls, weights: Doubles) -> Self:
        """Put all mass on singletons, in proportion to each row's weights."""
        shares = weights / weights.sum(axis=1, keepdims=True)
        return cls.from_singletons(shares, np.zeros(len(weights)))

    @classmethod
    def from_log_ratios(cls, log_ratios: NDArray[np.floating]) -> Self:
        """Make functions whose plausibilities are in proportion to likelihood ratios.

        A ratio r above 1 is a simple support of 1 - 1/r on its hypothesis, one below 1 is a
        contest of 1 - r, and a row is their combination. Minus infinity rules a hypothesis out.
        """
        support = np.maximum(log_ratios, 0.0, dtype=np.float64)
        return cls.from_weights(support, np.minimum(log_ratios, 0.0, dtype=np.float64))

    @classmethod
    def from_weights(cls, support: Doubles, log_spared: Doubles) -> Self:
        """Combine a simple support of 1 - exp(-w) on each hypothesis with its contest."""
        strongest = support.max(axis=1, keepdims=True)
        ignorance = np.exp(-np.minimum(strongest, _LOG_RANGE))
        singletons = np.exp(np.maximum(support - strongest, -_LOG_RANGE)) - ignorance
        total = singletons.sum(axis=1, keepdims=True) + ignorance
        base = cls.from_singletons(singletons / total, (ignorance / total)[:, 0])
        return replace(base, log_spared=log_spared)

    def __len__(self) -> int:
        return len(self.singletons)

    @property
    def size(self) -> int:
        """How many hypotheses the frame has."""
        return int(self.singletons.shape[1])

    def bounds(self) -> Indices:
        """Return where each row's focal sets start, and where the last row's end."""
        return np.searchsorted(self.owners, np.arange(len(self) + 1))

    def take(self, rows: Indices) -> Self:
        """Return these rows, in this order."""
        owners, picked = self.sets_of(rows)
        return type(self)(
            self.singletons[rows],
            owners,
            self.sets[picked],
            self.masses[picked],
            self.log_spared[rows],
            self.log_scale[rows],
        )

    def scatter(self, rows: Indices, count: int) -> Self:
        """Place these functions at ascending `rows` of a batch whose other rows say nothing."""
        if len(rows) == count:
            return self
        silent = np.setdiff1d(np.arange(count), rows, assume_unique=True)
        places = np.searchsorted(rows[self.owners], silent)
        spread = type(self)(
            np.zeros((count, self.size)),
            np.insert(rows[self.owners], places, silent),
            np.insert(self.sets, places, True, axis=0),
            np.insert(self.masses, places, 1.0),
            np.zeros((count, self.size)),
            np.zeros(count),
        )
        spread.singletons[rows] = self.singletons
        spread.log_spared[rows] = self.log_spared
        spread.log_scale[rows] = self.log_scale
        return spread

    def sets_of(self, rows: Indices) -> tuple[Indices, Indices]:
        """List the focal sets of `rows`: each one's place in `rows`, and its own index."""
        bounds = self.bounds()
        counts = np.diff(bounds)[rows]
        places = np.repeat(np.arange(len(rows)), counts)
        starts = bounds[rows] - (np.cumsum(counts) - counts)
        return places, starts[places] + np.arange(len(places))

    def covering(self) -> Doubles:
        """Return, for each hypothesis, the mass of the base's larger sets that hold it."""
        held = self.sets * self.masses[:, None]
        rows, starts = np.unique(self.owners, return_index=True)
        # Most rows own one set, and adding up runs of one is slow.
        sums = held if len(rows) == len(held) else np.add.reduceat(held, starts)
        if len(rows) == len(self):
            return sums
        covered = np.zeros_like(self.singletons)
        covered[rows] = sums
        return covered

    def log_contour(self) -> Doubles:
        """Return the logarithm of each hypothesis's plausibility, up to a constant in each row.

        This is all of a function that matters once it meets one with only singletons.
        """
        with np.errstate(divide="ignore"):
            return np.log(self.singletons + self.covering()) + self.log_spared
