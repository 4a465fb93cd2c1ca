"""Labelled faces, and what a network makes of them and of degraded copies."""

from collections.abc import Sequence
from dataclasses import dataclass
from functools import cached_property

import numpy as np
from numpy.typing import NDArray

from whosin_server.common.arrays import Bools, Bytes, Doubles, Indices
from whosin_server.recognition.fitting.augmentation import degrade, misplace
from whosin_server.recognition.network import Network, Readings

_MISPLACED_SHARE = 0.04


@dataclass(frozen=True, eq=False)
class LabelledFace:
    crop: Bytes
    person: str
    collection: str = ""
    """Strangers are compared only within a collection, whose photos have a style in common."""


@dataclass(frozen=True, eq=False)
class Samples:
    """The readings of the original faces, and then those of their copies."""

    readings: Readings
    originals: Indices
    """For each sample, the row of the face that it was made from."""
    is_misplaced: Bools
    """Whether the copy misses the face altogether."""
    people: NDArray[np.str_]
    collections: NDArray[np.str_]

    @cached_property
    def is_original(self) -> Bools:
        return np.asarray(self.originals == np.arange(len(self.originals)))

    @cached_property
    def is_recurring(self) -> Bools:
        """Whether the person has another original face."""
        people, counts = np.unique(self.people[self.is_original], return_counts=True)
        return np.isin(self.people, people[counts > 1])


def read_samples(network: Network, faces: Sequence[LabelledFace], copies: int = 2) -> Samples:
    random = np.random.default_rng(0)
    originals = np.tile(np.arange(len(faces)), 1 + copies)
    is_misplaced = random.random(len(originals)) < _MISPLACED_SHARE
    is_misplaced[: len(faces)] = False

    def crop_of(row: int) -> Bytes:
        crop = faces[originals[row]].crop
        copy = misplace if is_misplaced[row] else degrade
        return crop if row < len(faces) else copy(crop, random)

    readings = network.read(map(crop_of, range(len(originals))))
    people = np.array([face.person for face in faces])
    collections = np.array([face.collection for face in faces])
    return Samples(readings, originals, is_misplaced, people[originals], collections[originals])


def balanced(groups: NDArray[np.generic]) -> Doubles:
    """Return a weight for each item, so that every group has an equal part of a total of 1."""
    _, group_of, sizes = np.unique(groups, return_inverse=True, return_counts=True)
    return np.asarray(1 / (sizes[group_of] * len(sizes)))
