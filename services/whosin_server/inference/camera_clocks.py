"""Estimating how far apart cameras' clocks are, from the people and outfits that they share."""

from collections import Counter, defaultdict
from collections.abc import Mapping, Sequence
from typing import NamedTuple

import numpy as np

from whosin.v1.clothing_pb2 import ClothesDescriptor, CompareClothesRequest
from whosin_server.common.arrays import Doubles, Indices, to_pairs
from whosin_server.common.workers import Clothing

_SAME_OUTFIT_LOG_RATIO = 2.0
_MOST_PAIRS = 50_000
_OCCASION_GAP_SECONDS = 4 * 3600
_FEWEST_VOTES = 6
_AGREEMENT_SECONDS = 3600
_SMALLEST_OFFSET_SECONDS = 600
_UNSET_CLOCK_SECONDS = 200 * 86_400


class Sighting(NamedTuple):
    camera: str
    seconds: float
    """By that camera's own clock."""
    person: str
    """The id of a person or of a group."""
    clothes: ClothesDescriptor


def estimate_offsets(
    clothing: Clothing, sightings: Sequence[Sighting], known: Mapping[str, float]
) -> dict[str, float]:
    """Return what to add to each camera's clock, for those that can be tied to others.

    The `known` offsets stay as they are. Without any, most cameras are taken to be right.
    """
    pairs = _Pairs(sightings, *_same_outfits(clothing, sightings))
    offsets = pairs.aligned_with(known, among=pairs.busiest_first)
    for camera in pairs.busiest_first:
        if camera not in offsets:
            rest = [each for each in pairs.busiest_first if each not in offsets]
            offsets |= _centred(pairs.aligned_with({camera: 0.0}, among=rest))
    return {
        camera: round(offset) * (abs(offset) >= _SMALLEST_OFFSET_SECONDS)
        for camera, offset in offsets.items()
        if camera not in known
    }


class _Pairs:
    def __init__(self, sightings: Sequence[Sighting], own: Indices, other: Indices) -> None:
        cameras = np.array([each.camera for each in sightings])
        seconds = np.array([each.seconds for each in sightings])
        self.busiest_first: list[str] = [
            name for name, _ in Counter(cameras.tolist()).most_common()
        ]
        self._voters = _occasions(sightings)[own]
        self._cameras, self._other_cameras = cameras[own], cameras[other]
        self._seconds, self._other_seconds = seconds[own], seconds[other]

    def aligned_with(self, known: Mapping[str, float], among: Sequence[str]) -> dict[str, float]:
        """Add to some offsets those of the cameras that are tied to them, directly or not."""
        offsets, has_grown = dict(known), True
        while has_grown:
            theirs = np.full(len(self._voters), np.nan)
            for camera, offset in offsets.items():
                is_theirs = self._other_cameras == camera
                theirs[is_theirs] = self._other_seconds[is_theirs] + offset
            has_grown = False
            for camera in (each for each in among if each not in offsets):
                own = np.isfinite(theirs) & (self._cameras == camera)
                found = _offset(self._voters[own], self._seconds[own], theirs[own])
                if found is not None:
                    offsets[camera], has_grown = found, True
        return offsets


def _same_outfits(clothing: Clothing, sightings: Sequence[Sighting]) -> tuple[Indices, Indices]:
    """Pair, both ways round, the sightings by two cameras of one person in one outfit."""
    _, people = np.unique([each.person for each in sightings], return_inverse=True)
    _, cameras = np.unique([each.camera for each in sightings], return_inverse=True)
    pairs = np.argwhere((people[:, None] == people) & (cameras[:, None] < cameras))
    if len(pairs) > _MOST_PAIRS:
        pairs = np.random.default_rng(0).choice(pairs, _MOST_PAIRS, replace=False)
    request = CompareClothesRequest(
        outfits=[s.clothes for s in sightings], pairs=to_pairs(*pairs.T)
    )
    pairs = pairs[np.array(clothing.compare_clothes(request).log_ratios) > _SAME_OUTFIT_LOG_RATIO]
    return pairs.T.ravel(), pairs.T[::-1].ravel()


def _occasions(sightings: Sequence[Sighting]) -> Indices:
    """Number the sightings alike that show one person to one camera on one occasion."""
    numbers = np.zeros(len(sightings), np.intp)
    runs = defaultdict[tuple[str, str], list[int]](list)
    for row in np.argsort([each.seconds for each in sightings]).tolist():
        run = runs[sightings[row].camera, sightings[row].person]
        if run and sightings[row].seconds - sightings[run[-1]].seconds > _OCCASION_GAP_SECONDS:
            run.clear()
        run.append(row)
        numbers[row] = run[0]
    return numbers


def _offset(voters: Indices, own: Doubles, others: Doubles) -> float | None:
    """Each person and occasion votes once, with the gap between the two cameras' times for it."""
    votes = [
        (np.median(own[voters == v]), np.median(others[voters == v])) for v in np.unique(voters)
    ]
    if len(votes) < _FEWEST_VOTES:
        return None
    times, their_times = np.transpose(votes)
    gaps = their_times - times
    agrees = np.abs(gaps - np.median(gaps)) <= _AGREEMENT_SECONDS
    if agrees.sum() < max(_FEWEST_VOTES, len(gaps) / 2):
        return None
    # Cameras that were used in turn also agree on a gap, but do not see people come and go alike.
    if _spread(times[agrees]) < 3 * _spread(gaps[agrees]) + _SMALLEST_OFFSET_SECONDS:
        return None
    offset = float(np.median(gaps[agrees]))
    return offset if abs(offset) > _spread(gaps[agrees]) / agrees.sum() ** 0.5 else 0.0


def _spread(values: Doubles) -> float:
    return float(np.ptp(np.percentile(values, [10, 90])))


def _centred(offsets: Mapping[str, float]) -> dict[str, float]:
    """Go by the middle clock, of those that are not years behind as an unset one is."""
    latest = min(offsets.values())
    plausible = sorted(each for each in offsets.values() if each - latest < _UNSET_CLOCK_SECONDS)
    middle = min(plausible[(len(plausible) - 1) // 2 : len(plausible) // 2 + 1], key=abs)
    return {name: offset - middle for name, offset in offsets.items()}
