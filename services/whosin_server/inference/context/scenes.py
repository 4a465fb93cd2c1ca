"""The events and places of a library, found from its photos' times and positions."""

import math
from collections.abc import Iterable, Sequence
from datetime import timedelta

import numpy as np

from whosin_server.common.arrays import Bools, Doubles, Indices
from whosin_server.inference.album import Photo
from whosin_server.inference.context.geography import gather, to_points

EVENT_GAP = timedelta(hours=4)
EVENT_RADIUS_KM = 50.0
PLACE_RADIUS_KM = 0.5
NOWHERE = -1


class Scenes:
    """Each photo's event and place. Photos are numbered by rows, in the order of their ids."""

    def __init__(self, photos: Iterable[Photo]) -> None:
        listed = sorted((photo for photo in photos if not photo.is_reference), key=lambda p: p.id)
        self.photo_ids = tuple(photo.id for photo in listed)
        self.row_of = {photo_id: row for row, photo_id in enumerate(self.photo_ids)}
        self._points = to_points([photo.position for photo in listed])

        clocks, instants = _read_clocks(listed)
        spells = _find_spells(clocks, instants)
        moments = _align_clocks(clocks, instants, spells)
        self._by_time = np.argsort(moments, kind="stable")

        located = ~np.isnan(self._points[:, 0])
        places = np.full(len(located), NOWHERE)
        places[located] = gather(self._points[located], PLACE_RADIUS_KM)
        self.place_of = self._number_by_time(places)
        """Each row's place, numbered by the first visit, or NOWHERE."""
        self.event_of = self._number_by_time(self._part_distant(spells, moments))
        """Each row's event, numbered from the earliest, or NOWHERE."""

    def first_photos(self, scene_of: Indices) -> dict[str, str]:
        """Return, for each photo in `event_of` or `place_of`, the earliest one of its scene."""
        ids = self.photo_ids
        return {ids[row]: ids[rows[0]] for rows in self._members(scene_of) for row in rows.tolist()}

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
