"""Described faces, as parallel arrays."""

from dataclasses import dataclass
from typing import Self

import numpy as np

from whosin_server.common.arrays import Floats, Indices

_PAIRS_IN_CACHE = 512


@dataclass(frozen=True, eq=False)
class Faces:
    """The leading axes of all the arrays are the same, and index the faces."""

    embeddings: Floats
    """Unit vectors."""
    qualities: Floats
    """From 0 to 1: the cosine expected between an embedding and its person's ideal one."""
    female_log_ratios: Floats
    ages: Floats
    """How old each looks, in years; NaN if the recogniser cannot tell."""
    age_spreads: Floats
    """The standard deviation of each age, on the scale of `age.to_log`."""
    thing_log_ratios: Floats
    days: Floats
    """When each was photographed, in days since 1970; NaN if unknown."""

    def __len__(self) -> int:
        return len(self.qualities)

    def __getitem__(self, index: Indices | slice) -> Self:
        return type(self)(*(column[index] for column in vars(self).values()))

    def cosines(self, first: Indices, second: Indices) -> Floats:
        """Return the cosine of each pair of faces."""
        cosines = np.empty(len(first), np.float32)
        for start in range(0, len(first), _PAIRS_IN_CACHE):
            block = slice(start, start + _PAIRS_IN_CACHE)
            left, right = self.embeddings[first[block]], self.embeddings[second[block]]
            cosines[block] = np.einsum("ij,ij->i", left, right)
        return cosines


def unit(vectors: Floats) -> Floats:
    lengths = np.linalg.norm(vectors, axis=-1, keepdims=True)
    return np.asarray(vectors / np.maximum(lengths, np.finfo(np.float32).tiny))
