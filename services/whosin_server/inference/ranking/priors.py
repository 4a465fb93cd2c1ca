"""What is estimated from a whole library, to be used a few photos at a time."""

from collections.abc import Mapping
from dataclasses import dataclass, field
from typing import Self

import msgspec

Belief = tuple[list[int], list[float]]
"""Likely hypotheses and their masses; the rest is ignorance."""


@dataclass(frozen=True, eq=False)
class Priors:
    """Keyed by ids, and usable after people, photos and labels have come and gone."""

    people: list[str] = field(default_factory=list)
    """The address book at the time, which numbers the hypotheses below."""
    sightings: list[float] = field(default_factory=list)
    """For each hypothesis, how many faces it accounts for."""
    beliefs: Mapping[str, Belief] = field(default_factory=dict)
    """By face id. Only a user's word has masses that sum to 1."""
    references: Mapping[str, list[str]] = field(default_factory=dict)
    """Person id to the labelled faces that those beliefs rest on."""
    company: Mapping[str, tuple[tuple[int, float], ...]] = field(default_factory=dict)
    """Photo id to the hypotheses believed or said to be in it, each with its probability."""
    weights: Mapping[str, float] = field(default_factory=dict)
    """By source, the factor on its default weight that users' feedback calls for."""
    threshold: float = 0.0
    """What users' feedback adds to the log odds of "nobody known"."""

    def to_bytes(self) -> bytes:
        return msgspec.json.encode(self, order="sorted")

    @classmethod
    def from_bytes(cls, data: bytes) -> Self:
        return msgspec.json.decode(data, type=cls)
