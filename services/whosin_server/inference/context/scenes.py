"""The events and places of a library, found from its photos' times and positions."""

import math
from collections.abc import Sequence
from dataclasses import dataclass
from datetime import datetime, timedelta
from functools import cached_property

import numpy as np

from whosin_server.common.arrays import Bools, Doubles, Indices
from whosin_server.inference.album import Photo, Photos
from whosin_server.inference.context.geography import find_centre, gather, to_points

EVENT_GAP = timedelta(hours=4)
EVENT_RADIUS_KM = 50.0
PLACE_RADIUS_KM = 0.5
NOWHERE = -1


@dataclass(frozen=True)
class Event:
    id: str
    """That of its earliest photo."""
    start: datetime
    end: datetime
    photo_ids: tuple[str, ...]
    """Earliest first."""


@dataclass(frozen=True)
class Place:
    id: str
    """That of its earliest photo."""
    centre: tuple[float, float]
    """Latitude and longitude."""
    photo_ids: tuple[str, ...]
    """Earliest first."""


class Scenes:
    """Each photo's event and place. Photos are numbered by rows, in the order of their ids."""

    def __init__(self, photos: Photos) -> None:
        self.photo_ids = tuple(sorted(p.id for p in photos.by_id.values() if not p.is_reference))
        self.row_of = {photo_id: row for row, photo_id in enumerate(self.photo_ids)}
        listed = [photos.by_id[photo_id] for photo_id in self.photo_ids]
        self._times = [photo.taken_at for photo in listed]
        self._points = to_points([photo.position for photo in listed])

        clocks, instants = _read_clocks(listed)
        spells = _find_spells(clocks, instants)
        moments = _align_clocks(clocks, instants, spells)
        self._by_time = np.argsort(moments, kind="stable")

        located = ~np.isnan(self._points[:, 0])
        places = np.full(len(located), NOWHERE)
        places[located] = gather(self._points[located], PLACE_RADIUS_KM)
        self.place_of = self._number_by_time(places)
        """Each row's index in `places`, or NOWHERE."""
        self.event_of = self._number_by_time(self._part_distant(spells, moments))
        """Each row's index in `events`, or NOWHERE."""

    @cached_property
    def events(self) -> tuple[Event, ...]:
        """Earliest first."""
        events = []
        for rows in self._members(self.event_of):
            ids = tuple(self.photo_ids[row] for row in rows)
            times = [time for row in rows if (time := self._times[row])]
            events.append(Event(ids[0], times[0], times[-1], ids))
        return tuple(events)

    @cached_property
    def places(self) -> tuple[Place, ...]:
        """In the order of the first visit."""
        places = []
        for rows in self._members(self.place_of):
            ids = tuple(self.photo_ids[row] for row in rows)
            places.append(Place(ids[0], find_centre(self._points[rows]), ids))
        return tuple(places)

    def event_holding(self, photo_id: str) -> Event | None:
        """Also resolves an event's old id, after an earlier photo or a merger has changed it."""
        index = self.event_of[self.row_of[photo_id]] if photo_id in self.row_of else NOWHERE
        return None if index == NOWHERE else self.events[index]

    def place_holding(self, photo_id: str) -> Place | None:
        """Also resolves a place's old id, after an earlier photo or a merger has changed it."""
        index = self.place_of[self.row_of[photo_id]] if photo_id in self.row_of else NOWHERE
        return None if index == NOWHERE else self.places[index]

    def _members(self, labels: Indices) -> list[Indices]:
        rows = self._by_time[labels[self._by_time] != NOWHERE]
        rows = rows[np.argsort(labels[rows], kind="stable")]
        return np.split(rows, np.flatnonzero(np.diff(labels[rows])) + 1) if len(rows) else []

    def _number_by_time(self, labels: Indices) -> Indices:
        rows = self._by_time[labels[self._by_time] != NOWHERE]
        _, firsts, group_of = np.unique(labels[rows], return_index=True, return_inverse=True)
        numbers = np.full(len(labels), NOWHERE)
        numbers[rows] = firsts.argsort().argsort()[group_of]
        return numbers

    def _part_distant(self, spells: Indices, moments: Doubles) -> Indices:
        """Split each spell by region; a photo with no position joins the nearest in time."""
        events = spells.copy()
        unused = len(spells)
        for rows in self._members(np.where(self._is_far_flung(spells), spells, NOWHERE)):
            located = rows[~np.isnan(self._points[rows, 0])]
            points = self._points[located]
            regions = unused + gather(points, EVENT_RADIUS_KM)
            midpoints = (moments[located[1:]] + moments[located[:-1]]) / 2
            events[rows] = regions[np.searchsorted(midpoints, moments[rows])]
            events[located] = regions
            unused += len(located)
        return events

    def _is_far_flung(self, spells: Indices) -> Bools:
        """Say for each row whether its spell's positions span more than an event may."""
        rows = np.argsort(spells)
        _, starts, spell_of = np.unique(spells[rows], return_index=True, return_inverse=True)
        highs, lows = (end.reduceat(self._points[rows], starts) for end in (np.fmax, np.fmin))
        is_far_flung = np.empty(len(rows), np.bool_)
        is_far_flung[rows] = (np.linalg.norm(highs - lows, axis=1) > EVENT_RADIUS_KM)[spell_of]
        return is_far_flung


