"""Keeping each photo's event and place."""

from collections.abc import Mapping, Sequence

import numpy as np
from sqlalchemy import func

from whosin_server.inference.context import Scenes
from whosin_server.inference.context.geography import to_points
from whosin_server.inference.context.scenes import PLACE_RADIUS_KM
from whosin_server.library.db.schema import UNDATED, photos
from whosin_server.library.db.scope import Condition, Record, Scope, batches
from whosin_server.library.reading import loading
from whosin_server.library.store import records, segments

_REACH_SECONDS = 31 * 3600
"""How far apart the clocks of two photos may be, in different zones, if one follows the other."""
_QUICK_PHOTOS = 2000

Updates = dict[str, dict[str, str]]


def event_updates(scope: Scope, segment_id: int) -> Updates:
    """Find again the events in a segment's span of time and beside it, each of them whole."""
    start, end = segments.span_of(segments.in_order(scope), segment_id)
    first = max(start - _REACH_SECONDS, UNDATED + 1)
    rows = _rows(scope, photos.c.wall_clock.between(first, min(end + _REACH_SECONDS, -UNDATED)))
    rows |= _rows(scope, segments.is_in(scope, segment_id))
    for event_ids in batches({row.event_id for row in rows.values()} - {""}):
        rows |= _rows(
            scope, photos.c.event_id.in_(event_ids), ~photos.c.wall_clock.between(first, end)
        )
    scenes = _scenes(list(rows.values()))
    return _updates(rows, "event_id", scenes.first_photos(scenes.event_of))


def place_updates(scope: Scope, since: int) -> Updates:
    """Find again the places near the photos that changed after a revision, or all, if quick."""
    is_located = [
        column[0].as_float().is_not(None) for column in photos.c["file_position", "given_position"]
    ]
    is_placed = is_located[0] | is_located[1] | (photos.c.place_id != "")
    changed = _rows(scope, photos.c.revision > since, is_placed)
    query = scope.query(photos, photos.c.place_id, func.count()).where(photos.c.place_id > "")
    sizes: dict[str, int] = dict(map(tuple, scope.run(query.group_by(photos.c.place_id))))
    if sum(sizes.values()) <= _QUICK_PHOTOS or len(changed) > _QUICK_PHOTOS:
        return _places_of(_rows(scope, is_placed))

    # A place has the id of its first photo, whose position stands for it.
    firsts = [row for ids in batches(sizes) for row in _rows(scope, photos.c.id.in_(ids)).values()]
    unsettled = {row.place_id for row in changed.values()} - {""} | sizes.keys() - {
        row.id for row in firsts
    }
    points, nearby, joins = to_points(list(map(records.position_of, firsts))), set[str](), {}
    for row in changed.values():
        distances = np.linalg.norm(points - to_points([records.position_of(row)]), axis=1)
        distances = np.nan_to_num(distances, nan=np.inf)
        nearby.update(firsts[at].id for at in np.flatnonzero(distances < 4 * PLACE_RADIUS_KM))
        if distances.min(initial=np.inf) < PLACE_RADIUS_KM:
            first = firsts[int(distances.argmin())]
            if _is_later(row, first) and row.is_included and not row.is_reference:
                joins[row.id] = {"place_id": first.id}
    # One more photo does not move a place that has thousands.
    is_busy = sum(sizes[place] for place in nearby) > _QUICK_PHOTOS
    if is_busy and not unsettled and len(joins) == len(changed):
        return joins
    for place_ids in batches(unsettled | nearby):
        changed |= _rows(scope, photos.c.place_id.in_(place_ids))
    return _places_of(changed)


def _places_of(rows: Mapping[str, Record]) -> Updates:
    scenes = _scenes([row for row in rows.values() if records.position_of(row)])
    return _updates(rows, "place_id", scenes.first_photos(scenes.place_of))


def _is_later(one: Record, other: Record) -> bool:
    return loading.photo_of(one).seconds >= loading.photo_of(other).seconds


def _rows(scope: Scope, *where: Condition) -> dict[str, Record]:
    columns = *loading.PHOTO_COLUMNS, photos.c.event_id, photos.c.place_id
    query = scope.query(photos, *columns, loading.IS_INCLUDED.label("is_included"))
    return {row.id: row for row in scope.run(query.where(*where))}


def _scenes(rows: Sequence[Record]) -> Scenes:
    return Scenes(loading.photo_of(row) for row in rows if row.is_included)


def _updates(rows: Mapping[str, Record], column: str, found: Mapping[str, str]) -> Updates:
    new = {photo_id: found.get(photo_id, "") for photo_id in rows}
    return {
        id_: {column: new[id_]} for id_, row in rows.items() if getattr(row, column) != new[id_]
    }
