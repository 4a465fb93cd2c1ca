"""Naaman's estimators: popularity, recurrence at the place and in the event, and PeopleRank.

Each counts who else was seen, never the photo in question, so that no guess confirms itself.
"""

import json
from collections.abc import Collection, Mapping
from dataclasses import dataclass
from functools import cached_property
from pathlib import Path

import numpy as np

from whosin_server.common.arrays import Doubles, Indices
from whosin_server.inference.context.scenes import NOWHERE, Scenes
from whosin_server.inference.context.tally import Tally

SOURCES = ("popularity", "place", "event", "company")
"""From the broadest to the finest."""

WEIGHTS_FILE = Path(__file__).with_name("weights.json")
# A crowd says little of who keeps company with whom, and its pairs grow with its square.
MAX_COMPANY = 32
# What rounding leaves when a photo is taken out of a sum again.
_RESIDUE = 1e-9


@dataclass(frozen=True)
class Weights:
    """How many sightings the broader estimate is worth, when a source refines it."""

    popularity: float
    """For each person."""
    event: float
    company: float
    place: float = 30.0
    """Set by judgement, for want of labelled albums with positions: about one event's faces."""


DEFAULT_WEIGHTS = Weights(**json.loads(WEIGHTS_FILE.read_bytes()))


@dataclass(frozen=True)
class Presence:
    """Who is in which photo, as three arrays of one length, in any order. Repeats add up."""

    rows: Indices
    """Photos, as `Scenes` numbers them."""
    people: Indices
    weights: Doubles
    """1 for a label, a probability for a guess."""


@dataclass(frozen=True)
class Estimate:
    """Who one face in one photo is, from context alone. Arrays have an entry for each person."""

    counts: Mapping[str, Doubles]
    """The sightings that each source rests on."""
    log_ratios: Mapping[str, Doubles]
    """What each source adds to the broader ones, so that nothing is counted twice."""
    weighted: Doubles
    """All sources combined; sums to 1."""


class Context:
    """The sightings of one library, indexed by event, place and companion."""

    def __init__(
        self,
        scenes: Scenes,
        presence: Presence,
        people_count: int,
        *,
        prior: Doubles | None = None,
        weights: Weights = DEFAULT_WEIGHTS,
    ) -> None:
        """`prior` gives each person's sightings before any photo; all must be above 0."""
        self._scenes, self._people_count, self._weights = scenes, people_count, weights
        self._prior = np.full(people_count, weights.popularity) if prior is None else prior
        self._by_photo = Tally(presence.rows, presence.people, presence.weights, people_count)
        self._overall = self._tally(np.zeros_like(scenes.event_of)).counts(0)
        self._by_event = self._tally(scenes.event_of)
        self._by_place = self._tally(scenes.place_of)
        # Photos with no time keep company with each other, as if they were one more event.
        self._circle_of = scenes.event_of - NOWHERE
        self._visit_of = np.where(
            (scenes.event_of == NOWHERE) | (scenes.place_of == NOWHERE),
            NOWHERE,
            scenes.event_of * len(scenes.photo_ids) + scenes.place_of,
        )
        self._by_visit = self._tally(self._visit_of)
        sizes = np.bincount(self._by_photo.groups, minlength=len(scenes.photo_ids))
        self._is_crowd = sizes > MAX_COMPANY

    def estimate(
        self,
        row: int | None,
        company: Mapping[int, float] | None = None,
        *,
        sources: Collection[str] = SOURCES,
    ) -> Estimate:
        """Estimate who a face is, given how probably each person is another face of its photo.

        `row` is None for a photo that is not in the library.
        """
        beside = self._spread(company or {})
        counts = {s: c for s, c in self._count(row, beside).items() if s in sources}
        if "popularity" in counts and "event" in counts:
            counts["popularity"] = _without_residue(counts["popularity"] - counts["event"])
        log_ratios = {}
        shares = np.full(self._people_count, 1 / max(self._people_count, 1))
        for source, seen in counts.items():
            refined = self._refine(source, shares, seen, beside)
            log_ratios[source], shares = np.log(refined / shares), refined
        return Estimate(counts, log_ratios, shares)

    def _count(self, row: int | None, beside: Doubles) -> dict[str, Doubles]:
        counts = dict.fromkeys(SOURCES, np.zeros(self._people_count))
        if row is None:
            return counts | {"popularity": self._overall}
        own = self._by_photo.counts(row)
        event, place = self._scenes.event_of[row], self._scenes.place_of[row]
        counts["popularity"] = self._overall - own
        if place != NOWHERE:
            # This visit is the event's to count.
            this_visit = own if event == NOWHERE else self._by_visit.counts(self._visit_of[row])
            counts["place"] = self._by_place.counts(place) - this_visit
        if event != NOWHERE:
            counts["event"] = self._by_event.counts(event) - own
        if len(companions := np.flatnonzero(beside)):
            groups = self._circle_of[row] * self._people_count + companions
            together = self._by_companion.blend(groups, beside[companions])
            if not self._is_crowd[row]:
                together -= own * (own @ beside - own * beside)
            counts["company"] = together * (1 - beside) / max(beside.sum(), 1)
        return {source: _without_residue(seen) for source, seen in counts.items()}

    def _refine(self, source: str, broader: Doubles, seen: Doubles, beside: Doubles) -> Doubles:
        worth: float = getattr(self._weights, source)
        refined: Doubles
        if source == "popularity":
            refined = seen + self._prior
        elif source == "company" and seen.any():
            # The companions keep their share: that nobody appears twice is uniqueness's to say.
            others = broader * (1 - beside)
            shifted = (seen * others.sum() + worth * others) / (seen.sum() + worth)
            refined = broader * beside + shifted
        else:
            refined = seen + worth * broader
        return refined / float(refined.sum())

    @cached_property
    def _by_companion(self) -> Tally:
        photos = self._by_photo
        sociable = np.flatnonzero(~self._is_crowd[photos.groups])
        owners, second = photos.entries(photos.groups[sociable])
        first = sociable[owners]
        groups = self._circle_of[photos.groups[first]] * self._people_count + photos.people[first]
        weights = photos.weights[first] * photos.weights[second] * (first != second)
        return Tally(groups, photos.people[second], weights, self._people_count)

    def _tally(self, group_of: Indices) -> Tally:
        photos = self._by_photo
        return Tally(group_of[photos.groups], photos.people, photos.weights, self._people_count)

    def _spread(self, probabilities: Mapping[int, float]) -> Doubles:
        dense = np.zeros(self._people_count)
        dense[list(probabilities)] = list(probabilities.values())
        return dense.clip(0, 1)


def _without_residue(counts: Doubles) -> Doubles:
    return counts * (counts > _RESIDUE)