def _read_clocks(photos: Sequence[Photo]) -> tuple[Doubles, Doubles]:
    """Return wall clocks and instants in seconds, NaN where unknown, in no zone of ours."""
    clocks = np.array([photo.seconds for photo in photos], np.float64)
    clocks[np.isinf(clocks)] = math.nan
    return clocks, clocks - np.array([photo.offset for photo in photos], np.float64)


def _find_spells(clocks: Doubles, instants: Doubles) -> Indices:
    """Chain the photos that are within EVENT_GAP: as instants if both have one, else as clocks."""
    gap = EVENT_GAP.total_seconds()
    zoned = _sort_known(instants)
    bare = _sort_known(np.where(np.isnan(instants), clocks, math.nan))
    spells = np.full(len(clocks), NOWHERE)
    spells[zoned] = np.cumsum(np.diff(instants[zoned], prepend=instants[zoned[:1]]) > gap)
    runs = np.cumsum(np.diff(clocks[bare], prepend=clocks[bare[:1]]) > gap)
    spells[bare] = len(zoned) + runs
    if len(bare) == 0:
        return spells

    # The bare clocks on one side of a photo and within reach of it are all in one run already.
    links: set[tuple[int, int]] = set()
    after = np.searchsorted(clocks[bare], clocks[zoned])
    for side in (after - 1, after):
        nearest = bare[side.clip(0, len(bare) - 1)]
        close = np.abs(clocks[nearest] - clocks[zoned]) <= gap
        links.update(
            zip(spells[zoned[close]].tolist(), spells[nearest[close]].tolist(), strict=True)
        )
    roots = _merge(len(clocks), links)
    return np.where(spells == NOWHERE, NOWHERE, roots[spells])


def _merge(count: int, links: set[tuple[int, int]]) -> Indices:
    """Return, for each of `count` items, the lowest item that the links join it to."""
    parents = list(range(count))

    def root(item: int) -> int:
        while parents[item] != item:
            parents[item] = parents[parents[item]]
            item = parents[item]
        return item

    for link in links:
        low, high = sorted(map(root, link))
        parents[high] = low
    return np.array([root(item) for item in range(count)], np.intp)


def _align_clocks(clocks: Doubles, instants: Doubles, spells: Indices) -> Doubles:
    """Put a spell's photos on one time line, by giving bare clocks its first known offset."""
    zoned = _sort_known(instants)
    zoned_spells, firsts = np.unique(spells[zoned], return_index=True)
    offsets = np.zeros(len(spells))
    offsets[zoned_spells] = (clocks - instants)[zoned[firsts]]
    return np.where(np.isnan(instants), clocks - offsets[spells], instants)


def _sort_known(values: Doubles) -> Indices:
    return np.argsort(values, kind="stable")[: np.count_nonzero(~np.isnan(values))]
