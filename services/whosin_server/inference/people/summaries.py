"""What several faces show together, in a form that adds up and subtracts."""

from dataclasses import dataclass
from functools import cached_property
from typing import Self, TypeAlias

import numpy as np
from numpy.typing import ArrayLike
from scipy import sparse

from whosin_server.common.arrays import Bools, Doubles, Floats, Indices
from whosin_server.inference.face_index import FaceIndex
from whosin_server.inference.frame import years_of

Sparse: TypeAlias = sparse.csr_array

_AGE_OFFSET = 2.0
"""Ages are compared as ln(age + this), on which scale a face changes at an even pace."""
_QUALITY_RANGE = (0.01, 0.95)
_SHARED_AGE_ERROR = 0.5
"""The share of the variance of an apparent age that is the person's own, and never averages out."""
_TINY = 1e-6
_PAIRS_AT_ONCE = 256
_ALL = slice(None)


@dataclass(frozen=True, eq=False)
class Appearance:
    """What a summary says of its person. Unknown values are NaN."""

    _directions: Floats
    _rows: Indices
    """Of `_directions`, which are too long to copy for every pair that is compared."""
    qualities: Floats
    """The cosine expected between a direction and the person's ideal one."""
    affinities: Floats
    """The mean cosine of one of its faces to the sum of the others, over that face's quality."""
    exposure: Floats
    """What a direction that all its embeddings have in common is multiplied by: 1 for one face."""
    murk: Floats
    """The same for what all unrecognisable faces have in common."""
    sizes: Doubles
    log_ages: Floats
    age_errors: Floats
    """The variance of that mean."""
    age_variances: Doubles
    """That of one face around it: more than one face's error, if the faces span the years."""
    years: Doubles
    """When they were photographed on average, in years since 1970, as is the next."""
    births: Doubles
    birth_variances: Doubles
    femininity: Doubles
    """From -1, surely a man, to 1."""

    def __getitem__(self, rows: Indices) -> Self:
        directions, *others = (getattr(self, name) for name in self.__match_args__)
        return type(self)(directions, *[each[rows] for each in others])

    def directions_at(self, rows: Indices | slice = _ALL) -> Floats:
        return self._directions.take(self._rows[rows], axis=0)

    def cosines(self, other: Self) -> Floats:
        """Compare row with row, in pieces that stay in the processor's cache."""
        cosines = np.empty(len(self._rows), np.float32)
        for start in range(0, len(cosines), _PAIRS_AT_ONCE):
            some = slice(start, start + _PAIRS_AT_ONCE)
            cosines[some] = np.einsum(
                "ij,ij->i", self.directions_at(some), other.directions_at(some)
            )
        return cosines


