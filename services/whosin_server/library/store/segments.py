"""A library's segments as they are stored, and the list of those that are stale."""

import uuid
from bisect import bisect_right
from collections.abc import Collection, Iterable, Mapping, Sequence
from typing import NamedTuple

import msgspec
from sqlalchemy import func

from whosin_server.inference.people.looks import NO_LOOK
from whosin_server.inference.segments.excerpt import Settled
from whosin_server.library.db.schema import photos, plans, segment_photos, segments, stale_segments
from whosin_server.library.db.scope import Condition, Scope, batches

REBUILD, PLACES = -2, -1
"""Work on the whole library, which waits in the list beside the stale segments."""

Doubts = dict[str, tuple[str, int, float]]
"""The faces whose label is probably wrong, each with that label, its look and that probability."""


class Segment(NamedTuple):
    id: int
    start: float
    """It takes the new photos from this `wall_clock` until the next one's."""
    photo_count: int
    version: int
    revision: int
    """The library's, when the segment was last settled."""


def in_order(scope: Scope) -> list[Segment]:
    query = scope.query(segments, *segments.c[Segment._fields])
    return [Segment(*row) for row in scope.run(query.order_by(segments.c.start, segments.c.id))]


def at_time(listed: Sequence[Segment], wall_clock: float) -> Segment:
    return listed[max(bisect_right(listed, wall_clock, key=lambda each: each.start) - 1, 0)]


def span_of(listed: Sequence[Segment], segment_id: int) -> tuple[float, float]:
    """Segments of undated photos all start at one time, so their spans hold both ends."""
    place = [each.id for each in listed].index(segment_id)
    end = listed[place + 1].start if place + 1 < len(listed) else float("inf")
    return listed[place].start, end


def holding(scope: Scope, photo_ids: Iterable[str]) -> dict[str, int]:
    """Return the segment of each photo that has one."""
    rows = scope.rows_among(segment_photos, "photo_id", photo_ids)
    return {row.photo_id: row.segment_id for row in rows}


def is_in(scope: Scope, segment_id: int) -> Condition:
    members = scope.query(segment_photos, segment_photos.c.photo_id)
    return photos.c.id.in_(members.filter_by(segment_id=segment_id))


def assign(scope: Scope, segment_of: Mapping[str, int]) -> None:
    scope.delete_among(segment_photos, "photo_id", segment_of)
    rows = ({"photo_id": photo, "segment_id": segment} for photo, segment in segment_of.items())
    scope.insert(segment_photos, rows)


def next_version(scope: Scope) -> int:
    """A new segment takes its first version as its id."""
    return int(scope.run(scope.query(segments, func.max(segments.c.version)))[0][0] or 0) + 1


def add(scope: Scope, segment: Segment, settled: Settled) -> None:
    scope.insert(segments, [segment._asdict() | _columns(settled)])


def save(scope: Scope, segment_id: int, settled: Settled, **columns: object) -> int:
    version = next_version(scope)
    scope.update(
        segments, segments.c.id == segment_id, **_columns(settled), **columns, version=version
    )
    return version


def doubts(scope: Scope) -> Doubts:
    rows = scope.run(scope.query(segments, segments.c.doubted))
    decoded = (msgspec.msgpack.decode(row.doubted, type=Doubts) for row in rows)
    return {face: doubt for each in decoded for face, doubt in each.items()}


def _columns(settled: Settled) -> dict[str, bytes]:
    state, looks = settled.state, settled.parts.rows["look"]
    doubted = {
        face: (state.labels[face], int(looks[state.look_of.get(face, NO_LOOK)]), probability)
        for face, probability in state.doubted.items()
    }
    return {
        "doubted": msgspec.msgpack.encode(doubted),
        "beliefs": state.to_bytes(),
        "parts": settled.parts.to_bytes(),
    }


def planned_revision(scope: Scope) -> int:
    """Return the revision up to which writes have made their segments stale."""
    revision = scope.connection.scalar(scope.query(plans, plans.c.revision))
    return -1 if revision is None else int(revision)


def mark_stale(scope: Scope, segment_ids: Iterable[int], revision: int, hops: int = 0) -> None:
    """Each mark is a row, so that one made while a segment is being settled outlives that."""
    mark = {"id": uuid.uuid4().hex, "revision": revision, "hops": hops}
    scope.insert(stale_segments, ({**mark, "segment_id": each} for each in set(segment_ids)))


def unmark(scope: Scope, segment_id: int, mark_ids: Collection[str]) -> None:
    for batch in batches(mark_ids):
        is_done = stale_segments.c.segment_id == segment_id, stale_segments.c.id.in_(batch)
        scope.delete(stale_segments, *is_done)


def reflected_revision(scope: Scope) -> int:
    """Return the revision up to which no write has anything left stale."""
    earliest = scope.connection.scalar(
        scope.query(stale_segments, func.min(stale_segments.c.revision))
    )
    planned = planned_revision(scope)
    return max(planned if earliest is None else min(earliest - 1, planned), 0)
