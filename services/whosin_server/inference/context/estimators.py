"""Naaman's estimators: popularity, recurrence at the place and in the event, and PeopleRank.

Each counts who else was seen, never the photo in question, so that no guess confirms itself.
"""

import json
from collections.abc import Collection, Mapping, Sequence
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
        self._overall = self._tally(np.zeros_like(scenes.event_of)).counts(np.zeros(1, np.intp))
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
        every = self.estimate_each([row], [company or {}], sources=sources)
        counts, log_ratios = (
            {source: table[0] for source, table in each.items()}
            for each in (every.counts, every.log_ratios)
        )
        return Estimate(counts, log_ratios, every.weighted[0])

    def estimate_each(
        self,
        rows: Sequence[int | None],
        companies: Sequence[Mapping[int, float]],
        *,
        sources: Collection[str] = SOURCES,
    ) -> Estimate:
        """As `estimate`, for many faces. The arrays have a row for each."""
        beside = self._spread(companies)
        photos = np.array([NOWHERE if row is None else row for row in rows], np.intp)
        counts = {s: c for s, c in self._count(photos, beside).items() if s in sources}
        if "popularity" in counts and "event" in counts:
            counts["popularity"] = _without_residue(counts["popularity"] - counts["event"])
        log_ratios = {}
        shares = np.full(beside.shape, 1 / max(self._people_count, 1))
        for source, seen in counts.items():
            refined = self._refine(source, shares, seen, beside)
            log_ratios[source], shares = np.log(refined / shares), refined
        return Estimate(counts, log_ratios, shares)

    def _count(self, rows: Indices, beside: Doubles) -> dict[str, Doubles]:
        def of_rows(group_of: Indices) -> Indices:
            return np.append(group_of, NOWHERE)[rows]

        own, circles = self._by_photo.counts(rows), of_rows(self._circle_of)
        events, places = of_rows(self._scenes.event_of), of_rows(self._scenes.place_of)
        has_event = (events != NOWHERE)[:, None]
        # This visit is the event's to count.
        this_visit = np.where(has_event, self._by_visit.counts(of_rows(self._visit_of)), own)

        faces, companions = np.nonzero(beside)
        groups = circles[faces] * self._people_count + companions
        together = self._by_companion.blend(faces, groups, beside[faces, companions], len(rows))
        shared = own * beside
        is_counted = ~np.append(self._is_crowd, True)[rows, None]
        together -= own * is_counted * (shared.sum(axis=1, keepdims=True) - shared)
        counts = {
            "popularity": self._overall - own,
            "place": self._by_place.counts(places) - this_visit,
            "event": self._by_event.counts(events) - own,
            "company": together * (1 - beside) / beside.sum(axis=1, keepdims=True).clip(min=1),
        }
        return {source: _without_residue(seen) for source, seen in counts.items()}

    def _refine(self, source: str, broader: Doubles, seen: Doubles, beside: Doubles) -> Doubles:
        worth: float = getattr(self._weights, source)
        if source == "popularity":
            refined = seen + self._prior
        elif source == "company":
            # The companions keep their share: that nobody appears twice is uniqueness's to say.
            others = broader * (1 - beside)
            shifted = (seen * _sums(others) + worth * others) / (_sums(seen) + worth)
            refined = broader * beside + shifted
        else:
            refined = seen + worth * broader
        return refined / _sums(refined)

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

    def _spread(self, companies: Sequence[Mapping[int, float]]) -> Doubles:
        dense = np.zeros((len(companies), self._people_count))
        faces = np.repeat(np.arange(len(companies)), list(map(len, companies)))
        people = np.array([person for each in companies for person in each], np.intp)
        dense[faces, people] = np.clip([p for each in companies for p in each.values()], 0, 1)
        return dense


def _sums(table: Doubles) -> Doubles:
    return np.asarray(table.sum(axis=1, keepdims=True))


def _without_residue(counts: Doubles) -> Doubles:
    """A photo with no event or no place, taken out of nothing, leaves nothing too."""
    return counts * (counts > _RESIDUE)
