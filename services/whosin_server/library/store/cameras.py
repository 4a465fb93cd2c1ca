"""Cameras, and the corrections of their clocks."""

from collections.abc import Mapping
from typing import Any

from sqlalchemy import case

from whosin.v1.library_changes_pb2 import CHANGE_KIND_PHOTO_STORED
from whosin_server.library.db.schema import UNDATED, cameras, photos
from whosin_server.library.db.scope import Condition, Scope
from whosin_server.library.store import change_feed, scene_ids

CLOCK = case(
    ((photos.c.wall_clock <= UNDATED) | (photos.c.taken_span > 0), ""),
    (photos.c.camera != "", photos.c.camera),
    (photos.c.given_taken_at != "", ""),
    else_=photos.c.file_camera,
)
"""The camera whose clock dated a photo. A time that a caller gave is one only if they say so."""


def note_photo(scope: Scope, photo_id: str, row: Mapping[str, Any]) -> None:
    """Correct the time of a photo that was just stored as `row`, and count it for its camera."""
    if not (row.get("camera") or row["file_camera"] or row.get("clock_offset")):
        return
    this = photos.c.id == photo_id
    camera_id = scope.connection.scalar(scope.query(photos, CLOCK).where(this))
    camera = scope.find(cameras, id=camera_id)
    if camera:
        scope.update(cameras, cameras.c.id == camera_id, additions=camera.additions + 1)
    elif camera_id:
        scope.insert(cameras, [{"id": camera_id, "additions": 1}])
    if (offset := camera.clock_offset if camera else 0.0) != row.get("clock_offset", 0.0):
        scope.update(photos, this, **_shifted(offset))


def set_offset(scope: Scope, camera_id: str, offset: float) -> None:
    scope.update(cameras, cameras.c.id == camera_id, clock_offset=offset)
    is_wrong = _dated_by(camera_id) & (photos.c.clock_offset != offset)
    for photo_id in scope.ids(photos, is_wrong):
        scene_ids.hand_over(scope, photo_id)
        change_feed.announce(scope, CHANGE_KIND_PHOTO_STORED, photo_id=photo_id)
    scope.update(photos, is_wrong, **_shifted(offset), revision=scope.revision)


def drop_unused(scope: Scope, *camera_ids: str) -> None:
    """A camera's id may hold a serial number, which must not outlive its photos."""
    for camera_id in filter(None, camera_ids):
        if not scope.run(scope.query(photos, photos.c.id).where(_dated_by(camera_id)).limit(1)):
            scope.delete(cameras, cameras.c.id == camera_id)


def _dated_by(camera_id: str) -> Condition:
    return CLOCK.in_([camera_id])


def _shifted(offset: float) -> dict[str, object]:
    wall_clock = photos.c.wall_clock - photos.c.clock_offset + offset
    return {"clock_offset": offset, "wall_clock": wall_clock}
