"""Positions as points in space, where neither the date line nor a pole is special."""

import itertools
import math
from collections import defaultdict
from collections.abc import Sequence

import numpy as np

from whosin_server.common.arrays import Doubles, Indices

EARTH_RADIUS_KM = 6371.0
_CELLS_PER_RADIUS = 4
_AROUND = tuple(itertools.product((-1, 0, 1), repeat=3))


def to_points(positions: Sequence[tuple[float, float] | None]) -> Doubles:
    """Return kilometres from the Earth's centre, and NaN for an unknown position."""
    known = [position or (math.nan, math.nan) for position in positions]
    latitude, longitude = np.radians(
        np.fromiter(itertools.chain(*known), np.float64).reshape(-1, 2).T
    )
    ring = np.cos(latitude)
    directions = ring * np.cos(longitude), ring * np.sin(longitude), np.sin(latitude)
    points: Doubles = EARTH_RADIUS_KM * np.column_stack(directions)
    return points


def gather(points: Doubles, radius_km: float) -> Indices:
    """Number the points by cluster: the busiest spots claim all within `radius_km` of them.

    Unlike chaining neighbours, this never makes one cluster of a whole city or road.
    """
    grid = np.rint(points * (_CELLS_PER_RADIUS / radius_km)).astype(np.int64)
    side = 2 * math.ceil(EARTH_RADIUS_KM * _CELLS_PER_RADIUS / radius_km) + 1
    keys = grid @ (side**2, side, 1)
    _, firsts, cell_of, counts = np.unique(
        keys, return_index=True, return_inverse=True, return_counts=True
    )
    spots = grid[firsts].tolist()
    hub_of = np.empty(len(spots), np.intp)
    hubs_near: defaultdict[tuple[int, ...], list[int]] = defaultdict(list)
    for cell in np.argsort(-counts, kind="stable").tolist():
        x, y, z = (coordinate // _CELLS_PER_RADIUS for coordinate in spots[cell])
        distances = [(math.dist(spots[cell], spots[hub]), hub) for hub in hubs_near[x, y, z]]
        distance, hub = min(distances, default=(math.inf, cell))
        if distance > _CELLS_PER_RADIUS:
            hub = cell
            for dx, dy, dz in _AROUND:
                hubs_near[x + dx, y + dy, z + dz].append(hub)
        hub_of[cell] = hub
    return hub_of[cell_of]