@dataclass(frozen=True, eq=False)
class Summaries:
    """One row for each face or set of faces. A set's row is the sum of its faces' rows.

    An embedding is taken to be its person's ideal one, times its quality, plus noise.
    """

    vectors: Floats
    """Embeddings, each weighted by its signal over its noise."""
    totals: Doubles
    """The columns that `of` lists."""

    @classmethod
    def of(cls, index: FaceIndex, rows: Indices) -> Self:
        qualities, ages, spreads, female = index.measures[rows].T
        qualities = qualities.clip(*_QUALITY_RANGE)
        weights = qualities / (1 - qualities**2)
        is_dated = np.isfinite(index.seconds[rows])
        years = years_of(np.where(is_dated, index.seconds[rows], 0.0))
        age_weights = (spreads > 0) / np.maximum(spreads, _TINY) ** 2
        birth_weights, births = is_dated * age_weights / (ages + _AGE_OFFSET) ** 2, years - ages
        columns: list[ArrayLike] = [
            np.ones(len(rows)),
            ~index.is_portrait[rows],
            *(weights, weights**2, weights * qualities),
            female,
            *(is_dated, years),
            *(age_weights * np.log(ages + _AGE_OFFSET) ** power for power in range(3)),
            *(birth_weights * births**power for power in range(3)),
        ]
        vectors = index.embeddings_at(rows) * weights[:, None].astype(np.float32)
        return cls(vectors, np.column_stack(columns).astype(np.float64))

    def __len__(self) -> int:
        return len(self.totals)

    def __getitem__(self, rows: Indices | Bools) -> Self:
        return type(self)(self.vectors[rows], self.totals[rows])

    def __add__(self, other: Self) -> Self:
        return type(self)(self.vectors + other.vectors, self.totals + other.totals)

    def __sub__(self, other: Self) -> Self:
        return type(self)(self.vectors - other.vectors, self.totals - other.totals)

    def followed_by(self, other: Self) -> Self:
        vectors = np.concatenate([self.vectors, other.vectors])
        return type(self)(vectors, np.concatenate([self.totals, other.totals]))

    def summed(self, members: Sparse) -> Self:
        """`members` has a row for each sum, with 1 for each summary that goes into it."""
        return type(self)(members @ self.vectors, members @ self.totals)

    def cosines_to(self, one: Self) -> Floats:
        """Return each row's cosine to the only row of another."""
        return np.asarray(self.vectors @ one.vectors[0] / (self.lengths * one.lengths[0]))

    @cached_property
    def lengths(self) -> Floats:
        squares = np.einsum("ij,ij->i", self.vectors, self.vectors)
        return np.asarray(np.sqrt(squares + np.float32(_TINY**2)))

    @property
    def sizes(self) -> Doubles:
        return self.totals[:, 0]

    @property
    def sightings(self) -> Doubles:
        """Portraits are left out, since they say nothing of how often someone is seen."""
        return self.totals[:, 1]

    @cached_property
    def appearance(self) -> Appearance:
        sizes, _, weights, noise, signals, female, dated, years, *rest = self.totals.T
        age_weights, log_ages, age_squares, birth_weights, births, squares = rest
        lengths = self.lengths
        # The faces of a burst share their noise, so their sum is long and they count as one.
        signals = signals.clip(min=_TINY)
        qualities = signals / np.maximum(lengths, np.sqrt(signals**2 + signals))
        log_ages, births = _mean(log_ages, age_weights), _mean(births, birth_weights)
        # Dates that disagree, as after a camera's reset, widen the estimate.
        scatter = _mean(squares, birth_weights) - births**2
        typical = _mean(dated, birth_weights)
        spread = np.maximum(typical, scatter)
        return Appearance(
            _directions=self.vectors / lengths[:, None],
            _rows=np.arange(len(self)),
            qualities=qualities.astype(np.float32),
            affinities=((lengths**2 - noise) / lengths / signals * _mean(sizes, sizes - 1)).astype(
                np.float32
            ),
            exposure=(weights / lengths).astype(np.float32),
            murk=((weights - signals) / lengths).astype(np.float32),
            sizes=sizes,
            log_ages=log_ages.astype(np.float32),
            age_errors=_mean(1.0, age_weights).astype(np.float32),
            age_variances=np.maximum(
                _mean(sizes, age_weights), _mean(age_squares, age_weights) - log_ages**2
            ),
            years=_mean(years, dated),
            births=births,
            birth_variances=spread * (_SHARED_AGE_ERROR + _mean(1 - _SHARED_AGE_ERROR, dated)),
            femininity=np.tanh(female / np.maximum(sizes, 1) ** 0.75 / 2),
        )


def membership(sets: Indices, count: int | None = None) -> Sparse:
    """Return sets by items, with 1 where an item is in a set, given each item's set or -1."""
    ends = np.bincount(sets + 1, minlength=1 + (count or 0)).cumsum()
    items = np.argsort(sets, kind="stable")[ends[0] :]
    parts = np.ones(len(items), np.float32), items, ends - ends[0]
    return Sparse(parts, shape=(len(ends) - 1, len(sets)))


def product(left: Sparse, right: Sparse) -> Sparse:
    """Most tables of what was said are empty, and multiplying has a high fixed cost."""
    return left @ right if right.nnz else Sparse((left.shape[0], right.shape[1]))


def table(
    rows: Indices, columns: Indices, values: Floats | Doubles, shape: tuple[int, int]
) -> Sparse:
    """Values that fall in one cell add up."""
    return Sparse((values, (rows, columns)), shape=shape)


def cells(matrix: Sparse, rows: Indices, columns: Indices) -> Doubles:
    is_empty = not (len(rows) and matrix.nnz)
    return np.zeros(len(rows)) if is_empty else np.asarray(matrix[rows, columns], np.float64)


def _mean(sums: Doubles | float, weights: Doubles) -> Doubles:
    return sums / np.where(weights > _TINY, weights, np.nan)
